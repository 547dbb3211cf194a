"""Candidate columns: the part of a large tag vocabulary that is scored for each node."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.encoding import Matrix
from jaxgraphgen.metrics.dense import convert_to_dense

# A value for each candidate column of some nodes. In a table every column is a candidate.
type Block = Float[np.ndarray, "rows candidates"]

# The largest score of a padding column, far below that of a tag that occurs near the node.
_PADDING_SCORE = 1e-9


class CandidateColumns(NamedTuple):
    """The columns that are estimated for some nodes.

    Attributes:
        common_count: The number of leading columns, which are candidates for every node.
        rare_columns: Each node's further candidates. It has no columns if all are common.
    """

    common_count: int
    rare_columns: Int[np.ndarray, "rows rare"]

    @property
    def columns(self) -> Int[np.ndarray, "rows candidates"]:
        """The index of each candidate."""
        shape = len(self.rare_columns), self.common_count
        common = np.broadcast_to(np.arange(self.common_count), shape)
        return np.hstack([common, self.rare_columns]) if self.rare_columns.size else common

    def gather_entries(self, matrix: Matrix) -> Block:
        """Returns the candidates' entries of `matrix`, which has a row for each of the nodes."""
        if not self.rare_columns.shape[1]:
            return convert_to_dense(matrix)
        if isinstance(matrix, np.ndarray):
            return np.take_along_axis(matrix, self.columns, axis=1)
        matrix.sum_duplicates()
        rare = matrix[np.arange(len(self.rare_columns))[:, None], self.rare_columns]
        return np.hstack([convert_to_dense(matrix[:, : self.common_count]), convert_to_dense(rare)])

    def broadcast_row(self, row: Float[np.ndarray, " columns"]) -> Block:
        """Returns the candidates' entries of one `row` that applies to all the nodes."""
        common = np.tile(row[: self.common_count], (len(self.rare_columns), 1))
        return np.hstack([common, row[self.rare_columns]])


def find_top_sparse_columns(scores: sparse.csr_array, count: int) -> Int[np.ndarray, "rows count"]:
    """Finds the largest entries of each row without making the matrix dense.

    Args:
        scores: Positive entries, in at least `count` columns.
        count: The number of columns per row.

    Returns:
        Column indices by decreasing score. A row with too few entries is padded with the first
        columns of the matrix.
    """
    row_count = scores.shape[0]
    indices, indptr = np.tile(np.arange(count), row_count), count * np.arange(row_count + 1)
    padding = sparse.csr_array((_PADDING_SCORE / (1 + indices), indices, indptr), scores.shape)
    scores = scores + padding
    rows = np.arange(row_count, dtype=np.int64).repeat(np.diff(scores.indptr))
    # Positive floats sort as their bits do, so one sort of integers orders every row.
    order = np.argsort((rows << 32) - scores.data.astype(np.float32).view(np.int32))
    return scores.indices[order[scores.indptr[:-1, None] + np.arange(count)]]
