"""The terms of the paper's equations 2 and 3, as functions of the networks' outputs."""

import chex
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

from jaxgraphgen.nang.edge_targets import EdgeTargets
from jaxgraphgen.nang.sparse_ops import compute_inner_products

Scalar = Float[Array, ""]
Cells = Float[Array, "rows columns"]
Logits = Float[Array, "rows 1"]


@jax.custom_jvp
def compute_cell_losses(
    outputs: Cells, targets: Cells, binary: Bool[Array, " columns"], positive_weight: Scalar
) -> Cells:
    """Computes the attribute reconstruction loss of each cell. Only `outputs` gets a gradient.

    Args:
        outputs: The attribute decoder's output: logits in the binary columns.
        targets: The true attributes.
        binary: The columns that hold 0 or 1.
        positive_weight: The weight of a 1 in those columns.

    Returns:
        Weighted cross-entropy in the binary columns, and squared error in the others.
    """
    chex.assert_equal_shape([outputs, targets])
    chex.assert_shape(binary, outputs.shape[1:])
    weights = jnp.where(targets != 0, positive_weight, 1)
    cross_entropy = weights * optax.sigmoid_binary_cross_entropy(outputs, targets)
    return jnp.where(binary[None], cross_entropy, (outputs - targets) ** 2)


@compute_cell_losses.defjvp
def _compute_cell_losses_jvp(primals: tuple, tangents: tuple) -> tuple[Cells, Cells]:
    """Writes the derivative out: one pass over the cells, with no logarithm."""
    outputs, targets, binary, positive_weight = primals
    probabilities = 0.5 + 0.5 * jnp.tanh(0.5 * outputs)  # the sigmoid, without its exponential
    residuals = probabilities - targets
    binary_derivatives = jnp.where(targets != 0, positive_weight * residuals, probabilities)
    derivatives = jnp.where(binary[None], binary_derivatives, 2 * (outputs - targets))
    return compute_cell_losses(*primals), derivatives * tangents[0]


def compute_edge_loss(embeddings: Float[Array, "nodes size"], targets: EdgeTargets) -> Scalar:
    """Computes the structure reconstruction loss, −log p(A | Z), of an inner-product decoder.

    Args:
        embeddings: The structure decoder's output.
        targets: The edges and the sampled non-edges.

    Returns:
        The weighted mean cross-entropy of the pairs.
    """
    chex.assert_shape(embeddings, (len(targets.pattern.indices.indptr) - 1, None))
    logits = compute_inner_products(targets.pattern, embeddings)
    return jnp.sum(targets.weights * (jax.nn.softplus(logits) - targets.labels * logits))


def compute_adversarial_loss(latent_logits: Logits) -> Scalar:
    """Computes the encoders' side of equation 3, in the non-saturating form of the authors' code.

    Args:
        latent_logits: The discriminator's output for equally many latents of each encoder.

    Returns:
        The sum of the two encoders' mean losses.
    """
    return 2 * jnp.mean(jax.nn.softplus(-latent_logits))


def compute_discriminator_loss(prior_logits: Logits, latent_logits: Logits) -> Scalar:
    """Computes equation 3 for both encoders, each halved as in the authors' code.

    Args:
        prior_logits: The discriminator's output for samples of the Gaussian prior.
        latent_logits: Its output for equally many latents of each encoder.

    Returns:
        The cross-entropy of calling the prior real, plus that of calling the latents fake.
    """
    return jnp.mean(jax.nn.softplus(-prior_logits)) + jnp.mean(jax.nn.softplus(latent_logits))
