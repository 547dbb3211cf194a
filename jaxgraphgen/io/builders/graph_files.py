"""Construction of a graph from a file that holds all of it, such as GraphML."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import networkx as nx

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count
from jaxgraphgen.graph import Graph
from jaxgraphgen.io.builders.adjacency import build_simple_graph
from jaxgraphgen.io.builders.properties import AUTO, build_graph_from_properties
from jaxgraphgen.io.coercion import coerce_nullable_dtypes, coerce_text
from jaxgraphgen.io.formats.compression import (
    check_uncompressed_size,
    get_format_suffix,
    read_bytes,
)
from jaxgraphgen.io.formats.decoding import transcode_to_utf8
from jaxgraphgen.io.formats.gexf import parse_gexf
from jaxgraphgen.io.formats.gml import parse_gml
from jaxgraphgen.io.formats.graphml import parse_graphml
from jaxgraphgen.io.formats.matrix_market import parse_matrix_market
from jaxgraphgen.io.formats.node_link import parse_node_link
from jaxgraphgen.io.formats.pajek import parse_pajek
from jaxgraphgen.io.identifiers import factorize_names
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.property_graph import (
    KINDS_PROPERTY,
    TAGS_PROPERTY,
    Properties,
    PropertyGraph,
    get_property,
    parse_declared_kinds,
)

# The name of the format for each file suffix.
GRAPH_FORMATS = {
    ".graphml": "GraphML",
    ".gml": "GML",
    ".gexf": "GEXF",
    ".net": "Pajek",
    ".paj": "Pajek",
    ".json": "node-link JSON",
    ".mtx": "Matrix Market",
}

_PARSERS: dict[str, Callable[[Any], PropertyGraph]] = {
    "GraphML": parse_graphml,
    "GML": parse_gml,
    "GEXF": parse_gexf,
    "Pajek": parse_pajek,
    "node-link JSON": parse_node_link,
}
# These declare their own encoding.
_XML_FORMATS = ("GraphML", "GEXF")
# In these, by convention, the `value` of an edge is its weight.
_VALUE_WEIGHT_FORMATS = ("GML", "node-link JSON")
# What the parsers raise on malformed input, besides `NetworkXError`.
_PARSER_ERRORS = (SyntaxError, ValueError, LookupError, TypeError, AttributeError)

# Estimated peak memory of NetworkX's parsers, per byte of the file. docs/limits.md quotes it.
_MEMORY_PER_BYTE = 40


def read_graph_file(path: Path, options: ReadOptions) -> Graph:
    """Read a file in one of the `GRAPH_FORMATS`.

    Args:
        path: The file, which may be compressed.
        options: Its `node`, `label` and `weight` name properties instead of columns.

    Returns:
        The graph, with text ids in natural order and text labels. It has the direction that the
        file declares, unless `options.directed` overrides it.

    Raises:
        InputError: If the file is invalid or too large, or the options do not apply to it.
    """
    format_name = GRAPH_FORMATS[get_format_suffix(path)]
    data = read_bytes(path)
    is_transcoded = format_name not in _XML_FORMATS or options.encoding is not None
    if is_transcoded:
        data = transcode_to_utf8(data, str(path), options.encoding)[0]
    try:
        if format_name == "Matrix Market":
            graph = _build_from_matrix_market(data, options)
        else:
            check_uncompressed_size(len(data), "it", _MEMORY_PER_BYTE)
            parsed = _parse_document(data.decode() if is_transcoded else data, format_name)
            graph = _build_from_parsed_file(parsed, format_name, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its {format_name} is nested too deeply.") from None
    size = f"{format_count(graph.num_nodes, 'node')} and {format_count(graph.num_edges, 'edge')}"
    details = f"{format_name}, {'directed' if graph.directed else 'undirected'}"
    details += ", weighted" if graph.weighted else ""
    return replace(graph, notes=(f"Read {size} from {path} ({details}).", *graph.notes))


def _build_from_matrix_market(data: bytes, options: ReadOptions) -> Graph:
    matrix, has_values, is_symmetric = parse_matrix_market(data)
    weights = matrix.data if has_values and not options.is_unweighted else None
    ids = pd.RangeIndex(1, matrix.shape[0] + 1).astype("str")
    directed = bool(options.directed)
    graph = build_simple_graph(ids, matrix.row, matrix.col, weights, directed and not is_symmetric)
    return replace(graph, directed=directed)


def _parse_document(document: bytes | str, format_name: str) -> PropertyGraph:
    try:
        return _PARSERS[format_name](document)
    except InputError:
        raise
    except (nx.NetworkXError, *_PARSER_ERRORS) as error:
        raise InputError(f"not a readable {format_name} file: {error}") from None


def _build_from_parsed_file(parsed: PropertyGraph, format_name: str, options: ReadOptions) -> Graph:
    parsed = _apply_direction(parsed, options.directed)
    parsed = parsed._replace(node_properties=_decode_node_properties(parsed.node_properties))
    id_property = str(options.node or "") or _infer_id_property(parsed, format_name)
    if id_property == "id" and "id" not in parsed.node_properties:
        id_property = None
    parsed = _sort_by_text_id(parsed, id_property)
    edge_names = set(map(str.casefold, parsed.edge_properties))
    is_value_weight = "value" in parsed.edge_properties and "weight" not in edge_names
    default_weight = "value" if is_value_weight and format_name in _VALUE_WEIGHT_FORMATS else AUTO
    weight = None if options.is_unweighted else str(options.weight or default_weight)
    graph = build_graph_from_properties(parsed, str(options.label or AUTO), weight, None, options)
    if graph.labels is None:
        return graph
    group_codes, groups = factorize_names(graph.labels.categories.map(str))
    codes = np.append(group_codes, -1)[graph.labels.codes]
    return replace(graph, labels=pd.Categorical.from_codes(codes, groups))


def _apply_direction(parsed: PropertyGraph, directed: bool | None) -> PropertyGraph:
    """Override the declared direction, and list a directed graph's undirected edges both ways."""
    parsed = parsed if directed is None else parsed._replace(directed=directed)
    if not parsed.directed or parsed.is_edge_undirected is None:
        return parsed
    indices = np.flatnonzero(parsed.is_edge_undirected & np.not_equal(*parsed.edges.T))
    return parsed._replace(
        edges=np.concatenate([parsed.edges, parsed.edges[indices, ::-1]]),
        edge_properties={
            name: values + [values[index] for index in indices]
            for name, values in parsed.edge_properties.items()
        },
        is_edge_undirected=None,
    )


def _infer_id_property(parsed: PropertyGraph, format_name: str) -> str | None:
    """Return the node property that holds the user's ids, if the file's own are only indices."""
    ids = list(map(str, parsed.ids))
    candidates = []
    if format_name == "GML":
        candidates = ["label", "name"]
    elif ids == [f"n{index}" for index in range(len(ids))]:
        candidates = [] if "name" in parse_declared_kinds(parsed) else ["name"]
        candidates += [] if KINDS_PROPERTY in parsed.graph_properties else ["label"]
    if parsed.caption_property and _are_serial_ids(ids):
        candidates.append(parsed.caption_property)
    for name in candidates:
        values = parsed.node_properties.get(name, ())
        if len({str(value) for value in values if value is not None}) == len(ids):
            return name
    return None


def _are_serial_ids(ids: list[str]) -> bool:
    """Return whether ids count from 0 or 1, or have yEd's form: `n3`, or `n0::n3` in a group."""
    texts = {text.removesuffix(".0") for text in ids}
    is_counted = any(texts == set(map(str, range(start, start + len(ids)))) for start in (0, 1))
    return is_counted or all(re.fullmatch(r"n\d+(::n\d+)*", text) for text in ids)


def _decode_node_properties(properties: Properties) -> Properties:
    """Treat "" as missing, drop properties without values, and parse the JSON of exported tags."""
    decoded = {
        name: [None if value == "" else value for value in values]
        for name, values in properties.items()
        if any(value not in (None, "") for value in values)
    }
    if TAGS_PROPERTY in decoded:
        decoded[TAGS_PROPERTY] = list(map(_parse_json_collection, decoded[TAGS_PROPERTY]))
    return decoded


def _parse_json_collection(value: Any) -> Any:
    try:
        return json.loads(value) if str(value).startswith(("[", "{")) else value
    except ValueError, TypeError:
        return value


def _sort_by_text_id(parsed: PropertyGraph, id_property: str | None) -> PropertyGraph:
    """Put the nodes in the natural order of their ids, which `id_property` replaces if given."""
    properties = parsed.node_properties
    names = get_property(properties, id_property, "node") if id_property else parsed.ids.tolist()
    new_indices, ids = factorize_names(coerce_text(coerce_nullable_dtypes(names)))
    if len(ids) < len(new_indices):
        raise InputError("every node needs an id of its own.")
    order = np.argsort(new_indices).tolist()
    return parsed._replace(
        ids=ids,
        edges=new_indices[parsed.edges],
        node_properties={
            name: [values[node] for node in order]
            for name, values in properties.items()
            if name != id_property
        },
    )
