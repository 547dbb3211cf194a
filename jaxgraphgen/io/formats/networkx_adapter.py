"""Conversion between `PropertyGraph` and NetworkX, which parses and writes graph files."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
lazy import networkx as nx

from jaxgraphgen.io.coercion import coerce_ids
from jaxgraphgen.io.property_graph import Properties, PropertyGraph
from jaxgraphgen.limits import check_limit, require_memory

# Bytes of memory for each node or edge and each property: a pointer, in up to three lists.
_MEMORY_PER_VALUE = 24
# Estimated peak bytes of memory for a node or an edge in NetworkX's dicts and the built graph.
_MEMORY_PER_ELEMENT = 1500


def check_element_counts(node_count: int, edge_count: int) -> None:
    """Check the size of a file in a format so compact that its length does not bound the memory.

    Args:
        node_count, edge_count: What the file declares or lists.

    Raises:
        InputError: If either exceeds its limit, or NetworkX would run out of memory.
    """
    check_limit(node_count, "nodes", "it")
    check_limit(edge_count, "edges", "it")
    require_memory(_MEMORY_PER_ELEMENT * (node_count + edge_count), "reading it")


def extract_property_graph(graph: Any) -> PropertyGraph:
    """Extract the content of a NetworkX graph.

    Args:
        graph: A graph of any NetworkX class. The graph attributes `node_default` and
            `edge_default`, which the GraphML parser sets, supply missing values.

    Returns:
        Its nodes and edges in their order, with the properties sorted by name.

    Raises:
        InputError: If the nodes are not valid ids. See `coerce_ids`.
    """
    index_by_node = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    endpoints = np.fromiter((index_by_node[node] for edge in edges for node in edge[:2]), np.int32)
    node_records = [record for _, record in graph.nodes(data=True)]
    edge_records = [record for _, _, record in edges]
    return PropertyGraph(
        coerce_ids(list(graph)),
        endpoints.reshape(-1, 2),
        graph.is_directed(),
        _transpose_records(node_records, graph.graph.get("node_default") or {}),
        _transpose_records(edge_records, graph.graph.get("edge_default") or {}),
        graph.graph,
    )


def extract_listed_graph(
    multigraph: Any, are_directed: Sequence[bool], is_default_directed: bool
) -> PropertyGraph:
    """Extract the content of a file that declares the direction of each edge.

    Args:
        multigraph: A `MultiDiGraph`, in which the key of an edge is its index in the file.
        are_directed: Whether each edge of the file is directed.
        is_default_directed: The direction of a graph without edges.

    Returns:
        A graph that is directed if any edge is.

    Raises:
        InputError: As `extract_property_graph` does.
    """
    is_undirected = ~np.array([are_directed[int(key)] for *_, key in multigraph.edges], bool)
    directed = any(are_directed) if are_directed else is_default_directed
    return extract_property_graph(multigraph)._replace(
        directed=directed, is_edge_undirected=is_undirected if directed else None
    )


def _transpose_records(
    records: Sequence[Mapping[Any, Any]], defaults: Mapping[str, Any]
) -> Properties:
    names = sorted({name for record in [defaults, *records] for name in record}, key=str)
    check_limit(len(names), "columns", "The graph")
    require_memory(_MEMORY_PER_VALUE * len(names) * len(records), "Holding the attributes")
    return {
        str(name): [record.get(name, defaults.get(name)) for record in records] for name in names
    }


def build_networkx_graph(graph: PropertyGraph) -> Any:
    """Build a NetworkX graph.

    Args:
        graph: A result of `export_property_graph`: a simple graph whose only edge property, if it
            has one, is `weight`.

    Returns:
        A `nx.DiGraph` or `nx.Graph`. A node lacks the properties whose value is None.
    """
    result = (nx.DiGraph if graph.directed else nx.Graph)(**graph.graph_properties)
    ids = graph.ids.tolist()
    result.add_nodes_from(ids)
    for name, values in graph.node_properties.items():
        known = {node: value for node, value in zip(ids, values, strict=True) if value is not None}
        nx.set_node_attributes(result, known, name)
    sources, targets = (graph.ids[endpoints].tolist() for endpoints in graph.edges.T)
    if (weights := graph.edge_properties.get("weight")) is None:
        result.add_edges_from(zip(sources, targets, strict=True))
    else:
        result.add_weighted_edges_from(zip(sources, targets, weights, strict=True))
    return result
