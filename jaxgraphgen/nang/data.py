"""A graph and its known attributes as the arrays that NANG trains on."""

from typing import NamedTuple

import jax
import jraph
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float
from scipy import sparse

from jaxgraphgen.attributes import Attributes, Tags
from jaxgraphgen.encoding import Matrix, TableEncoder, fit_column_encoders
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph, validate_graph
from jaxgraphgen.nang.attribute_rows import AttributeRows, pack_rows
from jaxgraphgen.nang.config import NangConfig
from jaxgraphgen.nang.edge_targets import EdgeTargets, build_edge_targets
from jaxgraphgen.nang.layers import NormalizedGraph, build_normalized_graph

# The fraction of known nodes that validates by default, if that makes `_MIN_VALIDATION_COUNT`.
# Fewer nodes would select the iteration by noise.
_VALIDATION_FRACTION = 0.1
_MIN_VALIDATION_COUNT = 5
# With up to this many tags per rank of Recall@k, nearly any ranking recalls them all.
_MAX_TRIVIAL_TAGS_PER_RANK = 3


class AttributeMatrix(NamedTuple):
    """Attributes as NANG's matrix X.

    Attributes:
        values: A row per node. A dense row may have NaN for an unobserved cell.
        known: The nodes whose rows are read.
        binary: Whether all columns, or which ones, hold 0 or 1 and take weighted cross-entropy.
            The others take squared error, so give them comparable scales.
        means: Added to each column of a prediction, after `scales` has multiplied it.
        scales: With `means`, undoes a standardization of `values`.
        names: Each column's name. Training does not read them.
    """

    values: Matrix
    known: Bool[np.ndarray, " nodes"]
    binary: bool | Bool[np.ndarray, " columns"]
    means: float | Float[np.ndarray, " columns"] = 0.0
    scales: float | Float[np.ndarray, " columns"] = 1.0
    names: tuple[str, ...] = ()


class NangData(struct.PyTreeNode):
    """Everything that training and prediction read from a graph, as a pytree.

    Attributes:
        normalized_graph: The structure encoder's input, with the index of its fast path.
        edge_targets: The structure decoder's targets on the whole graph: the paper's A.
        train_edge_targets: The same among the training nodes, indexed by row of `train`: A_o.
        train: The attributes to learn from: X_o.
        validation: The attributes that select the best iteration, or None.
        binary: The columns that take cross-entropy; the others take squared error.
        means: See `AttributeMatrix`.
        scales: See `AttributeMatrix`.
        positive_weight: The weight of a 1 in a binary column, where a 0 has weight 1.
        validates_by_recall: Whether the validation score is Recall@k, or else minus the loss.
    """

    normalized_graph: NormalizedGraph
    edge_targets: EdgeTargets
    train_edge_targets: EdgeTargets
    train: AttributeRows
    validation: AttributeRows | None
    binary: Bool[Array, " columns"]
    means: Float[Array, " columns"]
    scales: Float[Array, " columns"]
    positive_weight: Float[Array, ""]
    validates_by_recall: bool = struct.field(pytree_node=False)

    @property
    def graph(self) -> jraph.GraphsTuple:
        """The graph with self-loops: node indices in `nodes`, the GCN's coefficients in `edges`."""
        return self.normalized_graph.graph

    @property
    def node_count(self) -> int:
        """The number of nodes in the graph."""
        return len(self.graph.nodes)


def encode_attributes(attributes: Attributes | None) -> AttributeMatrix:
    """Encodes a graph's attributes as `prepare_data` does by default.

    Args:
        attributes: `graph.attributes`.

    Returns:
        For tags, a column per tag in the order of `attributes.names`; valued tags are regressed.
        For a table, a standardized column per number and a 0/1 column named "column=level" per
        level of the other kinds. Free text is left out.

    Raises:
        InputError: There are no usable attributes.
    """
    if attributes is None:
        raise InputError("NANG has nothing to learn from: the graph has no attributes")
    if isinstance(attributes, Tags):
        names = tuple(map(str, attributes.names))
        return AttributeMatrix(
            attributes.values, attributes.known, not attributes.valued, names=names
        )
    encoders = fit_column_encoders(attributes)
    values, observed, group_indices, binary, _ = TableEncoder(encoders).encode(attributes)
    names = tuple(
        encoder.name if encoder.levels is None else f"{encoder.name}={encoder.levels[index]}"
        for encoder in encoders
        for index in range(encoder.width)
    )
    means, scales = np.array([(encoder.mean, encoder.scale) for encoder in encoders])[
        group_indices
    ].T
    values = np.where(observed[:, group_indices], values, np.nan)
    return AttributeMatrix(values, observed.any(axis=1), binary, means, scales, names)


def prepare_data(
    graph: Graph,
    config: NangConfig,
    *,
    attributes: AttributeMatrix | None = None,
    validation: Bool[np.ndarray, " nodes"] | None = None,
    rng: np.random.Generator | int = 0,
) -> NangData:
    """Converts a graph to device arrays. It runs on the host, so call it outside `jit`.

    Args:
        graph: Its weights shape the convolution. Its direction is ignored.
        config: The configuration that the data will be used with.
        attributes: The matrix to learn; by default `encode_attributes(graph.attributes)`.
        validation: A mask of known nodes that select the best iteration and are not trained on.
            By default a tenth of the known nodes, if that makes five.
        rng: A NumPy generator or its seed, which samples the default validation nodes and the
            non-edges.

    Returns:
        The data. Node indices are those of `graph.ids`.

    Raises:
        InputError: `graph` is not a `Graph`, an argument does not fit it, or no training node has a
            known attribute.
    """
    validate_graph(graph)
    rng = np.random.default_rng(rng)
    matrix = encode_attributes(graph.attributes) if attributes is None else attributes
    values, known, width = matrix.values, np.asarray(matrix.known), matrix.values.shape[1]
    validation = (
        _sample_validation_mask(rng, known) if validation is None else np.asarray(validation)
    )
    _validate_masks(graph.num_nodes, values, known, validation)
    train_nodes, validation_nodes = np.flatnonzero(known & ~validation), np.flatnonzero(validation)
    if len(train_nodes) == 0 or width == 0:
        raise InputError("NANG has nothing to learn from: no training node has a known attribute")
    binary, unweighted = np.full(width, matrix.binary, bool), graph.undirected_adjacency
    has_whole_rows = sparse.issparse(values) or not np.isnan(values[validation_nodes]).any()
    has_many_tags = binary.all() and width > _MAX_TRIVIAL_TAGS_PER_RANK * config.recall_cutoff
    data = NangData(
        normalized_graph=build_normalized_graph(graph.symmetric_adjacency),
        edge_targets=build_edge_targets(rng, unweighted),
        train_edge_targets=build_edge_targets(rng, unweighted[train_nodes][:, train_nodes]),
        train=pack_rows(values, train_nodes),
        validation=pack_rows(values, validation_nodes) if len(validation_nodes) else None,
        binary=binary,  # type: ignore[arg-type]
        means=np.full(width, matrix.means, np.float32),  # type: ignore[arg-type]
        scales=np.full(width, matrix.scales, np.float32),  # type: ignore[arg-type]
        positive_weight=np.float32(_compute_positive_weight(values[train_nodes], binary)),  # type: ignore[arg-type]
        validates_by_recall=bool(has_many_tags and has_whole_rows),
    )
    return jax.device_put(data)


def _sample_validation_mask(
    rng: np.random.Generator, known: Bool[np.ndarray, " nodes"]
) -> Bool[np.ndarray, " nodes"]:
    count, mask = int(_VALIDATION_FRACTION * known.sum()), np.zeros_like(known)
    mask[rng.permutation(np.flatnonzero(known))[:count]] = count >= _MIN_VALIDATION_COUNT
    return mask


def _validate_masks(
    node_count: int, values: Matrix, known: np.ndarray, validation: np.ndarray
) -> None:
    if values.shape[0] != node_count:
        raise InputError(f"attributes.values has {values.shape[0]:,} rows for {node_count:,} nodes")
    for name, mask in (("attributes.known", known), ("validation", validation)):
        if mask.dtype != bool or mask.shape != (node_count,):
            raise InputError(
                f"{name} must be a boolean mask of shape ({node_count},), "
                f"not {mask.dtype} of shape {mask.shape}"
            )
    if (validation & ~known).any():
        raise InputError("validation must mark only nodes whose attributes are known")


def _compute_positive_weight(values: Matrix, binary: Bool[np.ndarray, " columns"]) -> float:
    """Returns zeros ÷ non-zeros among the observed cells of the binary columns."""
    cells = sparse.csr_array(values[:, np.flatnonzero(binary)])
    positive_count = np.count_nonzero(~np.isnan(cells.data) & (cells.data != 0))
    negative_count = cells.shape[0] * cells.shape[1] - np.count_nonzero(cells.data)
    return negative_count / positive_count if negative_count and positive_count else 1.0
