import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import root_mean_squared_error

from jaxgraphgen.metrics.regression import compute_mean_node_rmse, compute_rmse


def test_rmse_metrics_match_sklearn():
    predicted, truth = np.random.default_rng(0).normal(size=(2, 20, 5))
    expected_rmse = root_mean_squared_error(truth.ravel(), predicted.ravel())
    expected_node_rmse = root_mean_squared_error(truth.T, predicted.T)
    assert compute_rmse(predicted, truth) == pytest.approx(expected_rmse)
    assert compute_mean_node_rmse(predicted, sparse.csr_array(truth)) == pytest.approx(
        expected_node_rmse
    )
