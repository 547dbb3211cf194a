"""Ridge, softmax and logistic regression on the host, for samples of a few thousand rows."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy import linalg
from scipy.special import softmax

from jaxgraphgen.completion.linear_algebra import Rows

type Targets = Float[np.ndarray, "rows targets"]
type Coefficients = Float[np.ndarray, " features"]

# The ridge penalty is selected on at most this many targets, which bounds the time of the search.
_MAX_TUNING_TARGETS = 200
# Bounds a leave-one-out residual, which is the training residual ÷ (1 − leverage).
_MIN_LEVERAGE_COMPLEMENT = 1e-3
# Newton's method is damped, because a full step can diverge on nearly separable data.
_MAX_NEWTON_STEP_NORM = 0.5
_MAX_NEWTON_ITERATIONS = 30
_NEWTON_TOLERANCE = 1e-3
# Added to a standard deviation before dividing by it, so that a constant feature stays near 0.
STANDARDIZATION_OFFSET = 0.05
_EPSILON = 1e-9


@dataclass(frozen=True, eq=False)
class AffineMap:
    """The map x ↦ (x − center) · weights + offset."""

    center: Float[np.ndarray, " features"]
    weights: Float[np.ndarray, "features targets"]
    offset: Float[np.ndarray, " targets"]

    def __call__(self, rows: Rows) -> Targets:
        return (rows - self.center) @ self.weights + self.offset


def fit_standardizer(rows: Rows) -> AffineMap:
    """Fits a feature scaler.

    Args:
        rows: The training rows.

    Returns:
        A map that gives each feature mean 0 and a standard deviation of about 1.
    """
    weights = np.diag(1 / (rows.std(axis=0) + STANDARDIZATION_OFFSET))
    return AffineMap(rows.mean(axis=0), weights, np.zeros(rows.shape[1], rows.dtype))


def fit_ridge(
    rows: Rows,
    targets: Targets,
    penalties: Float[np.ndarray, " penalties"],
    sample_weight: Float[np.ndarray, " rows"] | None = None,
    fit_intercept: bool = True,
) -> tuple[AffineMap, Targets]:
    """Fits ridge regression, with closed-form leave-one-out cross-validation of the penalty.

    Args:
        rows: The features.
        targets: The values to predict. All targets share one penalty.
        penalties: The L2 penalties to compare.
        sample_weight: A positive weight per row; 1 by default.
        fit_intercept: Whether to fit an unpenalized intercept.

    Returns:
        The model with the best penalty, and its leave-one-out predictions.
    """
    weights = np.ones(len(rows), rows.dtype) if sample_weight is None else sample_weight
    mean_weights = weights * fit_intercept / max(float(weights.sum()), _EPSILON)
    center, offset = mean_weights @ rows, mean_weights @ targets
    root_weights = np.sqrt(weights)[:, None]
    rows, centered_targets = (rows - center) * root_weights, (targets - offset) * root_weights
    eigenvalues, eigenvectors = linalg.eigh(rows.T @ rows, driver="evd")
    rotated = rows @ eigenvectors
    moments, squares = rotated.T @ centered_targets, np.square(rotated)

    def cross_validate_penalty(penalty: float, columns: slice) -> tuple[np.ndarray, Targets]:
        """Returns the coefficients in the eigenbasis, and the leave-one-out residuals."""
        inverses = 1 / (np.maximum(eigenvalues, 0) + float(penalty))
        coefficients = inverses[:, None] * moments[:, columns]
        residuals = centered_targets[:, columns] - rotated @ coefficients
        complements = np.maximum(1 - squares @ inverses - mean_weights, _MIN_LEVERAGE_COMPLEMENT)
        return coefficients, residuals / complements[:, None]

    sample = slice(None, None, 1 + targets.shape[1] // _MAX_TUNING_TARGETS)
    best = min(
        penalties,
        key=lambda penalty: np.square(cross_validate_penalty(penalty, sample)[1]).sum(),
    )
    coefficients, residuals = cross_validate_penalty(best, slice(None))
    model = AffineMap(center, eigenvectors @ coefficients, offset)
    return model, targets - residuals / root_weights


def fit_softmax_regression(
    features: Float[np.ndarray, "rows classes features"],
    labels: Int[np.ndarray, " rows"],
    prior_mean: Coefficients,
) -> Coefficients:
    """Fits a conditional logit model (McFadden, 1974) by damped Newton iterations.

    Args:
        features: The features of each class in each row.
        labels: Each row's true class.
        prior_mean: The mean of a Gaussian prior with unit covariance, and the initial point.

    Returns:
        The maximum a posteriori w, where the class probabilities are softmax(`features` · w).
    """
    weights = prior_mean.astype(np.float64)
    observed_sums = features[np.arange(len(labels)), labels].sum(axis=0)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        weighted_features = softmax(features @ weights, axis=-1)[..., None] * features
        expected = weighted_features.sum(axis=1)
        hessian = np.tensordot(weighted_features, features, ((0, 1), (0, 1)))
        hessian += np.eye(len(prior_mean)) - expected.T @ expected
        gradient = observed_sums - expected.sum(axis=0) - (weights - prior_mean)
        step = np.linalg.solve(hessian, gradient)
        step_norm = np.linalg.norm(step)
        weights = weights + step / max(1.0, step_norm / _MAX_NEWTON_STEP_NORM)
        if step_norm < _NEWTON_TOLERANCE:
            break
    return weights


def fit_logistic_regression(
    features: Rows, outcomes: Float[np.ndarray, " rows"], prior_mean: Coefficients
) -> Coefficients:
    """Fits logistic regression, as a softmax regression in which class 0 has zero features.

    Args:
        features: The features, including a constant if an intercept is needed.
        outcomes: 0 or 1 for each row.
        prior_mean: As in `fit_softmax_regression`.

    Returns:
        The maximum a posteriori coefficients.
    """
    class_features = np.stack([np.zeros_like(features), features], axis=1)
    return fit_softmax_regression(class_features, outcomes.astype(int), prior_mean)
