"""Initialization, the training step and prediction."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Self

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from flax.core import FrozenDict
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxgraphgen.errors import InputError
from jaxgraphgen.nang.config import NangConfig
from jaxgraphgen.nang.data import NangData
from jaxgraphgen.nang.losses import Scalar
from jaxgraphgen.nang.networks import NETWORK_NAMES, Networks, adapt_inputs, build_networks
from jaxgraphgen.nang.objective import NangObjective
from jaxgraphgen.train_state import Metrics, Optimizers, Params, TrainState, freeze_overrides

# The networks that each optimizer trains.
OPTIMIZER_NETWORKS = {"generator": NETWORK_NAMES[:-1], "discriminator": NETWORK_NAMES[-1:]}


class NangState(TrainState):
    """A `TrainState` whose `params` has the five networks.

    Attributes:
        networks: The user's replacements for the default modules. It is static.
    """

    networks: FrozenDict[str, nn.Module] = struct.field(pytree_node=False)

    def build_objective(self, data: NangData, config: NangConfig) -> NangObjective:
        """Returns the losses on `data` at this state's parameters."""
        networks = build_networks(config, data.train.width) | dict(self.networks)
        return NangObjective(self.params, networks, data, config)

    def get_optimizer(self, name: str, config: NangConfig) -> optax.GradientTransformation:
        """Returns the user's optimizer under `name`, or else the default for `config`."""
        return self.optimizers.get(name, build_default_optimizer(config))

    def _merge_overrides(self, optimizers: Optimizers | None, networks: Networks | None) -> Self:
        optimizers = freeze_overrides("optimizers", optimizers, tuple(OPTIMIZER_NETWORKS))
        networks = freeze_overrides("networks", networks, NETWORK_NAMES)
        return self.replace(
            optimizers=self.optimizers.copy(optimizers), networks=self.networks.copy(networks)
        )


# One player's update: the next state, and the loss before the update.
type UpdateFn = Callable[[PRNGKeyArray, NangState, NangData, NangConfig], tuple[NangState, Scalar]]


def build_default_optimizer(config: NangConfig) -> optax.GradientTransformation:
    """Builds the authors' optimizer.

    Args:
        config: Gives the learning rate and the weight decay.

    Returns:
        Adam on the gradient of the loss plus an L2 penalty, which is not AdamW.
    """
    weight_decay = optax.add_decayed_weights(config.weight_decay)
    return optax.chain(weight_decay, optax.adam(config.learning_rate))


def init_state(
    key: PRNGKeyArray,
    data: NangData,
    config: NangConfig,
    *,
    optimizers: Optimizers | None = None,
    networks: Networks | None = None,
) -> NangState:
    """Initializes the five networks and the two optimizers.

    Args:
        key: The PRNG key of the initial parameters.
        data: From `prepare_data`.
        config: The configuration.
        optimizers: Optax transformations under "generator" (both encoders and both decoders) or
            "discriminator". Each replaces the default, with its learning rate and weight decay.
        networks: Flax modules under "attribute_encoder", "structure_encoder", "attribute_decoder",
            "structure_decoder" or "discriminator". A module takes one argument, has only "params"
            variables, and gets a "dropout" key in training only. docs/nang-api.md has the shapes.

    Returns:
        The state, which remembers `optimizers` and `networks`.

    Raises:
        InputError: A mapping has an invalid entry, or a module has other variables than "params".
    """
    empty = NangState(jnp.int32(0), {}, {}, FrozenDict(), FrozenDict())
    return _init_state(key, empty._merge_overrides(optimizers, networks), data, config)


@jax.jit
def _init_state(
    key: PRNGKeyArray, state: NangState, data: NangData, config: NangConfig
) -> NangState:
    networks, params = state.build_objective(data, config).networks, {}
    latents = jnp.zeros((data.node_count, config.latent), jnp.float32)
    inputs_and_output_shapes = {
        "attribute_encoder": (data.train, (data.train.row_count, config.latent)),
        "structure_encoder": (data.normalized_graph, latents.shape),
        "attribute_decoder": (latents, (data.node_count, data.train.width)),
        "structure_decoder": (latents, (data.node_count, None)),
        "discriminator": (latents, (data.node_count, 1)),
    }
    for name, init_key in zip(NETWORK_NAMES, jax.random.split(key, len(networks)), strict=True):
        network, (inputs, shape) = networks[name], inputs_and_output_shapes[name]
        outputs, variables = network.init_with_output(init_key, adapt_inputs(network, inputs))
        chex.assert_shape(outputs, shape, custom_message=f"the output of networks[{name!r}]")
        if collections := sorted(set(variables) - {"params"}):
            raise InputError(f'networks[{name!r}] may have only "params", but has {collections}')
        params[name] = variables.get("params", {})
    opt_states = {
        player: state.get_optimizer(player, config).init({name: params[name] for name in names})
        for player, names in OPTIMIZER_NETWORKS.items()
    }
    return state.replace(params=params, opt_states=opt_states)


def _update_player(
    player: str,
    loss_fn: Callable[[NangObjective, PRNGKeyArray], Scalar],
    key: PRNGKeyArray,
    state: NangState,
    data: NangData,
    config: NangConfig,
) -> tuple[NangState, Scalar]:
    objective = state.build_objective(data, config)

    def compute_loss(player_params: dict[str, Params]) -> Scalar:
        return loss_fn(replace(objective, params=state.params | player_params), key)

    player_params = {name: state.params[name] for name in OPTIMIZER_NETWORKS[player]}
    loss, gradients = jax.value_and_grad(compute_loss)(player_params)
    return state.apply_gradients(player, state.get_optimizer(player, config), gradients), loss


# One update of both encoders and both decoders, and one of the discriminator.
update_generator: UpdateFn = partial(
    _update_player, "generator", NangObjective.compute_generator_loss
)
update_discriminator: UpdateFn = partial(
    _update_player, "discriminator", NangObjective.compute_discriminator_loss
)


@partial(jax.jit, static_argnames=("generator_update_fn", "discriminator_update_fn"))
def alternate_updates(
    key: PRNGKeyArray,
    state: NangState,
    data: NangData,
    config: NangConfig,
    generator_update_fn: UpdateFn = update_generator,
    discriminator_update_fn: UpdateFn = update_discriminator,
) -> tuple[NangState, Metrics]:
    """Runs `train_step` with replaceable updates, to study another way of training.

    Args:
        key, state, data, config: As in `train_step`.
        generator_update_fn: Called `config.generator_steps` times.
        discriminator_update_fn: Called once, afterwards.

    Returns:
        What `train_step` does.
    """
    keys = jax.random.split(key, config.generator_steps + 1)
    state, generator_losses = jax.lax.scan(
        lambda state, key: generator_update_fn(key, state, data, config), state, keys[1:]
    )
    state, discriminator_loss = discriminator_update_fn(keys[0], state, data, config)
    metrics = {"generator_loss": generator_losses.mean(), "discriminator_loss": discriminator_loss}
    return state.replace(step=state.step + 1), metrics


def train_step(
    key: PRNGKeyArray,
    state: NangState,
    data: NangData,
    config: NangConfig,
    *,
    optimizers: Optimizers | None = None,
    networks: Networks | None = None,
) -> tuple[NangState, Metrics]:
    """Runs one iteration: `config.generator_steps` generator updates, then a discriminator update.

    Args:
        key: A PRNG key that no other step has used.
        state: From `init_state` or an earlier step.
        data: From `prepare_data`.
        config: The configuration.
        optimizers: As in `init_state`, for this step. By default the state's own.
        networks: Likewise.

    Returns:
        The next state, and the scalars "generator_loss" (a mean over its updates) and
        "discriminator_loss".

    Raises:
        InputError: A mapping has an invalid entry, or an optimizer does not fit `state.opt_states`.
    """
    merged = state._merge_overrides(optimizers, networks)
    next_state, metrics = alternate_updates(key, merged, data, config)
    return next_state.replace(optimizers=state.optimizers, networks=state.networks), metrics


def predict_attributes(
    state: NangState,
    data: NangData,
    config: NangConfig,
    *,
    nodes: Int[Array, " rows"] | None = None,
    reweighted: bool = False,
    networks: Networks | None = None,
) -> Float[Array, "rows columns"]:
    """Decodes attributes from the graph's structure alone, without dropout.

    Args:
        state: From `init_state`, `train_step` or `train_with_validation`.
        data: From `prepare_data`.
        config: The configuration.
        nodes: Node indices; by default every node, known ones included. An index out of range
            gives NaN.
        reweighted: Whether to divide the odds in binary columns by `data.positive_weight`. That
            turns the paper's inflated scores into probabilities, in the same order.
        networks: As in `init_state`. By default the state's own.

    Returns:
        A score from 0 to 1 in each binary column, and a value in its own unit in the others. The
        columns are those of `encode_attributes`.

    Raises:
        InputError: `nodes` is not a vector of integers.
    """
    if nodes is not None:
        nodes = jnp.asarray(nodes)
        if nodes.ndim != 1 or not jnp.issubdtype(nodes.dtype, jnp.integer):
            raise InputError(f"nodes must be a vector of indices, not {nodes.dtype}{nodes.shape}")
    return _predict_attributes(
        state._merge_overrides(None, networks), data, config, nodes, reweighted
    )


@jax.jit
def _predict_attributes(
    state: NangState, data: NangData, config: NangConfig, nodes: Array | None, reweighted: bool
) -> Array:
    objective = state.build_objective(data, config)
    latents = objective.encode_structure(None)
    latents = latents if nodes is None else latents.at[nodes].get(mode="fill")
    outputs = objective.apply_network(None, "attribute_decoder", latents)
    odds_divisor = jnp.where(reweighted, data.positive_weight, 1)
    return activate_outputs(outputs, data.binary, odds_divisor) * data.scales + data.means


def activate_outputs(
    outputs: Float[Array, "rows columns"], binary: Bool[Array, " columns"], odds_divisor: Scalar
) -> Float[Array, "rows columns"]:
    """Applies the attribute decoder's output activation.

    Args:
        outputs: The decoder's output.
        binary: The columns that hold logits.
        odds_divisor: Divides the odds in those columns.

    Returns:
        The sigmoid in the binary columns, and the identity in the others.
    """
    return jnp.where(binary[None], jax.nn.sigmoid(outputs - jnp.log(odds_divisor)), outputs)
