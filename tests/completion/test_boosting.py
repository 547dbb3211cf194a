"""Completion of tables whose columns are heavy-tailed, dates, rare classes or nonlinear."""

import json
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.methods import boosting
from jaxgraphgen.dates import SECONDS_PER_DAY, DateFormat
from jaxgraphgen.transforms import fit_asinh_transform
from tests.completion.test_tables import (
    GRAPH,
    GROUPS,
    NODE_COUNT,
    compute_accuracy,
    compute_interval_coverage,
    compute_standardized_rmse,
    select_predictions,
)
from tests.planted import build_category_column, build_simple_graph, build_tags, hide_cells

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
OFFSET = RNG.normal(size=NODE_COUNT)
DAYS = 18_000 + 200 * GROUPS + RNG.integers(50, size=NODE_COUNT)
# `square` and `extreme` depend on `offset` alone, and are uncorrelated with it.
TABLE = Table(
    (
        Column("offset", "number", OFFSET),
        Column("square", "number", OFFSET**2 + 0.1 * RNG.normal(size=NODE_COUNT)),
        Column("extreme", "boolean", 1.0 * (np.abs(OFFSET) > 1.6), pd.Index(["no", "yes"])),
        Column("views", "integer", np.round(np.exp(4 + GROUPS + RNG.normal(size=NODE_COUNT)))),
        Column(
            "joined",
            "date",
            1.0 * DAYS * SECONDS_PER_DAY,
            date_format=DateFormat("compact", SECONDS_PER_DAY, "%Y%m%d"),
        ),
    )
)
INCOMPLETE_GRAPH = hide_cells(GRAPH, TABLE, 0.15)


@pytest.fixture(scope="module")
def result():
    return jgg.complete(KEY, INCOMPLETE_GRAPH)


def get_reported_scores(result, name):
    rows = result.report["accuracy"]
    return {row["measure"]: row for row in rows if row["attribute"] == name}


def test_auto_learns_nonlinear_relation_without_crediting_graph(result):
    assert "boosting" in result.report["method"]
    assert compute_standardized_rmse(result, TABLE, "square") < 0.55
    assert not result.report["graph_helps"]["square"]
    assert result.report["graph_helps"]["views"]


def test_rare_class_is_ranked_and_reported_by_average_precision(result):
    rows, expected = select_predictions(result, TABLE, "extreme")
    scores = np.where(rows["value"] == "yes", rows["probability"], 1 - rows["probability"])
    precision = average_precision_score(expected == "yes", scores)
    assert precision > 0.9
    reported = get_reported_scores(result, "extreme")["Average precision"]
    assert reported["with_graph"] == pytest.approx(precision, abs=0.07)


def test_heavy_tailed_column_gets_typical_values_and_proportional_intervals(result):
    rows, expected = select_predictions(result, TABLE, "views")
    values = rows["value"].to_numpy(float)
    assert 0.4 < (values > expected).mean() < 0.6
    for is_selected in (values < np.median(values), values >= np.median(values)):
        assert 0.8 < compute_interval_coverage(rows[is_selected], expected[is_selected]) < 0.97
    reported = get_reported_scores(result, "views")["Median absolute error"]
    assert not reported["higher_is_better"]
    assert reported["with_graph"] == pytest.approx(np.median(np.abs(values - expected)), rel=0.35)


def test_mostly_zero_column_gets_its_median():
    spend = np.random.default_rng(0).lognormal(3, 1, NODE_COUNT) * (OFFSET > 0.5)
    graph = hide_cells(GRAPH, Table((Column("spend", "number", spend),)))
    assert jgg.complete(KEY, graph).predictions["value"].median() == 0


def test_dates_are_filled_and_bounded_in_their_own_format(result):
    rows, seconds = select_predictions(result, TABLE, "joined")
    expected = pd.to_datetime(seconds, unit="s")
    dates = rows[["value", "low", "high"]].astype(str).apply(pd.to_datetime, format="%Y%m%d")
    assert 0.8 < compute_interval_coverage(dates, expected) < 0.97
    errors = (dates["value"] - expected).dt.days
    reported = get_reported_scores(result, "joined")["RMSE in days"]["with_graph"]
    assert reported == pytest.approx(np.sqrt(np.square(errors).mean()), rel=0.35)
    assert not (result.graph.attributes.columns[-1].values % SECONDS_PER_DAY).any()
    json.dumps(result.report, allow_nan=False)


def test_interval_is_narrow_only_where_cell_that_trees_need_is_known(result):
    rows, expected = select_predictions(result, TABLE, "square")
    has_offset = INCOMPLETE_GRAPH.attributes.columns[0].known[rows["node"].cat.codes]
    widths = (rows["high"] - rows["low"]).to_numpy(float)
    assert np.median(widths[has_offset]) < 0.5 * np.median(widths[~has_offset])
    assert 0.82 < compute_interval_coverage(rows, expected) < 0.97


def test_report_plots_filled_against_known_values(result):
    distributions = {x["name"]: x for x in result.report["distributions"]}
    assert distributions["extreme"]["bins"] == ["no", "yes"]
    rows, _ = select_predictions(result, TABLE, "views")
    known_median = np.nanmedian(INCOMPLETE_GRAPH.attributes.columns[3].values)
    expected = {"original": known_median, "generated": rows["value"].median()}
    assert distributions["views"]["median"] == pytest.approx(expected, rel=0.01)
    assert result.to_html().count("<figcaption>") == len(TABLE.columns)


def test_saved_model_fills_nodes_that_arrive_later(result):
    """Each new node links to five nodes of one group, and only its offset is known."""
    new_nodes, offsets = NODE_COUNT + np.arange(6), np.linspace(-1.5, 1.5, 6)
    pairs = [(node, group + 6 * step) for group, node in enumerate(new_nodes) for step in range(5)]
    columns = [
        replace(x, values=np.r_[x.values, offsets if x.name == "offset" else [np.nan] * 6])
        for x in INCOMPLETE_GRAPH.attributes.columns
    ]
    graph = build_simple_graph(NODE_COUNT + 6, [*GRAPH.edges, *pairs])
    graph = replace(graph, attributes=Table(tuple(columns)))
    table = jgg.complete(KEY, graph, model=result.model).graph.attributes.take(new_nodes)
    _, square, _, _, joined = (column.values for column in table.columns)
    np.testing.assert_allclose(square, offsets**2, atol=0.5)
    np.testing.assert_allclose(joined / SECONDS_PER_DAY, 18_025 + 200 * np.arange(6), atol=150)


def test_saved_model_reproduces_predictions_of_trees(result, tmp_path):
    jgg.save(result.model, tmp_path)
    repeated = jgg.complete(KEY, INCOMPLETE_GRAPH, model=jgg.load(tmp_path))
    pd.testing.assert_frame_equal(repeated.predictions, result.predictions)


def test_boosting_method_fills_category_from_neighbors_despite_single_member_level():
    codes = np.where(np.arange(NODE_COUNT) == 0, 3, GROUPS % 3)
    table = Table((build_category_column("team", codes),))
    result = jgg.complete(KEY, hide_cells(GRAPH, table, 0.5), method="boosting")
    assert result.report["method"] == "boosting"
    assert compute_accuracy(*select_predictions(result, table, "team")) > 0.93


def test_wide_table_gets_trees_only_for_column_that_gains_most(monkeypatch):
    monkeypatch.setattr(boosting, "_MAX_PROBED_GROUPS", 1)
    monkeypatch.setattr(boosting, "_MAX_UNPROBED_CELLS", 0)
    graph = hide_cells(GRAPH, Table(TABLE.columns[:2]))
    (submodel,) = jgg.complete(KEY, graph).model.submodels
    assert [booster.group for booster in submodel.calibrator.boosters] == [1]


def test_boosting_method_rejects_tags():
    with pytest.raises(jgg.InputError, match="needs a table"):
        graph = replace(GRAPH, attributes=build_tags(np.ones((NODE_COUNT, 2))))
        jgg.complete(KEY, graph, method="boosting")


@pytest.mark.parametrize(
    ("values", "is_heavy_tailed"),
    [
        (RNG.lognormal(0, 1.2, 500), True),
        (-1e250 * RNG.lognormal(0, 3, 500), True),
        (RNG.standard_cauchy(500), True),
        (RNG.lognormal(5, 2, 500) * (RNG.random(500) < 0.4), True),
        (RNG.normal(size=500), False),
        (RNG.gamma(3, size=500), False),
        (RNG.normal(size=500) + 30 * (RNG.random(500) < 0.3), False),
        (np.full(500, 7.0), False),
    ],
)
def test_only_heavy_tailed_values_get_invertible_transform(values, is_heavy_tailed):
    transform = fit_asinh_transform(values)
    assert (transform is not None) == is_heavy_tailed
    if transform:
        transformed = transform.transform_values(values)
        assert np.abs(transformed - transformed.mean()).max() < 6 * transformed.std()
        np.testing.assert_allclose(transform.invert_values(transformed), values, rtol=1e-9)
