"""The public functions `prepare_data`, `init_state`, `train_step` and `predict_attributes`."""

import re
from dataclasses import replace
from functools import partial

import chex
import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

from jaxgraphgen import InputError, nang
from jaxgraphgen.metrics.ranking import compute_recall_at_k
from jaxgraphgen.nang import training
from tests.compilation import jit_unoptimized
from tests.nang.communities import (
    CONFIG,
    GRAPH,
    KNOWN_MASK,
    NODE_COMMUNITIES,
    TEST_NODES,
    TRAIN_MASK,
    TRUE_TAGS,
    VALIDATION_MASK,
    build_table_graph,
)

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def data():
    return nang.prepare_data(GRAPH, CONFIG, validation=VALIDATION_MASK)


@pytest.fixture(scope="module")
def state(data):
    return nang.init_state(KEY, data, CONFIG)


def train_from_scratch(key, data, step_count, **overrides):
    """Returns the last state, each step's metrics, and every node's predictions."""
    init_key, train_key = jax.random.split(key)
    state, metrics = jax.lax.scan(
        lambda state, key: nang.train_step(key, state, data, CONFIG),
        nang.init_state(init_key, data, CONFIG, **overrides),
        jax.random.split(train_key, step_count),
    )
    return state, metrics, nang.predict_attributes(state, data, CONFIG)


@pytest.mark.usefixtures("full_matmul_precision")
def test_vmap_over_four_seeds_matches_separate_runs_and_x64(data):
    """One test, because compiling the separate run is most of its time."""
    keys = jax.random.split(KEY, 4)
    # Adam would magnify the rounding of a gradient near 0 to the size of a whole step.
    optimizers = dict.fromkeys(("generator", "discriminator"), optax.sgd(0.05, momentum=0.5))
    train_fn = partial(train_from_scratch, step_count=3, optimizers=optimizers)
    jitted_fn = jit_unoptimized(train_fn)
    separate = [jitted_fn(key, data) for key in keys]
    expected = jax.tree.map(lambda *leaves: np.stack(leaves), *separate)
    assert np.ptp(expected[2], axis=0).mean() > 0.002  # the seeds differ
    batched = jit_unoptimized(jax.vmap(train_fn, (0, None)))(keys, data)
    with jax.enable_x64(not jax.config.jax_enable_x64):
        other_data = nang.prepare_data(GRAPH, CONFIG, validation=VALIDATION_MASK)
        other_width = jax.device_get(jit_unoptimized(train_fn)(keys[0], other_data))
    for actual, reference in ((batched, expected), (other_width, separate[0])):
        chex.assert_trees_all_equal_shapes_and_dtypes(actual, reference)
        chex.assert_trees_all_close(actual, reference, rtol=1e-3, atol=1e-4)


def test_replaced_encoders_learn_tags_with_lion(data):
    networks = {
        "structure_encoder": nang.GraphConvolutionEncoder(24, CONFIG.latent, 0.5),
        "attribute_encoder": nn.Dense(CONFIG.latent),
    }
    optimizers = {"generator": optax.lion(0.002)}
    train_fn = partial(train_from_scratch, step_count=150, optimizers=optimizers, networks=networks)
    state, metrics, scores = jax.device_get(jax.jit(train_fn)(KEY, data))
    chex.assert_shape(state.params["structure_encoder"]["table"], (160, 24))
    chex.assert_shape(state.params["attribute_encoder"]["kernel"], (100, CONFIG.latent))
    assert isinstance(state.opt_states["generator"][0], optax.ScaleByLionState)
    assert isinstance(state.opt_states["discriminator"][1][0], optax.ScaleByAdamState)
    assert metrics["generator_loss"][-1] < metrics["generator_loss"][0]
    assert (
        compute_recall_at_k(scores[TEST_NODES], TRUE_TAGS[TEST_NODES], 25) > 0.8
    )  # 0.25 at random


def test_train_step_overrides_apply_to_that_step_only(data):
    moving, frozen = (dict.fromkeys(training.OPTIMIZER_NETWORKS, optax.sgd(r)) for r in (1.0, 0.0))
    state = nang.init_state(KEY, data, CONFIG, optimizers=moving)
    networks = {"structure_encoder": nang.GraphConvolutionEncoder(32, 16, 0.5)}
    next_state, metrics = nang.train_step(
        KEY, state, data, CONFIG, optimizers=frozen, networks=networks
    )
    chex.assert_trees_all_equal(next_state, state.replace(step=state.step + 1))
    assert set(metrics) == {"generator_loss", "discriminator_loss"}


def test_table_predictions_have_named_columns_in_original_units():
    graph = build_table_graph()
    names = nang.encode_attributes(graph.attributes).names
    assert sorted(names) == ["height", "team=a", "team=b", "team=c", "team=d"]
    train_fn = jax.jit(partial(train_from_scratch, step_count=200))
    scores = np.asarray(train_fn(KEY, nang.prepare_data(graph, CONFIG))[2])[TEST_NODES]
    communities = NODE_COMMUNITIES[TEST_NODES]
    assert np.abs(scores[:, names.index("height")] - 150 - 10 * communities).mean() < 4
    team_scores = scores[:, [names.index(f"team={team}") for team in "abcd"]]
    assert np.mean(team_scores.argmax(axis=1) == communities) > 0.9


class TestPredictAttributes(chex.TestCase):
    @pytest.fixture(autouse=True)
    def model_arguments(self, state, data):
        self.arguments = state, data, CONFIG

    @chex.variants(with_jit=True, without_jit=True)
    def test_selects_nodes_and_reweights_odds(self):
        predict_fn = self.variant(nang.predict_attributes)
        scores = np.asarray(predict_fn(*self.arguments))
        chex.assert_shape(scores, (160, 100))
        probabilities = predict_fn(*self.arguments, nodes=TEST_NODES, reweighted=True)
        known = TRUE_TAGS[TRAIN_MASK].toarray()
        odds = scores / (1 - scores) * known.sum() / (known == 0).sum()
        np.testing.assert_allclose(probabilities, (odds / (1 + odds))[TEST_NODES], rtol=1e-3)


def test_predict_attributes_rejects_mask_and_gives_nan_out_of_range(state, data):
    with pytest.raises(InputError, match="vector of indices"):
        nang.predict_attributes(state, data, CONFIG, nodes=KNOWN_MASK)
    scores = nang.predict_attributes(state, data, CONFIG, nodes=[159, 160])
    assert np.isnan(scores).all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("player", training.OPTIMIZER_NETWORKS)
def test_update_changes_only_its_player_and_lowers_for_accelerators(state, data, player):
    update_fn = jax.jit(getattr(training, f"update_{player}"))
    exported = jax.export.export(update_fn, platforms=["cuda", "tpu"])(KEY, state, data, CONFIG)
    assert exported.platforms == ("cuda", "tpu")
    assert not re.search(r"tensor<160x160x", exported.mlir_module())  # nothing is nodes × nodes
    next_state, _ = update_fn(KEY, state, data, CONFIG)
    chex.assert_trees_all_equal_shapes_and_dtypes(next_state, state)
    for name, params in state.params.items():
        changed = jax.tree.map(lambda a, b: bool((a != b).any()), params, next_state.params[name])
        assert set(jax.tree.leaves(changed)) == {name in training.OPTIMIZER_NETWORKS[player]}


@pytest.mark.usefixtures("full_matmul_precision")
@pytest.mark.parametrize(("self_weight", "cross_weight"), [(1.0, 10.0), (0.0, 3.0), (2.0, 0.0)])
def test_reconstruction_loss_matches_dense_equation_2(state, data, self_weight, cross_weight):
    rng = np.random.default_rng(0)  # untrained outputs would all be near 0
    params = jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype(np.float32), state.params)
    known, looped = TRUE_TAGS[TRAIN_MASK].toarray(), GRAPH.adjacency.toarray() + np.eye(160)
    normalized = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))

    def apply_dense(layer, x):
        return x @ layer["kernel"] + layer.get("bias", 0)

    def apply_mlp(first, second, x):
        return apply_dense(second, np.maximum(apply_dense(first, x), 0))

    def apply_elu(x):
        return np.where(x > 0, x, np.expm1(x))

    def compute_attribute_loss(latents):
        logits = apply_mlp(*params["attribute_decoder"].values(), latents)
        weights = np.where(known, (known == 0).sum() / known.sum(), 1)
        return np.mean(weights * (np.logaddexp(0, logits) - known * logits))

    def compute_edge_loss(latents, looped, targets):
        embeddings = apply_mlp(*params["structure_decoder"].values(), latents)
        logits, pairs = embeddings @ embeddings.T, jax.device_get(targets.pattern.indices[:2])
        negative_logits = logits[pairs][looped[pairs] == 0]
        return np.mean(np.logaddexp(0, np.append(-logits[looped > 0], negative_logits)))

    encoder, gcn = params["attribute_encoder"], params["structure_encoder"]
    attribute_latents = apply_mlp(encoder, encoder["Dense_0"], known)
    hidden = apply_elu(normalized @ gcn["table"])
    structure_latents = apply_elu(normalized @ apply_dense(gcn["Dense_0"], hidden))
    self_loss = compute_attribute_loss(attribute_latents)
    self_loss += compute_edge_loss(structure_latents, looped, data.edge_targets)
    cross_loss = compute_attribute_loss(structure_latents[TRAIN_MASK])
    train_looped = looped[TRAIN_MASK][:, TRAIN_MASK]
    cross_loss += compute_edge_loss(attribute_latents, train_looped, data.train_edge_targets)

    @jax.jit
    def compute_actual_loss(state, data, config):
        objective = state.build_objective(data, config)
        return objective.compute_reconstruction_loss(None, *objective.encode_modalities(None))

    config = replace(CONFIG, self_weight=self_weight, cross_weight=cross_weight)
    expected = self_weight * self_loss + cross_weight * cross_loss
    actual = compute_actual_loss(state.replace(params=params), data, config)
    assert actual == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (GRAPH, {"validation": KNOWN_MASK}, "no training node"),
        (GRAPH, {"validation": ~KNOWN_MASK}, "only nodes whose attributes are known"),
        (GRAPH, {"validation": np.arange(5)}, r"boolean mask of shape \(160,\)"),
        (GRAPH, {"attributes": nang.AttributeMatrix(np.eye(3), KNOWN_MASK, True)}, "3 rows"),
        (replace(GRAPH, attributes=None), {}, "no attributes"),
        (GRAPH.adjacency, {}, "as_graph"),
    ],
)
def test_prepare_data_rejects_invalid_arguments(graph, options, message):
    with pytest.raises(InputError, match=message):
        nang.prepare_data(graph, CONFIG, **options)


def test_init_state_rejects_invalid_networks(data):
    with pytest.raises(InputError, match="Did you mean 'structure_encoder'"):
        nang.init_state(KEY, data, CONFIG, networks={"structure_encodr": nn.Dense(1)})
    with pytest.raises(AssertionError, match="attribute_decoder"):
        nang.init_state(KEY, data, CONFIG, networks={"attribute_decoder": nn.Dense(7)})
    with pytest.raises(InputError, match="batch_stats"):
        nang.init_state(KEY, data, CONFIG, networks={"structure_decoder": nn.BatchNorm(False)})
