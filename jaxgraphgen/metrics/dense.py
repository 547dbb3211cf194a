"""Conversion of ground-truth attribute matrices, which callers hold dense or sparse."""

import numpy as np
from jaxtyping import ArrayLike, Float
from scipy import sparse

type AttributeMatrix = Float[ArrayLike, "nodes attributes"] | sparse.sparray


def convert_to_dense(matrix: AttributeMatrix) -> Float[np.ndarray, "nodes attributes"]:
    """Convert a matrix to a NumPy array.

    Args:
        matrix: A NumPy, JAX or SciPy sparse matrix.

    Returns:
        An array of the same dtype, which is `matrix` itself if that is a NumPy array.
    """
    if isinstance(matrix, sparse.sparray | sparse.spmatrix):
        return matrix.toarray()
    return np.asarray(matrix)
