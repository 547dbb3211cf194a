"""Some nodes' attributes in fixed-shape blocks, so that no step holds nodes × attributes cells."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, Int
from scipy import sparse

from jaxgraphgen.encoding import Matrix
from jaxgraphgen.nang.sparse_ops import (
    SparsityPattern,
    build_sparsity_pattern,
    multiply_sparse_matrix,
)

# The cells that are decoded at a time. Larger blocks cost memory; several cost a recomputation.
_CELLS_PER_BLOCK = 1 << 21
# The density from which a dense product is faster than a sparse one.
_MIN_DENSE_DENSITY = 1 / 12


class RowBlock(NamedTuple):
    """The attributes of as many nodes as are decoded at a time.

    Attributes:
        nodes: Each row's node; -1 for padding.
        values: Dense rows with NaN for an unobserved cell, or else a list of entries.
        coordinates: The rows and columns of that list; None for dense rows.
    """

    nodes: Int[Array, " height"]
    values: Float[Array, "..."]
    coordinates: tuple[Int[Array, " entries"], Int[Array, " entries"]] | None

    def build_targets(
        self, width: int
    ) -> tuple[Float[Array, "height width"], Bool[Array, "height #width"]]:
        """Returns the block as a dense array of `width` columns, and which cells are observed."""
        if self.coordinates is None:
            return jnp.nan_to_num(self.values), ~jnp.isnan(self.values)
        dense = jnp.zeros((len(self.nodes), width), self.values.dtype)
        return dense.at[self.coordinates].add(self.values), self.nodes[:, None] >= 0


class AttributeRows(struct.PyTreeNode):
    """The attributes of some nodes.

    Attributes:
        blocks: The rows, as `RowBlock`s stacked on a leading axis.
        matrix: If they are sparse, also their pattern and entries as one matrix.
        row_count: The number of nodes.
        width: The number of attribute columns.
    """

    blocks: RowBlock
    matrix: tuple[SparsityPattern, Float[Array, " entries"]] | None
    row_count: int = struct.field(pytree_node=False)
    width: int = struct.field(pytree_node=False)

    @property
    def nodes(self) -> Int[Array, " rows"]:
        """Each row's node index."""
        return self.blocks.nodes.ravel()[: self.row_count]

    def to_dense(self) -> Float[Array, "rows width"]:
        """Returns the rows as one dense array, with 0 for an unobserved cell."""
        dense = jax.vmap(lambda block: block.build_targets(self.width)[0])(self.blocks)
        return dense.reshape(-1, self.width)[: self.row_count]

    def multiply_kernel(
        self, kernel: Float[Array, "width out"], dropout_fn: Callable[[Array], Array]
    ) -> Float[Array, "rows out"]:
        """Returns `dropout_fn(self.to_dense()) @ kernel`, without densifying sparse rows."""
        if self.matrix is None:
            return dropout_fn(self.to_dense()) @ kernel
        pattern, entries = self.matrix
        return multiply_sparse_matrix(pattern, dropout_fn(entries), kernel)

    def split_into_blocks(
        self, vectors: Float[Array, "rows size"]
    ) -> Float[Array, "blocks height size"]:
        """Returns `vectors`, one per row, padded and arranged like `blocks`."""
        nodes = self.blocks.nodes
        padded = jnp.pad(vectors, ((0, nodes.size - self.row_count), (0, 0)))
        return padded.reshape(*nodes.shape, -1)


def pack_rows(values: Matrix, nodes: Int[np.ndarray, " rows"]) -> AttributeRows:
    """Packs rows on the host, dense or sparse according to their density.

    Args:
        values: A row per node of the graph, with NaN for an unobserved cell.
        nodes: The rows to take; at least one.

    Returns:
        The rows, as NumPy arrays.
    """
    row_count, width = len(nodes), values.shape[1]
    height = -(-row_count // min(row_count, -(-row_count * width // _CELLS_PER_BLOCK)))
    block_count = -(-row_count // height)
    padding = 0, block_count * height - row_count
    block_nodes = np.pad(nodes.astype(np.int32), padding, constant_values=-1).reshape(-1, height)
    rows = sparse.csr_array(values[nodes], dtype=np.float32).sorted_indices()
    arrays: Any
    if 0 < rows.nnz < _MIN_DENSE_DENSITY * row_count * width and not np.isnan(rows.data).any():
        entries = rows.tocoo()
        block_rows, block_columns, block_values = _split_entries(entries, block_count, height)
        arrays = block_nodes, block_values, (block_rows, block_columns)
        matrix: Any = build_sparsity_pattern(entries.row, entries.col, rows.shape), entries.data
    else:
        dense = np.pad(rows.toarray(), (padding, (0, 0)), constant_values=np.nan)
        arrays, matrix = (block_nodes, dense.reshape(block_count, height, width), None), None
    return AttributeRows(RowBlock(*arrays), matrix, row_count, width)


def _split_entries(matrix: sparse.coo_array, block_count: int, height: int) -> list[np.ndarray]:
    """Returns each block's rows, columns and values. The padding adds 0 to a block's first cell."""
    blocks, rows = np.divmod(matrix.row, height)
    entry_counts = np.bincount(blocks, minlength=block_count)
    is_entry = np.arange(entry_counts.max()) < entry_counts[:, None]
    arrays = [np.zeros(is_entry.shape, dtype) for dtype in (np.int32, np.int32, np.float32)]
    for array, source in zip(arrays, (rows, matrix.col, matrix.data), strict=True):
        array[is_entry] = source
    return arrays


def sum_over_blocks(term_fn: Callable[..., Array], *stacks: Any) -> Array:
    """Sums a function over blocks, with one block's temporaries alive in either pass.

    Args:
        term_fn: Takes one slice of each of `stacks`.
        *stacks: Pytrees whose leading axis is the block.

    Returns:
        The sum.
    """
    first = jax.tree.map(lambda stack: stack[0], stacks)
    if len(jax.tree.leaves(stacks)[0]) == 1:
        return term_fn(*first)
    term_fn = jax.checkpoint(term_fn, prevent_cse=False)
    zero = jnp.zeros_like(jax.eval_shape(term_fn, *first))
    return jax.lax.scan(lambda total, slices: (total + term_fn(*slices), None), zero, stacks)[0]
