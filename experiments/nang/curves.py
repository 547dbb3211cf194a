"""Appendix D's learning curves, computed from NANG's checkpoints during training."""

from collections import defaultdict
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxgraphgen.monitor import Monitor
from jaxgraphgen.nang import NangConfig, NangData, compute_adversarial_loss
from jaxgraphgen.nang.model_selection import SelectionState

Samples = Float[Array, "samples width"]

# A larger sample lowers the variance of an MMD estimate, at quadratic cost.
_MAX_MMD_SAMPLE_SIZE = 256
# Squared bandwidths per dimension, around 2: the mean squared distance of two standard normals.
_BANDWIDTH_SCALES = (0.5, 2, 8)


def compute_mmd(first: Samples, second: Samples) -> Float[Array, ""]:
    """Estimates the maximum mean discrepancy (Gretton et al., 2012) with Gaussian kernels.

    Args:
        first: Samples of one distribution.
        second: Samples of the other.

    Returns:
        The biased estimate, which is never negative.
    """

    def compute_mean_kernel(left: Samples, right: Samples) -> Array:
        squared_distances = (left**2).sum(1)[:, None] + (right**2).sum(1)[None] - 2 * left @ right.T
        bandwidths = [scale * left.shape[1] for scale in _BANDWIDTH_SCALES]
        return jnp.stack([jnp.exp(-squared_distances / width) for width in bandwidths]).mean()

    within = compute_mean_kernel(first, first) + compute_mean_kernel(second, second)
    return jnp.sqrt(jnp.maximum(within - 2 * compute_mean_kernel(first, second), 0))


@jax.jit
def _compute_diagnostics(
    key: PRNGKeyArray, selection: SelectionState, data: NangData, config: NangConfig
) -> dict[str, Array]:
    objective = selection.state.build_objective(data, config)
    attribute_latents, structure_latents = objective.encode_modalities(None)
    logits = objective.discriminate_latents(None, attribute_latents, structure_latents)
    diagnostics = {
        "joint loss": objective.compute_reconstruction_loss(
            None, attribute_latents, structure_latents
        ),
        "generator loss": compute_adversarial_loss(logits),
        "discriminator loss": objective.compute_discriminator_loss(key),
        "validation score": selection.scores[selection.completed_rounds - 1],
    }
    for name, rows in (("train", data.train), ("validation", data.validation)):
        assert rows is not None
        indices = jax.random.permutation(key, rows.row_count)[:_MAX_MMD_SAMPLE_SIZE]
        prior = jax.random.normal(key, (len(indices), config.latent), jnp.float32)
        encoded = objective.apply_network(None, "attribute_encoder", rows)
        attribute_mmd = compute_mmd(encoded[indices], prior)
        structure_mmd = compute_mmd(structure_latents[rows.nodes[indices]], prior)
        diagnostics[f"{name} MMD"] = (attribute_mmd + structure_mmd) / 2
    return diagnostics


class CurveMonitor(Monitor):
    """Records the losses, the validation score and the latents' MMD from the prior.

    Args:
        key: The PRNG key of the prior's samples; the same at every checkpoint.
        data: The training data, with validation nodes.
        config: The training configuration.

    Attributes:
        curves: For "iteration" and each diagnostic, its value at every checkpoint so far.
    """

    def __init__(self, key: PRNGKeyArray, data: NangData, config: NangConfig) -> None:
        self._key, self._data, self._config = key, data, config
        self.curves: dict[str, list[float]] = defaultdict(list)

    def checkpoint(self, stage: str, done: int, state: Any) -> None:
        """Appends the diagnostics of `state`, a `SelectionState`, to four significant digits."""
        self.curves["iteration"].append(done * self._config.iterations_per_round)
        for name, value in _compute_diagnostics(self._key, state, self._data, self._config).items():
            self.curves[name].append(float(f"{float(value):.4g}"))
