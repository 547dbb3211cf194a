"""Graphs as numeric arrays, shared by the converters for SciPy, jraph and PyTorch Geometric."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Int

from jaxgraphgen.attributes import Attributes
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.features import decode_attributes
from jaxgraphgen.io.builders.adjacency import (
    Endpoints,
    Weights,
    build_simple_graph,
    symmetrize_close_weights,
)
from jaxgraphgen.io.coercion import coerce_labels
from jaxgraphgen.limits import check_size


@dataclass(frozen=True, eq=False, repr=False)
class GraphMetadata:
    """What numeric arrays cannot hold of a graph. A field is None where it is not recorded.

    Attributes:
        ids: The node ids.
        directed: Whether the graph is directed, even if every edge has a reverse edge.
        groups: The label of each label code.
        attribute_schema: The attributes without rows: their names, kinds and levels.
    """

    ids: pd.Index | None = None
    directed: bool | None = None
    groups: pd.Index | None = None
    attribute_schema: Attributes | None = None


def extract_metadata(graph: Graph) -> GraphMetadata:
    """Record what is needed to decode the arrays of a graph.

    Args:
        graph: The graph that is being converted.

    Returns:
        Its metadata without `ids`, so that it stays valid for a subgraph.
    """
    no_nodes = np.zeros(0, int)
    return GraphMetadata(
        directed=graph.directed,
        groups=None if graph.labels is None else graph.labels.categories,
        attribute_schema=None if graph.attributes is None else graph.attributes.take(no_nodes),
    )


def encode_labels(graph: Graph) -> Int[np.ndarray, " nodes"] | None:
    """Encode the labels of a graph as integers.

    Args:
        graph: The graph.

    Returns:
        For each node, the index of its label in `GraphMetadata.groups`, or -1; None without labels.
    """
    return None if graph.labels is None else graph.labels.codes.astype(np.int32)


def build_graph_from_arrays(
    ids: pd.Index,
    sources: Endpoints,
    targets: Endpoints,
    *,
    edge_weights: Any,
    edge_features: Any,
    label_codes: Any,
    node_features: Any,
    metadata: GraphMetadata,
    directed: bool | None,
) -> Graph:
    """Build a graph from the arrays of a graph neural network library.

    Args:
        ids: The node ids.
        sources, targets: The endpoints of each edge, as indices into `ids`.
        edge_weights: What the user has declared as weights, or None.
        edge_features: The weights if there are no others and it has one positive float per edge.
            Otherwise it is ignored, with a note.
        label_codes: The labels if it has one integer per node; otherwise ignored, with a note.
        node_features: A matrix for `decode_attributes`, or None.
        metadata: The names with which to decode the labels and the attributes.
        directed: Overrides `metadata.directed`. If both are None, see `build_graph_from_edges`.

    Returns:
        A simple graph on all of `ids`.

    Raises:
        InputError: If an endpoint or a weight is invalid, and as `attach_node_data` does.
    """
    node_count, notes = len(ids), []
    if edge_weights is None and _are_weights(edge_features, len(sources)):
        edge_weights = edge_features
    elif edge_features is not None:
        notes.append("Did not use the edge features: only one positive float per edge is a weight.")
    weights = None if edge_weights is None else np.asarray(edge_weights).ravel()
    if weights is not None and len(weights) != len(sources):
        raise InputError(f"There are {len(weights):,} weights for {len(sources):,} edges.")
    if label_codes is not None and not (
        np.size(label_codes) == node_count and (np.mod(label_codes, 1) == 0).all()
    ):
        label_codes = None
        notes.append("Did not use the labels: a label is one integer per node.")
    if ((sources < 0) | (targets < 0) | (sources >= node_count) | (targets >= node_count)).any():
        raise InputError(f"An edge names a node outside the {node_count:,} that the graph has.")
    directed = metadata.directed if directed is None else directed
    graph = build_graph_from_edges(ids, sources, targets, weights, directed)
    graph = replace(graph, notes=(*graph.notes, *notes))
    labels = None if label_codes is None else _decode_labels(label_codes, metadata.groups)
    return attach_node_data(graph, labels, node_features, metadata.attribute_schema)


def _are_weights(edge_features: Any, edge_count: int) -> bool:
    """Return whether features are weights. Integers are edge types, and 0 would drop an edge."""
    if not hasattr(edge_features, "dtype") or edge_features.size != edge_count:
        return False
    return edge_features.dtype.kind not in "biu" and not (edge_features <= 0).any()


def build_graph_from_edges(
    ids: pd.Index,
    sources: Endpoints,
    targets: Endpoints,
    weights: Weights | None,
    directed: bool | None,
) -> Graph:
    """Build a graph from edges that represent an undirected edge by both its directions.

    Args:
        ids, sources, targets: As for `build_simple_graph`.
        weights: The weights, in the dtype that determines their rounding error, or None.
        directed: By default, whether some edge lacks a reverse edge of the same weight.

    Returns:
        A simple graph without labels or attributes.

    Raises:
        InputError: As `build_simple_graph` does.
    """
    graph = build_simple_graph(ids, sources, targets, weights, directed=True)
    dtype = np.float64 if weights is None else weights.dtype
    if not directed and (symmetric := symmetrize_close_weights(graph.adjacency, dtype)) is not None:
        return replace(graph, adjacency=symmetric, directed=False)
    if directed is False:
        return build_simple_graph(ids, sources, targets, weights, directed=False)
    return graph


def attach_node_data(
    graph: Graph, labels: pd.Categorical | None, features: Any, schema: Attributes | None = None
) -> Graph:
    """Add labels and attributes whose rows are in the order of the graph's nodes.

    Args:
        graph: A graph without either.
        labels: The labels, or None.
        features: `Tags`, a `Table`, anything that `decode_attributes` accepts, or None.
        schema: See `decode_attributes`.

    Returns:
        The graph with both, and with notes on the inferred kinds.

    Raises:
        InputError: If either does not have one row per node, or the graph exceeds a limit.
    """
    if labels is not None:
        check_row_count(labels, graph.num_nodes, "labels")
    attributes, notes = features, list[str]()
    if isinstance(features, Attributes):
        check_row_count(features.known, graph.num_nodes, "rows of attributes")
    elif features is not None:
        check_row_count(features, graph.num_nodes, "rows of attributes")
        attributes, notes = decode_attributes(features, graph.ids, schema)
    graph = replace(graph, labels=labels, attributes=attributes, notes=(*graph.notes, *notes))
    check_size(graph)
    return graph


def check_row_count(rows: Any, node_count: int, description: str) -> None:
    """Check that an argument has one row per node.

    Args:
        rows: A sequence, or a dense or sparse matrix.
        node_count: The expected number of rows.
        description: What the rows are, in the plural, for the message.

    Raises:
        InputError: If the counts differ.
    """
    row_count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    if row_count != node_count:
        raise InputError(f"There are {row_count:,} {description} for {node_count:,} nodes.")


def _decode_labels(label_codes: Any, groups: pd.Index | None) -> pd.Categorical | None:
    """Map codes to `groups` or, if those do not cover them, use the codes as the labels."""
    codes = np.asarray(label_codes, np.int64).ravel()
    if groups is not None and codes.max() < len(groups):
        return pd.Categorical.from_codes(np.maximum(codes, -1), groups)
    return coerce_labels(pd.Series(codes, dtype="Int64").where(codes >= 0))
