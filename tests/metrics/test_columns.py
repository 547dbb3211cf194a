import numpy as np
import pytest
from scipy import stats

from jaxgraphgen.metrics import columns

RNG = np.random.default_rng(0)
FIRST, NOISE = RNG.integers(5, size=(2, 5000)).astype(float)
SECOND = np.where(RNG.random(5000) < 0.5, FIRST, NOISE)


def test_ks_distance_matches_scipy():
    expected = stats.ks_2samp(FIRST[:90], SECOND**2, method="asymp").statistic
    assert columns.compute_ks_distance(FIRST[:90], SECOND**2) == pytest.approx(expected)


def test_associations_match_scipy():
    spearman = columns.compute_association(FIRST, -SECOND, (False, False))
    assert spearman == pytest.approx(stats.spearmanr(FIRST, -SECOND).statistic)
    expected = stats.contingency.association(stats.contingency.crosstab(FIRST, SECOND).count)
    cramers_v = columns.compute_association(FIRST, SECOND, (True, True))
    assert cramers_v == pytest.approx(expected, abs=0.002)


def test_association_of_many_independent_categories_is_near_zero():
    first, second = np.random.default_rng(1).integers(30, size=(2, 300)).astype(float)
    assert columns.compute_association(first, second, (True, True)) < 0.12  # 0.31 uncorrected


def test_classifier_detects_only_a_real_difference():
    rows, is_nominal = np.column_stack([FIRST, SECOND]), np.array([True, False])
    independent = np.column_stack([FIRST, np.roll(NOISE, 1)])
    same = columns.compute_classifier_auc(rows[:1000], rows[1000:2000], is_nominal)
    different = columns.compute_classifier_auc(rows[:1000], independent[1000:2000], is_nominal)
    assert (same, different) == pytest.approx((0.5, 0.7), abs=0.04)
