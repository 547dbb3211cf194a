import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.metrics import ndcg_score

from jaxgraphgen.metrics.ranking import compute_ndcg_at_k, compute_recall_at_k, find_top_k_columns


@given(arrays(int, (4, 9), elements=st.integers(0, 3)), st.integers(1, 11))
def test_find_top_k_columns_matches_stable_sort(scores, k):
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(find_top_k_columns(scores, k), expected)


def test_recall_at_k_normalizes_per_node_and_skips_empty_rows():
    scores = np.tile([4.0, 3, 2, 1], (3, 1))
    truth = sparse.csr_array(np.array([[1, 0, 1, 1], [0, 0.5, 0, 0], [0, 0, 0, 0]]))
    assert compute_recall_at_k(scores, truth, 2) == pytest.approx((1 / 3 + 1) / 2)


def test_ndcg_at_k_matches_sklearn_unless_tag_count_exceeds_k():
    rng = np.random.default_rng(0)
    scores, truth = rng.random((20, 30)), rng.permuted(np.tile(np.arange(30) < 4, (20, 1)), axis=1)
    assert compute_ndcg_at_k(scores, truth, 10) == pytest.approx(ndcg_score(truth, scores, k=10))
    assert compute_ndcg_at_k(scores, truth, 2) < ndcg_score(truth, scores, k=2)
