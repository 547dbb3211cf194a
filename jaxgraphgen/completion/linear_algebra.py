"""Orthonormal bases and principal axes of tall, dense matrices."""

import numpy as np
from jaxtyping import Float

type Rows = Float[np.ndarray, "rows features"]

# The Gram matrix is accumulated in float64 over this many blocks, to avoid a full float64 copy.
_GRAM_BLOCK_COUNT = 16
# Eigenvalues of the Gram matrix below this fraction of the largest are rounding error.
_RANK_TOLERANCE = 1e-12
_MIN_EIGENVALUE = 1e-30
# Extra columns and passes of the randomized range finder, which trade time for accuracy.
_OVERSAMPLING = 8
_SUBSPACE_ITERATIONS = 3


def orthonormalize_columns(rows: Rows) -> Rows:
    """Finds an orthonormal basis from the eigenvectors of the Gram matrix.

    For a tall matrix this takes two products, and is several times as fast as QR.

    Args:
        rows: The matrix.

    Returns:
        Orthonormal columns with the same span. Those beyond the matrix's rank are 0.
    """
    blocks = (block.astype(np.float64) for block in np.array_split(rows, _GRAM_BLOCK_COUNT))
    eigenvalues, eigenvectors = np.linalg.eigh(sum(block.T @ block for block in blocks))
    is_nonzero = eigenvalues > _RANK_TOLERANCE * eigenvalues[-1]
    scales = np.where(is_nonzero, eigenvalues.clip(_MIN_EIGENVALUE) ** -0.5, 0)
    return rows @ (eigenvectors * scales).astype(rows.dtype)


def compute_principal_axes(
    rng: np.random.Generator, rows: Rows, rank: int
) -> Float[np.ndarray, "features rank"]:
    """Runs PCA by randomized subspace iteration (Halko, Martinsson and Tropp, 2011).

    Args:
        rng: Draws the initial subspace.
        rows: Centered observations.
        rank: The maximum number of axes.

    Returns:
        The leading right singular vectors, by decreasing singular value.
    """
    shape = rows.shape[1], min(rank + _OVERSAMPLING, *rows.shape)
    basis = rng.standard_normal(shape, np.float32)
    for _ in range(_SUBSPACE_ITERATIONS):
        basis = orthonormalize_columns(rows.T @ (rows @ basis))
    scores = rows @ basis
    return (basis @ np.linalg.eigh(scores.T @ scores)[1])[:, ::-1][:, :rank].astype(np.float32)
