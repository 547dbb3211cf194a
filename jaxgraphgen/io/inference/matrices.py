"""Recognition of a matrix that was given in place of an edge list."""

import re

import numpy as np
from jaxtyping import Shaped

from jaxgraphgen.io.inference.numbers import is_number
from jaxgraphgen.io.inference.spellings import MISSING_VALUE_MARKERS
from jaxgraphgen.io.raw_table import SAMPLE_COLUMN_COUNT, RawTable

# An edge list needs three columns for weights, and rarely has more numbers than a weight and a
# time. Between these sizes, a square table is a matrix only if its values suggest one.
_MIN_SIZE = 3
_MAX_EDGE_COLUMNS = 4
_ZERO = re.compile(r"0([.,]0+)?(e\+00)?")


def is_matrix(table: RawTable) -> bool:
    """Test for an adjacency or incidence matrix, with or without names for its rows and columns.

    Args:
        table: A table whose `header`, if any, does not name a source and a target.

    Returns:
        Whether it has the same ids on both axes, or its values are those of a matrix.
    """
    sample = table.cells.iloc[:SAMPLE_COLUMN_COUNT, :SAMPLE_COLUMN_COUNT]
    cells = sample.astype("str").fillna("").to_numpy(object)
    row_count, column_count = table.cells.shape
    if row_count == column_count >= _MIN_SIZE and not is_number(cells[0, 0]):
        has_axis_ids = (cells[0, 1:] == cells[1:, 0]).all()
        if has_axis_ids and all(map(_is_matrix_entry, cells[1, 1:])):
            return True
    return any(
        _has_matrix_values(
            cells[first_row:, first_column:], row_count - first_row == column_count - first_column
        )
        for first_row in (0, 1)
        for first_column in (0, 1)
    )


def _is_matrix_entry(cell: str) -> bool:
    return _is_zero(cell) or is_number(cell)


def _is_zero(cell: str) -> bool:
    return not cell or cell.lower() in MISSING_VALUE_MARKERS or bool(_ZERO.fullmatch(cell))


def _has_matrix_values(cells: Shaped[np.ndarray, "rows columns"], is_square: bool) -> bool:
    """Test the top left corner of a table's values. `is_square` describes all of them."""
    size = min(cells.shape)
    if size < _MIN_SIZE or not all(map(_is_matrix_entry, set(cells.flat))):
        return False
    # As endpoints, 0 and 1 would give a graph of two nodes.
    if set(cells[:, :_MIN_SIZE].flat) == {"0", "1"} and set(cells.flat) == {"0", "1"}:
        return True
    if not is_square:
        return False
    corner, diagonal = cells[:size, :size], set(cells.diagonal())
    # The weighted triangle `1 2 3`, `2 3 1`, `3 1 2` is symmetric too.
    is_symmetric = (corner == corner.T).all() and (size > _MIN_SIZE or len(diagonal) == 1)
    return bool(size > _MAX_EDGE_COLUMNS or is_symmetric or all(map(_is_zero, diagonal)))
