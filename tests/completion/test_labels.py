"""Labels as evidence for attributes, and their completion, through the public API."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.methods.tag_labels import build_label_evidence
from jaxgraphgen.completion.task import CompletionTask
from jaxgraphgen.encoding import fit_encoders
from jaxgraphgen.errors import InputError
from jaxgraphgen.io.writing import write_attributes
from tests.assertions import assert_predictions_close
from tests.planted import build_simple_graph, build_tags, hide_rows, sample_planted_partition

KEY = jax.random.key(0)
NODE_COUNT = 600
GRAPH, GROUPS = sample_planted_partition(NODE_COUNT, 3, homophily=0.6)
RANDOM_GRAPH = sample_planted_partition(NODE_COUNT, 3, homophily=0)[0]
INDICES = np.arange(NODE_COUNT)
CLASSES = pd.Index(["red", "green", "blue"])
TRUE_LABELS = np.asarray(CLASSES[GROUPS])


def build_labels(known):
    return pd.Categorical.from_codes(np.where(known, GROUPS, -1), CLASSES)


def sample_tags(probability):
    """Tag j has this probability in group j mod 3, and 0.1 in the others."""
    probabilities = np.where(np.arange(60) % 3 == GROUPS[:, None], probability, 0.1)
    return build_tags(np.random.default_rng(0).random(probabilities.shape) < probabilities)


def fill_labels(graph, attributes, known):
    # The method applies to the attributes, and "mean" trains nothing.
    graph = replace(graph, attributes=attributes, labels=build_labels(known))
    return jgg.complete(KEY, graph, method="mean")


def compute_accuracy(result, nodes):
    return np.mean(np.asarray(result.graph.labels)[nodes] == TRUE_LABELS[nodes])


def get_label_rows(result, name="label"):
    return result.predictions[result.predictions["attribute"] == name]


def test_few_labels_combine_weak_tags_with_edges():
    known = INDICES < 30
    result = fill_labels(GRAPH, sample_tags(0.2), known)
    # The Bayes accuracy from a node's own tags is about 0.7.
    assert compute_accuracy(result, ~known) > 0.8
    assert compute_accuracy(result, known) == 1
    rows = get_label_rows(result)
    assert rows["node"].tolist() == GRAPH.ids[~known].tolist()
    assert rows["value"].tolist() == result.graph.labels[~known].tolist()
    assert rows["probability"].mean() == pytest.approx(compute_accuracy(result, ~known), abs=0.12)
    assert result.report["unknown_nodes"] == (~known).sum()


def test_random_edges_do_not_override_tags():
    known = INDICES < 150
    result = fill_labels(RANDOM_GRAPH, sample_tags(0.4), known)
    assert compute_accuracy(result, ~known) > 0.9
    assert result.report["graph_helps"]["label"] is False
    entry = result.report["accuracy"][-1]
    assert entry["attribute"] == "label"
    assert entry["with_graph"] == pytest.approx(compute_accuracy(result, ~known), abs=0.06)


def test_edges_between_unlike_nodes_are_evidence():
    targets = np.random.default_rng(0).integers(NODE_COUNT // 3, size=(2, NODE_COUNT)) * 3
    sources = np.tile(INDICES[GROUPS < 2], 2)
    pairs = np.column_stack([sources, targets[:, GROUPS < 2].ravel() + 1 - GROUPS[sources]])
    known = INDICES < 300
    result = fill_labels(build_simple_graph(NODE_COUNT, pairs), sample_tags(0.1), known)
    assert compute_accuracy(result, ~known) > 0.9


def test_uninformative_input_gets_chance_probabilities_and_score():
    result = fill_labels(RANDOM_GRAPH, sample_tags(0.1), INDICES < 300)
    assert get_label_rows(result)["probability"].mean() < 0.45
    assert result.report["accuracy"][-1]["with_graph"] < 0.42


@pytest.mark.parametrize("known_count", [1, 2])
def test_very_few_labels_give_no_certain_prediction(known_count):
    result = fill_labels(GRAPH, sample_tags(0.4), known_count > INDICES)
    assert result.graph.labels.notna().all()
    assert get_label_rows(result)["probability"].max() <= 0.8


def test_labels_alone_are_completed_from_edges(tmp_path):
    known = INDICES < 300
    result = jgg.complete(KEY, replace(GRAPH, labels=build_labels(known)), method="neighbours")
    assert result.graph.attributes is None
    assert compute_accuracy(result, ~known) > 0.75
    result.write(tmp_path)
    written = pd.read_csv(tmp_path / "predictions.csv")
    assert written["value"].tolist() == result.graph.labels[~known].tolist()
    with pytest.raises(InputError, match="No node has a known label"):
        jgg.complete(KEY, replace(GRAPH, labels=build_labels(INDICES < 0)))


def test_labels_inform_tags_of_isolated_nodes_and_saved_model_agrees(tmp_path):
    graph = build_simple_graph(NODE_COUNT, RANDOM_GRAPH.edges[RANDOM_GRAPH.edges[:, 1] < 550])
    tags = sample_tags(0.5).hide_rows(INDICES >= 300)
    graph = replace(graph, attributes=tags, labels=build_labels(INDICES % 10 > 0))
    result = jgg.complete(KEY, graph, top=1, ranker_steps=200)
    rows = result.predictions[result.predictions["attribute"] != "label"]
    nodes = GRAPH.ids.get_indexer(rows["node"])
    is_expected = tags.names.get_indexer(rows["attribute"]) % 3 == GROUPS[nodes]
    assert is_expected[nodes % 10 > 0].mean() > 0.98
    assert (rows["informed"] == ((nodes < 550) | (nodes % 10 > 0)))[nodes >= 550].all()
    jgg.save(result.model, tmp_path / "model")
    model = jgg.load(tmp_path / "model")
    reused = jgg.complete(jax.random.key(1), graph, top=1, model=model)
    assert_predictions_close(reused.predictions, result.predictions)
    assert jgg.complete(KEY, replace(graph, labels=None), model=model).graph.labels is None


def test_label_evidence_is_hidden_where_unknown_nodes_lack_it():
    graph, hidden = hide_rows(GRAPH, sample_tags(0.4))
    graph = replace(graph, labels=build_labels(~hidden | (INDICES % 4 == 0)))
    encoded = fit_encoders(graph.attributes)[0].encode(graph.attributes)
    is_visible = build_label_evidence(CompletionTask(GraphOperators(graph), *encoded)).codes >= 0
    assert is_visible[~hidden].mean() == pytest.approx(is_visible[hidden].mean(), abs=0.01)


def test_labels_and_table_inform_each_other(tmp_path):
    values = 10 * GROUPS + np.random.default_rng(0).normal(size=NODE_COUNT)
    has_value, has_label = INDICES % 5 > 0, INDICES % 5 != 1
    table = Table((Column("label", "number", np.where(has_value, values, np.nan)),))
    graph = replace(RANDOM_GRAPH, attributes=table, labels=build_labels(has_label))
    result = jgg.complete(KEY, graph, method="field")
    (column,) = result.graph.attributes.columns
    assert np.abs(column.values - values)[~has_value].mean() < 2
    assert compute_accuracy(result, ~has_label) > 0.95
    assert len(get_label_rows(result, "label_")) == (~has_label).sum()
    result.write(tmp_path)
    assert pd.read_csv(tmp_path / "labels.csv")["label"].tolist() == result.graph.labels.tolist()
    unlabeled = jgg.complete(KEY, replace(graph, labels=None), model=result.model)
    assert set(unlabeled.predictions["attribute"]) == {"label"}
    assert unlabeled.report["unknown_nodes"] == (~has_value).sum()


@pytest.mark.parametrize("attributes", [sample_tags(0.2), None], ids=["tags", "no attributes"])
def test_imputations_draw_unknown_labels_by_their_probabilities(attributes):
    known = INDICES < 60
    graph = replace(GRAPH, attributes=attributes, labels=build_labels(known))
    result = jgg.complete(KEY, graph, method="mean", imputations=20)
    assert all(x.labels.dtype == graph.labels.dtype for x in result.imputations)
    codes = np.array([x.labels.codes for x in result.imputations])
    assert (codes[:, known] == GROUPS[known]).all() and codes.min() == 0
    agreement = (codes == result.graph.labels.codes)[:, ~known].mean()
    assert agreement == pytest.approx(get_label_rows(result)["probability"].mean(), abs=0.04)


@pytest.mark.parametrize("classes", [CLASSES, ["1", "5", "3"]], ids=["words", "integers"])
def test_label_column_of_shared_file_is_filled_once_and_is_no_evidence(tmp_path, classes):
    teams = pd.Series(np.asarray(classes)[GROUPS]).where(INDICES < 300)
    noise = np.random.default_rng(0).normal(size=NODE_COUNT)
    path = tmp_path / "nodes.csv"
    pd.DataFrame({"node": GRAPH.ids, "team": teams, "noise": noise}).to_csv(path, index=False)
    edges = pd.DataFrame(GRAPH.ids.to_numpy()[GRAPH.edges], columns=["source", "target"])
    graph = jgg.read_graph(edges, labels=path, attributes=path, label="team")
    result = jgg.complete(KEY, graph, method="mean", imputations=1)
    reused = jgg.complete(KEY, graph, model=result.model)
    assert set(result.predictions["attribute"]) == {"team"}
    assert result.report["accuracy"][-1]["ignoring_graph"] < 0.5
    for completed in (result.graph, reused.graph, *result.imputations):
        assert [column.name for column in completed.attributes.columns] == ["team", "noise"]
        write_attributes(completed, tmp_path / "filled.csv")
        filled = pd.read_csv(tmp_path / "filled.csv", dtype=str)
        assert filled["team"].tolist() == [*map(str, completed.labels)]
