"""The host loop that trains a `GeneratorModel`."""

import chex
import jax
import networkx as nx
import numpy as np
import pytest

from jaxgraphgen import InputError, shadowcast
from jaxgraphgen.generation import training
from jaxgraphgen.generation.generated_walks import (
    count_transitions,
    generate_walks,
    sample_walk_batch,
)
from jaxgraphgen.generation.link_scores import compute_link_scores
from jaxgraphgen.generation.training import train_generator, train_round
from jaxgraphgen.monitor import Monitor
from jaxgraphgen.persistence.checkpoints import Checkpoints
from jaxgraphgen.shadowcast import LabelChain, ShadowCastConfig
from jaxgraphgen.shadowcast.config import build_recipe_config
from jaxgraphgen.sharding import copy_to_devices
from tests.shadowcast_graphs import CLIQUES, SMALL_PAPER_CONFIG, TEAMS, build_labeled_graph

KEY = jax.random.key(0)


def compute_edge_transition_fraction(model):
    counts = count_transitions(KEY, model)
    return counts.multiply(model.graph.undirected_adjacency).sum() / counts.sum()


@pytest.fixture(scope="module")
def paper_model():
    return train_generator(KEY, CLIQUES, SMALL_PAPER_CONFIG)


def test_default_recipe_learns_edges(teams_model):
    losses = teams_model.training_curves["Negative log-likelihood"]["value"]
    assert losses[-1] < losses[0] - 1
    assert compute_edge_transition_fraction(teams_model) > 0.8  # labels alone would give 0.13


def test_x64_gives_the_same_walks_and_link_scores(teams_model):
    pairs = TEAMS.edges[:50]
    expected = generate_walks(KEY, teams_model, 2000), compute_link_scores(teams_model, pairs)
    with jax.enable_x64(not jax.config.jax_enable_x64):
        model = train_generator(KEY, TEAMS, teams_model.config)
        walks, scores = generate_walks(KEY, model, 2000), compute_link_scores(model, pairs)
    assert np.mean(walks == expected[0]) > 0.9  # rounding grows during training
    np.testing.assert_allclose(scores, expected[1], atol=0.05)


def test_paper_recipe_learns_edges(paper_model):
    assert compute_edge_transition_fraction(paper_model) > 0.7  # labels alone would give 0.44


def test_paper_recipe_follows_label_chain(paper_model):
    chain = LabelChain(np.array([0.0, 1.0]), np.eye(2), 3)
    assert np.mean(generate_walks(KEY, paper_model, 2000, chain) >= 10) > 0.8


@pytest.mark.parametrize(
    "overrides",
    [{}, {"passes": 0, "iterations": 300, "loss": "log", "critic_steps": 1}],
    ids=["likelihood", "adversarial"],
)
def test_hierarchical_generator_learns_and_compiles_once(overrides):
    """Once, whatever the round, the seed, the number of walks or the small graph."""
    sizes = {"embedding_size": 6, "generator_units": 6, "critic_units": 8, "branching": 4}
    config = ShadowCastConfig(
        walk_length=4, batch_size=64, adversarial_rate=0.02, temperature=1, **sizes, **overrides
    )
    initial_sizes = train_round._cache_size(), sample_walk_batch._cache_size()
    models = [train_generator(jax.random.key(seed), CLIQUES, config) for seed in range(3)]
    # A GAN sometimes stalls, so no single seed decides. An untrained model has 0.44.
    assert np.median([compute_edge_transition_fraction(model) for model in models]) > 0.7
    subgraph = CLIQUES.take(np.arange(5, 20))
    generate_walks(KEY, train_generator(jax.random.key(1), subgraph, config), 10)
    assert (train_round._cache_size() - 1, sample_walk_batch._cache_size() - 1) == initial_sizes


class InterruptError(Exception):
    pass


class InterruptingMonitor(Monitor):
    def progress(self, stage, done, total):
        if done == 3:
            raise InterruptError


class RecordingMonitor(Monitor):
    def __init__(self):
        self.done_counts = []

    def progress(self, stage, done, total):
        self.done_counts.append(done)


@pytest.mark.parametrize("fixture_name", ["teams_model", "paper_model"])
def test_resumed_run_equals_uninterrupted_run(request, fixture_name, tmp_path):
    expected, recorder = request.getfixturevalue(fixture_name), RecordingMonitor()
    checkpoints = Checkpoints(tmp_path, "run", 0, InterruptingMonitor())
    with pytest.raises(InterruptError), checkpoints as monitor:
        train_generator(KEY, expected.graph, expected.config, monitor)
    cache_size = train_round._cache_size()
    with Checkpoints(tmp_path, "run", monitor=recorder) as monitor:
        resumed = train_generator(KEY, expected.graph, expected.config, monitor)
    assert recorder.done_counts[0] == 3
    assert train_round._cache_size() == cache_size
    chex.assert_trees_all_equal(resumed.params, expected.params)
    chex.assert_trees_all_equal(resumed.training_curves, expected.training_curves)


def test_run_phase_keeps_best_validated_params(paper_model):
    data, config, validated_params = paper_model.data, paper_model.config, []

    def score_params(params):
        validated_params.append(params)
        return [1.0, 3.0, 2.0, 0.0][len(validated_params) - 1]

    state = copy_to_devices(shadowcast.init_state(KEY, data, config))
    phase, stops = training.ADVERSARIAL_PHASE, np.array([100, 200, 400, 600, 650])
    state, curves = training.run_phase(
        KEY, state, data, config, phase, stops, Monitor(), score_params
    )
    chex.assert_trees_all_equal(state.params, validated_params[1])
    assert curves["Held-out link AUC + AP"]["step"].tolist() == [200, 400, 600, 650]


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_training_and_sampling_lower_for_accelerators(recipe):
    config = build_recipe_config(recipe, p=0.5, iterations=1)  # the default then has both phases
    data = shadowcast.prepare_data(CLIQUES, config)
    state = jax.eval_shape(shadowcast.init_state, KEY, data, config)
    for function, arguments in [
        (train_round, (KEY, state, data, config, 1)),
        (sample_walk_batch, (KEY, 0, state, data, config, None, 16)),
    ]:
        exported = jax.export.export(function, platforms=("cuda", "tpu"))(*arguments)
        assert exported.platforms == ("cuda", "tpu")
        assert "callback" not in exported.mlir_module()


EDGE_CASE_GRAPHS = {
    "one edge": ([(0, 1)], "aa", {}),
    "a group for each node": ([(0, 1), (1, 2), (0, 2)], "abc", {}),
    "isolated nodes, one group of them": ([(1, 2), (2, 3)], "aaaabb", {}),
    "disconnected": ([(0, 1), (1, 2), (3, 4), (5, 6)], "aabbaab", {}),
    "bipartite": (nx.complete_bipartite_graph(3, 5).edges, "aaabbbbb", {}),
    "directed": ([(0, 1), (1, 0), (1, 2), (3, 2)], "aabb", {"directed": True}),
    "weighted": ([(0, 1), (1, 2), (2, 3)], "aabb", {"weights": [1e-9, 5, 1e9]}),
    "a star": (nx.star_graph(200).edges, "a" * 201, {}),
    "300 groups": (nx.cycle_graph(600).edges, np.arange(600) // 2, {}),
}


@pytest.mark.parametrize("name", EDGE_CASE_GRAPHS)
def test_default_recipe_learns_edge_case_graphs(name):
    edges, labels, options = EDGE_CASE_GRAPHS[name]
    graph = build_labeled_graph(edges, list(labels), **options)
    model = train_generator(KEY, graph, ShadowCastConfig())
    chex.assert_tree_all_finite(model.params)
    assert generate_walks(KEY, model, 2000).max() < graph.num_nodes
    assert compute_edge_transition_fraction(model) > 0.9
    if graph.num_nodes < 256:
        pairs = np.column_stack(np.triu_indices(min(graph.num_nodes, 8)))
        assert np.isfinite(compute_link_scores(model, pairs)).all()


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_train_generator_rejects_graph_without_edges(recipe):
    with pytest.raises(InputError, match="no edges"):
        train_generator(KEY, build_labeled_graph([], ["a", "b"]), build_recipe_config(recipe))
