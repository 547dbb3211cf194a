"""The training state that both papers' models share."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
from flax import struct
from flax.core import FrozenDict
from jaxtyping import Array, Float, Int
lazy import optax  # sampling from a saved model is spared this import

from jaxgraphgen.errors import InputError
from jaxgraphgen.validation import validate_choice

# One network's "params" collection.
type Params = dict[str, Any]
type Metrics = dict[str, Float[Array, ""]]
type Optimizers = Mapping[str, optax.GradientTransformation]


class TrainState(struct.PyTreeNode):
    """The parameters and optimizer states of several networks, as a pytree.

    Attributes:
        step: The number of completed calls of `train_step`.
        params: Each network's Flax parameters, by the network's name.
        opt_states: Each optimizer's state.
        optimizers: The user's replacements for the default optimizers. It is static, like `tx` in
            Flax's own `TrainState`.
    """

    step: Int[Array, ""]
    params: dict[str, Params]
    opt_states: dict[str, Any]
    optimizers: FrozenDict[str, Any] = struct.field(pytree_node=False)

    def apply_gradients(
        self, name: str, optimizer: optax.GradientTransformation, gradients: dict[str, Params]
    ) -> Self:
        """Takes one optimizer step on some of the networks.

        Args:
            name: The key in `opt_states`.
            optimizer: The transformation to which that state belongs.
            gradients: The gradients of the networks that it trains, by network name.

        Returns:
            The state with those networks and that optimizer state updated. `step` is unchanged.

        Raises:
            InputError: The optimizer state is of another kind of optimizer.
        """
        params = {network: self.params[network] for network in gradients}
        if self.optimizers:
            expected: Any = jax.tree.structure(jax.eval_shape(optimizer.init, params))
            if expected != jax.tree.structure(self.opt_states[name]):
                raise InputError(
                    f"opt_states[{name!r}] belongs to another kind of optimizer; "
                    "pass the same optimizers to init_state"
                )
        updates, opt_state = optimizer.update(gradients, self.opt_states[name], params)
        return self.replace(
            params=self.params | optax.apply_updates(params, updates),
            opt_states=self.opt_states | {name: opt_state},
        )


def freeze_overrides(
    parameter: str, overrides: Mapping[str, Any] | None, valid_keys: Sequence[str]
) -> FrozenDict[str, Any]:
    """Validates an `optimizers` or `networks` argument, and makes it hashable for `jit`.

    Args:
        parameter: The argument's name, for messages.
        overrides: Its value.
        valid_keys: The keys that it may have.

    Returns:
        The same mapping, frozen; empty for None.

    Raises:
        InputError: It is not a mapping, or has an invalid key or value.
    """
    if overrides is None:
        return FrozenDict()
    if not isinstance(overrides, Mapping):
        raise InputError(
            f"{parameter} must be a mapping with keys among {', '.join(valid_keys)}, "
            f"not a {type(overrides).__name__}"
        )
    for key, value in overrides.items():
        validate_choice(f"a key of {parameter}", key, valid_keys)
        if isinstance(value, type) or not hasattr(value, "init"):
            raise InputError(f"{parameter}[{key!r}] must be an instance with init, not {value!r}")
    return FrozenDict(dict(overrides))
