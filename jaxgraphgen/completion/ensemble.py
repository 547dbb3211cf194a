"""Fits the estimators, and combines them by stacking (Wolpert, 1992) on held-out known nodes."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.config import GMRF_METHODS, CompletionConfig
from jaxgraphgen.completion.methods.base import (
    Estimate,
    Estimator,
    FitResult,
    Predictor,
    evaluate_estimator,
)
from jaxgraphgen.completion.methods.baselines import FixedPriorGmrf, NeighborMean, OverallMean
from jaxgraphgen.completion.significance import is_significant_improvement
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
from jaxgraphgen.monitor import Monitor
lazy from jaxgraphgen.completion.methods.nang_estimator import fit_nang_estimator
lazy from jaxgraphgen.completion.methods.table_gmrf import fit_table_gmrf
lazy from jaxgraphgen.completion.methods.tag_gmrf import fit_tag_gmrf

type EnsembleWeights = dict[str, Float[np.ndarray, " column_groups"]]

_BASELINES: dict[str, Estimator] = {"mean": OverallMean(), "neighbours": NeighborMean()}
# A larger weight is rounded to 1. The other estimators would change little, and cost time.
_MAX_PARTIAL_WEIGHT = 0.8
# The leakage is this ÷ (known nodes × √tags), up to the limit. Higher values reject more spurious
# improvements on small inputs, and more genuine ones.
_LEAKAGE_SCALE = 25
_MAX_LEAKAGE = 0.1
_EPSILON = 1e-12


def _combine_estimates(
    task: CompletionTask, estimates: dict[str, Estimate], weights: EnsembleWeights
) -> Estimate:
    def sum_weighted_field(field: str) -> Block:
        terms = (
            getattr(estimate, field) * weights[name][task.candidate_groups]
            for name, estimate in estimates.items()
        )
        return reduce(np.add, terms)

    tag_values = None if task.tag_values is None else sum_weighted_field("tag_values")
    return Estimate(sum_weighted_field("mean"), tag_values)


def _combine_predictors(
    task: CompletionTask, predictors: dict[str, Predictor], weights: EnsembleWeights
) -> Predictor:
    def predict_block(nodes: NodeIndices) -> Estimate:
        estimates = {name: predict(nodes) for name, predict in predictors.items()}
        return _combine_estimates(task, estimates, weights)

    return predict_block


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A convex combination of estimators.

    Attributes:
        estimators: By method name, as the report gives it.
        weights: Each estimator's weight in each column group.
    """

    estimators: dict[str, Estimator]
    weights: EnsembleWeights

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        predictors = {name: x.build_predictor(task) for name, x in self.estimators.items()}
        return _combine_predictors(task, predictors, self.weights)


class EnsembleFit(NamedTuple):
    """What `fit_ensemble` returns.

    Attributes:
        ensemble: The estimators with a nonzero weight.
        predict: Its predictor for the task.
        validation_nodes: The nodes on which the weights were selected.
        held_out: The ensemble's estimates for those nodes.
        held_out_by_method: Each fitted method's estimates for them, including unused methods.
    """

    ensemble: Ensemble
    predict: Predictor
    validation_nodes: NodeIndices
    held_out: Estimate
    held_out_by_method: dict[str, Estimate]


def select_weights(
    estimates: dict[str, Block], targets: Block, min_improvement: float = 0
) -> dict[str, float]:
    """Selects convex weights by greedy forward selection, with a line search on squared error.

    It starts from "mean" and tries the methods from best to worst. A method is added only if the
    improvement is significant.

    Args:
        estimates: Held-out estimates by method name, including "mean".
        targets: The true values.
        min_improvement: The fraction of the loss that a method must also remove.

    Returns:
        The weights of the selected methods, which sum to 1.
    """
    weights, residuals = {"mean": 1.0}, targets - estimates["mean"]
    for name in sorted(estimates, key=lambda name: np.square(targets - estimates[name]).sum()):
        direction = residuals - (targets - estimates[name])
        weight = np.vdot(residuals, direction) / (np.vdot(direction, direction) + _EPSILON)
        weight = 1.0 if float(weight) > _MAX_PARTIAL_WEIGHT else max(float(weight), 0.0)
        new_residuals = residuals - weight * direction
        losses, new_losses = np.square(residuals).sum(axis=1), np.square(new_residuals).sum(axis=1)
        is_large_enough = new_losses.sum() < (1 - min_improvement) * losses.sum()
        if is_large_enough and is_significant_improvement(losses, new_losses):
            weights = {other: value * (1 - weight) for other, value in weights.items()}
            weights[name], residuals = weights.get(name, 0) + weight, new_residuals
    return weights


def _estimate_leakage(task: CompletionTask) -> float:
    """Returns the fraction of the loss that `TagGmrf` can appear to remove on a random graph.

    A held-out node's tags enter its neighbors' posterior means, on which the decoder is trained.
    """
    if not task.is_tags:
        return 0
    leakage = _LEAKAGE_SCALE / (task.observed_counts[0] * np.sqrt(task.column_count))
    return min(leakage, _MAX_LEAKAGE)


def _compute_group_weights(
    task: CompletionTask, method: str, nodes: NodeIndices, estimates: dict[str, Estimate]
) -> EnsembleWeights:
    group_count = len(task.group_slices)
    weights = {name: np.full(group_count, name == method, np.float32) for name in estimates}
    if method == "boosting":  # its trees start from the overall mean
        weights["mean"] += 1
    if method != "auto":
        return weights
    targets, observed, leakage = (
        task.get_targets(nodes),
        task.observed[nodes],
        _estimate_leakage(task),
    )
    for group, (columns, rows) in enumerate(zip(task.group_slices, observed.T, strict=True)):
        means = {name: estimate.mean[rows, columns] for name, estimate in estimates.items()}
        for name, weight in select_weights(means, targets[rows, columns], leakage).items():
            weights[name][group] = weight
    return weights


def fit_ensemble(
    key: PRNGKeyArray,
    task: CompletionTask,
    method: str,
    config: CompletionConfig,
    nang_validation_nodes: NodeIndices | None,
    monitor: Monitor,
) -> EnsembleFit:
    """Fits one method, or for "auto" the best combination of methods in each column group.

    With "auto", "field" and "boosting", a column group with too few values to validate gets
    `FixedPriorGmrf`. The boosted trees are a later stage, which `fit_calibrator` fits.

    Args:
        key: The PRNG key of all methods.
        task: The encoded attributes.
        method: One of `config.METHODS`.
        config: The methods' settings.
        nang_validation_nodes: As `validation_nodes` in `fit_nang_estimator`.
        monitor: Receives progress and checkpoints.

    Returns:
        The ensemble, with the held-out estimates of it and of the baselines.
    """
    fits: dict[str, FitResult] = {}
    is_undersampled = task.observed_counts < MIN_VALIDATION_COUNT
    if method in GMRF_METHODS and not is_undersampled.all():
        if task.is_tags:
            fits["field"] = fit_tag_gmrf(key, task, config, monitor)
        else:
            fits["field"] = fit_table_gmrf(key, task, monitor)
    if method == "nang" or (method == "auto" and config.try_nang):
        fits["nang"] = fit_nang_estimator(key, task, nang_validation_nodes, config.nang, monitor)
    nodes = fits["nang"].validation_nodes if "nang" in fits else task.validation_nodes
    fits |= {name: evaluate_estimator(x, task, nodes) for name, x in _BASELINES.items()}
    estimates = {name: fit.select_held_out_rows(nodes) for name, fit in fits.items()}
    weights = _compute_group_weights(task, method, nodes, estimates)
    held_out = _combine_estimates(task, estimates, weights)

    estimators = {name: fit.estimator for name, fit in fits.items()}
    predictors = {name: fit.predict for name, fit in fits.items()}
    if method in (*GMRF_METHODS, "boosting") and is_undersampled.any():
        fallback = FixedPriorGmrf(np.flatnonzero(is_undersampled[task.group_indices]))
        estimators["smoothing"], predictors["smoothing"] = fallback, fallback.build_predictor(task)
        weights = {name: weight * ~is_undersampled for name, weight in weights.items()}
        weights["smoothing"] = is_undersampled.astype(np.float32)
    weights = {name: weight for name, weight in weights.items() if weight.any()}
    ensemble = Ensemble({name: estimators[name] for name in weights}, weights)
    predict = _combine_predictors(task, {name: predictors[name] for name in weights}, weights)
    return EnsembleFit(ensemble, predict, nodes, held_out, estimates)
