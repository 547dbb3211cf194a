"""Conversion from and to pandas."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.scipy import from_scipy
from jaxgraphgen.io.frames import (
    build_attribute_frame,
    build_edge_frame,
    build_event_frame,
    build_label_frame,
)
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.reading import build_graph_from_sources
from jaxgraphgen.io.sources import Source

# Source, target and weight. A square frame with more columns cannot be a plain edge list.
_MAX_EDGE_LIST_COLUMNS = 3


class Frames(NamedTuple):
    """The tables of a graph, in the layouts of its files and the order of `from_pandas`' arguments.

    Attributes:
        edges: `source`, `target` and, if the graph is weighted, `weight`. For a graph with events,
            its log instead, in the columns that were read.
        labels: `node` and `label`, or None if the graph has no labels.
        attributes: A list of tags or a table, or None if the graph has no attributes.
        nodes: `node`, with a row for every node.
    """

    edges: pd.DataFrame
    labels: pd.DataFrame | None
    attributes: pd.DataFrame | None
    nodes: pd.DataFrame


def from_pandas(
    edges: pd.DataFrame,
    labels: Source | None = None,
    attributes: Source | None = None,
    nodes: Source | None = None,
    *,
    directed: bool | None = None,
    **options: Any,
) -> Graph:
    """Convert data frames that have the layouts of the files. Ids may be in their index.

    Args:
        edges: `source`, `target` and optionally `weight`; or an adjacency matrix with the ids as
            its index and its columns, in which NaN is no edge; or, with `events=True`, a log.
        labels: A frame of `node` and `label`, or a Series or a mapping from ids to labels.
        attributes: A frame of `node`, `attribute` and optionally `value`, or of `node` and a column
            for each attribute.
        nodes: A frame, Series, Index or list of further ids.
        directed: By default what `to_pandas` recorded in `edges.attrs`, whether an adjacency
            matrix is asymmetric, or else as for an edge list in `read_graph`.
        **options: The other keyword arguments of `read_graph`.

    Returns:
        A graph on all the nodes that the frames name, in natural order. Integer ids stay integers,
        and other ids become text.

    Raises:
        InputError: As `read_graph` does.
    """
    if _is_adjacency_frame(edges):
        frames = to_pandas(from_scipy(_extract_matrix(edges), ids=edges.index, directed=directed))
        edges, nodes = frames.edges, frames.nodes
    directed = edges.attrs.get("directed") if directed is None else directed
    roles = edges.attrs.get("events", {})
    if roles and set(roles.values()) <= set(edges.columns) and options.get("events", True):
        options = {"events": True, **roles, **options}
    node_sources = {"labels": labels, "attributes": attributes, "nodes": nodes}
    return build_graph_from_sources(edges, node_sources, ReadOptions(directed=directed, **options))


def _is_adjacency_frame(frame: pd.DataFrame) -> bool:
    index = frame.index
    if frame.empty or len(index) != frame.shape[1] or set(index) != set(frame.columns):
        return False
    # A short edge list with default labels is square too, but its diagonal is not all zeros.
    may_be_edge_list = len(frame) <= _MAX_EDGE_LIST_COLUMNS and index.dtype.kind == "i"
    return not (may_be_edge_list and frame.to_numpy().diagonal().any())


def _extract_matrix(frame: pd.DataFrame) -> Float[np.ndarray, "nodes nodes"]:
    """Return an adjacency frame's entries, with the columns in the order of the rows."""
    try:
        dtype = np.float16 if (frame.dtypes == np.float16).all() else np.float64
        return frame[frame.index].astype(float).fillna(0).to_numpy(dtype)
    except (ValueError, TypeError) as error:
        raise InputError(f"An adjacency matrix holds real numbers: {error}.") from None


def to_pandas(graph: Graph) -> Frames:
    """Convert a graph to data frames, from which `from_pandas(*frames)` restores it.

    Args:
        graph: The graph to convert. An undirected edge gets one row.

    Returns:
        A named tuple of `edges`, `labels`, `attributes` and `nodes`, with None for labels or
        attributes that the graph lacks. `edges.attrs["directed"]` records the direction, and
        `edges.attrs["events"]` which columns of a log are its source, target and time.
    """
    edges, nodes = build_edge_frame(graph), build_label_frame(graph)
    if graph.events is not None:
        edges, layout = build_event_frame(graph), graph.events.layout
        roles = {"source": layout.source, "target": layout.target, "time": layout.time}
        edges.attrs["events"] = {
            role: edges.columns[index] for role, index in roles.items() if index is not None
        }
    edges.attrs["directed"] = graph.directed
    attributes = None if graph.attributes is None else build_attribute_frame(graph)
    return Frames(edges, None if graph.labels is None else nodes, attributes, nodes[["node"]])
