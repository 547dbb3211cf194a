"""NANG's two encoders, two decoders and discriminator."""

from collections.abc import Mapping

import flax.linen as nn
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float

from jaxgraphgen.nang.attribute_rows import AttributeRows
from jaxgraphgen.nang.config import NangConfig
from jaxgraphgen.nang.layers import Dropout, NormalizedGraph, aggregate_neighbors

Latents = Float[Array, "nodes latent"]
type Networks = Mapping[str, nn.Module]

NETWORK_NAMES = (
    "attribute_encoder",
    "structure_encoder",
    "attribute_decoder",
    "structure_decoder",
    "discriminator",
)
# The authors' initializers: PyTorch's default, and Glorot's with a gain of √2.
DENSE_INIT = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
GRAPH_INIT = nn.initializers.variance_scaling(2.0, "fan_avg", "uniform")


class MLP(nn.Module):
    """Two dense layers with ReLU and dropout between them: the paper's D_X, D_A and D.

    Attributes:
        hidden_size: The width of the first layer.
        output_size: The width of the second.
        dropout_rate: The fraction of hidden units dropped when there is a "dropout" key.
    """

    hidden_size: int
    output_size: int
    dropout_rate: float

    @nn.compact
    def __call__(self, inputs: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        """Returns the second layer's output, without an activation, for each row of `inputs`."""
        hidden = nn.relu(nn.Dense(self.hidden_size, kernel_init=DENSE_INIT)(inputs))
        hidden = Dropout(self.dropout_rate)(hidden)
        return nn.Dense(self.output_size, kernel_init=DENSE_INIT)(hidden)


class AttributeEncoder(nn.Module):
    """The paper's G_X: a two-layer MLP whose input may stay sparse.

    Attributes:
        hidden_size: The width of the first layer.
        latent_size: The width of the output.
        dropout_rate: The fraction of inputs and hidden units dropped when there is a "dropout" key.
    """

    hidden_size: int
    latent_size: int
    dropout_rate: float

    @nn.compact
    def __call__(self, rows: AttributeRows | Float[Array, "rows columns"]) -> Latents:
        """Returns a latent for each of `rows`."""
        width = rows.width if isinstance(rows, AttributeRows) else rows.shape[1]
        kernel = self.param("kernel", DENSE_INIT, (width, self.hidden_size), jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (1, self.hidden_size), jnp.float32)
        input_dropout = Dropout(self.dropout_rate)
        if isinstance(rows, AttributeRows):
            hidden = rows.multiply_kernel(kernel, input_dropout)
        else:
            hidden = input_dropout(rows) @ kernel
        hidden = Dropout(self.dropout_rate)(nn.relu(hidden + bias))
        return nn.Dense(self.latent_size, kernel_init=DENSE_INIT)(hidden)


class StructureEncoder(nn.Module):
    """The paper's G_A: a two-layer GCN on identity features, so its first kernel is a table.

    Attributes:
        hidden_size: The width of the first layer.
        latent_size: The width of the output.
        dropout_rate: The fraction of hidden units dropped when there is a "dropout" key.
    """

    hidden_size: int
    latent_size: int
    dropout_rate: float

    @nn.compact
    def __call__(self, graph: jraph.GraphsTuple | NormalizedGraph) -> Latents:
        """Returns a latent for each node of `graph`, such as `NangData.graph`."""
        node_count = len((graph.graph if isinstance(graph, NormalizedGraph) else graph).nodes)
        table = self.param("table", GRAPH_INIT, (node_count, self.hidden_size), jnp.float32)
        hidden = Dropout(self.dropout_rate)(nn.elu(self.convolve_features(graph, table)))
        projected = nn.Dense(self.latent_size, use_bias=False, kernel_init=GRAPH_INIT)(hidden)
        return nn.elu(self.convolve_features(graph, projected))

    @nn.nowrap
    def convolve_features(
        self, graph: jraph.GraphsTuple | NormalizedGraph, features: Array
    ) -> Array:
        """Returns `features` aggregated over each node's neighborhood in `graph`."""
        return aggregate_neighbors(graph, features)


class GraphConvolutionEncoder(StructureEncoder):
    """`StructureEncoder` on `jraph.GraphConvolution`, as a starting point for other jraph models.

    It has the same parameters and, on an unweighted graph, the same output. It ignores edge
    weights, and is slower on a CPU.
    """

    @nn.nowrap
    def convolve_features(self, graph: jraph.GraphsTuple, features: Array) -> Array:
        """Returns `features` aggregated over each node's neighborhood in `graph`."""
        # `NangData.graph` already has its self-loops.
        convolution = jraph.GraphConvolution(lambda nodes: nodes, add_self_edges=False)
        return convolution(graph._replace(nodes=features)).nodes


def build_networks(config: NangConfig, attribute_count: int) -> dict[str, nn.Module]:
    """Builds the paper's networks.

    Args:
        config: Gives the widths and the dropout rate.
        attribute_count: The number of attribute columns.

    Returns:
        A module for each of `NETWORK_NAMES`.
    """
    hidden, latent, dropout = config.hidden, config.latent, config.dropout
    return {
        "attribute_encoder": AttributeEncoder(hidden, latent, dropout),
        "structure_encoder": StructureEncoder(hidden, latent, dropout),
        "attribute_decoder": MLP(hidden, attribute_count, dropout),
        "structure_decoder": MLP(latent, latent, dropout),
        "discriminator": MLP(latent, 1, dropout),
    }


def adapt_inputs(network: nn.Module, inputs: object) -> object:
    """Converts an encoder's input from its optimized layout, unless it is the default encoder.

    Args:
        network: Any of the networks.
        inputs: Its input.

    Returns:
        A dense array for `AttributeRows`, a `GraphsTuple` for a `NormalizedGraph`, or `inputs`.
    """
    if type(network) in (AttributeEncoder, StructureEncoder):
        return inputs
    if isinstance(inputs, AttributeRows):
        return inputs.to_dense()
    return inputs.graph if isinstance(inputs, NormalizedGraph) else inputs
