"""The ranker's compiled functions."""

import numpy as np
import pytest

from jaxgraphgen.completion.methods.ranker import (
    RankerFeatures,
    init_ranker_params,
    optimize_params,
    score_tile,
)
from tests.completion.lowering import assert_full_precision, lower_to_text

PARAMS = init_ranker_params(np.random.default_rng(0), pair_feature_count=4, node_feature_count=3)

for_each_accelerator = pytest.mark.parametrize("platform", ["cuda", "tpu"])


@for_each_accelerator
def test_optimize_params_lowers_for_accelerator(platform):
    batches = np.ones((2, 4 + 4 + 3, 8), np.float32)
    arguments = PARAMS, PARAMS, batches, np.float32(0), np.int32(10)
    assert "stablehlo.while" in lower_to_text(optimize_params, platform, *arguments)


@for_each_accelerator
def test_score_tile_lowers_for_accelerator_in_full_precision(platform):
    params = PARAMS | {"node_feature_range": np.zeros((2, 2, 1), np.float32)}
    shapes = (4, 8, 5), (0, 8, 5), (2, 8)
    features = RankerFeatures(*(np.full(shape, 0.5, np.float32) for shape in shapes))
    program = lower_to_text(score_tile, platform, params, features)
    assert "stablehlo.dot_general" in program
    assert_full_precision(program)
