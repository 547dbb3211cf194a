"""NANG's configuration."""

import math
from dataclasses import dataclass

import jax

from jaxgraphgen.errors import InputError
from jaxgraphgen.validation import validate_fields

_COUNT_FIELDS = (
    "hidden",
    "latent",
    "generator_steps",
    "iterations",
    "validate_every",
    "recall_cutoff",
)
_RANGES = dict.fromkeys(_COUNT_FIELDS, (1, math.inf)) | {
    "dropout": (0, 0.99),
    "averaging": (0, 0.999),
}


@jax.tree_util.register_static
@dataclass(frozen=True)
class NangConfig:
    """NANG's settings. The defaults are the paper's for Cora, except `averaging`.

    It is a static pytree node, so it passes through `jit`, `scan` and `vmap` as it is.

    Attributes:
        hidden: The width inside both encoders and the attribute decoder.
        latent: The width of the latents, the structure decoder and the discriminator.
        dropout: The fraction of hidden units, and of input attributes, dropped in training.
        self_weight: The weight of the self-reconstruction stream. 0 gives NANG-Cross.
        cross_weight: The weight of the cross-reconstruction stream, λ_c. 0 gives NANG-Self.
        learning_rate: Adam's learning rate.
        weight_decay: The L2 penalty, added to the gradient before Adam scales it.
        generator_steps: Updates of the encoders and decoders to each one of the discriminator.
        iterations: How many times those updates run, rounded up to whole validation intervals.
        validate_every: Iterations between two validations.
        averaging: The decay of an exponential moving average of the parameters, which is what is
            validated and kept. Training does not see it. 0, as in the paper, turns it off.
        patience: Stop after this many iterations without a better validation score. 0 never stops.
        recall_cutoff: The k of the Recall@k that validates tags.
    """

    hidden: int = 200
    latent: int = 64
    dropout: float = 0.5
    self_weight: float = 1.0
    cross_weight: float = 10.0
    learning_rate: float = 0.005
    weight_decay: float = 5e-4
    generator_steps: int = 2
    iterations: int = 1000
    validate_every: int = 10
    averaging: float = 0.9
    patience: int = 0
    recall_cutoff: int = 10

    def __post_init__(self) -> None:
        validate_fields(self, _RANGES)
        if self.learning_rate == 0:
            raise InputError("learning_rate must be above 0")
        if self.self_weight == self.cross_weight == 0:
            raise InputError("self_weight and cross_weight cannot both be 0")

    @property
    def iterations_per_round(self) -> int:
        """The iterations between two validations."""
        return min(self.validate_every, self.iterations)

    @property
    def round_count(self) -> int:
        """The number of validations."""
        return math.ceil(self.iterations / self.iterations_per_round)
