"""Conversion from and to igraph."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
lazy import igraph

from jaxgraphgen.graph import Graph
from jaxgraphgen.io.builders.properties import AUTO, build_graph_from_properties
from jaxgraphgen.io.coercion import coerce_ids
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.property_graph import PropertyGraph, export_property_graph

# The vertex attribute by which igraph looks vertices up.
_ID_PROPERTY = "name"


def from_igraph(
    graph: Any,
    *,
    label: str | None = AUTO,
    weight: str | None = AUTO,
    attributes: Iterable[str] | None = None,
    missing: Iterable[str] = (),
    types: Mapping[str, str] | None = None,
) -> Graph:
    """Convert an igraph graph, by the rules of `from_networkx`.

    Args:
        graph: An `igraph.Graph`.
        label: The vertex attribute that holds labels, or None for no labels. By default `label`,
            `group` or `community`.
        weight: The edge attribute that holds weights, or None to ignore them. By default `weight`.
        attributes: The vertex attributes to use; by default all except `name` and the label.
        missing: Values, as text, that mean unknown among labels and attributes.
        types: The kind of a column by its name, as in `read_graph`. Other kinds are inferred.

    Returns:
        A graph with the vertices in their order. The ids are their `name`, or else their indices.

    Raises:
        InputError: As `from_networkx` does.
    """
    node_properties = {name: graph.vs[name] for name in graph.vs.attributes()}
    source = PropertyGraph(
        coerce_ids(node_properties.pop(_ID_PROPERTY, range(graph.vcount()))),
        np.array(graph.get_edgelist(), np.int32).reshape(-1, 2),
        graph.is_directed(),
        node_properties,
        edge_properties={name: graph.es[name] for name in graph.es.attributes()},
        graph_properties={name: graph[name] for name in graph.attributes()},
    )
    options = ReadOptions(missing=missing, types=types or {})
    return build_graph_from_properties(source, label, weight, attributes, options)


def to_igraph(graph: Graph) -> Any:
    """Convert a graph to igraph, which must be installed separately.

    Args:
        graph: The graph to convert.

    Returns:
        An `igraph.Graph` with the ids as the vertex attribute `name`, and the attributes that
        `to_networkx` gives. An unknown value is None.

    Raises:
        InputError: If the graph has a column named `name`, or labels and a column named `label`.
    """
    exported = export_property_graph(graph, _ID_PROPERTY)
    return igraph.Graph(
        graph.num_nodes,
        exported.edges.tolist(),
        exported.directed,
        graph_attrs=dict(exported.graph_properties),
        vertex_attrs=exported.node_properties,
        edge_attrs=exported.edge_properties,
    )
