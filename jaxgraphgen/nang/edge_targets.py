"""The targets of the structure decoder: all edges, and negative samples."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int
from scipy import sparse

from jaxgraphgen.nang.sparse_ops import SparsityPattern, build_sparsity_pattern


class EdgeTargets(NamedTuple):
    """Pairs of nodes to classify.

    Attributes:
        pattern: The pairs.
        labels: 1 for an edge or a self-loop, 0 for a non-edge.
        weights: Each pair's weight in the loss. They sum to 1.
    """

    pattern: SparsityPattern
    labels: Float[Array, " pairs"]
    weights: Float[Array, " pairs"]


def build_edge_targets(rng: np.random.Generator, adjacency: sparse.csr_array) -> EdgeTargets:
    """Lists every entry of A + I and as many non-edges, sampled once as in the authors' code.

    Args:
        rng: Samples the non-edges.
        adjacency: The symmetric 0/1 adjacency A.

    Returns:
        The pairs, as NumPy arrays. The decoder is symmetric, so an edge is listed once with double
        weight.
    """
    node_count = adjacency.shape[0]
    edges = sparse.triu(adjacency + sparse.eye_array(node_count)).tocoo()
    sources, targets = sample_negative_pairs(rng, adjacency, adjacency.nnz + node_count)
    counts = np.concatenate([1.0 + (edges.row != edges.col), np.ones(len(sources))])
    sources, targets = np.concatenate([edges.row, sources]), np.concatenate([edges.col, targets])
    order = np.argsort(sources, kind="stable")
    pattern = build_sparsity_pattern(sources[order], targets[order], adjacency.shape)
    labels, weights = order < edges.nnz, counts[order] / counts.sum()
    return EdgeTargets(pattern, labels.astype(np.float32), weights.astype(np.float32))  # type: ignore[arg-type]


def sample_negative_pairs(
    rng: np.random.Generator, adjacency: sparse.csr_array, count: int
) -> tuple[Int[np.ndarray, " count"], Int[np.ndarray, " count"]]:
    """Samples pairs of distinct, non-adjacent nodes uniformly, with replacement and no rejection.

    Args:
        rng: The source of randomness.
        adjacency: The adjacency.
        count: The number of pairs.

    Returns:
        Sorted sources, and targets. Both are empty if the graph is complete.
    """
    node_count = adjacency.shape[0]
    excluded = (adjacency + sparse.eye_array(node_count)).tocoo()
    excluded_codes = np.sort(excluded.row.astype(np.int64) * node_count + excluded.col)
    free_count = node_count * node_count - len(excluded_codes)
    ranks = np.sort(rng.integers(max(free_count, 1), size=count if free_count else 0))
    # A free cell's code exceeds its rank by the number of excluded cells before it.
    skipped = np.searchsorted(excluded_codes - np.arange(len(excluded_codes)), ranks, side="right")
    return np.divmod(ranks + skipped, node_count)
