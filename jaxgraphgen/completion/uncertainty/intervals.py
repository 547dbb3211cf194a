"""Prediction intervals for one numeric column, by locally weighted conformal prediction.

Held-out residuals are divided by a fitted estimate of their magnitude, and the interval spans the
quantiles of those ratios (Lei et al., 2018).
"""

import numpy as np
from jaxtyping import Float
from scipy.special import stdtrit

from jaxgraphgen.completion.regression import AffineMap, fit_ridge
from jaxgraphgen.completion.task import INTERVAL_QUANTILES, MIN_VALIDATION_COUNT
from jaxgraphgen.completion.uncertainty.row_conditioning import ConditionalEstimate

type Numbers = Float[np.ndarray, "rows 1"]
# Three coefficients of the log magnitude, then the lower and upper quantile of the ratios.
type IntervalParams = Float[np.ndarray, " 5"]

_SCALE_FEATURE_COUNT = 3
# Without enough residuals, an interval is Student's t prediction interval, and at least ± this many
# standard deviations, since a few values underestimate a column's spread.
_MIN_FALLBACK_RADIUS = 3.0
# This fraction of the mean magnitude is added before the logarithm, so that near-zero residuals do
# not dominate the regression.
_MAGNITUDE_OFFSET_FRACTION = 0.2
# Leave-one-out validation selects among these. The last gives intervals of constant width.
_SCALE_PENALTIES = np.array([3.0, 30.0, 1e9])
# With fewer residuals, a 5% tail has under two, so intervals are at least as wide as Student's t.
MIN_EMPIRICAL_COUNT = 40
_EPSILON = 1e-9


def _build_scale_features(estimate: ConditionalEstimate) -> Float[np.ndarray, "rows 3"]:
    mean = estimate.mean
    return np.hstack([1 / (1 + estimate.neighbor_count), np.arcsinh(mean), np.log1p(np.abs(mean))])


def fit_log_magnitudes(
    features: Float[np.ndarray, "rows features"], residuals: Numbers
) -> AffineMap:
    """Fits a log-linear model of the size of residuals.

    Args:
        features: The predictors.
        residuals: Held-out residuals.

    Returns:
        The ridge regression of their log magnitudes.
    """
    magnitudes = np.abs(residuals)
    log_magnitudes = np.log(magnitudes + _MAGNITUDE_OFFSET_FRACTION * magnitudes.mean() + _EPSILON)
    return fit_ridge(features, log_magnitudes, _SCALE_PENALTIES)[0]


def fit_interval_params(estimate: ConditionalEstimate, targets: Numbers) -> IntervalParams:
    """Fits the magnitude of the residuals, and the quantiles of the scaled ones.

    Args:
        estimate: Held-out estimates of the standardized column.
        targets: The true values.

    Returns:
        The parameters for `compute_intervals`. An interval always contains its estimate.
    """
    if len(targets) < MIN_VALIDATION_COUNT:
        count, radius = len(targets), _MIN_FALLBACK_RADIUS
        if count > 1:
            t_quantile = stdtrit(count - 1, INTERVAL_QUANTILES[1])
            radius = max(radius, t_quantile * np.sqrt((count + 1) / (count - 1)))
        return np.array([0, 0, 0, -radius, radius])
    residuals = (targets - estimate.mean) / np.sqrt(estimate.variance_fraction)
    features = _build_scale_features(estimate)
    coefficients = fit_log_magnitudes(features, residuals).weights
    ratios = residuals / np.exp(features @ coefficients)
    low, high = np.quantile(ratios, INTERVAL_QUANTILES, method="weibull")
    if len(ratios) < MIN_EMPIRICAL_COUNT:
        t_quantile = stdtrit(len(ratios) - _SCALE_FEATURE_COUNT, INTERVAL_QUANTILES[1])
        half_width = t_quantile * np.sqrt(np.square(ratios).mean())
        low, high = min(low, -half_width), max(high, half_width)
    return np.array([*coefficients[:, 0], min(low, 0), max(high, 0)])


def compute_intervals(
    params: IntervalParams, estimate: ConditionalEstimate
) -> tuple[Numbers, Numbers]:
    """Computes 90% prediction intervals.

    Args:
        params: From `fit_interval_params`.
        estimate: Estimates of the standardized column.

    Returns:
        The lower and the upper bounds, on the standardized scale.
    """
    coefficients, (low, high) = np.split(params, [_SCALE_FEATURE_COUNT])
    magnitudes = np.exp(_build_scale_features(estimate) @ coefficients[:, None])
    magnitudes = np.sqrt(estimate.variance_fraction) * magnitudes
    return estimate.mean + low * magnitudes, estimate.mean + high * magnitudes
