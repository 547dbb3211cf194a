"""Gradient-boosted trees (Friedman, 2001), stacked on a table's earlier estimates.

A number's trees predict the residual of its estimate given the graph and the row. A category's
trees are a classifier, which has that estimate among its features. Each cross-validation fold
trains one model, and their mean predicts the missing cells.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import softmax
lazy from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.methods.boosting_features import (
    FeatureIndices,
    Features,
    GraphFeatures,
    build_graph_features,
    list_cell_features,
    select_features,
)
from jaxgraphgen.completion.methods.forest import Forest, convert_to_forest
from jaxgraphgen.completion.regression import AffineMap
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
from jaxgraphgen.completion.uncertainty.intervals import fit_log_magnitudes
from jaxgraphgen.completion.uncertainty.row_conditioning import ConditionalEstimate, HeldOutRows
from jaxgraphgen.monitor import NULL_MONITOR, Monitor

_STAGE = "Boosting trees"
_FOLD_COUNT = 4
# "auto" tries trees from this many known values. With fewer they rarely pass the test below.
_MIN_AUTO_ROWS = 200
# "auto" tries the columns with the most missing cells, up to this many, and categories up to this
# many levels, each of which needs its own trees. Both bound the time.
_MAX_AUTO_GROUPS = 64
_MAX_AUTO_LEVELS = 16
# With more columns and more training cells than these, trees would take longer than the field. A
# short run on a sample of rows then selects the columns whose squared error falls most, if by at
# least the given fraction.
_MAX_PROBED_GROUPS = 16
_MAX_UNPROBED_CELLS = 50_000
_PROBE_ROW_COUNT = 2000
_MIN_PROBE_GAIN = 0.05
# The z-score of the trees' blend weight that "auto" requires: on the first fold, to fit the other
# folds, and on all folds, to keep the trees.
_MIN_FIRST_FOLD_Z_SCORE = 1.0
_MIN_Z_SCORE = 2.5
# Upper bounds on the trees of all models together, which sets the time of fitting, and on trees ×
# missing cells, which sets the time of prediction. The iterations are clipped to the range.
_TREE_BUDGET = 7000
_TREE_EVALUATION_BUDGET = 5e8
_ITERATION_RANGE = 10, 250
# Rate × iterations is at least `_MIN_TOTAL_STEP`, so that a short run still fits a strong signal.
_MIN_LEARNING_RATE = 0.08
_MIN_TOTAL_STEP = 3.0
# A tree has a leaf for this many training rows, within the range. Small trees overfit less.
_ROWS_PER_LEAF = 250
_LEAF_COUNT_RANGE = 8, 31
# The minimum rows in a leaf, which is lowered to this fraction of a small training set.
_MIN_LEAF_ROWS = 20
_MAX_MIN_LEAF_FRACTION = 0.1
# Feature subsampling and the L2 penalty lower the variance, and fewer bins the time.
_TREE_SETTINGS = {"max_features": 0.3, "l2_regularization": 5.0, "max_bins": 127}
_EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class ColumnBooster:
    """The trees of one column group.

    Attributes:
        group: The index of the column group.
        forest: Gives a number's residual, or the logits of `levels`. Two levels have one logit.
        levels: A category's levels that were frequent enough to train on. None for a number.
        weight: The trees' weight in a convex combination with the earlier estimate.
        log_scale: For a number, maps the row's visible columns to the log of a factor on its
            residual's size. A cell that the trees depend on narrows the interval if it is known.
    """

    group: int
    forest: Forest
    levels: Int[np.ndarray, " classes"] | None
    weight: float
    log_scale: AffineMap | None = None

    def refine_estimates(self, features: Features, means: Block) -> Block:
        """Combines `means`, the group's earlier estimates, with the predictions from `features`."""
        scores = self.forest.predict_scores(features)
        if self.levels is None:
            return (means + self.weight * scores).astype(np.float32)
        refined = (1 - self.weight) * means
        logits = np.pad(scores, ((0, 0), (len(self.levels) - scores.shape[1], 0)))
        refined[:, self.levels] += self.weight * softmax(logits, axis=1)
        return refined

    def compute_variance_factors(self, cells: Block) -> Float[np.ndarray, "#rows 1"]:
        """Returns the factor on `ConditionalEstimate.variance_fraction` for rows with `cells`."""
        if self.log_scale is None:
            return np.ones((1, 1))
        return np.exp(2 * (self.log_scale(~np.isnan(cells)) - self.log_scale.offset))

    def find_row_groups(self, task: CompletionTask) -> Int[np.ndarray, " groups"]:
        """Returns the column groups whose cells in a node's own row the trees test."""
        columns = task.group_slices[self.group]
        cell_features = list_cell_features(task, columns.stop - columns.start)
        is_tested = np.isin(cell_features, self.forest.features).any(axis=0)
        return np.unique(task.group_indices[is_tested])


class BoostingPlan(NamedTuple):
    """Which trees to fit.

    Attributes:
        groups: The column groups to try.
        is_forced: Whether the trees get weight 1, without a test of whether they help.
        use_graph: Whether the features include the neighborhood. If not, they are the row alone.
    """

    groups: list[int]
    is_forced: bool = False
    use_graph: bool = True


def plan_boosting(task: CompletionTask, nodes: NodeIndices, method: str) -> BoostingPlan:
    """Selects the column groups for which a method fits trees.

    Args:
        task: An encoded table.
        nodes: The validation nodes, which are the trees' training rows.
        method: One of `config.METHODS`.

    Returns:
        The plan, which has no groups unless `method` is "auto" or "boosting".
    """
    row_counts = task.observed[nodes].sum(axis=0)
    if method == "boosting":
        return BoostingPlan(np.flatnonzero(row_counts >= MIN_VALIDATION_COUNT).tolist(), True)
    if method != "auto":
        return BoostingPlan([])
    level_counts = np.bincount(task.group_indices)
    is_eligible = (row_counts >= _MIN_AUTO_ROWS) & (level_counts <= _MAX_AUTO_LEVELS)
    groups = np.argsort(task.observed_counts, kind="stable")
    return BoostingPlan(sorted(groups[is_eligible[groups]][:_MAX_AUTO_GROUPS].tolist()))


def _stack_group_features(
    features: GraphFeatures, cells: Block, estimate: ConditionalEstimate
) -> Features:
    return features.stack_features(cells, estimate.mean, estimate.neighbor_count[:, :1])


def _fit_blend_weight(residuals: Block, changes: Block) -> tuple[float, float]:
    """Returns the least-squares weight of `changes` in [0, 1], and its robust z-score."""
    products = (residuals * changes).sum(axis=1, dtype=np.float64)
    weight = products.sum() / (np.square(changes).sum(dtype=np.float64) + _EPSILON)
    z_score = products.sum() / (np.linalg.norm(products) + _EPSILON)
    return float(np.clip(weight, 0, 1)), float(z_score)


def _build_settings(row_count: int, iteration_budget: float, seed: int) -> dict[str, Any]:
    iteration_count = int(np.clip(iteration_budget, *_ITERATION_RANGE))
    return _TREE_SETTINGS | {
        "max_iter": iteration_count,
        "learning_rate": max(_MIN_LEARNING_RATE, _MIN_TOTAL_STEP / iteration_count),
        "max_leaf_nodes": int(np.clip(row_count // _ROWS_PER_LEAF, *_LEAF_COUNT_RANGE)),
        "min_samples_leaf": int(np.clip(_MAX_MIN_LEAF_FRACTION * row_count, 1, _MIN_LEAF_ROWS)),
        "early_stopping": True,
        "random_state": seed,
    }


class _TrainingSet(NamedTuple):
    """The rows at which one column group is observed.

    Attributes:
        candidates: The features that the trees may use.
        means: The earlier estimates of the group's columns.
        targets: Their true values.
    """

    group: int
    features: Features
    candidates: FeatureIndices
    means: Block
    targets: Block
    is_categorical: bool


class _FoldFit(NamedTuple):
    """One fold's model.

    Attributes:
        selected: The indices of its features.
        levels: As in `ColumnBooster`.
        is_held_out: The rows that it was not trained on.
        changes: Its predictions for those rows, minus the earlier estimates.
    """

    model: Any
    selected: FeatureIndices
    levels: Int[np.ndarray, " classes"] | None
    is_held_out: Bool[np.ndarray, " rows"]
    changes: Block


def _fit_fold(data: _TrainingSet, fold: int, tree_budget: float, seed: int) -> _FoldFit | None:
    """Returns None if the rows have no varying feature, or under two levels that occur twice."""
    _, features, candidates, means, targets, is_categorical = data
    residuals, folds = targets - means, np.arange(len(targets)) % _FOLD_COUNT
    labels, levels, is_usable = residuals[:, 0], None, np.ones(len(targets), bool)
    estimator_class = HistGradientBoostingRegressor
    if is_categorical:
        labels, levels = targets.argmax(axis=1), np.flatnonzero(targets.sum(axis=0) > 1)
        if len(levels) < 2:
            return None
        # With stratified folds, every training set has each level that occurs twice.
        folds[np.argsort(labels, kind="stable")] = folds.copy()
        is_usable, estimator_class = np.isin(labels, levels), HistGradientBoostingClassifier
        tree_budget /= len(levels) if len(levels) > 2 else 1
    is_held_out = folds == fold
    train, validation = is_usable & ~is_held_out, is_usable & is_held_out
    selected = select_features(features[train], residuals[train], candidates, means.shape[1] + 1)
    if not (len(selected) and validation.any()):
        return None
    inputs, settings = features[:, selected], _build_settings(train.sum(), tree_budget, seed + fold)
    model = estimator_class(**settings).fit(
        inputs[train], labels[train], X_val=inputs[validation], y_val=labels[validation]
    )
    if levels is None:
        changes = model.predict(inputs[is_held_out])[:, None]
    else:
        changes = -means[is_held_out]
        changes[:, levels] += model.predict_proba(inputs[is_held_out])
    return _FoldFit(model, selected, levels, is_held_out, changes)


def _probe_gain(data: _TrainingSet, seed: int) -> float:
    """Returns the fraction of the held-out squared error that one short run of trees removes."""
    if (fit := _fit_fold(data, 0, _ITERATION_RANGE[0], seed)) is None:
        return 0
    residuals = (data.targets - data.means)[fit.is_held_out]
    remaining = residuals - _fit_blend_weight(residuals, fit.changes)[0] * fit.changes
    return float(
        1 - (np.square(remaining).sum() + _EPSILON) / (np.square(residuals).sum() + _EPSILON)
    )


def _fit_column_booster(
    data: _TrainingSet, tree_budget: float, is_forced: bool, seed: int
) -> tuple[ColumnBooster, Block] | None:
    """Returns the booster and its out-of-fold estimates, or None if the trees do not help."""
    fits, residuals, changes = [], data.targets - data.means, np.zeros_like(data.means)
    for fold in range(_FOLD_COUNT):
        if (fit := _fit_fold(data, fold, tree_budget, seed)) is None:
            return None
        fits.append(fit)
        changes[fit.is_held_out] = fit.changes
        weight, z_score = (1.0, np.inf) if is_forced else _fit_blend_weight(residuals, changes)
        if fold == 0 and z_score < _MIN_FIRST_FOLD_Z_SCORE:
            return None
    if z_score < _MIN_Z_SCORE:
        return None
    forest = convert_to_forest([fit.model for fit in fits], [fit.selected for fit in fits])
    return ColumnBooster(data.group, forest, fits[0].levels, weight), data.means + weight * changes


def fit_boosters(
    task: CompletionTask,
    rows: HeldOutRows,
    means: Block,
    estimate: ConditionalEstimate,
    plan: BoostingPlan,
    monitor: Monitor = NULL_MONITOR,
) -> tuple[tuple[ColumnBooster, ...], ConditionalEstimate]:
    """Fits and cross-validates the trees of each planned column group.

    Args:
        task: An encoded table.
        rows: The validation nodes, and the cells that are visible to each of their cells.
        means: The ensemble's held-out estimates for them.
        estimate: Those estimates after conditioning on the visible cells.
        plan: From `plan_boosting`.
        monitor: Receives progress callbacks.

    Returns:
        The boosters that were kept, and `estimate` with their out-of-fold estimates.
    """
    if not plan.groups:
        return (), estimate
    graph_features, values = build_graph_features(task, rows.nodes, means), task.values[rows.nodes]

    def build_training_set(group: int, max_row_count: int | None = None) -> _TrainingSet:
        columns = task.group_slices[group]
        indices = np.flatnonzero(task.observed[rows.nodes, group])[:max_row_count]
        visible = rows.get_visible_groups(group)[indices][:, task.group_indices]
        cells = np.where(visible, values[indices], np.nan)
        group_estimate = estimate.select_cells(indices, columns)
        features = _stack_group_features(graph_features.take_rows(indices), cells, group_estimate)
        width, candidates = columns.stop - columns.start, np.arange(features.shape[1])
        if not plan.use_graph:
            candidates = np.r_[:width, list_cell_features(task, width)[0]]
        targets, is_categorical = values[indices, columns], task.binary[columns.start]
        return _TrainingSet(
            group, features, candidates, group_estimate.mean, targets, is_categorical
        )

    groups = plan.groups
    cell_count = task.observed[rows.nodes][:, groups].sum()
    if not plan.is_forced and len(groups) > _MAX_PROBED_GROUPS and cell_count > _MAX_UNPROBED_CELLS:
        gains = {x: _probe_gain(build_training_set(x, _PROBE_ROW_COUNT), task.seed) for x in groups}
        best = sorted(gains, key=gains.__getitem__, reverse=True)[:_MAX_PROBED_GROUPS]
        groups = sorted(group for group in best if gains[group] >= _MIN_PROBE_GAIN)
    missing_count = int((task.node_count - task.observed_counts[groups]).sum())
    tree_budget = min(
        _TREE_BUDGET / max(len(groups), 1), _TREE_EVALUATION_BUDGET / (missing_count + 1)
    )
    boosters, refined = [], ConditionalEstimate(*(field.copy() for field in estimate))
    for done, group in enumerate(groups):
        monitor.progress(_STAGE, done, len(groups))
        data = build_training_set(group)
        fit = _fit_column_booster(data, tree_budget / _FOLD_COUNT, plan.is_forced, task.seed)
        if fit is None:
            continue
        booster, held_out_means = fit
        is_observed, columns = task.observed[rows.nodes, group], task.group_slices[group]
        cells = data.features[:, list_cell_features(task, data.means.shape[1])[0]]
        if not data.is_categorical:
            scales = np.sqrt(estimate.variance_fraction[is_observed, columns])
            residuals = (data.targets - held_out_means) / scales
            log_scale = fit_log_magnitudes(np.isfinite(cells).astype(np.float32), residuals)
            booster = replace(booster, log_scale=log_scale)
        refined.mean[is_observed, columns] = held_out_means
        refined.variance_fraction[is_observed, columns] *= booster.compute_variance_factors(cells)
        boosters.append(booster)
    if groups:
        monitor.progress(_STAGE, len(groups), len(groups))
    return tuple(boosters), refined


def apply_boosters(
    task: CompletionTask,
    boosters: tuple[ColumnBooster, ...],
    graph_features: GraphFeatures,
    cells: Block,
    estimate: ConditionalEstimate,
    is_target: Bool[np.ndarray, "rows column_groups"],
) -> ConditionalEstimate:
    """Refines the estimates of some cells.

    Args:
        task: An encoded table.
        boosters: From `fit_boosters`.
        graph_features: Those of the rows.
        cells: The rows' values, NaN where not visible.
        estimate: The estimates given the graph and `cells`.
        is_target: The cells to refine, none of which is visible.

    Returns:
        `estimate` with those cells refined.
    """
    means, variance_fractions = estimate.mean.copy(), estimate.variance_fraction.copy()
    for booster in boosters:
        rows, columns = is_target[:, booster.group], task.group_slices[booster.group]
        group_estimate = estimate.select_cells(rows, columns)
        features = _stack_group_features(
            graph_features.take_rows(rows), cells[rows], group_estimate
        )
        means[rows, columns] = booster.refine_estimates(features, group_estimate.mean)
        variance_fractions[rows, columns] *= booster.compute_variance_factors(cells[rows])
    return ConditionalEstimate(means, variance_fractions, estimate.neighbor_count)
