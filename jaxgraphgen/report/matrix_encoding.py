"""Converting a matrix over pairs of groups to and from its JSON form in a report."""

import numpy as np

from jaxgraphgen.metrics.mixing import MixingMatrix
from jaxgraphgen.report.schemas.matrix import ReportMatrix

# Nested lists are easier to use, but their size is quadratic in the number of groups: about 0.2 MB
# for each matrix at this limit. It is above the 201 groups that community detection can give.
MAX_DENSE_GROUPS = 250


def encode_matrix(matrix: MixingMatrix, default: float | None = 0) -> ReportMatrix:
    """Convert a matrix to built-in types.

    Args:
        matrix: Square, of integers or floats. NaN becomes None.
        default: The value of the cells that the sparse form omits.

    Returns:
        A list of rows, or a `SparseMatrix` if there are more than `MAX_DENSE_GROUPS` rows.
    """
    if len(matrix) <= MAX_DENSE_GROUPS:
        return _replace_nan_with_none(matrix).tolist()
    rows, columns = np.nonzero(~np.isnan(matrix) if default is None else matrix != default)
    return {
        "size": len(matrix),
        "default": default,
        "rows": rows.tolist(),
        "columns": columns.tolist(),
        "values": _replace_nan_with_none(matrix[rows, columns]).tolist(),
    }


def decode_matrix(encoded: ReportMatrix) -> MixingMatrix:
    """Invert `encode_matrix`.

    Args:
        encoded: A matrix of a report, in either form.

    Returns:
        A new square array of floats, with NaN for None.
    """
    if isinstance(encoded, list):
        return np.array(encoded, float).reshape(len(encoded), len(encoded))
    matrix = np.full((encoded["size"], encoded["size"]), encoded["default"], float)
    matrix[encoded["rows"], encoded["columns"]] = encoded["values"]
    return matrix


def _replace_nan_with_none(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.array(None), values)
