"""Calibration of predicted probabilities and of prediction intervals."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int


class Reliability(NamedTuple):
    """A reliability diagram, with an entry for each non-empty bin of predicted probability.

    Attributes:
        predicted: The mean predicted probability.
        observed: The fraction of positive outcomes.
        size: The number of predictions.
    """

    predicted: Float[np.ndarray, " bins"]
    observed: Float[np.ndarray, " bins"]
    size: Int[np.ndarray, " bins"]

    @property
    def error(self) -> float:
        """The expected calibration error (Naeini et al., 2015); NaN without predictions."""
        bin_errors = np.abs(self.predicted - self.observed)
        return float(np.average(bin_errors, weights=self.size)) if len(bin_errors) else np.nan


def compute_reliability(
    probabilities: Float[np.ndarray, "*cases"],
    outcomes: Bool[np.ndarray, "*cases"],
    min_probability: float = 0.1,
    bin_count: int = 10,
) -> Reliability:
    """Compute a reliability diagram over equal-width bins of [0, 1].

    Args:
        probabilities: Predicted probabilities, of any shape.
        outcomes: Whether each predicted event occurred.
        min_probability: Predictions up to this value are ignored, so that the many near-zero
            probabilities of rare tags do not mask errors in the others.
        bin_count: The number of bins, including those that are dropped as empty.

    Returns:
        The non-empty bins in order of increasing probability.
    """
    is_included = probabilities > min_probability
    probabilities, outcomes = probabilities[is_included], outcomes[is_included]
    bin_indices = np.minimum((probabilities * bin_count).astype(int), bin_count - 1)
    sizes = np.bincount(bin_indices)
    predicted, observed = (
        np.bincount(bin_indices, values)[sizes > 0] for values in (probabilities, outcomes)
    )
    sizes = sizes[sizes > 0]
    return Reliability(predicted / sizes, observed / sizes, sizes)


def compute_coverage(
    low: Float[np.ndarray, "*cases"],
    high: Float[np.ndarray, "*cases"],
    truth: Float[np.ndarray, "*cases"],
) -> float:
    """Compute the empirical coverage of prediction intervals.

    Args:
        low: The inclusive lower bounds.
        high: The inclusive upper bounds.
        truth: The true values.

    Returns:
        The fraction of true values that lie in their intervals.
    """
    return float(np.mean((low <= truth) & (truth <= high)))
