"""The columns of the original's files, as a generated graph may disclose them."""

from collections.abc import Container
from dataclasses import replace

from jaxgraphgen.events import EventLayout
from jaxgraphgen.graph import Graph, NodeLayout
lazy from jaxgraphgen.generation.attributes.identifiers import IdentifierDetector


def anonymize_node_layout(graph: Graph) -> NodeLayout | None:
    """Rename the columns that are named after a node, as in a table of distances to people.

    Args:
        graph: The original.

    Returns:
        Its `node_layout`, with `column N` for each such name.
    """
    return graph.node_layout and _rename_columns(graph.node_layout, graph, ())


def anonymize_event_layout(graph: Graph) -> EventLayout:
    """Rename a log's columns that are named after a node, as for each person's share of a bill.

    Args:
        graph: The original, which has events.

    Returns:
        Their layout, with `column N` for each such name. The endpoints and the time keep theirs,
        which a node such as the shop Target may have by chance.
    """
    assert graph.events is not None
    layout = graph.events.layout
    return _rename_columns(layout, graph, (layout.source, layout.target, layout.time))


def _rename_columns[Layout: (EventLayout, NodeLayout)](
    layout: Layout, graph: Graph, kept_indices: Container[int | None]
) -> Layout:
    if layout.header is None:
        return layout
    detector, names, header = IdentifierDetector(graph), list(layout.names), list(layout.header)
    for index, name in enumerate(layout.header):
        if index not in kept_indices and detector.contains_node_id(name):
            names[index] = header[index] = f"column {index + 1}"
    return replace(layout, names=tuple(names), header=tuple(header))
