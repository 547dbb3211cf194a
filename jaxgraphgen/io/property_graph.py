"""The data model of graph files, NetworkX and igraph: nodes and edges with named properties."""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool

from jaxgraphgen.attributes import Table, Tags
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_list, format_value
from jaxgraphgen.graph import Edges, Graph
from jaxgraphgen.io.frames import decode_column

# The node property that holds exported tags.
TAGS_PROPERTY = "tags"
# The graph property that records the kind of each exported attribute, as a JSON object. It also
# marks `label` as holding groups, however many there are.
KINDS_PROPERTY = "attribute_kinds"

# For each property name, one value per node or per edge; None where it has no value.
type Properties = dict[str, list[Any]]


class PropertyGraph(NamedTuple):
    """A graph as a file or a library holds it, parallel edges and self-loops included.

    Attributes:
        ids: One id per node.
        edges: The (source, target) indices into `ids`.
        is_edge_undirected: In a directed graph, the edges that are declared to have no direction.
        caption_property: The node property that a drawing shows. It names nodes, not groups.
    """

    ids: pd.Index
    edges: Edges
    directed: bool
    node_properties: Properties
    edge_properties: Properties
    graph_properties: Mapping[str, Any]
    is_edge_undirected: Bool[np.ndarray, " edges"] | None = None
    caption_property: str | None = None


def add_captions(graph: PropertyGraph, captions: list[Any]) -> PropertyGraph:
    """Add the captions of the nodes as the property `label` or, if that exists, `caption`.

    Args:
        graph: The graph.
        captions: One caption per node, None or "" where it has none; or an empty list.

    Returns:
        The graph with its `caption_property`, or `graph` if the captions only repeat the ids.
    """
    if all(caption in (None, "", node) for caption, node in zip(captions, graph.ids, strict=False)):
        return graph
    name = "caption" if "label" in graph.node_properties else "label"
    return graph._replace(
        node_properties={name: captions} | graph.node_properties, caption_property=name
    )


def get_property(properties: Properties, name: str, element: str) -> list[Any]:
    """Look up a property that the user has named.

    Args:
        properties: The node properties or the edge properties.
        name: The name of the property.
        element: "node" or "edge", for the message.

    Returns:
        One value per node or per edge.

    Raises:
        InputError: If there is no such property.
    """
    if name not in properties:
        raise InputError(
            f"No {element} has the attribute {format_value(name)}; they have "
            f"{format_list(properties) or 'none'}."
        )
    return properties[name]


def parse_declared_kinds(graph: PropertyGraph) -> dict[str, str]:
    """Parse the kinds of the attributes that `export_property_graph` recorded.

    Args:
        graph: Any graph.

    Returns:
        The kind of each attribute by its name; empty if the graph is not such an export.

    Raises:
        InputError: If the record is malformed.
    """
    try:
        return dict(json.loads(graph.graph_properties.get(KINDS_PROPERTY, "{}")).items())
    except ValueError, TypeError, AttributeError:
        raise InputError(f"The graph attribute {KINDS_PROPERTY} is not a JSON object.") from None


def export_property_graph(graph: Graph, id_property: str | None = None) -> PropertyGraph:
    """Express the labels, attributes and weights of a graph as properties.

    Args:
        graph: The graph to export.
        id_property: The node property in which to store the ids, for a library whose nodes are
            only indices.

    Returns:
        A graph of plain Python values. Nodes have `label`, and either `tags` (a list of names, or
        a dict from names to values) or a property for each column. Edges have `weight`.

    Raises:
        InputError: If a column has the name that the labels or the ids need.
    """
    reserved: Properties = {} if id_property is None else {id_property: graph.ids.tolist()}
    if has_labels := graph.labels is not None:
        reserved["label"] = _to_python_values(pd.Series(graph.labels))
    attributes: Properties = {}
    kinds: dict[str, str] = {}
    if isinstance(graph.attributes, Table):
        for column in graph.attributes.columns:
            attributes[column.name] = _to_python_values(decode_column(column))
            kinds[column.name] = column.kind
    elif graph.attributes is not None:
        attributes[TAGS_PROPERTY] = _export_tags(graph.attributes)
        kinds[TAGS_PROPERTY] = "tags"
    for name in attributes.keys() & reserved.keys():
        purpose = "ids" if name == id_property else "labels"
        raise InputError(
            f"The column name {format_value(name)} is reserved for the {purpose}. Rename it."
        )
    return PropertyGraph(
        graph.ids,
        graph.edges,
        graph.directed,
        node_properties=reserved | attributes,
        edge_properties={"weight": graph.weights.tolist()} if graph.weighted else {},
        graph_properties={KINDS_PROPERTY: json.dumps(kinds)} if kinds or has_labels else {},
    )


def _to_python_values(cells: pd.Series) -> list[Any]:
    if isinstance(
        cells.dtype, pd.CategoricalDtype
    ):  # pandas converts integers with gaps to floats.
        levels = [*cells.cat.categories.tolist(), None]
        return [levels[code] for code in cells.cat.codes]
    if cells.dtype.kind == "M":  # GraphML has no type for timestamps.
        cells = cells.astype("str")
    return cells.astype(object).where(cells.notna(), None).tolist()


def _export_tags(tags: Tags) -> list[Any]:
    names = tags.names[tags.values.indices].tolist()
    values, offsets = tags.values.data.tolist(), tags.values.indptr.tolist()
    row_slices = (slice(start, stop) for start, stop in pairwise(offsets))
    rows = (
        dict(zip(names[row], values[row], strict=True)) if tags.valued else names[row]
        for row in row_slices
    )
    return [row if is_known else None for row, is_known in zip(rows, tags.known, strict=True)]
