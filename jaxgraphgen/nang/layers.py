"""Graph convolution (Kipf and Welling, 2017) and dropout."""

from typing import NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import sparse

from jaxgraphgen.nang.sparse_ops import CsrIndices, build_csr_indices, multiply_symmetric_matrix
from jaxgraphgen.prng import murmur3_finalize


class NormalizedGraph(NamedTuple):
    """The result of `build_normalized_graph`, whose symmetry and order allow a faster convolution.

    Attributes:
        graph: Both directions of every edge and a self-loop at every node, sorted by receiver.
            `nodes` holds each node's index, and `edges` the GCN's coefficients.
        indptr: The offset of each receiver's first edge.
    """

    graph: jraph.GraphsTuple
    indptr: Int[Array, " nodes+1"]


def build_normalized_graph(adjacency: sparse.csr_array) -> NormalizedGraph:
    """Precomputes the GCN's coefficients D^-½ (A + I) D^-½ on the host.

    Args:
        adjacency: A, symmetric. Its weights are scaled to a mean of 1, so their unit is irrelevant.

    Returns:
        The graph, as NumPy arrays.
    """
    node_count = adjacency.shape[0]
    mean_weight = adjacency.data.mean() if adjacency.nnz else 1.0
    looped = (adjacency / mean_weight + sparse.eye_array(node_count)).tocsr().tocoo()
    scale = np.bincount(looped.row, looped.data, node_count) ** -0.5
    indices = build_csr_indices(looped.row, looped.col, node_count)
    graph = jraph.GraphsTuple(
        nodes=np.arange(node_count, dtype=np.int32),
        edges=(looped.data * scale[looped.row] * scale[looped.col]).astype(np.float32),
        receivers=indices.rows,
        senders=indices.columns,
        globals=None,
        n_node=np.array([node_count], np.int32),
        n_edge=np.array([looped.nnz], np.int32),
    )
    return NormalizedGraph(graph, indices.indptr)


def aggregate_neighbors(
    graph: jraph.GraphsTuple | NormalizedGraph, features: Float[Array, "nodes width"]
) -> Float[Array, "nodes width"]:
    """Sums, at each receiver, the senders' features times the edges' coefficients.

    Args:
        graph: Any `GraphsTuple` with a scalar per edge. A `NormalizedGraph` is faster on a CPU, but
            has only reverse-mode derivatives, and none in its coefficients.
        features: A vector per node.

    Returns:
        For a normalized graph, D^-½ (A + I) D^-½ `features`, as `jraph.GraphConvolution` gives.
    """
    if isinstance(graph, NormalizedGraph):
        indices = CsrIndices(graph.graph.receivers, graph.graph.senders, graph.indptr)
        return multiply_symmetric_matrix(indices, graph.graph.edges, features)
    chex.assert_equal_shape([graph.senders, graph.receivers, graph.edges])
    messages = graph.edges[:, None] * features[graph.senders]
    return jraph.segment_sum(messages, graph.receivers, len(features))


def apply_dropout(
    key: PRNGKeyArray, values: Float[Array, "*shape"], rate: float
) -> Float[Array, "*shape"]:
    """Applies inverted dropout.

    The mask is a keyed hash of each index, which fuses into the arithmetic around it. On a CPU,
    `jax.random.bernoulli` would cost as much as the layer's matrix product.

    Args:
        key: The PRNG key of the mask.
        values: The activations.
        rate: The fraction to zero, under 1.

    Returns:
        The masked values, divided by 1 − `rate`.
    """
    seed = jax.random.key_data(key)
    indices = jnp.arange(values.size, dtype=jnp.uint32).reshape(values.shape)
    bits = murmur3_finalize(murmur3_finalize(indices + seed[0]) ^ seed[-1])
    return values * jnp.where(bits >= np.uint32(rate * 2**32), 1 / (1 - rate), 0)


class Dropout(nn.Module):
    """`apply_dropout` if the module is applied with a "dropout" key; otherwise the identity."""

    rate: float

    def __call__(self, values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        if self.rate == 0 or not self.has_rng("dropout"):
            return values
        return apply_dropout(self.make_rng("dropout"), values, self.rate)
