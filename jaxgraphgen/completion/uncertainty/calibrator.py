"""Converts a table's estimates to calibrated probabilities, and to numbers with intervals."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.methods.boosting import (
    BoostingPlan,
    ColumnBooster,
    apply_boosters,
    fit_boosters,
)
from jaxgraphgen.completion.methods.boosting_features import GraphFeatures, build_graph_features
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
from jaxgraphgen.completion.uncertainty.extrapolation import CalibratedEstimate, ExtrapolationModel
from jaxgraphgen.completion.uncertainty.intervals import compute_intervals, fit_interval_params
from jaxgraphgen.completion.uncertainty.probabilities import (
    compute_probabilities,
    fit_probability_params,
    smooth_probabilities,
)
from jaxgraphgen.completion.uncertainty.residual_factors import (
    ResidualFactorModel,
    build_independent_model,
    fit_residual_factors,
)
from jaxgraphgen.completion.uncertainty.row_conditioning import (
    ConditionalEstimate,
    GroupMask,
    HeldOutRows,
    compute_residuals,
    condition_held_out_cells,
    condition_on_rows,
)
from jaxgraphgen.monitor import NULL_MONITOR, Monitor

type GroupParams = Float[np.ndarray, "column_groups 5"]
type GroupFlags = Bool[np.ndarray, " column_groups"]

_PARAMS_PER_GROUP = 5
# The calibrator is itself cross-validated, so that the reported scores are out of sample. Each fold
# costs one fit.
_FOLD_COUNT = 4
# The row informs a column if it leaves some cell less than this fraction of its variance.
_MAX_INFORMED_VARIANCE_FRACTION = 0.95


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What is fitted to an ensemble's held-out residuals on a table.

    Attributes:
        residual_model: How a row's observed cells correct its others.
        params: For each column group, its `ProbabilityParams` or its `IntervalParams`.
        boosters: The trees that refine some column groups after the residual model.
        extrapolation: Widens the uncertainty of cells in unknown regions.
        row_counts: Each column group's number of validation nodes. None in a format-1 model.
        median_positions: For each encoded column whose estimate is a median and not a mean, its
            position in the prediction interval.
    """

    residual_model: ResidualFactorModel
    params: GroupParams
    boosters: tuple[ColumnBooster, ...] = ()
    extrapolation: ExtrapolationModel = field(default_factory=ExtrapolationModel)
    row_counts: Int[np.ndarray, " column_groups"] | None = None
    median_positions: dict[int, float] = field(default_factory=dict)

    def build_features(
        self, task: CompletionTask, nodes: NodeIndices, means: Block
    ) -> GraphFeatures:
        """Returns `means`, the ensemble's estimates for `nodes`, with any inputs of `boosters`."""
        if self.boosters:
            return build_graph_features(task, nodes, means)
        return GraphFeatures(means, np.zeros((len(nodes), 0), np.float32))

    def calibrate_estimates(
        self,
        task: CompletionTask,
        nodes: NodeIndices,
        features: GraphFeatures,
        cells: Block,
        is_target: GroupMask,
    ) -> CalibratedEstimate:
        """Conditions estimates on their rows, refines them by the trees, and calibrates them.

        Args:
            task: An encoded table.
            nodes: The rows.
            features: From `build_features`.
            cells: The rows' values, NaN where not visible.
            is_target: The cells to estimate, none of which is visible.

        Returns:
            Estimates that are valid where `is_target` is true.
        """
        estimate = condition_on_rows(task, nodes, features.means, self.residual_model, cells)
        refined = apply_boosters(task, self.boosters, features, cells, estimate, is_target)
        calibrated = _apply_group_params(task, refined, self.params)
        _assign_medians(calibrated, self.median_positions)
        is_remote = task.excess_distances[nodes] > 0
        is_remote |= task.observed_densities[nodes] < self.extrapolation.min_densities
        rows = np.flatnonzero((is_remote & is_target).any(axis=1))
        discounted = self.extrapolation.discount_remote_cells(
            task,
            nodes[rows],
            features.means[rows],
            estimate.select_cells(rows),
            calibrated.select_cells(rows),
        )
        _assign_rows(calibrated, rows, discounted)
        if self.row_counts is not None:
            for columns, count in zip(task.group_slices, self.row_counts, strict=True):
                if task.binary[columns.start]:
                    calibrated.mean[:, columns] = smooth_probabilities(
                        calibrated.mean[:, columns], count
                    )
        return calibrated


def _assign_rows(targets: tuple[Block, ...], rows: np.ndarray, sources: tuple[Block, ...]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target[rows] = source


def _assign_medians(estimate: CalibratedEstimate, positions: dict[int, float]) -> None:
    for column, position in positions.items():
        low, high = estimate.low[:, column], estimate.high[:, column]
        estimate.mean[:, column] = low + position * (high - low)


def _apply_group_params(
    task: CompletionTask, estimate: ConditionalEstimate, params: GroupParams
) -> CalibratedEstimate:
    mean, low, high = (estimate.mean.copy() for _ in range(3))
    for columns, group_params in zip(task.group_slices, params, strict=True):
        cells = estimate.select_cells(columns=columns)
        if task.binary[columns.start]:
            frequencies = task.column_means[columns]
            mean[:, columns] = compute_probabilities(group_params, cells, frequencies)
        else:
            low[:, columns], high[:, columns] = compute_intervals(group_params, cells)
    return CalibratedEstimate(mean, low, high, np.ones_like(mean))


def _fit_group_params(
    task: CompletionTask,
    nodes: NodeIndices,
    estimate: ConditionalEstimate,
    should_recalibrate: GroupFlags,
) -> GroupParams:
    params = np.zeros((len(task.group_slices), _PARAMS_PER_GROUP), np.float32)
    values, observed = task.values[nodes], task.observed[nodes]
    for group, (columns, rows) in enumerate(zip(task.group_slices, observed.T, strict=True)):
        cells, targets = estimate.select_cells(rows, columns), values[rows, columns]
        if not task.binary[columns.start]:
            params[group] = fit_interval_params(cells, targets)
        elif should_recalibrate[group] and len(targets) >= MIN_VALIDATION_COUNT:
            params[group] = fit_probability_params(cells, targets, task.column_means[columns])
    return params


def fit_calibrator(
    task: CompletionTask,
    rows: HeldOutRows,
    means: Block,
    use_rows: bool,
    uses_graph: GroupFlags,
    uses_median: GroupFlags,
    plan: BoostingPlan,
    monitor: Monitor = NULL_MONITOR,
) -> tuple[Calibrator, CalibratedEstimate]:
    """Fits a calibrator, and cross-validates it.

    Args:
        task: An encoded table.
        rows: Validation nodes.
        means: An estimator's held-out estimates for them.
        use_rows: Whether a row's observed cells may correct its others linearly.
        uses_graph: The column groups whose estimates are not just the overall mean. Others are
            recalibrated only if their row informs them, since frequencies are already calibrated.
        uses_median: The numbers to estimate by their conditional median.
        plan: The trees to fit.
        monitor: Receives progress callbacks.

    Returns:
        The calibrator fitted on all `rows`, and their out-of-fold calibrated estimates.
    """
    nodes, observed = rows.nodes, task.get_observed_cells(rows.nodes)
    residuals = compute_residuals(task, task.get_visible_cells(nodes), means)

    def fit_residual_model(train: np.ndarray | slice) -> ResidualFactorModel:
        if use_rows:
            return fit_residual_factors(residuals[train], observed[train], task.group_indices)
        return build_independent_model(task.column_count)

    folds = [np.arange(len(nodes)) % _FOLD_COUNT == fold for fold in range(_FOLD_COUNT)]
    estimate = ConditionalEstimate(*(np.empty_like(means) for _ in ConditionalEstimate._fields))
    for fold in folds:
        residual_model = fit_residual_model(~fold)
        fold_estimate = condition_held_out_cells(
            task, rows.take_rows(fold), means[fold], residual_model
        )
        _assign_rows(estimate, fold, fold_estimate)
    first_columns = [columns.start for columns in task.group_slices]
    variance_fractions = estimate.variance_fraction.min(axis=0, initial=1)[first_columns]
    should_recalibrate = uses_graph | (variance_fractions < _MAX_INFORMED_VARIANCE_FRACTION)
    boosters, estimate = fit_boosters(task, rows, means, estimate, plan, monitor)
    should_recalibrate[[booster.group for booster in boosters]] = True
    calibrated = CalibratedEstimate(*(np.empty_like(means) for _ in CalibratedEstimate._fields))
    for fold in folds:
        training_estimate = estimate.select_cells(~fold)
        params = _fit_group_params(task, nodes[~fold], training_estimate, should_recalibrate)
        fold_calibrated = _apply_group_params(task, estimate.select_cells(fold), params)
        _assign_rows(calibrated, fold, fold_calibrated)
    params = _fit_group_params(task, nodes, estimate, should_recalibrate)
    row_counts, positions = (
        task.observed[nodes].sum(axis=0),
        calibrated.locate_values(task.values[nodes]),
    )
    median_positions = {
        column: float(np.median(positions[observed[:, column], column]).clip(0, 1))
        for column in np.array(first_columns)[uses_median & (row_counts > 0)].tolist()
    }
    _assign_medians(calibrated, median_positions)
    calibrator = Calibrator(
        fit_residual_model(slice(None)),
        params,
        boosters,
        row_counts=row_counts,
        median_positions=median_positions,
    )
    return calibrator, calibrated
