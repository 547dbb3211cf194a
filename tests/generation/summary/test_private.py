"""Differential privacy: each sensitivity, the noise, and that nothing else reads the edges."""

from dataclasses import replace
from itertools import combinations, permutations

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import stats

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.generation.summary import private, private_release
from jaxgraphgen.generation.summary import private_queries as queries
from jaxgraphgen.metrics.mixing import compute_mixing_matrix
from jaxgraphgen.metrics.statistics import GraphStatistics
from jaxgraphgen.persistence.serialization import compute_fingerprint
from tests.generation.networks import (
    assert_simple_graph,
    draw_labeled_network,
    to_undirected_network,
)

KEY = jax.random.key(0)
SENSITIVITIES = {
    compute_mixing_matrix: 1,
    queries.sort_degrees_by_group: queries.DEGREE_SENSITIVITY,
    queries.sum_capped_clustering: queries.CLUSTERING_SENSITIVITY,
    lambda graph: graph.num_edges: 1,
    lambda graph: graph.directed and queries.count_mutual_pairs(graph): 1,
    lambda graph: queries.count_max_common_neighbors(graph.undirected_adjacency): 1,
}


def toggle_edge(graph, pair):
    pairs = set(map(tuple, graph.edges.tolist())) ^ {pair}
    return graph.with_edges(np.array(sorted(pairs), int).reshape(-1, 2))


def assert_sensitivities_hold(graph, pairs):
    def answer_queries(candidate):
        triangle_count = GraphStatistics(candidate).triangle_counts.sum() // 3
        return [np.int64(query(candidate)) for query in SENSITIVITIES] + [triangle_count]

    bounds = [
        *SENSITIVITIES.values(),
        queries.count_max_common_neighbors(graph.undirected_adjacency),
    ]
    answers = answer_queries(graph)
    for pair in pairs:
        neighbor_answers = answer_queries(toggle_edge(graph, pair))
        for first, second, bound in zip(answers, neighbor_answers, bounds, strict=True):
            assert np.abs(first - second).sum() <= bound


@given(draw_labeled_network())
def test_sensitivities_hold_on_random_neighboring_graphs(make_graph, labeled_network):
    graph = make_graph(*labeled_network)
    pairs = list((permutations if graph.directed else combinations)(range(graph.num_nodes), 2))
    assert_sensitivities_hold(graph, pairs[:: len(pairs) // 8 + 1])


def test_sensitivities_hold_where_one_edge_closes_many_triangles(make_graph):
    book = make_graph(nx.complete_bipartite_graph(2, 12), ["a"] * 14)
    assert_sensitivities_hold(book, combinations(range(4), 2))
    closed_book = toggle_edge(book, (0, 1))
    assert GraphStatistics(closed_book).clustering.sum() > 12  # the uncapped sum has no bound
    assert_sensitivities_hold(closed_book, combinations(range(4), 2))


def test_queries_agree_with_networkx(departments):
    network = to_undirected_network(departments)
    clustering_sum = queries.sum_capped_clustering(departments) / queries.CLUSTERING_SCALE
    assert clustering_sum == pytest.approx(sum(nx.clustering(network).values()), abs=0.01)
    assert queries.count_max_common_neighbors(departments.undirected_adjacency) == max(
        len(nx.common_neighbors(network, *pair)) for pair in combinations(network, 2)
    )


def test_noise_has_discrete_laplace_distribution():
    noise = private_release.add_laplace_noise(np.zeros(5000, int), 2, 0.5)
    values = np.arange(-20, 21)
    errors = (noise[:, None] <= values).mean(axis=0) - stats.dlaplace(0.25).cdf(values)
    # By the DKW inequality, this unseeded test fails once in 200 million runs.
    assert np.abs(errors).max() < 0.045


def test_release_spends_at_most_epsilon(make_graph, monkeypatch):
    epsilons = []

    def record_budget(counts, sensitivity, epsilon):
        epsilons.append(epsilon)
        return counts

    monkeypatch.setattr(private_release, "add_laplace_noise", record_budget)
    graph = make_graph(nx.gnp_random_graph(30, 0.2, 0, directed=True), ["a"] * 30)
    private_release.release_statistics(graph, 3.0)
    assert len(epsilons) == 7 and sum(epsilons) == pytest.approx(3.0)


def test_output_depends_on_edges_only_through_noisy_statistics(departments, monkeypatch):
    noisy = private_release.release_statistics(departments, 2.0)
    monkeypatch.setattr(private, "release_statistics", lambda graph, epsilon: noisy)
    ages = Column("age", "integer", (20 + departments.degrees).astype(float))
    labels = departments.labels.copy()
    labels[labels == "Trading"] = None
    graph = replace(departments, labels=labels, attributes=Table((ages,)))
    first, second = (
        jgg.generate(KEY, jgg.fit_summary(KEY, candidate, epsilon=2.0))
        for candidate in (graph, graph.with_edges(graph.edges[::50]))
    )
    assert compute_fingerprint(first.graph) == compute_fingerprint(second.graph)
    assert first.report == second.report and first.graph.attributes is not None


def test_summary_is_independent_of_node_order(departments, monkeypatch):
    noisy = private_release.release_statistics(departments, 2.0)
    monkeypatch.setattr(private, "release_statistics", lambda graph, epsilon: noisy)
    rng = np.random.default_rng(0)
    columns = (Column(name, "number", rng.random(departments.num_nodes)) for name in "abcd")
    graph = replace(departments, attributes=Table(tuple(columns)))
    first, second = (
        jgg.fit_summary(KEY, candidate, epsilon=2.0)
        for candidate in (graph, graph.take(rng.permutation(graph.num_nodes)))
    )
    assert len(first.attributes.rows.columns) == 4
    assert compute_fingerprint(first) == compute_fingerprint(second)


def test_noise_is_independent_of_key(departments):
    first, second = (jgg.fit_summary(KEY, departments, epsilon=1) for _ in range(2))
    assert compute_fingerprint(first) != compute_fingerprint(second)


def test_large_epsilon_recovers_statistics(departments):
    summary = jgg.fit_summary(KEY, departments, epsilon=5000)
    expected, actual = jgg.statistics(departments), jgg.statistics(jgg.generate(KEY, summary).graph)
    for name in ("edges", "triangles", "mean_clustering", "gini"):
        assert actual[name] == pytest.approx(expected[name], rel=0.08), name


@given(draw_labeled_network())
def test_noisy_summary_gives_simple_graph_or_input_error(make_graph, labeled_network):
    graph = make_graph(*labeled_network)
    try:
        result = jgg.generate(KEY, jgg.fit_summary(KEY, graph, epsilon=1))
    except jgg.InputError as error:
        assert "the noise leaves no edges" in str(error)
        return
    assert_simple_graph(result.graph)
    assert result.graph.num_nodes == graph.num_nodes
    assert result.graph.num_edges == result.report["statistics"]["edges"]["original"]


def test_fit_summary_rejects_what_epsilon_cannot_cover(departments):
    weighted = departments.with_edges(departments.edges, np.ones(departments.num_edges))
    detected = jgg.check_request(KEY, replace(departments, labels=None))
    for graph, epsilon, message in [
        (weighted, 1, "cannot cover weights"),
        (detected, 1, "needs public labels"),
        *((departments, value, "epsilon must be") for value in (0, np.nan, np.inf, "1", True)),
    ]:
        with pytest.raises(jgg.InputError, match=message):
            jgg.fit_summary(KEY, graph, epsilon=epsilon)


def test_unlabeled_graph_has_one_group(departments):
    summary = jgg.fit_summary(KEY, replace(departments, labels=None), epsilon=5)
    pd.testing.assert_index_equal(summary.group_names, pd.Index(["unlabeled"]), exact=False)
