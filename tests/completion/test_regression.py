"""The host-side regressions, against scikit-learn."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from jaxgraphgen.completion.regression import fit_logistic_regression, fit_ridge


def test_fit_ridge_and_leave_one_out_predictions_match_sklearn():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(30, 5)), rng.normal(size=(30, 2))
    weights = rng.uniform(0.5, 2, 30)
    model, held_out = fit_ridge(rows, targets, np.array([2.0]), weights)
    np.testing.assert_allclose(model(rows), Ridge(2.0).fit(rows, targets, weights).predict(rows))
    without_first_row = Ridge(2.0).fit(rows[1:], targets[1:], weights[1:])
    np.testing.assert_allclose(held_out[:1], without_first_row.predict(rows[:1]))


def test_fit_logistic_regression_matches_sklearn():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 3))
    outcomes = rows @ [2, -1, 0] > rng.logistic(size=500)
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(rows, outcomes).coef_[0]
    actual = fit_logistic_regression(rows, outcomes, np.zeros(3))
    np.testing.assert_allclose(actual, expected, atol=1e-3)
