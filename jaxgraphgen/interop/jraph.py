"""Conversion from and to jraph."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
lazy import jax
lazy import jraph

from jaxgraphgen.formatting import format_count
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.arrays import (
    GraphMetadata,
    build_graph_from_arrays,
    encode_labels,
    extract_metadata,
)
from jaxgraphgen.interop.features import encode_attributes
from jaxgraphgen.io.coercion import coerce_ids


def from_jraph(graph: Any, *, directed: bool | None = None, padded: bool | None = None) -> Graph:
    """Convert a jraph graph.

    Args:
        graph: A `GraphsTuple`. Its `nodes` is a matrix of attributes with NaN where unknown, or a
            dict of such matrices and `label`, one integer per node that is negative where unknown.
            `edges["weight"]` gives weights, as does `edges` if it has one positive float per edge.
        directed: By default what `to_jraph` recorded, or else whether some edge lacks a reverse
            edge of the same weight.
        padded: Whether the tuple ends with the padding of `jraph.pad_with_graphs`, which is
            dropped. By default, whether its last graphs have the form of that padding.

    Returns:
        A graph with the ids and names that `to_jraph` stored in `globals`, or else with nodes
        numbered from 0. A batch becomes the disjoint union of its graphs.

    Raises:
        InputError: If an endpoint is out of range, a weight is invalid, or the attributes do not
            have one row per node.
    """
    notes = []
    if _has_padding(graph) if padded is None else padded:
        padding_count = format_count(
            int(jraph.get_number_of_padding_with_graphs_nodes(graph)), "node"
        )
        notes.append(f"Dropped {padding_count} of padding; padded=False keeps them.")
        graph = jraph.unpad_with_graphs(graph)
    metadata = graph.globals if isinstance(graph.globals, GraphMetadata) else GraphMetadata()
    node_count = int(np.sum(graph.n_node))
    ids = metadata.ids
    nodes = dict(graph.nodes) if isinstance(graph.nodes, Mapping) else {"attributes": graph.nodes}
    label_codes = nodes.pop("label", None)
    feature_blocks = [block for block in nodes.values() if block is not None]
    sources, targets = (
        np.zeros(0, int) if endpoints is None else np.asarray(endpoints)
        for endpoints in (graph.senders, graph.receivers)
    )
    edges = dict(graph.edges) if isinstance(graph.edges, Mapping) else None
    converted = build_graph_from_arrays(
        coerce_ids(ids if ids is not None and len(ids) == node_count else range(node_count)),
        sources,
        targets,
        edge_weights=edges.pop("weight", None) if edges else None,
        edge_features=graph.edges if edges is None else edges or None,
        label_codes=label_codes,
        node_features=np.column_stack(feature_blocks) if feature_blocks else None,
        metadata=metadata,
        directed=directed,
    )
    return replace(converted, notes=(*notes, *converted.notes))


def _has_padding(graph: Any) -> bool:
    """Return whether the last graph with nodes has the form that `pad_with_graphs` gives it.

    Its edges are self-loops of its first node, and its features are 0 until a network updates them.
    Repeated self-loops or trailing empty graphs identify it after such an update.
    """
    node_counts, edge_counts = np.asarray(graph.n_node), np.asarray(graph.n_edge)
    index = len(np.trim_zeros(node_counts, "b")) - 1
    if index < 1 or graph.senders is None:
        return False
    first_node, first_edge = node_counts[:index].sum(), edge_counts[:index].sum()
    if (np.asarray([graph.senders[first_edge:], graph.receivers[first_edge:]]) != first_node).any():
        return False
    has_features = any(np.any(leaf[first_node:]) for leaf in jax.tree.leaves(graph.nodes))
    return bool(not has_features or edge_counts[index] > 1 or index < len(node_counts) - 1)


def to_jraph(graph: Graph) -> Any:
    """Convert a graph to jraph.

    Args:
        graph: The graph to convert. An undirected edge is listed in both directions.

    Returns:
        A `GraphsTuple` of NumPy arrays. `nodes` is a dict of `label`, of shape (nodes,) and -1
        where unknown, and `attributes`, of shape (nodes, attributes) and NaN where unknown.
        `edges` holds the weights, of shape (edges, 1). What the graph lacks is omitted or None.
        `globals` holds the ids and names for `from_jraph`; it has no leaves, so the tuple can
        pass through `jax.jit`.

    Raises:
        InputError: If a dense matrix of the tags would not fit in memory.
    """
    _register_metadata_pytree()
    entries = graph.adjacency.tocoo(copy=True)
    nodes = {"label": encode_labels(graph), "attributes": encode_attributes(graph)}
    return jraph.GraphsTuple(
        nodes={name: array for name, array in nodes.items() if array is not None} or None,
        edges=entries.data[:, None] if graph.weighted else None,
        senders=entries.row,
        receivers=entries.col,
        globals=replace(extract_metadata(graph), ids=graph.ids),
        n_node=np.array([graph.num_nodes]),
        n_edge=np.array([entries.nnz]),
    )


@cache
def _register_metadata_pytree() -> None:
    """Register on first use, since registering at import would load JAX."""
    jax.tree_util.register_static(GraphMetadata)
