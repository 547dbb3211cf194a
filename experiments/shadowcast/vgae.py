"""The variational graph autoencoder (Kipf and Welling, 2016), on dense matrices."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from experiments.shadowcast.dense_assembly import DenseScores
from jaxgraphgen.graph import Graph

NodeMatrix = Float[Array, "nodes nodes"]

# Kipf and Welling's settings.
_HIDDEN_SIZE, _LATENT_SIZE = 32, 16
_LEARNING_RATE = 0.01


class _Encoder(nn.Module):
    """A two-layer GCN on one-hot features."""

    @nn.compact
    def __call__(self, normalized_adjacency: NodeMatrix) -> list[Float[Array, "nodes latent"]]:
        """Returns the posterior's mean and the logarithm of its standard deviation."""
        hidden = nn.relu(nn.Dense(_HIDDEN_SIZE, use_bias=False)(normalized_adjacency))
        outputs = normalized_adjacency @ nn.Dense(2 * _LATENT_SIZE, use_bias=False)(hidden)
        return jnp.split(outputs, 2, axis=1)


def fit_vgae(key: PRNGKeyArray, graph: Graph, epoch_count: int) -> DenseScores:
    """Trains the autoencoder to reconstruct a graph's edges.

    Args:
        key: The PRNG key.
        graph: Its direction, weights and labels are ignored.
        epoch_count: The number of full-batch updates.

    Returns:
        Each pair's edge probability, decoded from the posterior means.
    """
    encoder, optimizer = _Encoder(), optax.adam(_LEARNING_RATE)

    def compute_loss(
        variables: dict, key: PRNGKeyArray, targets: NodeMatrix, normalized_adjacency: NodeMatrix
    ) -> Float[Array, ""]:
        mean, log_std = encoder.bind(variables)(normalized_adjacency)
        latents = mean + jnp.exp(log_std) * jax.random.normal(key, mean.shape)
        # Edges and non-edges each have a total weight of one half.
        weights = jnp.where(targets > 0, 1 / targets.sum(), 1 / (1 - targets).sum()) / 2
        losses = optax.sigmoid_binary_cross_entropy(latents @ latents.T, targets)
        kl_divergences = (mean**2 + jnp.exp(2 * log_std) - 1) / 2 - log_std
        return jnp.sum(weights * losses) + kl_divergences.sum() / targets.size

    @jax.jit
    def train_encoder(
        key: PRNGKeyArray, targets: NodeMatrix, normalized_adjacency: NodeMatrix
    ) -> NodeMatrix:
        def take_step(state: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
            variables, opt_state = state
            gradients = jax.grad(compute_loss)(variables, key, targets, normalized_adjacency)
            updates, opt_state = optimizer.update(gradients, opt_state)
            return (optax.apply_updates(variables, updates), opt_state), None

        keys = jax.random.split(key, epoch_count + 1)
        variables = encoder.init(keys[0], normalized_adjacency)
        (variables, _), _ = jax.lax.scan(
            take_step, (variables, optimizer.init(variables)), keys[1:]
        )
        mean, _ = encoder.bind(variables)(normalized_adjacency)
        return nn.sigmoid(mean @ mean.T)

    targets = graph.undirected_adjacency.toarray() + np.eye(graph.num_nodes, dtype=np.float32)
    scale = targets.sum(axis=1) ** -0.5
    return np.asarray(train_encoder(key, targets, scale[:, None] * targets * scale))
