"""Link prediction: the validation split and its scores."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.sparse import csgraph

from jaxgraphgen.graph import Edges, Graph, build_adjacency

# Candidate pairs drawn for each requested non-edge: enough for a density of up to about 95%.
_OVERSAMPLING_FACTOR = 20


class HeldOutLinks(NamedTuple):
    """A validation set for link prediction.

    Attributes:
        edges: Positive examples: edges removed from the training graph.
        non_edges: Negative examples: node pairs that are not adjacent in the full graph.
    """

    edges: Edges
    non_edges: Edges


def hold_out_links(
    rng: np.random.Generator, graph: Graph, fraction: float
) -> tuple[Graph, HeldOutLinks]:
    """Split edges into a training graph and a validation set, preserving connected components.

    Args:
        rng: The source of randomness.
        graph: The full graph. Direction, weights and attributes are dropped.
        fraction: The fraction of edges to hold out. The edges of a random spanning forest are
            never held out, so a sparse graph may give fewer.

    Returns:
        The undirected training graph, and the held-out edges with as many non-edges.
    """
    undirected = Graph(graph.ids, graph.undirected_adjacency, labels=graph.labels)
    edges = undirected.edges[rng.permutation(undirected.num_edges)]
    ranks = np.arange(1, len(edges) + 1)
    forest = csgraph.minimum_spanning_tree(build_adjacency(graph.num_nodes, edges, ranks))
    indices = np.setdiff1d(ranks, forest.data)[::-1][: round(fraction * len(edges))] - 1
    held_out = HeldOutLinks(edges[indices], sample_non_edges(rng, undirected, len(indices)))
    return undirected.with_edges(np.delete(edges, indices, axis=0)), held_out


def sample_non_edges(rng: np.random.Generator, graph: Graph, pair_count: int) -> Edges:
    """Sample non-adjacent pairs of distinct nodes uniformly, with replacement.

    Args:
        rng: The source of randomness.
        graph: The graph whose edges are excluded, in both directions.
        pair_count: The number of pairs to sample.

    Returns:
        The pairs; fewer than `pair_count` if the graph is nearly complete.
    """
    candidate_count = _OVERSAMPLING_FACTOR * pair_count + 1
    pairs = rng.integers(graph.num_nodes, size=(candidate_count, 2), dtype=np.int32)
    is_non_edge = (graph.undirected_adjacency[*pairs.T] == 0) & (pairs[:, 0] != pairs[:, 1])
    return pairs[is_non_edge][:pair_count]


def compute_auc_and_average_precision(
    edge_scores: Float[np.ndarray, " edges"], non_edge_scores: Float[np.ndarray, " non_edges"]
) -> tuple[float, float]:
    """Score how well edges are ranked above non-edges.

    Args:
        edge_scores: The scores of the positive examples.
        non_edge_scores: The scores of the negative examples.

    Returns:
        The area under the ROC curve, in which a tie counts as 1/2, and the average precision.
    """
    positives, negatives = np.sort(edge_scores), np.sort(non_edge_scores)
    lower_counts = np.searchsorted(negatives, positives)
    lower_or_equal_counts = np.searchsorted(negatives, positives, side="right")
    auc = np.mean(lower_counts + lower_or_equal_counts) / (2 * len(negatives))
    true_positives = len(positives) - np.searchsorted(positives, positives)
    false_positives = len(negatives) - lower_counts
    return float(auc), float(np.mean(true_positives / (true_positives + false_positives)))
