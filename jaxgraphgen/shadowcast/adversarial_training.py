"""Adversarial training: the paper's algorithm 1."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from jaxgraphgen.shadowcast.config import ShadowCastConfig
from jaxgraphgen.shadowcast.critic import Critic
from jaxgraphgen.shadowcast.data import ShadowCastData
from jaxgraphgen.shadowcast.generator import Generator, sample_noise
from jaxgraphgen.shadowcast.losses import (
    CriticBatch,
    Scalar,
    compute_caster_loss,
    compute_critic_loss,
    compute_generator_loss,
)
from jaxgraphgen.shadowcast.random_walks import Walks, sample_random_walks
from jaxgraphgen.shadowcast.shadow_caster import ShadowCaster, cast_shadow
from jaxgraphgen.sharding import shard_batch
from jaxgraphgen.train_state import Metrics, Optimizers, Params, TrainState

# The authors' moment decay rates for the generator and the critic.
_ADAM_B1, _ADAM_B2 = 0.5, 0.9


def build_adversarial_optimizers(overrides: Optimizers, config: ShadowCastConfig) -> Optimizers:
    """Builds the optimizers of adversarial training.

    Args:
        overrides: The user's optimizers.
        config: Gives the learning rates and the L2 penalties.

    Returns:
        An optimizer for "generator", "critic" and "caster": the user's, or else the authors' Adam.
    """
    adam = optax.adam(config.adversarial_rate, _ADAM_B1, _ADAM_B2)
    return {
        "generator": optax.chain(optax.add_decayed_weights(config.generator_decay), adam),
        "critic": optax.chain(optax.add_decayed_weights(config.critic_decay), adam),
        "caster": optax.adam(config.caster_rate),
        **overrides,
    }


def take_adversarial_step(
    key: PRNGKeyArray, state: TrainState, data: ShadowCastData, config: ShadowCastConfig
) -> tuple[TrainState, Metrics]:
    """Updates the caster once, the generator once, and the critic `config.critic_steps` times.

    Args:
        key: The PRNG key of this iteration.
        state: The current state.
        data: From `prepare_data`.
        config: The configuration.

    Returns:
        The updated state, and the losses. The critic's metrics are means over its updates.
    """
    walk_key, generator_key, critic_key = jax.random.split(key, 3)
    labels = data.graph.labels[_sample_real_walks(walk_key, data, config, config.batch_size)]
    metrics = {}
    if config.caster_units:
        state, metrics["caster_loss"] = _update_caster(state, data, config, labels)
    state, metrics["generator_loss"] = _update_generator(generator_key, state, data, config, labels)
    batches = _sample_critic_batches(critic_key, state, data, config)
    state, critic_metrics = jax.lax.scan(
        lambda state, batch: _update_critic(state, data, config, batch), state, batches
    )
    return state, metrics | jax.tree.map(jnp.mean, critic_metrics)


def compute_temperature(iteration: Array, config: ShadowCastConfig) -> Scalar:
    """Computes the annealed Gumbel softmax temperature.

    Args:
        iteration: The number of completed adversarial iterations.
        config: Gives the initial value, the decay rate and the lower bound.

    Returns:
        The temperature.
    """
    decay = jnp.exp(-config.temperature_decay * iteration.astype(jnp.float32))
    return jnp.maximum(config.temperature * decay, config.min_temperature)


def _sample_real_walks(
    key: PRNGKeyArray, data: ShadowCastData, config: ShadowCastConfig, count: int
) -> Walks:
    return sample_random_walks(key, data.graph, count, config.walk_length, config.p, config.q)


def _bind_critic(params: Params, data: ShadowCastData, config: ShadowCastConfig) -> Critic:
    return Critic(config, data.tree.node_count, data.tree.group_count).bind({"params": params})


def _apply_gradient(
    state: TrainState, config: ShadowCastConfig, network: str, gradient: Params
) -> TrainState:
    optimizer = build_adversarial_optimizers(state.optimizers, config)[network]
    return state.apply_gradients(network, optimizer, {network: gradient})


def _update_caster(
    state: TrainState, data: ShadowCastData, config: ShadowCastConfig, labels: Walks
) -> tuple[TrainState, Scalar]:
    caster = ShadowCaster(data.tree.group_count, config.caster_units)
    loss, gradient = jax.value_and_grad(
        lambda params: compute_caster_loss(caster.bind({"params": params}), labels)
    )(state.params["caster"])
    return _apply_gradient(state, config, "caster", gradient), loss


def _update_generator(
    key: PRNGKeyArray,
    state: TrainState,
    data: ShadowCastData,
    config: ShadowCastConfig,
    labels: Walks,
) -> tuple[TrainState, Scalar]:
    noise_key, gumbel_key = jax.random.split(key)
    noise = sample_noise(noise_key, config, config.batch_size)
    caster = ShadowCaster(data.tree.group_count, config.caster_units)
    shadow = cast_shadow(caster, state.params, labels)
    temperature = compute_temperature(state.step - data.likelihood_step_count, config)

    def compute_loss(params: Params) -> Scalar:
        generator = Generator(config, data.tree).bind({"params": params})
        critic = _bind_critic(state.params["critic"], data, config)
        return compute_generator_loss(gumbel_key, generator, critic, noise, shadow, temperature)

    loss, gradient = jax.value_and_grad(compute_loss)(state.params["generator"])
    return _apply_gradient(state, config, "generator", gradient), loss


def _sample_critic_batches(
    key: PRNGKeyArray, state: TrainState, data: ShadowCastData, config: ShadowCastConfig
) -> CriticBatch:
    """Samples the batches of all of an iteration's critic updates, stacked on a leading axis.

    The generator is constant meanwhile and needs no gradient, so one inverse-CDF draw serves all.
    """
    walk_key, noise_key, uniform_key, interpolation_key = jax.random.split(key, 4)
    step_count, batch_size, length = config.critic_steps, config.batch_size, config.walk_length
    walk_count = step_count * batch_size
    real_walks = _sample_real_walks(walk_key, data, config, walk_count)
    caster = ShadowCaster(data.tree.group_count, config.caster_units)
    shadow = cast_shadow(caster, state.params, data.graph.labels[real_walks])
    noise = sample_noise(noise_key, config, walk_count)
    uniforms = jax.random.uniform(uniform_key, (length, data.tree.depth, walk_count), jnp.float32)
    generator = Generator(config, data.tree).bind({"params": state.params["generator"]})
    fake_walks = generator.sample(noise, shard_batch(uniforms, axis=2), shadow)

    def split_batches(array: Array) -> Array:
        return jnp.moveaxis(array.reshape(length, batch_size, step_count, *array.shape[2:]), 2, 0)

    interpolation = jax.random.uniform(interpolation_key, (step_count, batch_size), jnp.float32)
    real_walks, fake_walks, shadow = jax.tree.map(split_batches, (real_walks, fake_walks, shadow))
    return CriticBatch(real_walks, fake_walks, shadow, interpolation)


def _update_critic(
    state: TrainState, data: ShadowCastData, config: ShadowCastConfig, batch: CriticBatch
) -> tuple[TrainState, Metrics]:
    (loss, estimate), gradient = jax.value_and_grad(
        lambda params: compute_critic_loss(_bind_critic(params, data, config), batch), has_aux=True
    )(state.params["critic"])
    metrics = {"critic_loss": loss, "wasserstein_estimate": estimate}
    return _apply_gradient(state, config, "critic", gradient), metrics
