"""Construction of a graph from the named properties of a `PropertyGraph`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxgraphgen.attributes import Attributes, Tags
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_list, format_value
from jaxgraphgen.graph import Graph
from jaxgraphgen.io.builders.adjacency import Weights, build_simple_graph
from jaxgraphgen.io.builders.attribute_table import build_attribute_table
from jaxgraphgen.io.builders.tags import build_tags
from jaxgraphgen.io.coercion import coerce_labels, coerce_nullable_dtypes, mask_missing_cells
from jaxgraphgen.io.inference.column_roles import TagColumns
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.property_graph import (
    KINDS_PROPERTY,
    TAGS_PROPERTY,
    Properties,
    PropertyGraph,
    get_property,
    parse_declared_kinds,
)
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import check_size

# The value of `label` or `weight` that selects the property by its conventional name.
AUTO = "auto"

_LABEL_PROPERTIES = ("label", "group", "community")
_COLLECTION_TYPES = (list, tuple, set, frozenset, np.ndarray, Mapping)
# The nested records in which GML and GEXF keep the layout of a drawing.
_LAYOUT_PROPERTIES = ("graphics", "LabelGraphics", "viz")
# Drawing programs use `label` for captions, which are nearly all distinct. A property with at least
# this fraction of distinct values holds captions, unless there are too few values to tell.
_MIN_CAPTION_DISTINCT_FRACTION = 0.9
_MIN_CAPTION_COUNT = 10


def build_graph_from_properties(
    source: PropertyGraph,
    label: str | None,
    weight: str | None,
    attributes: Iterable[str] | None,
    options: ReadOptions,
) -> Graph:
    """Interpret the properties of a graph as labels, weights and attributes.

    Args:
        source: The nodes, edges and properties.
        label: The node property that holds labels, `AUTO`, or None for no labels.
        weight: The edge property that holds weights, `AUTO`, or None for no weights.
        attributes: The node properties to use as attributes, or None for all except the label and
            the layout.
        options: Its `missing`, `types` and `decimal` are used.

    Returns:
        A simple graph with the nodes of `source` in their order.

    Raises:
        InputError: If a named property is missing, a value is invalid, or a limit is exceeded.
    """
    weights, notes = _extract_weights(source, weight)
    sources, targets = source.edges.T
    graph = build_simple_graph(source.ids, sources, targets, weights, source.directed)
    notes += graph.notes
    declared_kinds = parse_declared_kinds(source)
    # An exported attribute that is unknown for every node exists only in `declared_kinds`.
    properties = {name: [None] * graph.num_nodes for name in declared_kinds}
    properties |= source.node_properties
    if label == AUTO:
        label = _infer_label_property(source, declared_kinds)
    if label is not None:
        cells = coerce_nullable_dtypes(get_property(properties, label, "node"))
        graph = replace(graph, labels=coerce_labels(mask_missing_cells(cells, options.missing)))
        notes.append(f"Took the groups from {format_value(label)}.")
    if attributes is None:
        attributes = [
            name for name in properties if name != label and not _is_layout(name, properties[name])
        ]
    elif isinstance(attributes, str):
        attributes = [attributes]
    if selected := {name: get_property(properties, name, "node") for name in attributes}:
        kinds = {
            name: kind
            for name, kind in declared_kinds.items()
            if name in selected and name != TAGS_PROPERTY
        }
        options = replace(options, types=kinds | options.column_kinds)
        node_attributes, attribute_notes = _build_attributes(selected, graph.ids, options)
        graph = replace(graph, attributes=node_attributes)
        notes += attribute_notes
    check_size(graph)
    return replace(graph, notes=tuple(notes))


def _is_layout(name: str, values: list[Any]) -> bool:
    return name in _LAYOUT_PROPERTIES and any(isinstance(value, Mapping) for value in values)


def _infer_label_property(source: PropertyGraph, declared_kinds: dict[str, str]) -> str | None:
    """Return the first conventional property whose values repeat too often to be captions."""
    for name in _LABEL_PROPERTIES:
        cells = pd.Series(source.node_properties.get(name, []), dtype=object).dropna()
        texts = [text for text in map(str, cells) if text]
        if not texts or name in declared_kinds or name == source.caption_property:
            continue
        if name == "label" and KINDS_PROPERTY in source.graph_properties:
            return name
        is_full_label = name == "label" and len(texts) == len(source.ids)
        if len(texts) < _MIN_CAPTION_COUNT and not is_full_label:
            return name
        if len(set(texts)) < _MIN_CAPTION_DISTINCT_FRACTION * len(texts):
            return name
    return None


def _extract_weights(source: PropertyGraph, name: str | None) -> tuple[Weights | None, list[str]]:
    """Return the weights and notes. An edge without a weight has 1, as in NetworkX."""
    properties = source.edge_properties
    if name == AUTO:
        name = next((other for other in properties if other.casefold() == "weight"), None)
    ignored_names = (name, "id", "networkx_key", *_LAYOUT_PROPERTIES)
    unused_names = [other for other in properties if other not in ignored_names]
    notes = [f"Did not use the edges' {format_list(unused_names)}."] if unused_names else []
    if name is None:
        return None, notes
    values = get_property(properties, name, "edge")
    weights = np.fromiter(map(_convert_weight, values), float, len(values))
    if len(invalid := np.flatnonzero(np.isnan(weights))):
        source_id, target_id = map(format_value, source.ids[source.edges[invalid[0]]])
        raise InputError(
            f"The edge from {source_id} to {target_id} has the weight "
            f"{format_value(values[invalid[0]])}, which is not a number. Correct it, or ignore "
            "the weights: --weight none for a file, weight=None for NetworkX or igraph."
        )
    if missing_count := sum(value is None for value in values):
        notes.append(f"Gave the weight 1 to {format_count(missing_count, 'edge')} without one.")
    return weights, notes


def _convert_weight(value: Any) -> float:
    """Return 1 for None, and NaN for anything that is not a number."""
    try:
        return 1 if value is None else float(value)
    except ValueError, TypeError, OverflowError:
        return np.nan


def _build_attributes(
    properties: Properties, ids: pd.Index, options: ReadOptions
) -> tuple[Attributes, list[str]]:
    """Build a table of the scalars and vectors or, if there are none, tags from one collection."""
    columns: dict[str, Any] = {}
    collections: Properties = {}
    for name, values in properties.items():
        cells = [None if isinstance(cell, float) and np.isnan(cell) else cell for cell in values]
        is_empty_tags = name == TAGS_PROPERTY and all(cell is None for cell in cells)
        if vector_columns := _expand_vectors(name, cells):
            columns |= vector_columns
        elif is_empty_tags or any(isinstance(cell, _COLLECTION_TYPES) for cell in cells):
            collections[name] = cells
        else:
            columns[name] = coerce_nullable_dtypes(cells)
    attributes: Attributes
    if columns:
        table = RawTable.from_frame(pd.DataFrame(columns), "the node attributes")
        attributes, notes = build_attribute_table(table, None, np.arange(len(ids)), ids, options)
    else:
        first_collection = collections.pop(next(iter(collections)))
        attributes, notes = _build_tags_from_collections(first_collection, ids, options)
    if collections:
        notes.append(f"Left out {format_list(collections)}: tags cannot go with other attributes.")
    return attributes, notes


def _expand_vectors(name: str, cells: list[Any]) -> dict[str, Float[np.ndarray, " nodes"]]:
    """Return columns `name_0`, `name_1`... if the cells are numeric vectors of one length."""
    known_nodes = [node for node, cell in enumerate(cells) if cell is not None]
    if name == TAGS_PROPERTY or not known_nodes:
        return {}
    if np.asarray(cells[known_nodes[0]], object).ndim != 1:
        return {}
    try:
        vectors = np.array([cells[node] for node in known_nodes])
    except ValueError:  # The lengths differ.
        return {}
    if vectors.dtype.kind not in "biuf":
        return {}
    matrix = np.full((len(cells), vectors.shape[1]), np.nan)
    matrix[known_nodes] = vectors
    return {f"{name}_{index}": column for index, column in enumerate(matrix.T)}


def _build_tags_from_collections(
    cells: list[Any], ids: pd.Index, options: ReadOptions
) -> tuple[Tags, list[str]]:
    """Build tags from each node's collection of names, or mapping from names to values."""
    rows = []
    for node, cell in enumerate(cells):
        if cell is not None:
            tags = cell if isinstance(cell, _COLLECTION_TYPES) else [cell]
            pairs: Any = tags.items() if isinstance(tags, Mapping) else [(tag, 1) for tag in tags]
            rows += [(node, *pair) for pair in pairs or [(None, np.nan)]]
    frame = pd.DataFrame(rows, columns=["node", "tag", "value"], dtype=object)
    frame = frame.apply(coerce_nullable_dtypes)
    has_values = any(isinstance(cell, Mapping) for cell in cells)
    columns = TagColumns(attribute=1, value=2 if has_values else None)
    table = RawTable.from_frame(frame, "the nodes' tags")
    return build_tags(table, columns, frame["node"].to_numpy(np.int64), ids, options)
