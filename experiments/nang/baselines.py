"""The baselines that predict attributes: neighbor mean, feature propagation, VAE and GCN."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from scipy import sparse

from experiments.data import Mask
from jaxgraphgen.graph import Graph
from jaxgraphgen.nang import NangConfig, NangData, NangObjective
from jaxgraphgen.nang.layers import aggregate_neighbors
from jaxgraphgen.nang.losses import Scalar
from jaxgraphgen.nang.networks import Latents, Networks, build_networks
from jaxgraphgen.nang.training import activate_outputs, build_default_optimizer
from jaxgraphgen.train_state import Params

Predictions = Float[np.ndarray, "nodes columns"]

# The number of diffusion steps in Rossi et al.'s experiments.
_PROPAGATION_STEP_COUNT = 40


def compute_neighbor_means(graph: Graph, values: sparse.csr_array, known: Mask) -> Predictions:
    """Averages the attributes of each node's known neighbors: the paper's NeighAggre.

    Args:
        graph: Its direction and weights are ignored.
        values: A row of attributes per node.
        known: The rows that may be read.

    Returns:
        A row per node; zeros for a node without known neighbors.
    """
    adjacency = graph.undirected_adjacency[:, np.flatnonzero(known)]
    return (adjacency @ values[known]).toarray() / np.maximum(adjacency.sum(axis=1), 1)[:, None]


def propagate_features(graph: Graph, values: sparse.csr_array, known: Mask) -> Predictions:
    """Runs feature propagation (Rossi et al., 2022): diffusion with the known rows clamped.

    Args:
        graph, values, known: As in `compute_neighbor_means`.

    Returns:
        A row per node; zeros for a node that no known node reaches.
    """
    scale = sparse.diags_array(np.maximum(graph.degrees, 1) ** -0.5, dtype=np.float32)
    normalized_adjacency = (scale @ graph.undirected_adjacency @ scale).tocsr()
    features, known_rows = np.zeros(values.shape, np.float32), values[known].toarray()
    features[known] = known_rows
    for _ in range(_PROPAGATION_STEP_COUNT):
        features = normalized_adjacency @ features
        features[known] = known_rows
    return features


class Baseline(NamedTuple):
    """One of NANG's encoders, followed by its attribute decoder.

    Attributes:
        encoder_name: "structure_encoder" or "attribute_encoder".
        outputs_per_dimension: The encoder's outputs for each latent dimension.
        loss_fn: The training loss.
        latents_fn: Every node's latent, without dropout or sampling.
    """

    encoder_name: str
    outputs_per_dimension: int
    loss_fn: Callable[[PRNGKeyArray, NangObjective], Scalar]
    latents_fn: Callable[[NangObjective], Latents]


def _compute_gcn_loss(key: PRNGKeyArray, objective: NangObjective) -> Scalar:
    encoder_key, decoder_key = jax.random.split(key)
    rows = objective.data.train
    latents = objective.encode_structure(encoder_key)[rows.nodes]
    return objective.compute_attribute_loss(decoder_key, rows, [(1.0, latents)])


def _compute_gcn_latents(objective: NangObjective) -> Latents:
    return objective.encode_structure(None)


def _compute_posterior(key: PRNGKeyArray | None, objective: NangObjective) -> list[Latents]:
    """Returns the mean and the log-variance of each training node's latent."""
    outputs = objective.apply_network(key, "attribute_encoder", objective.data.train)
    return jnp.split(outputs, 2, axis=1)


def _compute_vae_loss(key: PRNGKeyArray, objective: NangObjective) -> Scalar:
    """As in the authors' code, a KL term summed over nodes dominates a mean over cells."""
    encoder_key, noise_key, decoder_key = jax.random.split(key, 3)
    mean, log_variance = _compute_posterior(encoder_key, objective)
    latents = mean + jnp.exp(log_variance / 2) * jax.random.normal(
        noise_key, mean.shape, mean.dtype
    )
    kl_divergence = jnp.sum(mean**2 + jnp.exp(log_variance) - 1 - log_variance) / 2
    rows = objective.data.train
    return objective.compute_attribute_loss(decoder_key, rows, [(1.0, latents)]) + kl_divergence


def _compute_vae_latents(objective: NangObjective) -> Latents:
    """Averages the posterior means of each node's training neighbors; zeros if it has none."""
    data, mean = objective.data, _compute_posterior(None, objective)[0]
    # An extra column of ones counts those neighbors.
    rows = jnp.pad(mean, ((0, 0), (0, 1)), constant_values=1)
    features = (
        jnp.zeros((data.node_count, rows.shape[1]), rows.dtype).at[data.train.nodes].set(rows)
    )
    sums = aggregate_neighbors(data.graph._replace(edges=jnp.ones_like(data.graph.edges)), features)
    return sums[:, :-1] / jnp.maximum(sums[:, -1:], 1)


NEURAL_BASELINES = {
    "gcn": Baseline("structure_encoder", 1, _compute_gcn_loss, _compute_gcn_latents),
    "vae": Baseline("attribute_encoder", 2, _compute_vae_loss, _compute_vae_latents),
}


def _init_params(
    key: PRNGKeyArray, encoder_name: str, networks: Networks, data: NangData, config: NangConfig
) -> dict[str, Params]:
    encoder_key, decoder_key = jax.random.split(key)
    inputs = data.graph if encoder_name == "structure_encoder" else data.train
    latents = jnp.zeros((1, config.latent), jnp.float32)
    return {
        encoder_name: networks[encoder_name].init(encoder_key, inputs)["params"],
        "attribute_decoder": networks["attribute_decoder"].init(decoder_key, latents)["params"],
    }


@partial(jax.jit, static_argnames="baseline")
def fit_baseline(
    key: PRNGKeyArray, baseline: Baseline, data: NangData, config: NangConfig
) -> tuple[Float[Array, "nodes columns"], Latents]:
    """Trains a neural baseline with NANG's optimizer and validation score.

    Args:
        key: The PRNG key of the initial parameters and of training.
        baseline: A value of `NEURAL_BASELINES`.
        data: From `prepare_data`, with validation nodes.
        config: Gives the widths, the optimizer's settings and the number of iterations.

    Returns:
        Every node's predicted attributes and latent at the best iteration. As in the authors' code,
        a node whose latent is all zeros has all-zero attributes.
    """
    encoder_config = replace(config, latent=baseline.outputs_per_dimension * config.latent)
    networks = build_networks(encoder_config, data.train.width)
    build_objective = partial(NangObjective, networks=networks, data=data, config=config)
    optimizer = build_default_optimizer(config)

    def take_step(state: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
        params, opt_state = state
        gradients = jax.grad(lambda params: baseline.loss_fn(key, build_objective(params)))(params)
        updates, opt_state = optimizer.update(gradients, opt_state, params)
        return (optax.apply_updates(params, updates), opt_state), None

    def train_round(carry: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
        state, (best_score, best_params) = carry
        state, _ = jax.lax.scan(
            take_step, state, jax.random.split(key, config.iterations_per_round)
        )
        objective = build_objective(state[0])
        score = objective.compute_validation_score(baseline.latents_fn(objective))
        select_best = partial(jnp.where, score >= best_score)
        return (
            state,
            jax.tree.map(select_best, (score, state[0]), (best_score, best_params)),
        ), None

    init_key, train_key = jax.random.split(key)
    params = _init_params(init_key, baseline.encoder_name, networks, data, config)
    initial_carry = (params, optimizer.init(params)), (jnp.float32(-jnp.inf), params)
    round_keys = jax.random.split(train_key, config.round_count)
    (_, (_, best_params)), _ = jax.lax.scan(train_round, initial_carry, round_keys)
    objective = build_objective(best_params)
    latents = baseline.latents_fn(objective)
    outputs = objective.apply_network(None, "attribute_decoder", latents)
    attributes = activate_outputs(outputs, data.binary, odds_divisor=jnp.float32(1))
    return attributes * latents.any(axis=1, keepdims=True), latents
