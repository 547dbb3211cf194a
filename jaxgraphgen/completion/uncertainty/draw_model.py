"""The predictive distribution from which multiple imputation draws a table's cells.

The calibrated estimates are tuned for prediction, so they shrink weak relations between columns,
which would bias an analysis of the draws. A Bayesian linear regression of each column's residuals
on the row restores those relations. Each imputation draws its coefficients from their posterior,
so that the imputations also differ by the model's own sampling error (Rubin, 1987).
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import ndtr, ndtri

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.task import INTERVAL_QUANTILES, CompletionTask
from jaxgraphgen.completion.uncertainty.calibrator import Calibrator
from jaxgraphgen.completion.uncertainty.extrapolation import CalibratedEstimate
from jaxgraphgen.completion.uncertainty.intervals import MIN_EMPIRICAL_COUNT
from jaxgraphgen.completion.uncertainty.probabilities import MIN_PROBABILITY
from jaxgraphgen.completion.uncertainty.row_conditioning import HeldOutRows

type Design = Float[np.ndarray, "rows features"]
type LevelMask = Bool[np.ndarray, "rows levels"]
type Coefficients = Float[np.ndarray, "selected levels"]

# The standard normal scores at which a number's quantiles are stored.
_NORMAL_SCORES = np.linspace(-3.5, 3.5, 29)
# The width of a normal distribution's prediction interval, in standard deviations.
_NORMAL_WIDTH = float(np.ptp(ndtri(INTERVAL_QUANTILES)))
# A column is regressed on this many features, those most correlated with it, which bounds the time
# and the model's size on wide tables.
_MAX_FEATURE_COUNT = 64
# Standardized residuals and features are clipped here, so that no outlier decides a coefficient.
_MAX_Z_SCORE = 5
_EPSILON = 1e-9


def build_design_matrix(task: CompletionTask, cells: Block, means: Block) -> Design:
    """Builds the features of the regressions.

    Args:
        task: An encoded table.
        cells: Some rows' values, NaN where not visible.
        means: The ensemble's estimates for them.

    Returns:
        A column of ones, the residual of each visible cell, and the centered estimates.
    """
    features = np.ones((len(cells), 1)), np.nan_to_num(cells - means), means - task.column_means
    return np.hstack(features).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)


def draw_levels(
    rng: np.random.Generator,
    probabilities: Block,
    allowed: LevelMask | bool = True,
    shifts: Block | float = 0,
) -> Int[np.ndarray, " rows"]:
    """Draws from categorical distributions by the Gumbel-max trick.

    Args:
        rng: The source of randomness.
        probabilities: Each row's weights, which need not sum to 1.
        allowed: The columns that may be drawn.
        shifts: Added to the logarithms of the weights.

    Returns:
        A column index for each row.
    """
    logits = np.where(allowed, np.log(probabilities.clip(MIN_PROBABILITY)) + shifts, -np.inf)
    return np.asarray((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))


@dataclass(frozen=True, eq=False)
class DrawModel:
    """How to draw the cells of one column group from their calibrated estimates.

    Attributes:
        features: The selected columns of `build_design_matrix`.
        coefficients: Their posterior mean effect on a number, in standard deviations of its
            residual, or on each level's logit.
        covariance_factor: The Cholesky factor of their posterior covariance, for unit noise.
        noise_scales: The scale of that noise for the number, or for each level.
        quantiles: A number's quantiles at `_NORMAL_SCORES`, as positions in its prediction
            interval, whose bounds are 0 and 1. None for a category.
    """

    features: Int[np.ndarray, " selected"]
    coefficients: Coefficients
    covariance_factor: Float[np.ndarray, "selected selected"]
    noise_scales: Float[np.ndarray, " levels"]
    quantiles: Float[np.ndarray, " quantiles"] | None

    def sample_coefficients(self, rng: np.random.Generator) -> Coefficients:
        """Draws the coefficients of one imputation from their posterior."""
        errors = self.covariance_factor @ rng.normal(size=self.coefficients.shape)
        return self.coefficients + errors * self.noise_scales

    def draw_cells(
        self,
        rng: np.random.Generator,
        estimate: CalibratedEstimate,
        design: Design,
        coefficients: Coefficients,
        allowed: LevelMask,
    ) -> Block:
        """Returns standardized numbers or one-hot rows. `estimate` has the columns of the group."""
        shifts = design[:, self.features] @ coefficients
        if self.quantiles is None:
            return np.eye(len(self.noise_scales))[draw_levels(rng, estimate.mean, allowed, shifts)]
        positions = np.interp(rng.normal(size=shifts.shape), _NORMAL_SCORES, self.quantiles)
        return estimate.low + (estimate.high - estimate.low) * (positions + shifts / _NORMAL_WIDTH)


def _fit_draw_model(
    design: Design,
    targets: Block,
    estimate: CalibratedEstimate,
    held_out: CalibratedEstimate,
    is_categorical: bool,
) -> DrawModel:
    quantiles, noise_scales = None, np.ones(1)
    if is_categorical:
        # One Newton step on the logits, in which a level's information is about its frequency.
        noise_scales = ((targets.sum(axis=0) + 1) / (len(targets) + 1)) ** -0.5
        residuals = (targets - estimate.mean) * noise_scales**2
    else:
        quantiles, center = 0.5 + _NORMAL_SCORES / _NORMAL_WIDTH, 0.5
        if len(targets) >= MIN_EMPIRICAL_COUNT:
            positions = held_out.locate_values(targets)
            quantiles = np.quantile(positions, ndtr(_NORMAL_SCORES))
            center = positions.clip(quantiles[0], quantiles[-1]).mean()
        residuals = (estimate.locate_values(targets) - center) * _NORMAL_WIDTH
        residuals = residuals.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
    squared_norms = np.square(design).sum(axis=0)
    centered = targets - targets.sum(axis=0) / max(len(targets), 1)
    scores = np.square(design.T @ centered).sum(axis=1) / (squared_norms + _EPSILON)
    scores[0] = np.inf  # the intercept
    features = np.argsort(-scores, kind="stable")[:_MAX_FEATURE_COUNT]
    design = design[:, features]
    # Under this prior, features of unit variance together add the variance of one residual.
    covariance = np.linalg.inv(design.T @ design + len(features) * np.eye(len(features)))
    coefficients = covariance @ (design.T @ residuals)
    return DrawModel(
        features, coefficients, np.linalg.cholesky(covariance), noise_scales, quantiles
    )


def fit_draw_models(
    task: CompletionTask,
    rows: HeldOutRows,
    means: Block,
    calibrator: Calibrator,
    held_out: CalibratedEstimate,
) -> tuple[DrawModel, ...]:
    """Fits the regressions on rows that are as complete as they are known, as in a draw.

    Args:
        task: An encoded table.
        rows: Validation nodes.
        means: The ensemble's held-out estimates for them.
        calibrator, held_out: From `fit_calibrator`.

    Returns:
        A model for each column group.
    """
    nodes, observed = rows.nodes, task.observed[rows.nodes]
    features, cells = calibrator.build_features(task, nodes, means), task.get_visible_cells(nodes)
    column_folds = rows.column_folds[:, task.group_indices]
    estimate = CalibratedEstimate(*(np.zeros_like(block) for block in held_out))
    for fold in range(len(rows.visible)):
        is_hidden, is_target = column_folds == fold, observed & (rows.column_folds == fold)
        fold_cells = np.where(is_hidden, np.nan, cells)
        fold_estimate = calibrator.calibrate_estimates(task, nodes, features, fold_cells, is_target)
        for block, fold_block in zip(estimate, fold_estimate, strict=True):
            block[is_hidden] = fold_block[is_hidden]
    models = []
    for columns, selected in zip(task.group_slices, observed.T, strict=True):
        is_hidden = column_folds[selected] == column_folds[selected, columns.start, None]
        visible_cells = np.where(is_hidden, np.nan, cells[selected])
        model = _fit_draw_model(
            build_design_matrix(task, visible_cells, means[selected]),
            cells[selected, columns],
            estimate.select_cells(selected, columns),
            held_out.select_cells(selected, columns),
            task.binary[columns.start],
        )
        models.append(model)
    return tuple(models)
