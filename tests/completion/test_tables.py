"""Completion of tables through the public API, and of labels."""

import json
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.labels.imputation import complete_labels
from jaxgraphgen.dates import DateFormat
from jaxgraphgen.errors import InputError
from tests.assertions import assert_predictions_close
from tests.planted import (
    build_category_column,
    build_simple_graph,
    build_tags,
    hide_cells,
    hide_rows,
    sample_planted_partition,
)

KEY = jax.random.key(0)
NODE_COUNT = 1500
GRAPH, GROUPS = sample_planted_partition(NODE_COUNT)


@pytest.fixture(scope="module")
def table():
    """Income, remote and team depend on the group. Age and tenure depend only on each other."""
    rng = np.random.default_rng(0)
    factor = rng.normal(size=NODE_COUNT)
    income = 1e9 + 1e4 * (GROUPS + 0.5 * rng.normal(size=NODE_COUNT))
    tenure = 1e-6 * (factor + 0.3 * rng.normal(size=NODE_COUNT))
    is_remote = rng.random(NODE_COUNT) < 0.1 + 0.8 * (GROUPS % 2)
    team = np.where(rng.random(NODE_COUNT) < 0.8, GROUPS, rng.integers(6, size=NODE_COUNT))
    return Table(
        (
            Column("income", "number", income),
            Column("age", "integer", np.round(40 + 8 * factor)),
            Column("tenure", "number", tenure),
            Column("remote", "boolean", 1.0 * is_remote, pd.Index(["no", "yes"])),
            build_category_column("team", team),
            Column("blank", "text", np.full(NODE_COUNT, np.nan), pd.Index([], dtype="str")),
            replace(build_category_column("remark", np.arange(NODE_COUNT)), kind="text"),
        )
    )


@pytest.fixture(scope="module")
def incomplete_graph(table):
    return hide_cells(GRAPH, table)


@pytest.fixture(scope="module")
def result(incomplete_graph):
    return jgg.complete(KEY, incomplete_graph)


def find_column(table, name):
    return next(column for column in table.columns if column.name == name)


def select_predictions(result, table, name):
    """Returns the rows of the predictions for one column, and their true values."""
    rows = result.predictions[result.predictions["attribute"] == name]
    column = find_column(table, name)
    values = column.values[result.graph.ids.get_indexer(rows["node"])]
    return rows, values if column.levels is None else column.levels[values.astype(int)].to_numpy()


def compute_standardized_rmse(result, table, name):
    rows, expected = select_predictions(result, table, name)
    return np.sqrt(np.square(rows["value"].to_numpy(float) - expected).mean()) / expected.std()


def compute_accuracy(rows, expected):
    return (rows["value"].to_numpy() == expected).mean()


def compute_interval_coverage(rows, expected):
    return ((rows["low"] <= expected) & (expected <= rows["high"])).mean()


def test_complete_preserves_known_cells_and_imputes_within_type_and_range(incomplete_graph, result):
    columns = incomplete_graph.attributes.columns, result.graph.attributes.columns
    for original, imputed in zip(*columns, strict=True):
        known = original.values[original.known]
        np.testing.assert_array_equal(imputed.values[original.known], known)
        if original.kind == "text":
            np.testing.assert_array_equal(imputed.known, original.known)
        else:
            assert known.min() <= imputed.values.min() <= imputed.values.max() <= known.max()
            assert original.kind == "number" or not (imputed.values % 1).any()


def test_report_notes_skipped_columns_and_is_valid_json(result):
    notes = " ".join(result.report["notes"])
    assert '"blank" has no known value' in notes
    assert '"remark" holds free text' in notes
    json.dumps(result.report, allow_nan=False)


def test_complete_uses_graph_or_row_as_each_column_requires(table, result):
    assert compute_standardized_rmse(result, table, "income") < 0.4
    assert compute_standardized_rmse(result, table, "age") < 0.67
    graph_helps = result.report["graph_helps"]
    assert [name for name in graph_helps if graph_helps[name]] == ["income", "remote", "team"]
    assert 'not for "age", "tenure"' in result.report["verdict"]


def test_reported_rmse_matches_test_rmse_in_column_unit(table, result):
    for row in result.report["accuracy"][:3]:
        expected = compute_standardized_rmse(result, table, row["attribute"])
        deviation = find_column(table, row["attribute"]).values.std()
        assert row["with_graph"] / deviation == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("name", ["income", "age", "tenure"])
def test_intervals_have_nominal_coverage(table, result, name):
    assert 0.85 < compute_interval_coverage(*select_predictions(result, table, name)) < 0.95


@pytest.mark.parametrize("name", ["remote", "team"])
def test_mean_level_probability_matches_accuracy(table, result, name):
    rows, expected = select_predictions(result, table, name)
    accuracy = compute_accuracy(rows, expected)
    assert accuracy > 0.78
    assert rows["probability"].mean() == pytest.approx(accuracy, abs=0.05)


def test_unknown_rows_get_mean_of_column_independent_of_graph(table):
    graph, hidden = hide_rows(GRAPH, table)
    rows, _ = select_predictions(jgg.complete(KEY, graph), table, "tenure")
    mean = find_column(table, "tenure").values[~hidden].mean()
    np.testing.assert_allclose(rows["value"].to_numpy(float), mean, atol=1e-9)


def test_loaded_model_matches_columns_and_levels_by_name(incomplete_graph, result, tmp_path):
    jgg.save(result.model, tmp_path / "model")
    model, table = jgg.load(tmp_path / "model"), incomplete_graph.attributes
    team = find_column(table, "team")
    team = replace(team, values=5 - team.values, levels=team.levels[::-1])
    other_columns = tuple(column for column in table.columns if column.name != "team")
    reordered_graph = replace(GRAPH, attributes=Table((team, *other_columns)))
    predictions = jgg.complete(KEY, reordered_graph, model=model).predictions
    assert_predictions_close(predictions, result.predictions)
    with pytest.raises(InputError, match="'team', which is missing"):
        jgg.complete(KEY, replace(GRAPH, attributes=Table(other_columns)), model=model)


def test_complete_imputes_high_cardinality_column_with_numeric_column():
    graph, street = sample_planted_partition(1500, group_count=150, homophily=0.95)
    height = Column("height", "number", street / 10)
    table = Table((build_category_column("street", street), height))
    result = jgg.complete(KEY, hide_cells(graph, table))
    rows, expected = select_predictions(result, table, "street")
    assert compute_accuracy(rows, expected) > 0.97
    assert rows["probability"].mean() > 0.85
    assert compute_standardized_rmse(result, table, "height") < 0.3
    assert {row["attribute"] for row in result.report["accuracy"]} == {"street", "height"}


def test_complete_uses_edge_weights_and_is_invariant_to_their_scale():
    rng = np.random.default_rng(0)
    sources, targets = np.arange(300).repeat(6), rng.integers(300, size=1800)
    pairs, weights = np.c_[sources, targets], np.where(sources % 2 == targets % 2, 50.0, 1.0)
    table = Table((Column("parity", "number", np.arange(300) % 2 + 0.1 * rng.normal(size=300)),))
    graphs = [build_simple_graph(300, pairs, weights * scale) for scale in (1, 2.0**-70)]
    result, rescaled_result = (jgg.complete(KEY, hide_rows(graph, table)[0]) for graph in graphs)
    assert compute_standardized_rmse(result, table, "parity") < 0.45
    pd.testing.assert_frame_equal(result.predictions, rescaled_result.predictions)


def test_complete_distinguishes_in_neighbors_from_out_neighbors():
    """Each of three stages points to the next, so undirected neighbors are weak evidence."""
    sources = np.arange(600).repeat(6)
    targets = (sources + 1 + 3 * np.random.default_rng(0).integers(200, size=3600)) % 600
    table = Table((build_category_column("stage", np.arange(600) % 3),))
    graph = hide_rows(build_simple_graph(600, np.c_[sources, targets], directed=True), table)[0]
    assert compute_accuracy(*select_predictions(jgg.complete(KEY, graph), table, "stage")) > 0.9


def test_complete_labels_imputes_missing_and_preserves_known():
    codes = np.where(np.random.default_rng(0).random(NODE_COUNT) < 0.1, GROUPS, -1)
    codes[0] = 3
    labels = pd.Categorical.from_codes(codes, [*"abcdef", "unused"])
    completed = complete_labels(KEY, replace(GRAPH, labels=labels))
    assert completed.dtype == labels.dtype
    np.testing.assert_array_equal(completed.codes[codes >= 0], codes[codes >= 0])
    assert (completed.codes == GROUPS).mean() > 0.95


def test_complete_rejects_graph_without_usable_attributes(table):
    with pytest.raises(InputError, match="empty or holds free text"):
        jgg.complete(KEY, replace(GRAPH, attributes=Table(table.columns[-2:])))
    with pytest.raises(InputError, match="no attributes"):
        jgg.complete(KEY, GRAPH)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    edge_count=st.sampled_from([0, 30]),
    hidden_fraction=st.sampled_from([0.0, 0.3, 0.9]),
    method=st.sampled_from(["auto", "field", "boosting", "neighbours", "mean"]),
)
def test_complete_gives_valid_predictions_for_degenerate_columns(
    seed, edge_count, hidden_fraction, method
):
    rng = np.random.default_rng(seed)
    graph = build_simple_graph(24, np.random.default_rng(0).integers(24, size=(edge_count, 2)))
    columns = (
        Column("skewed", "number", rng.lognormal(0, 5, 24)),
        Column("constant", "integer", np.full(24, 7.0)),
        build_category_column("one level", np.zeros(24)),
        build_category_column("four levels", rng.integers(4, size=24)),
    )
    graph = hide_cells(graph, Table(columns), hidden_fraction, seed)
    result = jgg.complete(KEY, graph, method=method, imputations=1)
    assert all(x.known.all() or not x.known.any() for x in result.imputations[0].attributes.columns)
    rows = result.predictions
    usable_columns = [column for column in graph.attributes.columns if column.known.any()]
    assert len(rows) == sum((~column.known).sum() for column in usable_columns)
    numbers = rows[rows["probability"].isna()]
    assert ((numbers["low"] <= numbers["value"]) & (numbers["value"] <= numbers["high"])).all()
    assert rows["probability"].dropna().between(0.2, 1).all()
    json.dumps(result.report, allow_nan=False)


@pytest.mark.parametrize("known_count", [1, 4, 12])
def test_intervals_keep_coverage_with_few_known_values(known_count):
    values = np.random.default_rng(0).normal(50, 5, (30, 100))
    table = Table(tuple(Column(f"c{index}", "number", x) for index, x in enumerate(values)))
    table = table.hide_rows(np.arange(100) >= known_count)
    graph = replace(build_simple_graph(100, [(0, 1)]), attributes=table)
    rows = jgg.complete(KEY, graph).predictions
    assert compute_interval_coverage(rows, values.T[known_count:].ravel()) > 0.86
    assert rows["low"].min() >= 0


@pytest.mark.parametrize("method", ["auto", "mean"])
def test_one_known_value_gives_no_certainty(method):
    first = np.r_[1.0, np.full(23, np.nan)]
    columns = (
        Column("member", "boolean", first, pd.Index(["no", "yes"])),
        build_category_column("team", first - 1),
        Column("count", "integer", first - 1),
        Column("price", "number", first * 1e-3),
        Column("joined", "date", first * 1e9, date_format=DateFormat()),
    )
    graph = build_simple_graph(24, [(node, node + 1) for node in range(23)])
    rows = jgg.complete(KEY, replace(graph, attributes=Table(columns)), method=method).predictions
    assert rows["probability"].dropna().between(0.5, 0.8).all()
    assert all(low < high for low, high in rows[["low", "high"]].dropna().to_numpy())


def test_one_node_with_known_tags_gives_no_certainty():
    tags = build_tags(np.ones((24, 1))).hide_rows(np.arange(24) > 0)
    graph = build_simple_graph(24, [(node, node + 1) for node in range(23)])
    rows = jgg.complete(KEY, replace(graph, attributes=tags)).predictions
    assert rows["probability"].between(0.5, 0.8).all()


def test_intervals_cover_unknown_community_next_to_known_nodes():
    """Most nodes of the unknown groups have a known neighbor, which belongs to another group."""
    graph, groups = sample_planted_partition(600, group_count=30, homophily=0.8)
    values = np.random.default_rng(0).normal(size=(8, 30))[:, groups]
    table = Table(tuple(Column(f"c{index}", "number", x) for index, x in enumerate(values)))
    graph = replace(graph, attributes=table.hide_rows(groups < 6))
    rows = jgg.complete(KEY, graph, method="neighbours").predictions
    assert compute_interval_coverage(rows, values.T[groups < 6].ravel()) > 0.8


def test_intervals_cover_trend_that_continues_through_unknown_region():
    nodes = np.arange(900).reshape(30, 30)
    pairs = [np.column_stack([x[:-1].ravel(), x[1:].ravel()]) for x in (nodes, nodes.T)]
    rows = nodes.ravel() // 30
    values = rows + np.random.default_rng(0).normal(size=900)
    table = Table((Column("height", "number", values),)).hide_rows(rows >= 18)
    graph = replace(build_simple_graph(900, np.vstack(pairs)), attributes=table)
    predictions = jgg.complete(KEY, graph, method="neighbours").predictions
    assert compute_interval_coverage(predictions, values[rows >= 18]) > 0.85


def test_uncertainty_increases_with_distance_from_known_nodes():
    """Half of a ring lattice is known. The last two nodes are a separate component."""
    nodes = np.arange(400)
    ring = [(node, (node + offset) % 398) for node in range(398) for offset in (1, 2)]
    wave = np.sin(nodes / 8) + 0.05 * np.random.default_rng(0).normal(size=400)
    table = Table((Column("wave", "number", wave), build_category_column("sign", wave > 0)))
    graph = build_simple_graph(400, [*ring, (398, 399)])
    result = jgg.complete(KEY, replace(graph, attributes=table.hide_rows(nodes >= 200)))
    rows, expected = select_predictions(result, table, "wave")
    assert compute_interval_coverage(rows, expected) > 0.88
    widths = (rows["high"] - rows["low"]).to_numpy()
    assert widths[0] <= widths[100] and widths[-1] > 1.7
    assert select_predictions(result, table, "sign")[0]["probability"].iloc[-1] < 0.6
