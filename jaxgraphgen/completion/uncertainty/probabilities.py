"""Recalibration of one categorical column's probabilities by softmax regression."""

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxgraphgen.completion.regression import fit_softmax_regression
from jaxgraphgen.completion.uncertainty.row_conditioning import ConditionalEstimate

type Probabilities = Float[np.ndarray, "rows levels"]
type Frequencies = Float[np.ndarray, " levels"]
# Four coefficients, then 1. All zeros stand for no recalibration.
type ProbabilityParams = Float[np.ndarray, " 5"]

# Keeps a row of estimates normalizable.
MIN_PROBABILITY = 1e-6
# The coefficients that about reproduce the estimates, which are the mean of the prior.
_IDENTITY_COEFFICIENTS = np.array([1.0, 0.0, 0.0, 0.0])
# These keep logarithms finite: the mass of a uniform distribution that is added to the estimates,
# and an offset to the frequencies.
_UNIFORM_MASS = 0.1
_FREQUENCY_OFFSET = 1e-4
# Gives the linear features a range like that of the logarithms, since all share one prior.
_LINEAR_FEATURE_SCALE = 3
# The number of known neighbors at which the neighbor-weighted feature has half its weight.
_HALF_SATURATION_NEIGHBORS = 2


def _build_level_features(
    estimate: ConditionalEstimate, frequencies: Frequencies
) -> Float[np.ndarray, "rows levels 4"]:
    log_probabilities = np.log(estimate.mean.clip(0, 1) + _UNIFORM_MASS / len(frequencies))
    linear, counts = _LINEAR_FEATURE_SCALE * estimate.mean, estimate.neighbor_count
    neighbor_weighted = linear * counts / (counts + _HALF_SATURATION_NEIGHBORS)
    log_frequencies = np.broadcast_to(np.log(frequencies + _FREQUENCY_OFFSET), linear.shape)
    return np.stack([log_probabilities, linear, neighbor_weighted, log_frequencies], axis=-1)


def fit_probability_params(
    estimate: ConditionalEstimate, targets: Probabilities, frequencies: Frequencies
) -> ProbabilityParams:
    """Fits the recalibration.

    Args:
        estimate: Held-out estimates of the column's one-hot encoding.
        targets: The true one-hot rows.
        frequencies: Each level's overall frequency.

    Returns:
        The parameters for `compute_probabilities`.
    """
    features, labels = _build_level_features(estimate, frequencies), targets.argmax(axis=1)
    return np.append(fit_softmax_regression(features, labels, _IDENTITY_COEFFICIENTS), 1)


def compute_probabilities(
    params: ProbabilityParams, estimate: ConditionalEstimate, frequencies: Frequencies
) -> Probabilities:
    """Converts estimates to a distribution over the levels.

    Args:
        params: From `fit_probability_params`, or zeros to only clip and normalize.
        estimate: Estimates of the column's one-hot encoding.
        frequencies: Each level's overall frequency.

    Returns:
        Rows that sum to 1.
    """
    coefficients, is_fitted = params[:-1], params[-1]
    if is_fitted:
        return softmax(_build_level_features(estimate, frequencies) @ coefficients, axis=-1)
    probabilities = estimate.mean.clip(MIN_PROBABILITY)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def smooth_probabilities(probabilities: Probabilities, count: int) -> Probabilities:
    """Adds one pseudo-observation that is uniform over the levels, so few values give no certainty.

    Args:
        probabilities: From `compute_probabilities`.
        count: The number of known values on which they are based.

    Returns:
        Probabilities in the same order. A sole level shares the pseudo-observation with an unseen
        one, so its probability is below 1.
    """
    uniform = 1 / max(probabilities.shape[1], 2)
    return probabilities + (uniform - probabilities) / (int(count) + 1)
