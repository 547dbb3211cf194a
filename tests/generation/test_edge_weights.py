from dataclasses import asdict, replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, spearmanr

from jaxgraphgen.generation.edge_weights import fit_weight_summary, sample_weights
from jaxgraphgen.generation.rewiring.null_model import sample_null_model
from jaxgraphgen.metrics.mixing import compute_mixing_matrix

NO_FACTORS = np.full((3, 3), np.nan)


@pytest.fixture(scope="module")
def original(departments):
    degree_products = departments.degrees[departments.edges].prod(axis=1) / 30
    noise = np.random.default_rng(0).lognormal(0, 0.7, departments.num_edges)
    return departments.with_edges(departments.edges, np.ceil(degree_products * noise))


def sample_weighted_graph(original, factors=NO_FACTORS, private=True):
    rng = np.random.default_rng(1)
    graph = sample_null_model(rng, original, original.labels.codes.astype(int))
    summary = fit_weight_summary(original, private)
    return graph.with_edges(graph.edges, sample_weights(rng, summary, graph, factors))


@pytest.mark.parametrize("private", [True, False])
def test_sample_weights_preserves_distribution_totals_and_degree_correlation(original, private):
    graph = sample_weighted_graph(original, private=private)
    assert ks_2samp(graph.weights, original.weights).statistic < 0.03
    assert compute_mixing_matrix(graph, weighted=True) == pytest.approx(
        compute_mixing_matrix(original, weighted=True), rel=0.03
    )
    assert (graph.weights % 1 == 0).all()
    correlations = [
        spearmanr(g.weights, g.degrees[g.edges].prod(axis=1))[0] for g in (original, graph)
    ]
    assert correlations[1] == pytest.approx(correlations[0], abs=0.1)


@pytest.mark.parametrize("factor", [2, 0.5, 0.01])
def test_weight_factor_scales_total_of_one_group_pair(original, factor):
    factors = NO_FACTORS.copy()
    factors[0, 2] = factor
    graph = sample_weighted_graph(original, factors)
    expected = compute_mixing_matrix(original, weighted=True) * np.nan_to_num(factors, nan=1)
    assert compute_mixing_matrix(graph, weighted=True) == pytest.approx(expected, rel=0.03)
    assert graph.weights.min() > 0


def test_private_sampling_suppresses_weight_of_single_edge_group_pair(make_graph):
    weights = np.append(np.arange(1.0, 40), 777)
    original = make_graph(nx.path_graph(41), ["a"] * 40 + ["b"], weights)
    for private in (True, False):
        rng = np.random.default_rng(0)
        summary = fit_weight_summary(original, private)
        sampled = sample_weights(rng, summary, original, NO_FACTORS[:2, :2])
        assert (sampled[-1] == pytest.approx(777)) != private


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize(
    ("dtype", "scale"), [(np.float32, 12_345), (np.int64, 1), (np.uint8, 1), (bool, 1)]
)
def test_sample_weights_is_independent_of_weight_dtype(original, dtype, scale, private):
    adjacency = (scale * original.adjacency).astype(dtype)
    actual = sample_weighted_graph(replace(original, adjacency=adjacency), private=private)
    float64_graph = replace(original, adjacency=adjacency.astype(np.float64))
    expected = sample_weighted_graph(float64_graph, private=private)
    np.testing.assert_allclose(actual.weights, expected.weights, rtol=1e-12)


def sample_from_summary(original, generated, private=True, seed=0):
    factors = np.full((len(original.labels.categories),) * 2, np.nan)
    summary = fit_weight_summary(original, private)
    return sample_weights(np.random.default_rng(seed), summary, generated, factors)


def list_stored_numbers(summary):
    leaves = jax.tree.leaves(asdict(summary))
    return np.concatenate([np.ravel(leaf).astype(float) for leaf in leaves])


def test_private_summary_holds_no_rare_weight_and_no_node_array(departments):
    weights = np.random.default_rng(0).lognormal(size=departments.num_edges)
    graph = departments.with_edges(departments.edges, weights)
    summary = fit_weight_summary(graph, private=True)
    assert not np.isin(weights, list_stored_numbers(summary)).any()
    assert summary.rank_model.node_effects is None and summary.histograms.counts.min() >= 5
    assert summary.build_total_matrix() == pytest.approx(compute_mixing_matrix(graph, True))
    assert summary.total_weight == pytest.approx(weights.sum())


def test_private_summary_is_independent_of_few_suppressed_weights(make_graph):
    first, second = (
        fit_weight_summary(
            make_graph(nx.path_graph(41), ["a"] * 40 + ["b"], [*range(1, 40), weight]), True
        )
        for weight in (0.25, 777)
    )
    np.testing.assert_array_equal(list_stored_numbers(first), list_stored_numbers(second))
    np.testing.assert_array_equal(first.build_total_matrix(), [[780, np.nan], [0, 0]])
    assert first.total_weight is None


@pytest.mark.parametrize("edge_count", [1, 2, 4, 5, 7, 10, 15])
@pytest.mark.parametrize("unit", [111, 0.37])
def test_tiny_graph_weights_are_not_copied(make_graph, edge_count, unit):
    weights = unit * np.arange(1.0, edge_count + 1)
    graph = make_graph(nx.path_graph(edge_count + 1), ["a"] * (edge_count + 1), weights)
    sampled = sample_from_summary(graph, graph)
    assert sampled.min() > 0 and not np.isclose(sampled[:, None], weights, rtol=1e-6).any()
    assert sampled.mean() == pytest.approx(1 if edge_count < 5 else weights.mean())


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.parametrize("group_count", [1, 7, 30, 60])
def test_outlier_does_not_change_other_weights(make_graph, group_count, private):
    weights = np.append(1e6, np.random.default_rng(0).integers(1, 50, 1490))
    labels = np.arange(300) % group_count
    original = make_graph(nx.gnm_random_graph(300, 1491, seed=0), labels, weights)
    generated = make_graph(nx.gnm_random_graph(300, 1491, seed=1), labels)
    sampled = sample_from_summary(original, generated, private)
    assert np.mean(sampled > 49) <= 0.01
    assert np.median(sampled) == pytest.approx(np.median(weights), abs=1)


def test_many_small_pairs_preserve_the_overall_distribution(make_graph):
    weights = np.random.default_rng(0).lognormal(size=2000)
    graph = make_graph(nx.gnm_random_graph(300, 2000, seed=0), np.arange(300) % 22, weights)
    sampled = sample_from_summary(graph, graph)
    assert ks_2samp(sampled, weights).statistic < 0.05
    assert sampled.sum() == pytest.approx(weights.sum())


@pytest.mark.parametrize("scale", [0.25, 10])
def test_sample_weights_at_another_size(make_graph, scale):
    def build_graph(node_count, group_count):
        graph = make_graph(nx.gnm_random_graph(node_count, 4 * node_count, seed=0))
        codes = np.arange(node_count) % group_count
        return replace(graph, labels=pd.Categorical.from_codes(codes, [*"abcd"]))

    weights = np.ceil(np.random.default_rng(0).lognormal(2, 1, 1600))
    original, generated = build_graph(400, 2), build_graph(int(400 * scale), 3)
    original = original.with_edges(original.edges, weights)
    sampled = sample_from_summary(original, generated)
    assert ks_2samp(sampled, weights).statistic < 0.03 and (sampled % 1 == 0).all()

    summary, factors = fit_weight_summary(original, True), np.full((4, 4), np.nan)
    factors[0, 1] = 3
    rng = np.random.default_rng(0)
    sampled = sample_weights(rng, summary, generated, factors, np.full((4, 4), scale))
    totals = compute_mixing_matrix(generated.with_edges(generated.edges, sampled), weighted=True)
    assert totals[0, 1] == pytest.approx(3 * scale * summary.build_total_matrix()[0, 1], abs=1)


def test_sample_weights_accepts_graphs_without_edges(original):
    empty = original.with_edges(original.edges[:0], np.zeros(0))
    assert len(sample_from_summary(original, empty)) == 0
    assert sample_from_summary(empty, original).mean() == pytest.approx(1)


@pytest.mark.parametrize("shape", [1.1, 1.5, 2.5])
@pytest.mark.parametrize("group_count", [1, 7, 30])
def test_pareto_weights_keep_their_total(make_graph, shape, group_count):
    weights = 1 + np.random.default_rng(0).pareto(shape, 1500)
    labels = np.arange(300) % group_count
    original = make_graph(nx.gnm_random_graph(300, 1500, seed=0), labels, weights)
    generated = sample_null_model(np.random.default_rng(0), original, labels)
    assert sample_from_summary(original, generated).sum() == pytest.approx(weights.sum(), rel=1e-6)


def test_mutual_pairs_keep_their_balance(make_graph):
    rng, network = np.random.default_rng(0), nx.gnm_random_graph(200, 1000, seed=0)
    edges = np.array(network.edges)
    weights = 1 + rng.poisson(rng.lognormal(2, 1, 1000), (2, 1000)).ravel()
    original = make_graph(network.to_directed(), ["a"] * 200)
    original = original.with_edges(np.vstack([edges, edges[:, ::-1]]), weights)
    generated = original.with_edges(original.edges, sample_from_summary(original, original))
    expected, actual = (g.adjacency.minimum(g.adjacency.T).sum() for g in (original, generated))
    assert actual == pytest.approx(expected, rel=0.04)
