import chex
import jax
import networkx as nx
import numpy as np
import pytest
from scipy import special, stats

from jaxgraphgen.shadowcast import LabelChain, sample_random_walks
from jaxgraphgen.shadowcast.distributions import (
    convert_to_gumbel,
    convert_to_uniform,
    hash_outer_sums,
    sample_categorical,
)
from jaxgraphgen.shadowcast.random_walks import build_device_graph, sample_label_sequences
from tests.shadowcast_graphs import build_labeled_graph

KEY = jax.random.key(0)


def assert_distribution(samples, weights):
    weights = np.asarray(weights, float)
    counts = np.bincount(samples, minlength=len(weights))
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * len(samples)
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-3


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (4, 0.25)])
def test_second_order_steps_follow_node2vec_weights(p, q):
    # From 0 to 1, then back to 0, to their common neighbor 2, or away to 3. Node 5 is isolated.
    edges = [(0, 1), (0, 2), (1, 2), (1, 3), (3, 4)]
    adjacency = build_labeled_graph(edges, ["a"] * 6).undirected_adjacency
    graph = build_device_graph(adjacency, np.zeros(6, int), 8)
    walks = np.asarray(jax.jit(lambda key: sample_random_walks(key, graph, 30_000, 3, p, q))(KEY))
    chex.assert_shape(walks, (3, 30_000))
    assert_distribution(walks[0], [1, 1, 1, 1, 1, 0])
    assert_distribution(walks[1, walks[0] == 1], [1, 0, 1, 1])
    assert_distribution(walks[2, (walks[0] == 0) & (walks[1] == 1)], [1 / p, 0, 1, 1 / q])
    assert adjacency[walks[:-1].ravel(), walks[1:].ravel()].all()


def test_has_edges_matches_adjacency():
    network = nx.gnm_random_graph(30, 120, seed=0)
    adjacency = build_labeled_graph(network.edges, ["a"] * 30).undirected_adjacency
    graph = build_device_graph(adjacency, np.zeros(30, int), 30)
    is_edge = jax.jit(graph.has_edges)(*np.indices((30, 30), np.int32).reshape(2, -1))
    np.testing.assert_array_equal(is_edge.reshape(30, 30), nx.to_numpy_array(network) > 0)


def test_label_sequences_follow_markov_chain():
    transition = np.array([[0.7, 0.3, 0], [0, 0.5, 0.5], [0.2, 0, 0.8]])
    chain = LabelChain(np.array([0.1, 0.9, 0]), transition)
    labels = np.asarray(jax.jit(lambda key: sample_label_sequences(key, chain, 20_000, 4))(KEY))
    assert_distribution(labels[0], [0.1, 0.9, 0])
    for label, row in enumerate(transition):
        assert_distribution(labels[1:][labels[:-1] == label], row)


@pytest.mark.parametrize("offset", [0, 200, -200])
@pytest.mark.parametrize("option_count", [5, 150])
def test_sample_categorical_follows_softmax_at_any_logit_offset(option_count, offset):
    rng = np.random.default_rng(0)
    logits = (rng.normal(size=option_count) + offset).astype(np.float32)
    logits[2] = -np.inf
    uniforms = rng.random(40_000, np.float32)
    samples = jax.jit(sample_categorical)(np.tile(logits, (40_000, 1)), uniforms)
    assert_distribution(np.asarray(samples), special.softmax(logits))


def test_hash_outer_gives_independent_uniform_words():
    rng = np.random.default_rng(0)
    bits = hash_outer_sums(
        *(rng.integers(2**32, size=size, dtype=np.uint32) for size in (40_000, 8))
    )
    uniforms, logits = np.asarray(convert_to_uniform(bits)), rng.normal(size=8)
    assert stats.kstest(uniforms.ravel(), "uniform").pvalue > 1e-3
    assert np.abs(np.corrcoef(uniforms.T) - np.eye(8)).max() < 0.02
    samples = np.argmax(logits + np.asarray(convert_to_gumbel(bits)), axis=1)
    assert_distribution(samples, np.exp(logits))


def test_gumbel_noise_is_finite_for_extreme_words():
    assert np.isfinite(convert_to_gumbel(np.array([0, 2**32 - 1], np.uint32))).all()
