"""The estimators that have nothing to fit: the overall mean, the neighbor mean, a fixed GMRF."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from jaxgraphgen.completion.candidates import Block, CandidateColumns
from jaxgraphgen.completion.methods.base import Estimate, Predictor
from jaxgraphgen.completion.methods.gmrf import GmrfPrior, GmrfSolver
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.metrics.dense import convert_to_dense

type ColumnValues = Float[np.ndarray, " columns"]

# The tuning grid's longest range and lowest precision, so that few values cover a component.
_FIXED_PRIOR = GmrfPrior(autocorrelation=np.array([0.99]), precision=np.array([0.25]))
# The overall mean counts as this many neighbors: enough to break ties between tags, and to define
# the mean of a node without known neighbors.
_OVERALL_MEAN_WEIGHT = 1e-3


def compute_mean_tag_values(task: CompletionTask) -> ColumnValues | None:
    """Computes each tag's mean value over the nodes that have it.

    Args:
        task: The task.

    Returns:
        The means, or None unless the task has valued tags.
    """
    if task.tag_values is None:
        return None
    return (task.tag_values.sum(axis=0) / np.maximum(task.column_sums, 1)).astype(np.float32)


def _build_estimate(
    mean: Block, candidates: CandidateColumns, mean_tag_values: ColumnValues | None
) -> Estimate:
    if mean_tag_values is None:
        return Estimate(mean)
    return Estimate(mean, mean * candidates.broadcast_row(mean_tag_values))


@dataclass(frozen=True, eq=False)
class OverallMean:
    """Each column's mean. It ignores the graph."""

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        mean_tag_values = compute_mean_tag_values(task)

        def predict_block(nodes: NodeIndices) -> Estimate:
            candidates = task.select_candidates(nodes)
            mean = candidates.broadcast_row(task.column_means)
            return _build_estimate(mean, candidates, mean_tag_values)

        return predict_block


@dataclass(frozen=True, eq=False)
class NeighborMean:
    """The weighted mean of a node's known neighbors; the overall mean if it has none."""

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        mean_tag_values = compute_mean_tag_values(task)

        def predict_block(nodes: NodeIndices) -> Estimate:
            weights = task.operators.neighbor_weights[0][nodes]
            candidates = task.select_candidates(nodes)
            weight_sums = (weights @ task.observed_indicator)[:, task.candidate_groups]
            weight_sums = weight_sums + _OVERALL_MEAN_WEIGHT
            prior = candidates.broadcast_row(_OVERALL_MEAN_WEIGHT * task.column_means)
            mean = (candidates.gather_entries(weights @ task.values) + prior) / weight_sums
            if mean_tag_values is None:
                return Estimate(mean)
            value_sums = candidates.gather_entries(weights @ task.tag_values)
            value_prior = prior * candidates.broadcast_row(mean_tag_values)
            return Estimate(mean, (value_sums + value_prior) / weight_sums)

        return predict_block


@dataclass(frozen=True, eq=False)
class FixedPriorGmrf:
    """A GMRF with a long-range prior, for columns with too few known values to tune one.

    Attributes:
        columns: The indices of those columns. The others get their overall mean.
        checks_change: As in `GmrfPrior`.
    """

    columns: Int[np.ndarray, " selected"]
    checks_change: bool = True

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        mean_tag_values = compute_mean_tag_values(task)
        columns = self.columns[self.columns < task.common_count]
        centered = convert_to_dense(task.values[:, columns]) - task.column_means[columns]
        observed = task.observed[:, task.group_indices[columns]]
        solver = GmrfSolver(task.operators, len(columns))
        prior = replace(_FIXED_PRIOR, checks_change=self.checks_change)
        posterior_means = solver.solve_columns(centered, observed, prior)

        def predict_block(nodes: NodeIndices) -> Estimate:
            candidates = task.select_candidates(nodes)
            overall_mean = candidates.broadcast_row(task.column_means)
            mean = overall_mean.copy()
            mean[:, columns] += posterior_means[nodes]
            # One pseudo-observation of the overall frequencies keeps probabilities off 0 and 1.
            probabilities, counts = mean.clip(0, 1), task.observed_counts[task.candidate_groups]
            probabilities = probabilities + (overall_mean - probabilities) / (counts + 1)
            if task.is_tags:  # by Laplace's rule of succession, no tag is more certain than this
                probabilities = np.minimum(probabilities, (counts + 1) / (counts + 2))
            mean = np.where(task.binary[: task.candidate_count], probabilities, mean)
            return _build_estimate(mean.astype(np.float32), candidates, mean_tag_values)

        return predict_block
