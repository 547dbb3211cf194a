"""The inputs of the boosted trees: a node's row, its neighborhood, and the earlier estimates."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.task import CompletionTask, NodeIndices

type Features = Float[np.ndarray, "rows features"]
type FeatureIndices = Int[np.ndarray, " selected"]

# The trees get at most this many features of other columns. Their fitting time is linear in it.
_MAX_SHARED_FEATURES = 48
# Features are ranked on at most this many rows, which bounds the time on wide tables.
_MAX_RANKING_ROWS = 3000
# A smaller total weight is the rounding error of removing a node's own contribution.
_MIN_WEIGHT = 1e-6
_EPSILON = 1e-9


def _divide_by_weights(sums: Block, weights: Block) -> Block:
    return sums / np.where(weights > _MIN_WEIGHT, weights, np.float32(np.nan))


def _compute_two_hop_means(task: CompletionTask, nodes: NodeIndices) -> Block:
    """Averages over walks of two steps that do not return. Only the rows that they use are read."""
    adjacency = task.operators.normalized_adjacency
    first_step = adjacency[nodes]
    neighbors, indices = np.unique(first_step.indices, return_inverse=True)
    shape = len(nodes), len(neighbors)
    first_step = sparse.csr_array((first_step.data, indices, first_step.indptr), shape)
    second_step, return_weights = adjacency[neighbors], first_step.power(2).sum(axis=1)[:, None]
    sums, weights = (
        first_step @ (second_step @ matrix) - return_weights * matrix[nodes]
        for matrix in (task.values, task.observed_indicator)
    )
    return _divide_by_weights(sums, weights[:, task.group_indices])


class GraphFeatures(NamedTuple):
    """The features of some nodes that do not depend on the nodes' own cells.

    Attributes:
        means: The ensemble's estimates.
        aggregates: The means of each column over each kind of neighbor and at two hops, side by
            side, and then the structural features. NaN where no value is in reach.
    """

    means: Block
    aggregates: Features

    def take_rows(self, rows: np.ndarray) -> GraphFeatures:
        """Indexes both fields by `rows`."""
        return GraphFeatures(self.means[rows], self.aggregates[rows])

    def stack_features(self, cells: Block, estimates: Block, neighbor_counts: Block) -> Features:
        """Builds the trees' input for one column group.

        Args:
            cells: The rows' values, NaN where not visible, as in that group.
            estimates: The group's columns of `ConditionalEstimate.mean`.
            neighbor_counts: One of its columns of `ConditionalEstimate.neighbor_count`.

        Returns:
            The group's own features, and then those that all groups share.
        """
        shared = cells, cells - self.means, self.means, self.aggregates
        return np.hstack([estimates, neighbor_counts, *shared], dtype=np.float32)


def list_cell_features(task: CompletionTask, width: int) -> Int[np.ndarray, "2 columns"]:
    """Locates the row's cells in the output of `GraphFeatures.stack_features`.

    Args:
        task: An encoded table.
        width: The number of columns of the group that is predicted.

    Returns:
        The feature index of each column's value, and that of its residual.
    """
    return width + 1 + np.arange(2 * task.column_count).reshape(2, -1)


def build_graph_features(task: CompletionTask, nodes: NodeIndices, means: Block) -> GraphFeatures:
    """Aggregates the observed values around some nodes.

    Args:
        task: An encoded table.
        nodes: The rows.
        means: The ensemble's estimates for them.

    Returns:
        Features whose meaning is the same on any graph, so that a saved model can use them.
    """
    aggregates = []
    for neighbor_weights in task.operators.neighbor_weights:
        weights = neighbor_weights[nodes]
        weight_sums = (weights @ task.observed_indicator)[:, task.group_indices]
        aggregates.append(_divide_by_weights(weights @ task.values, weight_sums))
    aggregates += [_compute_two_hop_means(task, nodes), task.operators.structural_features[nodes]]
    return GraphFeatures(means, np.hstack(aggregates))


def select_features(
    features: Features, residuals: Block, candidates: FeatureIndices, own_count: int
) -> FeatureIndices:
    """Drops constant features, and on a wide table those that are least related to the residuals.

    A feature is ranked by the squared correlations of the residuals with it and with its distance
    from its mean, so that a U-shaped relation counts too.

    Args:
        features: From `GraphFeatures.stack_features`, for the training rows.
        residuals: The errors of the earlier estimates on those rows.
        candidates: The features that may be used, in increasing order.
        own_count: The number of leading features that are kept unless they are constant.

    Returns:
        Some of `candidates`.
    """
    sample = features[:_MAX_RANKING_ROWS, candidates]
    is_varying = np.fmax.reduce(sample) > np.fmin.reduce(sample)
    is_own = candidates < own_count
    own, shared = candidates[is_varying & is_own], candidates[is_varying & ~is_own]
    if len(shared) > _MAX_SHARED_FEATURES:
        sample, scores = sample[:, is_varying & ~is_own], np.zeros(len(shared))
        for _ in range(2):
            sample = sample - np.nanmean(sample, axis=0)
            centered = np.nan_to_num(sample)
            products = np.square(residuals[:_MAX_RANKING_ROWS].T @ centered).sum(axis=0)
            scores += products / (np.square(centered).sum(axis=0) + _EPSILON)
            sample = np.abs(sample)
        shared = shared[np.argsort(-scores, kind="stable")[:_MAX_SHARED_FEATURES]]
    return np.concatenate([own, shared])
