import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from jaxgraphgen.metrics.calibration import compute_coverage, compute_reliability


def test_compute_reliability_matches_sklearn_above_min_probability():
    probabilities, uniforms = np.random.default_rng(0).random((2, 20_000))
    outcomes = uniforms < probabilities / 2
    reliability = compute_reliability(probabilities, outcomes)
    observed, predicted = calibration_curve(outcomes, probabilities, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(
        [reliability.observed, reliability.predicted], [observed[1:], predicted[1:]]
    )
    assert reliability.error == pytest.approx(0.55 / 2, abs=0.01)


def test_compute_coverage_includes_interval_bounds():
    coverage = compute_coverage(np.zeros(4), np.ones(4), np.array([0, 1, 0.5, 2]))
    assert coverage == pytest.approx(0.75)
