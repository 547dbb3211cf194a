"""Sparse matrix products. Their gradients are such products too, so none scatters on a CPU."""

from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jax.experimental.sparse import BCSR
from jaxtyping import Array, Float, Int

from jaxgraphgen.sharding import scale_batch_size

Entries = Float[Array, " entries"]
Dense = Float[Array, "rows width"]

# Inner products are computed this many at a time, so that the gathered rows stay in a CPU's cache.
_CPU_PAIRS_PER_CHUNK = 1 << 11


class CsrIndices(NamedTuple):
    """The coordinates of a matrix's entries, sorted by row. Row i starts at entry `indptr[i]`."""

    rows: Int[Array, " entries"]
    columns: Int[Array, " entries"]
    indptr: Int[Array, " height+1"]


class SparsityPattern(NamedTuple):
    """The indices of a matrix, and of its transpose, whose entries are `entries[permutation]`."""

    indices: CsrIndices
    transposed_indices: CsrIndices
    permutation: Int[Array, " entries"]


def build_csr_indices(rows: np.ndarray, columns: np.ndarray, height: int) -> CsrIndices:
    """Builds a matrix's indices on the host.

    Args:
        rows: Each entry's row, sorted. A coordinate may repeat.
        columns: Each entry's column.
        height: The number of rows.

    Returns:
        Int32 indices.
    """
    indptr = np.searchsorted(rows, np.arange(height + 1))
    return CsrIndices(*(array.astype(np.int32) for array in (rows, columns, indptr)))  # type: ignore[arg-type]


def build_sparsity_pattern(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> SparsityPattern:
    """Builds the indices of a matrix and its transpose on the host.

    Args:
        rows: Each entry's row, sorted. A coordinate may repeat.
        columns: Each entry's column.
        shape: The matrix's shape.

    Returns:
        The pattern.
    """
    permutation = np.argsort(columns, kind="stable").astype(np.int32)
    transposed = build_csr_indices(columns[permutation], rows[permutation], shape[1])
    return SparsityPattern(build_csr_indices(rows, columns, shape[0]), transposed, permutation)  # type: ignore[arg-type]


def multiply_csr(indices: CsrIndices, entries: Entries, dense: Dense) -> Dense:
    """Multiplies a sparse matrix by a dense one. To differentiate, use the next two functions.

    An accelerator fuses jraph's gather and segment sum. A CPU would write every message to memory
    first, so there JAX's CSR kernel computes the same sum.

    Args:
        indices: The sparse matrix's indices.
        entries: Its values.
        dense: The right operand.

    Returns:
        The product.
    """
    chex.assert_equal_shape([indices.rows, entries])
    chex.assert_rank(dense, 2)
    return jax.lax.platform_dependent(
        indices, entries.astype(dense.dtype), dense, cpu=_call_csr_kernel, default=_sum_messages
    )


# BCSR's own batching rule leaves the kernel, and is ten times slower than a loop over it.
@jax.custom_batching.sequential_vmap
def _call_csr_kernel(indices: CsrIndices, entries: Entries, dense: Dense) -> Dense:
    shape = len(indices.indptr) - 1, len(dense)
    return BCSR((entries, indices.columns, indices.indptr), shape=shape) @ dense


def _sum_messages(indices: CsrIndices, entries: Entries, dense: Dense) -> Dense:
    messages, height = entries[:, None] * dense[indices.columns], len(indices.indptr) - 1
    return jraph.segment_sum(messages, indices.rows, height, indices_are_sorted=True)


def _multiply_transposed_matrix(pattern: SparsityPattern, entries: Entries, dense: Dense) -> Dense:
    return multiply_csr(pattern.transposed_indices, entries[pattern.permutation], dense)


@jax.custom_vjp
def multiply_symmetric_matrix(indices: CsrIndices, entries: Entries, dense: Dense) -> Dense:
    """Multiplies a constant, symmetric sparse matrix by a dense one.

    Args:
        indices: The sparse matrix's indices.
        entries: Its values, which get no gradient.
        dense: The right operand.

    Returns:
        The product.
    """
    return multiply_csr(indices, entries, dense)


multiply_symmetric_matrix.defvjp(
    lambda indices, entries, dense: (multiply_csr(indices, entries, dense), (indices, entries)),
    lambda matrix, cotangent: (None, None, multiply_csr(matrix[0], matrix[1], cotangent)),
)


@jax.custom_vjp
def multiply_sparse_matrix(pattern: SparsityPattern, entries: Entries, dense: Dense) -> Dense:
    """Multiplies any constant sparse matrix by a dense one.

    Args:
        pattern: The sparse matrix's pattern.
        entries: Its values, which get no gradient.
        dense: The right operand.

    Returns:
        The product.
    """
    return multiply_csr(pattern.indices, entries, dense)


multiply_sparse_matrix.defvjp(
    lambda pattern, entries, dense: (
        multiply_sparse_matrix(pattern, entries, dense),
        (pattern, entries),
    ),
    lambda matrix, cotangent: (
        None,
        None,
        _multiply_transposed_matrix(matrix[0], matrix[1], cotangent),
    ),
)


@jax.custom_vjp
def compute_inner_products(pattern: SparsityPattern, vectors: Dense) -> Entries:
    """Computes a sampled dense-dense product (SDDMM).

    Args:
        pattern: The pairs of rows.
        vectors: A vector per row.

    Returns:
        The entries of `vectors @ vectors.T` at the pattern's coordinates.
    """
    pair_count = len(pattern.permutation)
    chunk_count = -(-pair_count // scale_batch_size(_CPU_PAIRS_PER_CHUNK))
    padding = 0, -pair_count % chunk_count
    chunks = [jnp.pad(end, padding).reshape(chunk_count, -1) for end in pattern.indices[:2]]
    sums = jax.lax.map(lambda ends: jnp.sum(vectors[ends[0]] * vectors[ends[1]], axis=1), chunks)
    return sums.ravel()[:pair_count]


def _compute_inner_products_bwd(
    residuals: tuple[SparsityPattern, Dense], cotangent: Entries
) -> Any:
    pattern, vectors = residuals
    row_cotangent = multiply_csr(pattern.indices, cotangent, vectors)
    return None, row_cotangent + _multiply_transposed_matrix(pattern, cotangent, vectors)


compute_inner_products.defvjp(
    lambda *inputs: (compute_inner_products(*inputs), inputs), _compute_inner_products_bwd
)
