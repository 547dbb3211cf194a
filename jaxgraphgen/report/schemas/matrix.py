"""The schema of a matrix from each group (row) to each group (column)."""

from typing import TypedDict


class SparseMatrix(TypedDict):
    """A square matrix in coordinate (COO) format.

    Attributes:
        size: The number of rows, and of columns.
        default: The value of every cell that is not listed.
        rows: The row index of each listed cell.
        columns: Its column index.
        values: Its value.
    """

    size: int
    default: float | None
    rows: list[int]
    columns: list[int]
    values: list[float | None]


# A list of rows for up to `matrix_encoding.MAX_DENSE_GROUPS` groups, and sparse for more.
ReportMatrix = list[list[float | None]] | SparseMatrix
