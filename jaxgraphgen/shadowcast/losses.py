"""ShadowCast's losses. Each takes modules that are bound to their parameters by `Module.bind`."""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from jaxgraphgen.shadowcast.critic import Critic
from jaxgraphgen.shadowcast.custom_gradients import compute_gram_matrix, compute_quadratic_forms
from jaxgraphgen.shadowcast.generator import Generator, Noise
from jaxgraphgen.shadowcast.random_walks import Walks
from jaxgraphgen.shadowcast.shadow_caster import Shadow, ShadowCaster

Scalar = Float[Array, ""]

# Keeps the derivative of the square root finite where a gradient vanishes.
_MIN_SQUARED_NORM = 1e-12


class CriticBatch(NamedTuple):
    """The examples of one critic update.

    Attributes:
        real_walks: Walks on the graph.
        fake_walks: Generated walks.
        shadow: The real walks' labels, which conditioned the generated ones.
        interpolation: Where the gradient penalty is evaluated, from 0 (real) to 1 (generated).
    """

    real_walks: Walks
    fake_walks: Walks
    shadow: Shadow
    interpolation: Float[Array, " batch"]


def compute_likelihood_loss(
    generator: Generator, noise: Noise, walks: Walks, shadow: Shadow
) -> Scalar:
    """Computes the default recipe's loss, which is not in the paper.

    Args:
        generator: The bound generator.
        noise: The paper's z.
        walks: Real walks.
        shadow: Their labels.

    Returns:
        The mean negative log-likelihood of a step, in nats.
    """
    return -jnp.mean(generator(noise, walks, shadow))


def compute_caster_loss(caster: ShadowCaster, labels: Walks) -> Scalar:
    """Computes the caster's loss. As in the authors' code, its target is its own input.

    Args:
        caster: The bound caster.
        labels: The labels of real walks.

    Returns:
        The mean cross-entropy of a step.
    """
    return optax.softmax_cross_entropy_with_integer_labels(caster(labels), labels).mean()


def compute_generator_loss(
    key: PRNGKeyArray,
    generator: Generator,
    critic: Critic,
    noise: Noise,
    shadow: Shadow,
    temperature: Scalar,
) -> Scalar:
    """Computes the generator's adversarial loss on walks drawn by straight-through Gumbel softmax.

    Args:
        key: The PRNG key of the Gumbel noise.
        generator: The bound generator.
        critic: The bound critic.
        noise: The paper's z.
        shadow: The label of each step.
        temperature: The Gumbel softmax temperature.

    Returns:
        Minus the critic's mean score, or with `loss="log"` algorithm 1's mean log(1 − D).
    """
    table = critic.node_embedding
    embedded = generator.sample_gumbel_softmax(key, noise, shadow, temperature, table)
    scores = critic.score_inputs(embedded @ critic.input_kernel + shadow.embed(critic.label_inputs))
    return jnp.mean(jax.nn.log_sigmoid(-scores) if critic.config.loss == "log" else -scores)


def compute_critic_loss(critic: Critic, batch: CriticBatch) -> tuple[Scalar, Scalar]:
    """Computes the critic's loss.

    The authors' code trains a Wasserstein GAN with gradient penalty, and so does the default.
    `loss="log"` gives the paper's equation 1.

    Args:
        critic: The bound critic.
        batch: Real and generated walks.

    Returns:
        The loss, and the mean score of real minus generated walks: the Wasserstein estimate.
    """
    chex.assert_equal_shape([batch.real_walks, batch.fake_walks])
    real_scores = critic(batch.real_walks, Shadow(batch.shadow.labels))
    fake_scores = critic(batch.fake_walks, batch.shadow)
    wasserstein_estimate = jnp.mean(real_scores - fake_scores)
    if critic.config.loss == "log":
        log_probs = jax.nn.log_sigmoid(real_scores) + jax.nn.log_sigmoid(-fake_scores)
        return -jnp.mean(log_probs), wasserstein_estimate
    penalty = critic.config.gradient_penalty * jnp.mean(compute_gradient_penalty(critic, batch))
    return penalty - wasserstein_estimate, wasserstein_estimate


def compute_gradient_penalty(critic: Critic, batch: CriticBatch) -> Float[Array, " batch"]:
    """Computes the gradient penalty of WGAN-GP (Gulrajani et al., 2017) for each example.

    Args:
        critic: The bound critic.
        batch: The walks between which to interpolate.

    Returns:
        (‖∇ score‖ − 1)², where the gradient is with respect to the walk's one-hot nodes.
    """
    chex.assert_shape(batch.interpolation, batch.real_walks.shape[1:])
    # The LSTM's inputs are linear in the one-hot nodes, so they can be interpolated instead.
    real, fake = critic.node_inputs[batch.real_walks], critic.node_inputs[batch.fake_walks]
    inputs = real + batch.interpolation[None, :, None] * (fake - real)
    inputs += batch.shadow.embed(critic.label_inputs)
    gradients = jax.vmap(jax.grad(critic.score_inputs), in_axes=1, out_axes=1)(inputs)
    # The gradient in the one-hot nodes is `gradients @ (embedding @ kernel).T`. A small Gram
    # matrix gives its norm without an array of length × batch × nodes.
    kernel = critic.input_kernel
    gram = kernel.T @ compute_gram_matrix(critic.node_embedding) @ kernel
    squares = compute_quadratic_forms(gradients.reshape(-1, len(gram)), gram)
    squared_norms = squares.reshape(inputs.shape[:2]).sum(axis=0)
    return (jnp.sqrt(jnp.maximum(squared_norms, _MIN_SQUARED_NORM)) - 1) ** 2
