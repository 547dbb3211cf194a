"""NANG's training step as in the authors' code, which has one Adam optimizer for both players.

Before PyTorch 2, `zero_grad` filled the gradients with zeros instead of unsetting them. Each update
therefore also moved the idle player, by momentum and by weight decay. Here the discriminator moves
in the first iteration as well, whereas the authors' has no gradient yet and is skipped.
"""

import optax
from jaxtyping import PRNGKeyArray

from jaxgraphgen.nang import NangConfig, NangData, NangState, training
from jaxgraphgen.nang.losses import Scalar
from jaxgraphgen.train_state import Metrics


def _apply_zero_gradients(player: str, state: NangState, config: NangConfig) -> NangState:
    params = {name: state.params[name] for name in training.OPTIMIZER_NETWORKS[player]}
    optimizer = state.get_optimizer(player, config)
    return state.apply_gradients(player, optimizer, optax.tree.zeros_like(params))


def _update_generator(
    key: PRNGKeyArray, state: NangState, data: NangData, config: NangConfig
) -> tuple[NangState, Scalar]:
    state, loss = training.update_generator(key, state, data, config)
    return _apply_zero_gradients("discriminator", state, config), loss


def _update_discriminator(
    key: PRNGKeyArray, state: NangState, data: NangData, config: NangConfig
) -> tuple[NangState, Scalar]:
    state, loss = training.update_discriminator(key, state, data, config)
    return _apply_zero_gradients("generator", state, config), loss


def train_step(
    key: PRNGKeyArray, state: NangState, data: NangData, config: NangConfig
) -> tuple[NangState, Metrics]:
    """Runs one iteration in which every update also steps the idle player with zero gradients.

    Args:
        key, state, data, config: As in `jaxgraphgen.nang.train_step`.

    Returns:
        The next state and both players' losses.
    """
    return training.alternate_updates(
        key, state, data, config, _update_generator, _update_discriminator
    )
