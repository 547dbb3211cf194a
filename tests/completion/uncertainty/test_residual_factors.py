"""The factor model of a row's residuals."""

import numpy as np
import pytest

from jaxgraphgen.completion.uncertainty.residual_factors import fit_residual_factors


def test_predict_residuals_matches_gaussian_conditional():
    covariance = np.array([[4, 1.5, 1], [1.5, 1, 0.3], [1, 0.3, 1]])
    residuals = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 50_000)
    observed = np.ones(residuals.shape, bool)
    model = fit_residual_factors(residuals.astype(np.float32), observed, np.arange(3))
    row, visible = np.array([[9.0, 1, -2]]), np.array([[False, True, True]])
    means, variance_fractions = model.predict_residuals(row, visible)
    weights = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    assert means[0, 0] == pytest.approx(weights @ [1, -2], abs=0.05)
    assert variance_fractions[0, 0] == pytest.approx(1 - weights @ covariance[1:, 0] / 4, abs=0.02)
