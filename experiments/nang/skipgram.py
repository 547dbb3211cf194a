"""DeepWalk (Perozzi et al., 2014) and node2vec (Grover and Leskovec, 2016): skip-gram on walks.

Both use negative sampling. As in the NANG authors' code, DeepWalk adds a hierarchical softmax.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxgraphgen.graph import Graph
from jaxgraphgen.shadowcast import DeviceGraph, sample_random_walks
from jaxgraphgen.shadowcast.random_walks import build_device_graph

# The embeddings of center nodes, of context nodes, and of the softmax tree's internal nodes.
Embeddings = Float[Array, "3 nodes size"]
Walks = Int[Array, "batch length"]
Negatives = Int[Array, "batch negatives"]

# The NANG paper gives no settings for these methods, so these are from its authors' code.
WALK_BIASES = {"deepwalk": (1.0, 1.0), "node2vec": (1.0, 0.5)}  # p and q
_EMBEDDING_SIZE = 64
_WALKS_PER_NODE, _WALK_LENGTH = 10, 80
_WINDOW_SIZE = 10
_NEGATIVES_PER_PAIR = 5
# As in word2vec, negatives are sampled in proportion to frequency raised to this power.
_UNIGRAM_EXPONENT = 0.75
# There is one pass over the walks, so a larger batch means fewer updates and needs a higher rate.
_BATCH_SIZE, _INITIAL_LEARNING_RATE = 64, 0.03
# All pairs of a walk share their negatives. More lower the variance, at proportional cost.
_NEGATIVES_PER_WALK = 32


def _build_window_weights() -> Float[np.ndarray, "length length"]:
    """Returns the probability that word2vec's randomly sized window pairs two steps of a walk."""
    steps = np.arange(_WALK_LENGTH)
    distances = np.abs(steps[:, None] - steps)
    return np.where(distances > 0, np.maximum(_WINDOW_SIZE + 1 - distances, 0) / _WINDOW_SIZE, 0)


def _compute_negative_sampling_loss(
    embeddings: Embeddings, walks: Walks, negatives: Negatives
) -> Float[Array, ""]:
    centers, weights = embeddings[0][walks], _build_window_weights()
    positive_logits = jnp.einsum("bid,bjd->bij", centers, embeddings[1][walks])
    negative_logits = jnp.einsum("bid,bjd->bij", centers, embeddings[1][negatives])
    negative_counts = _NEGATIVES_PER_PAIR * weights.sum(axis=1)[None]
    negative_losses = negative_counts * jax.nn.softplus(negative_logits).mean(axis=2)
    positive_losses = jnp.sum(weights[None] * jax.nn.softplus(-positive_logits), axis=2)
    return jnp.mean(positive_losses + negative_losses)


def _compute_hierarchical_softmax_loss(embeddings: Embeddings, walks: Walks) -> Float[Array, ""]:
    """The tree is a binary heap indexed from 1, in which node i is the leaf `node_count + i`."""
    node_count = embeddings.shape[1]
    paths = (node_count + walks[..., None]) >> np.arange(node_count.bit_length())[None, None]
    parents, signs = paths >> 1, 2 * (paths & 1) - 1
    centers = embeddings[0][walks]
    logits = jnp.einsum("bid,bjkd->bijk", centers, signs[..., None] * embeddings[2][parents])
    negative_log_probs = jnp.sum(jax.nn.softplus(logits), axis=3, where=parents[:, None] > 0)
    return jnp.mean(jnp.sum(_build_window_weights()[None] * negative_log_probs, axis=2))


@partial(jax.jit, static_argnames=("step_count", "method"))
def _train_skipgram(
    key: PRNGKeyArray,
    graph: DeviceGraph,
    negative_probs: Float[Array, " nodes"],
    step_count: int,
    method: str,
) -> Embeddings:
    node_count = len(negative_probs)
    optimizer = optax.adam(optax.linear_schedule(_INITIAL_LEARNING_RATE, 0.0, step_count))

    def compute_loss(embeddings: Embeddings, walks: Walks, negatives: Negatives) -> Array:
        loss = _compute_negative_sampling_loss(embeddings, walks, negatives)
        if method == "deepwalk":
            loss += _compute_hierarchical_softmax_loss(embeddings, walks)
        return loss

    def take_step(state: tuple, key: PRNGKeyArray) -> tuple[tuple, None]:
        embeddings, opt_state = state
        walk_key, negative_key = jax.random.split(key)
        walks = sample_random_walks(
            walk_key, graph, _BATCH_SIZE, _WALK_LENGTH, *WALK_BIASES[method]
        )
        shape = _BATCH_SIZE, _NEGATIVES_PER_WALK
        negatives = jax.random.choice(negative_key, node_count, shape, p=negative_probs)
        gradients = jax.grad(compute_loss)(embeddings, walks.T, negatives)
        updates, opt_state = optimizer.update(gradients, opt_state)
        return (optax.apply_updates(embeddings, updates), opt_state), None

    init_key, train_key = jax.random.split(key)
    embeddings = jax.random.normal(init_key, (3, node_count, _EMBEDDING_SIZE)) / _EMBEDDING_SIZE
    step_keys = jax.random.split(train_key, step_count)
    (embeddings, _), _ = jax.lax.scan(
        take_step, (embeddings, optimizer.init(embeddings)), step_keys
    )
    return embeddings


def train_embeddings(
    key: PRNGKeyArray, graph: Graph, method: str
) -> Float[np.ndarray, "nodes size"]:
    """Learns node embeddings from the graph's structure.

    Args:
        key: The PRNG key.
        graph: Its direction, weights and labels are ignored.
        method: A key of `WALK_BIASES`.

    Returns:
        Each node's embedding as a center node.
    """
    labels = np.zeros(graph.num_nodes, np.int32)
    device_graph = build_device_graph(graph.undirected_adjacency, labels, graph.num_nodes)
    weights = graph.degrees**_UNIGRAM_EXPONENT
    step_count = math.ceil(_WALKS_PER_NODE * graph.num_nodes / _BATCH_SIZE)
    embeddings = _train_skipgram(key, device_graph, weights / weights.sum(), step_count, method)
    return np.asarray(embeddings)[0]
