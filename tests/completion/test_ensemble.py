"""The selection of ensemble weights."""

import numpy as np
import pytest

from jaxgraphgen.completion.ensemble import select_weights

TARGETS, FIRST_ERRORS, SECOND_ERRORS, NOISE = np.random.default_rng(0).normal(size=(4, 2000, 1))
UNINFORMATIVE_ESTIMATES = {"mean": np.zeros_like(TARGETS), "noise": NOISE}


def test_select_weights_averages_methods_with_independent_errors():
    estimates = {"first": TARGETS + FIRST_ERRORS / 4, "second": TARGETS + SECOND_ERRORS / 4}
    weights = select_weights(UNINFORMATIVE_ESTIMATES | estimates, TARGETS)
    assert weights["first"] == pytest.approx(0.5, abs=0.05)
    assert weights["second"] == pytest.approx(0.5, abs=0.05)


def test_select_weights_rejects_noise():
    assert select_weights(UNINFORMATIVE_ESTIMATES, TARGETS) == {"mean": 1}
