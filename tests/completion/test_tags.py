"""Completion of tags, through the public API."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxgraphgen as jgg
from jaxgraphgen.completion import task
from jaxgraphgen.errors import InputError
from jaxgraphgen.metrics.calibration import compute_reliability
from jaxgraphgen.metrics.ranking import compute_recall_at_k
from jaxgraphgen.metrics.regression import compute_mean_node_rmse
from tests.planted import (
    build_simple_graph,
    build_tags,
    compute_tag_probabilities,
    hide_rows,
    pivot_predictions,
    sample_planted_partition,
)

KEY = jax.random.key(0)


class TagDataset(NamedTuple):
    graph: jgg.Graph
    hidden: np.ndarray
    true_tags: np.ndarray
    true_probabilities: np.ndarray


@pytest.fixture(scope="module")
def dataset():
    graph, groups = sample_planted_partition()
    probabilities = compute_tag_probabilities(groups)
    true_tags = np.random.default_rng(0).random(probabilities.shape) < probabilities
    return TagDataset(*hide_rows(graph, build_tags(true_tags)), true_tags, probabilities)


@pytest.fixture(scope="module")
def result(dataset):
    return jgg.complete(KEY, dataset.graph, top=60)


def pivot_probabilities(result):
    return pivot_predictions(result, "probability", result.graph.attributes.names)


def test_auto_approximates_true_probabilities_better_than_baselines(dataset, result):
    graph, hidden, _, true_probabilities = dataset
    baselines = [jgg.complete(KEY, graph, method=name, top=60) for name in ("neighbours", "mean")]
    auto_loss, neighbor_loss, mean_loss = (
        np.square(pivot_probabilities(x) - true_probabilities)[hidden].mean()
        for x in (result, *baselines)
    )
    assert auto_loss < 0.15 * mean_loss
    assert auto_loss < 0.2 * neighbor_loss
    assert result.report["method"] == "field"


def test_tag_probabilities_are_calibrated(dataset, result):
    probabilities = pivot_probabilities(result)[dataset.hidden]
    assert compute_reliability(probabilities, dataset.true_tags[dataset.hidden]).error < 0.04


def test_reported_recall_matches_test_recall(dataset, result):
    probabilities = pivot_probabilities(result)[dataset.hidden]
    recall = compute_recall_at_k(probabilities, dataset.true_tags[dataset.hidden], 10)
    (row,) = (row for row in result.report["accuracy"] if row["measure"] == "Recall@10")
    assert row["with_graph"] == pytest.approx(recall, abs=0.04)
    assert row["with_graph"] > 2 * row["ignoring_graph"]


def test_complete_imputes_expected_count_of_most_probable_tags(dataset, result):
    _, hidden, true_tags, _ = dataset
    tags = result.graph.attributes.values.toarray() > 0
    np.testing.assert_array_equal(tags[~hidden], true_tags[~hidden])
    imputed, probabilities = tags[hidden], pivot_probabilities(result)[hidden]
    np.testing.assert_allclose(imputed.sum(axis=1), probabilities.sum(axis=1), atol=0.501)
    lowest_imputed = np.where(imputed, probabilities, 1).min(axis=1)
    assert (lowest_imputed >= np.where(imputed, 0, probabilities).max(axis=1)).all()
    assert (np.diff(result.predictions["probability"].to_numpy().reshape(-1, 60)) <= 0).all()


def test_top_limits_predictions_but_not_imputed_tags(dataset, result):
    truncated = jgg.complete(KEY, dataset.graph, top=2, model=result.model)
    assert len(truncated.predictions) == 2 * dataset.hidden.sum()
    assert (truncated.graph.attributes.values != result.graph.attributes.values).nnz == 0


def test_loaded_model_reproduces_predictions_and_transfers_to_new_graph(dataset, result, tmp_path):
    jgg.save(result.model, tmp_path / "model")
    model = jgg.load(tmp_path / "model")
    repeated = jgg.complete(jax.random.key(5), dataset.graph, top=60, model=model)
    pd.testing.assert_frame_equal(repeated.predictions, result.predictions)

    graph, groups = sample_planted_partition(seed=7)
    expected = compute_tag_probabilities(groups)
    tags = build_tags(np.random.default_rng(7).random(expected.shape) < expected)
    reversed_tags = replace(tags, names=tags.names[::-1], values=tags.values[:, ::-1])
    graph, hidden = hide_rows(graph, reversed_tags)
    transferred = jgg.complete(KEY, graph, top=60, model=model)
    actual = pivot_predictions(transferred, "probability", tags.names)
    assert np.square(actual - expected)[hidden].mean() < 0.2 * expected.var()


def test_complete_rejects_graph_that_does_not_match_model(dataset, result):
    graph, tags = dataset.graph, dataset.graph.attributes
    for mismatched_graph, message in [
        (replace(graph, directed=True), "not directed"),
        (replace(graph, attributes=replace(tags, valued=True)), "without values"),
        (replace(graph, attributes=replace(tags, names="x" + tags.names)), "any of the tags"),
    ]:
        with pytest.raises(InputError, match=message):
            jgg.complete(KEY, mismatched_graph, model=result.model)


@pytest.mark.parametrize("tag_count", [4, 200])
def test_auto_predicts_frequencies_for_tags_independent_of_graph(dataset, tag_count):
    rng = np.random.default_rng(tag_count)
    true_tags = rng.random((600, tag_count)) < 0.6 / np.arange(1, tag_count + 1)
    graph, hidden = hide_rows(dataset.graph, build_tags(true_tags))
    result = jgg.complete(KEY, graph, top=tag_count)
    assert "does not measurably help" in result.report["verdict"]
    frequencies = true_tags[~hidden].mean(axis=0)
    np.testing.assert_allclose(pivot_probabilities(result)[hidden][0], frequencies, atol=1e-6)


def test_tag_values_are_near_optimal_integers_in_known_range(dataset):
    is_frequent = dataset.true_probabilities > 0.1
    node_bonuses = (np.arange(600) // 6 % 2)[:, None]
    ratings = dataset.true_tags * (np.where(is_frequent, 4, 1) + node_bonuses)
    graph, hidden = hide_rows(dataset.graph, build_tags(ratings, valued=True))
    result = jgg.complete(KEY, graph, top=60)
    predicted = pivot_predictions(result, "value", graph.attributes.names)
    optimal = dataset.true_probabilities * np.where(is_frequent, 4.5, 1.5)
    rmse, optimal_rmse = (
        compute_mean_node_rmse(values[hidden], ratings[hidden]) for values in (predicted, optimal)
    )
    assert rmse < 1.05 * optimal_rmse
    imputed_values = result.graph.attributes.values[hidden].data
    assert set(imputed_values) <= {1, 2, 3, 4, 5}
    assert imputed_values.mean() > 4


def test_candidate_columns_recover_rare_tags_of_large_vocabulary(monkeypatch):
    graph, groups = sample_planted_partition(1500, group_count=150, homophily=1.0)
    group_tags = groups[:, None] * 4 + np.arange(4)
    random_tags = 600 + np.random.default_rng(0).integers(3000, size=(1500, 2))
    rows, columns = np.arange(1500).repeat(6), np.hstack([group_tags, random_tags]).ravel()
    true_tags = sparse.csr_array((np.ones(len(rows)), (rows, columns))) > 0
    graph, hidden = hide_rows(graph, build_tags(true_tags))
    monkeypatch.setattr(task, "_MAX_COMMON_TAGS", 192)
    result = jgg.complete(KEY, graph, top=10_000)
    assert len(result.predictions) == 256 * hidden.sum()
    recall = compute_recall_at_k(pivot_probabilities(result)[hidden], true_tags[hidden], 10)
    assert recall > 0.6  # the maximum is 2/3
    assert result.report["accuracy"][0]["with_graph"] == pytest.approx(recall, abs=0.03)
    assert result.graph.attributes.values[hidden].sum(axis=1).mean() == pytest.approx(6, abs=0.5)


def test_unreachable_nodes_get_frequencies_and_are_marked_uninformed():
    graph = build_simple_graph(6, [(0, 1), (1, 2), (2, 3), (4, 5)])
    tags = build_tags(np.array([[1, 0], [1, 1], [0, 1], [0, 0], [0, 0], [0, 0]]))
    result = jgg.complete(KEY, replace(graph, attributes=tags.hide_rows(np.arange(6) > 2)))
    rows = result.predictions.set_index("node")
    assert rows.loc["n3", "attribute"].iloc[0] == "t1"
    assert rows.loc["n3", "informed"].all()
    assert not rows.loc[["n4", "n5"], "informed"].any()
    np.testing.assert_allclose(rows.loc["n4", "probability"], 2 / 3, atol=1e-6)
    assert result.report["uninformed_nodes"] == 2


def test_probabilities_shrink_to_frequencies_beyond_validated_distance():
    """Every known node has known neighbors. A long path and a separate edge are unknown."""
    core, groups = sample_planted_partition(120, group_count=3)
    extra_edges = [(node, node + 1) for node in [*range(119, 139), 140]]
    true_tags = np.zeros((142, 9))
    true_tags[:120] = np.arange(9) % 3 == groups[:, None]
    tags = build_tags(true_tags).hide_rows(np.arange(142) >= 120)
    graph = replace(build_simple_graph(142, [*core.edges, *extra_edges]), attributes=tags)
    probabilities = pivot_probabilities(jgg.complete(KEY, graph))
    np.testing.assert_allclose(probabilities[140:], 1 / 3, atol=1e-6)
    expected_tag_counts = probabilities[135:140].sum(axis=1)
    assert 1.5 < expected_tag_counts.min() < expected_tag_counts.max() < 4.5


def test_nang_is_calibrated_on_given_validation_nodes_and_rejects_new_nodes(dataset):
    graph, hidden, true_tags, _ = dataset
    settings = {"iterations": 60, "hidden": 32, "latent": 16}
    validation = graph.ids[~hidden][:40]
    result = jgg.complete(KEY, graph, method="nang", top=60, validation=validation, **settings)
    probabilities = pivot_probabilities(result)[hidden]
    assert result.report["method"] == "nang"
    assert sum(result.report["by_degree"]["nodes"]) == 40
    assert compute_recall_at_k(probabilities, true_tags[hidden], 10) > 0.45
    assert probabilities.mean() == pytest.approx(true_tags.mean(), rel=0.15)
    with pytest.raises(InputError, match="is new"):
        jgg.complete(KEY, replace(graph, ids="x" + graph.ids), model=result.model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "feild"}, "Did you mean 'field'"),
        ({"top": 0}, "top must be"),
        ({"rank": 1}, "rank must be"),
        ({"landmark": 5}, "Did you mean 'landmarks'"),
        ({"iterations": 5}, "setting of NANG"),
        ({"validation": ["n1"]}, "validation is for"),
        ({"method": "nang", "validation": ["unknown id"]}, "must name nodes"),
        ({"model": "directory"}, "model must be"),
    ],
)
def test_complete_rejects_invalid_argument(dataset, arguments, message):
    with pytest.raises(InputError, match=message):
        jgg.complete(KEY, dataset.graph, **arguments)


def test_complete_reaches_documented_recall_and_calibration_on_cora(datasets):
    from benchmarks.completion_quality import evaluate_completion
    from experiments.data import load_graph, load_split

    graph = load_graph("cora", attributes=True)
    split = load_split("cora", graph)
    scores = evaluate_completion(graph, split.train, split.validation, "auto", 0, (10, 50))
    assert scores["Recall@10"] > 0.178
    assert scores["Recall@50"] > 0.385
    assert scores["ECE"] < 0.03
