"""`GraphImputer`, alone and in scikit-learn pipelines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import jaxgraphgen as jgg
from tests.planted import build_simple_graph, sample_planted_partition

GRAPH, GROUPS = sample_planted_partition(240, group_count=2, homophily=1)
FRAME = pd.DataFrame(
    {
        "level": 10.0 * GROUPS,
        "count": pd.array(GROUPS + 3, "Int64"),
        "team": np.array(["east", "west"])[GROUPS],
        "grade": pd.Categorical.from_codes(GROUPS, ["low", "high"], ordered=True),
        "remote": pd.array(GROUPS > 0, "boolean"),
        "joined": pd.to_datetime(18_000 + GROUPS, unit="D", utc=True).tz_convert("Asia/Tokyo"),
    },
    GRAPH.ids,
)
INCOMPLETE = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.2)


def test_transform_fills_new_rows_in_their_order_and_dtypes():
    imputer = jgg.GraphImputer(GRAPH, method="neighbours").fit(INCOMPLETE[:200])
    rows = INCOMPLETE[:199:-1].copy()
    pd.testing.assert_frame_equal(imputer.transform(rows), FRAME[:199:-1], atol=0.05)
    pd.testing.assert_frame_equal(rows, INCOMPLETE[:199:-1])
    assert list(imputer.get_feature_names_out()) == list(FRAME.columns)


def test_transform_fills_empty_row_of_node_added_after_fit():
    imputer = jgg.GraphImputer(GRAPH, method="neighbours").fit(FRAME)
    imputer.set_params(graph=build_simple_graph(241, [*GRAPH.edges, (240, 1), (240, 3)]))
    filled = imputer.transform(pd.DataFrame(np.nan, ["n240"], FRAME.columns))
    assert filled.iloc[0, 0] == pytest.approx(10, abs=0.05)
    assert filled.iloc[0, 1:].tolist() == FRAME.iloc[1, 1:].tolist()


def test_pipeline_cross_validates_with_integer_index_and_text_ids():
    graph = jgg.Graph(pd.RangeIndex(240).astype(str), GRAPH.adjacency)
    pipeline = make_pipeline(jgg.GraphImputer(graph, method="neighbours"), Ridge())
    rows = INCOMPLETE[["level"]].reset_index(drop=True)
    assert cross_val_score(pipeline, rows, GROUPS, cv=2, error_score="raise").min() > 0.85


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.to_numpy(), "must be a DataFrame"),
        (FRAME.rename({"n3": "stranger"}), "stranger, which is not a node id"),
        (FRAME.iloc[[0, 0]], "n0 twice"),
        (FRAME.assign(level=np.inf), "infinite"),
    ],
)
def test_fit_rejects_invalid_rows(rows, message):
    with pytest.raises(jgg.InputError, match=message):
        jgg.GraphImputer(GRAPH).fit(rows)


def test_transform_requires_fit_and_same_columns():
    imputer = jgg.GraphImputer(GRAPH, method="mean").fit(FRAME)
    with pytest.raises(ValueError, match="feature names"):
        imputer.transform(FRAME[["team"]])
    with pytest.raises(NotFittedError):
        clone(imputer).transform(FRAME)
