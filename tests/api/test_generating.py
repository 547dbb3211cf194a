"""Generation and comparison through the public API."""

import json
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import jaxgraphgen as jgg

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def model(departments):
    weights = np.random.default_rng(0).geometric(0.2, departments.num_edges)
    return jgg.fit_generator(KEY, departments.with_edges(departments.edges, weights))


@pytest.fixture(scope="module")
def enron_model(datasets):
    directory = datasets / "enron"
    graph = jgg.read_graph(directory / "edges.csv", directory / "labels.csv")
    return jgg.fit_generator(KEY, graph)


def collect_edges(graph):
    return {frozenset(pair) for pair in graph.ids.to_numpy()[graph.edges].tolist()}


def test_generate_report_matches_generated_graph(model):
    result = jgg.generate(KEY, model, keep_ids=True)
    report, generated_edges = result.report, collect_edges(result.graph)
    overlap = len(generated_edges & collect_edges(model.graph)) / len(generated_edges)
    assert report["overlap"]["reached"] == pytest.approx(overlap)
    assert report["overlap"]["chance"] < overlap <= report["overlap"]["cap"]
    rows = report["statistics"]
    expected_triangles = sum(nx.triangles(nx.Graph(map(tuple, generated_edges))).values()) / 3
    assert rows["triangles"]["generated"] == expected_triangles
    assert rows["triangles"]["held"]
    assert not any(rows[name]["held"] for name in ("four_cycles", "modularity", "max_core"))
    json.dumps(report, allow_nan=False)


def test_generate_anonymizes_nodes_by_default(model):
    result = jgg.generate(KEY, model)
    assert result.graph.ids.is_monotonic_increasing
    assert not result.graph.ids.isin(model.graph.ids).any()
    assert abs(spearmanr(result.graph.degrees, model.graph.degrees)[0]) < 0.25
    assert not any(node_id in json.dumps(result.report) for node_id in model.graph.ids)
    assert result.report["disclosure"]["new_nodes"] and result.report["matchable"] is None
    assert result.report["verdict"].startswith("The nodes are new.")


@pytest.fixture
def paper_model(model):
    return replace(model, config=replace(model.config, recipe="paper"))


def test_renamed_node_order_depends_on_edge_list(paper_model):
    graph = paper_model.graph
    one_edge_fewer = replace(paper_model, graph=graph.with_edges(graph.edges[1:]))
    first_codes = jgg.generate(KEY, paper_model).graph.labels.codes
    second_codes = jgg.generate(KEY, one_edge_fewer).graph.labels.codes
    assert np.mean(first_codes == second_codes) < 0.5


def test_generate_is_deterministic_per_key(model):
    first, repeated, other = (
        jgg.generate(jax.random.key(seed), model, keep_ids=True) for seed in (1, 1, 2)
    )
    assert (first.graph.adjacency != repeated.graph.adjacency).nnz == 0
    common_edges = collect_edges(first.graph) & collect_edges(other.graph)
    assert len(common_edges) < 0.6 * model.graph.num_edges


def test_summarise_computes_mean_and_standard_deviation(model):
    first, other = (jgg.generate(jax.random.key(seed), model, keep_ids=True) for seed in (1, 2))
    summary = jgg.summarise([first.report, other.report])["statistics"]["four_cycles"]
    values = [jgg.statistics(result.graph)["four_cycles"] for result in (first, other)]
    assert summary["generated"] == np.mean(values)
    assert summary["spread"] == pytest.approx(np.std(values, ddof=1))


def test_generate_delivers_scenario_file(model, tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text("[scale.Legal]\nTrading = 2\n[weight.Other]\nOther = 3\n")
    graphs = model.graph, jgg.generate(KEY, model, scenario=path).graph
    original, generated = (
        pd.Series(graph.weights)
        .groupby(list(np.sort(np.asarray(graph.labels)[graph.edges], axis=1).T))
        .agg(["size", "sum"])
        for graph in graphs
    )
    assert (generated["size"] / original["size"]).tolist() == [1, 1, 2, 1, 1, 1]
    weight_ratios = (generated["sum"] / original["sum"]).tolist()
    assert weight_ratios == pytest.approx([1, 1, 2, 3, 1, 1], rel=0.02)


def test_sample_walks_follows_scenario(model):
    walks = jgg.sample_walks(KEY, model, 2000, scenario={"scale": {"Legal": {"Trading": 0}}})
    labels = np.asarray(model.graph.labels)[np.asarray(walks)]
    steps = set(zip(labels[:, :-1].ravel(), labels[:, 1:].ravel(), strict=True))
    assert len(steps) == 7
    assert ("Legal", "Trading") not in steps


def test_link_scores_rank_edges_above_random_pairs(model):
    ids = model.graph.ids.to_numpy()
    random_pairs = np.random.default_rng(0).integers(len(ids), size=model.graph.edges.shape)
    scores = jgg.link_scores(model, ids[np.concatenate([model.graph.edges, random_pairs])])
    assert roc_auc_score(np.arange(len(scores)) < len(random_pairs), scores) > 0.9
    with pytest.raises(jgg.InputError, match="no node 7"):
        jgg.link_scores(model, [(ids[0], 7)])


def test_paper_recipe_holds_only_node_and_edge_counts(paper_model):
    rows = jgg.generate(KEY, paper_model).report["statistics"]
    assert [name for name, row in rows.items() if row["held"]] == ["nodes", "edges"]


def test_check_request_detects_or_imputes_labels(departments):
    detected = jgg.check_request(KEY, replace(departments, labels=None)).labels
    assert np.mean([len(set(detected[start : start + 16])) for start in range(0, 240, 16)]) < 3
    partial_labels = departments.labels.copy()
    partial_labels[::4] = np.nan
    imputed = jgg.check_request(KEY, replace(departments, labels=partial_labels)).labels
    assert np.mean(np.asarray(imputed)[::4] == np.asarray(departments.labels)[::4]) > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overlap": 30}, "fraction from 0 to 1"),
        ({"overlap": 0.3, "recipe": "paper"}, "cannot cap"),
    ],
)
def test_check_request_rejects_invalid_overlap(departments, options, message):
    with pytest.raises(jgg.InputError, match=message):
        jgg.check_request(KEY, departments, **options)


def test_generate_notes_unmet_overlap_cap(model):
    clique_scenario = {"edges": {"Legal": {"Legal": 3160}}}
    report = jgg.generate(KEY, model, scenario=clique_scenario, overlap=0, keep_ids=True).report
    assert report["overlap"]["reached"] > 0
    assert any("could not be met" in note for note in report["notes"])


def test_compare_measures_overlap_by_id_only_with_same_ids(departments):
    shuffled = departments.take(np.random.default_rng(0).permutation(departments.num_nodes))
    assert jgg.compare(departments, shuffled)["overlap"] is None
    report = jgg.compare(departments, shuffled, same_ids=True)
    assert (report["overlap"]["reached"], report["mixing"]["distance"]) == (1, 0)


@pytest.mark.parametrize(
    ("initial", "first_row", "last_row"),
    [
        ([0.9, 0.05, 0.05], [0.98, 0.01, 0.01], [0, 0.1, 0.9]),
        ([0.05, 0.05, 0.9], [0.9, 0.1, 0], [0.03, 0.02, 0.95]),
    ],
)
def test_generate_delivers_feasible_markov_scenarios_of_paper(
    enron_model, initial, first_row, last_row
):
    labels = ["Trading", "Legal", "Other"]
    transition = np.array([first_row, [0.1, 0.6, 0.3], last_row])
    chain = {"labels": labels, "initial": initial, "transition": transition, "steps": 3}
    graph = jgg.generate(KEY, enron_model, scenario={"markov": chain}).graph
    visits = sum(initial @ np.linalg.matrix_power(transition, step) for step in range(3))
    expected = visits[:, None] * transition / 3
    one_hot_labels = np.asarray(graph.labels)[:, None] == np.array(labels)
    delivered = one_hot_labels.T @ (graph.adjacency @ one_hot_labels) / graph.adjacency.nnz
    assert np.abs(delivered - (expected + expected.T) / 2).sum() / 2 < 0.005


def test_compare_verdict_includes_statistic_with_zero_original():
    report = jgg.compare(nx.cycle_graph(9), nx.circulant_graph(9, [1, 2]))
    assert "Triangles" in report["verdict"]


def test_generate_reports_distance_when_nearest_scenario_equals_original(make_graph):
    model = jgg.fit_generator(KEY, make_graph(nx.star_graph(9), ["hub"] + ["rim"] * 9), passes=1)
    scenario = {"edges": {"hub": {"hub": 1}}}
    report = jgg.generate(KEY, model, scenario=scenario, nearest=True, keep_ids=True).report
    assert "10.0% from the one asked for" in report["verdict"]
