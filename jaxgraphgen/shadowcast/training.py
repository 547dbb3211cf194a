"""Initialization and the training step: by likelihood first, then adversarially."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from flax.core import FrozenDict
from jaxtyping import PRNGKeyArray

from jaxgraphgen.shadowcast.adversarial_training import (
    build_adversarial_optimizers,
    take_adversarial_step,
)
from jaxgraphgen.shadowcast.config import ShadowCastConfig
from jaxgraphgen.shadowcast.critic import Critic
from jaxgraphgen.shadowcast.data import ShadowCastData
from jaxgraphgen.shadowcast.generator import Generator
from jaxgraphgen.shadowcast.likelihood_training import (
    build_likelihood_optimizer,
    take_likelihood_step,
)
from jaxgraphgen.shadowcast.shadow_caster import Shadow, ShadowCaster
from jaxgraphgen.train_state import Metrics, Optimizers, Params, TrainState, freeze_overrides

_OPTIMIZER_KEYS = ("generator", "critic", "caster")


def init_state(
    key: PRNGKeyArray,
    data: ShadowCastData,
    config: ShadowCastConfig,
    *,
    optimizers: Optimizers | None = None,
) -> TrainState:
    """Initializes the networks that the recipe trains, and their optimizers.

    Args:
        key: The PRNG key of the initial parameters.
        data: From `prepare_data`.
        config: The configuration.
        optimizers: Optax transformations under "generator", "critic" or "caster". Each replaces
            the default, with its learning rate and L2 penalty. The state remembers them.

    Returns:
        A state whose `params` has "generator" and, if the recipe has them, "critic" and "caster".

    Raises:
        InputError: `optimizers` is invalid, or `data` was prepared for another config.
    """
    overrides = freeze_overrides("optimizers", optimizers, _OPTIMIZER_KEYS)
    return _init_state(key, data, config, overrides)


@partial(jax.jit, static_argnames="overrides")
def _init_state(
    key: PRNGKeyArray, data: ShadowCastData, config: ShadowCastConfig, overrides: FrozenDict
) -> TrainState:
    data.validate_config(config)
    params, opt_states = _init_params(key, data, config), {}
    if config.passes:
        optimizer = build_likelihood_optimizer(overrides, data, config)
        opt_states["likelihood"] = optimizer.init({"generator": params["generator"]})
    if config.iterations:
        optimizers = build_adversarial_optimizers(overrides, config)
        opt_states |= {name: optimizers[name].init({name: params[name]}) for name in params}
    return TrainState(jnp.int32(0), params, opt_states, overrides)


def _init_params(
    key: PRNGKeyArray, data: ShadowCastData, config: ShadowCastConfig
) -> dict[str, Params]:
    generator_key, critic_key, caster_key = jax.random.split(key, 3)
    tree, indices = data.tree, jnp.zeros((1, 1), jnp.int32)
    noise = jnp.zeros((1, config.noise_size), jnp.float32)
    generator = Generator(config, tree)
    variables = {"generator": generator.init(generator_key, noise, method="init_carry")}
    if config.iterations:
        critic = Critic(config, tree.node_count, tree.group_count)
        variables["critic"] = critic.init(critic_key, indices, Shadow(indices))
    if config.caster_units:
        caster = ShadowCaster(tree.group_count, config.caster_units)
        variables["caster"] = caster.init(caster_key, indices)
    return {name: collections["params"] for name, collections in variables.items()}


def count_steps(data: ShadowCastData, config: ShadowCastConfig) -> int:
    """Counts the calls of `train_step` that complete the recipe. Call it outside `jit`.

    Args:
        data: From `prepare_data`.
        config: The configuration.

    Returns:
        The likelihood updates plus the adversarial iterations.
    """
    data.validate_config(config)
    return int(data.likelihood_step_count) + config.iterations


def train_step(
    key: PRNGKeyArray,
    state: TrainState,
    data: ShadowCastData,
    config: ShadowCastConfig,
    *,
    optimizers: Optimizers | None = None,
) -> tuple[TrainState, Metrics]:
    """Runs one iteration of the recipe.

    That is a likelihood update for the default recipe, and an iteration of algorithm 1 for the
    paper's. A config with both `passes` and `iterations` switches from the first to the second when
    `state.step` reaches `data.likelihood_step_count`.

    Args:
        key: A PRNG key that no other step has used.
        state: From `init_state` or an earlier step.
        data: From `prepare_data`.
        config: The configuration.
        optimizers: As in `init_state`, for this step. By default the state's own.

    Returns:
        The next state, and scalar metrics. Likelihood training gives "negative_log_likelihood".
        Adversarial training gives "generator_loss", "critic_loss", "wasserstein_estimate" and,
        with a caster, "caster_loss". With both, the metrics of the inactive phase are NaN.

    Raises:
        InputError: `optimizers` is invalid, or `data` was prepared for another config.
    """
    overrides = state.optimizers.copy(freeze_overrides("optimizers", optimizers, _OPTIMIZER_KEYS))
    next_state, metrics = _train_step(key, state.replace(optimizers=overrides), data, config)
    return next_state.replace(optimizers=state.optimizers), metrics


@jax.jit
def _train_step(
    key: PRNGKeyArray, state: TrainState, data: ShadowCastData, config: ShadowCastConfig
) -> tuple[TrainState, Metrics]:
    data.validate_config(config)
    if not config.iterations:
        state, metrics = take_likelihood_step(key, state, data, config)
    elif not config.passes:
        state, metrics = take_adversarial_step(key, state, data, config)
    else:
        state, metrics = _take_active_phase_step(key, state, data, config)
    return state.replace(step=state.step + 1), metrics


def _take_active_phase_step(
    key: PRNGKeyArray, state: TrainState, data: ShadowCastData, config: ShadowCastConfig
) -> tuple[TrainState, Metrics]:
    # Jitted, each phase is traced once for both its metrics' names and its branch.
    arguments = key, state, data, config
    phases = jax.jit(take_likelihood_step), jax.jit(take_adversarial_step)
    names = [name for phase in phases for name in phase.eval_shape(*arguments)[1]]

    def run_phase(phase: Callable[..., tuple[TrainState, Metrics]]) -> tuple[TrainState, Metrics]:
        next_state, metrics = phase(*arguments)
        return next_state, dict.fromkeys(names, jnp.float32(jnp.nan)) | metrics

    is_likelihood_phase = state.step < data.likelihood_step_count
    return jax.lax.cond(is_likelihood_phase, *(partial(run_phase, phase) for phase in phases))
