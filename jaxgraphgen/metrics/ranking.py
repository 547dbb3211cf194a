"""Ranking metrics for predicted attributes, as the NANG paper defines them.

Nodes without a true attribute are skipped, and ties go to the lower attribute index.
"""

import numpy as np
from jaxtyping import ArrayLike, Bool, Float, Int

from jaxgraphgen.metrics.dense import AttributeMatrix, convert_to_dense

Scores = Float[ArrayLike, "nodes attributes"]


def find_top_k_columns(scores: Scores, k: int) -> Int[np.ndarray, "nodes k"]:
    """Find the highest scores of each row, in time linear in the number of columns.

    Args:
        scores: A dense matrix.
        k: The number of columns per row; all columns if there are no more than `k`.

    Returns:
        Column indices by decreasing score, as a stable sort would order them.
    """
    scores = np.asarray(scores)
    if k >= scores.shape[1]:
        return np.argsort(-scores, axis=1, kind="stable")
    cutoffs = np.partition(scores, -k, axis=1)[:, -k, None]
    is_above, is_tied = scores > cutoffs, scores == cutoffs
    max_tie_counts = k - is_above.sum(axis=1, keepdims=True)
    tie_ranks = np.cumsum(is_tied, axis=1, dtype=np.int32)
    columns = np.nonzero(is_above | (is_tied & (tie_ranks <= max_tie_counts)))[1].reshape(-1, k)
    order = np.argsort(-np.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def _find_hits(
    scores: Scores, truth: AttributeMatrix, k: int
) -> tuple[Bool[np.ndarray, "nodes k"], Int[np.ndarray, " nodes"]]:
    """Return which of the top `k` attributes are true, and each node's number of true ones."""
    is_relevant = convert_to_dense(truth) != 0
    hits = np.take_along_axis(is_relevant, find_top_k_columns(scores, k), axis=1)
    return hits, is_relevant.sum(axis=1)


def compute_node_recalls(
    scores: Scores, truth: AttributeMatrix, k: int
) -> Float[np.ndarray, " nodes"]:
    """Compute Recall@k for each node.

    Args:
        scores: Predicted scores; higher ranks first.
        truth: Nonzero where a node has the attribute.
        k: The rank cutoff.

    Returns:
        The fraction of each node's true attributes that are in its top `k`; NaN if it has none.
    """
    hits, relevant_counts = _find_hits(scores, truth, k)
    return hits.sum(axis=1) / np.where(relevant_counts > 0, relevant_counts, np.nan)


def compute_recall_at_k(scores: Scores, truth: AttributeMatrix, k: int) -> float:
    """Compute Recall@k.

    Args:
        scores: Predicted scores; higher ranks first.
        truth: Nonzero where a node has the attribute.
        k: The rank cutoff.

    Returns:
        The mean of `compute_node_recalls` over nodes that have a true attribute.
    """
    return float(np.nanmean(compute_node_recalls(scores, truth, k)))


def compute_ndcg_at_k(scores: Scores, truth: AttributeMatrix, k: int) -> float:
    """Compute the normalized discounted cumulative gain, NDCG@k, with binary relevance.

    Args:
        scores: Predicted scores; higher ranks first.
        truth: Nonzero where a node has the attribute.
        k: The rank cutoff. Unlike in scikit-learn, it does not truncate the ideal ranking, so a
            node with more than `k` true attributes cannot reach 1.

    Returns:
        The mean over nodes that have a true attribute, in [0, 1].
    """
    hits, relevant_counts = _find_hits(scores, truth, k)
    discounts = 1 / np.log2(np.arange(np.shape(scores)[1]) + 2)
    gains = hits[relevant_counts > 0] @ discounts[: hits.shape[1]]
    ideal_gains = np.cumsum(discounts)[relevant_counts[relevant_counts > 0] - 1]
    return float(np.mean(gains / ideal_gains))
