"""Conversion from and to NetworkX."""

from collections.abc import Iterable, Mapping
from typing import Any

from jaxgraphgen.graph import Graph
from jaxgraphgen.io.builders.properties import AUTO, build_graph_from_properties
from jaxgraphgen.io.formats.networkx_adapter import build_networkx_graph, extract_property_graph
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.property_graph import export_property_graph


def from_networkx(
    graph: Any,
    *,
    label: str | None = AUTO,
    weight: str | None = AUTO,
    attributes: Iterable[str] | None = None,
    missing: Iterable[str] = (),
    types: Mapping[str, str] | None = None,
) -> Graph:
    """Convert a NetworkX graph.

    Args:
        graph: A `Graph`, `DiGraph`, `MultiGraph` or `MultiDiGraph`.
        label: The node attribute that holds labels, or None for no labels. By default `label`,
            `group` or `community`, unless nearly every node has its own value.
        weight: The edge attribute that holds weights, or None to ignore them. By default `weight`.
            An edge without it has the weight 1.
        attributes: The node attributes to use; by default all except the label. Scalars and
            numeric vectors become the columns of a table. If there are none, a collection of
            names, or a mapping from names to numbers, gives tags.
        missing: Values, as text, that mean unknown among labels and attributes.
        types: The kind of a column by its name, as in `read_graph`. Other kinds are inferred.

    Returns:
        A graph whose ids are the nodes, in their order and types. Parallel edges are merged and
        self-loops dropped; `notes` counts them.

    Raises:
        InputError: If a named attribute is missing, a weight is negative or not a number, two
            nodes are equal as text, or the graph is empty or exceeds a limit.
    """
    options = ReadOptions(missing=missing, types=types or {})
    source = extract_property_graph(graph)
    return build_graph_from_properties(source, label, weight, attributes, options)


def to_networkx(graph: Graph) -> Any:
    """Convert a graph to NetworkX.

    Args:
        graph: The graph to convert.

    Returns:
        A `networkx.Graph` or `DiGraph` whose nodes are the ids. A node has `label`, and `tags` or
        an attribute for each column, where these are known. An edge has `weight` if the graph is
        weighted. The graph attribute `attribute_kinds` records the kind of each column.

    Raises:
        InputError: If the graph has labels and a column named `label`.
    """
    return build_networkx_graph(export_property_graph(graph))
