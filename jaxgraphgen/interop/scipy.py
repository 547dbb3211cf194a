"""Conversion from and to SciPy and NumPy adjacency matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.arrays import attach_node_data, build_graph_from_edges, check_row_count
from jaxgraphgen.io.coercion import coerce_ids, coerce_labels, coerce_nullable_dtypes
from jaxgraphgen.limits import check_limit


def from_scipy(
    matrix: Any,
    *,
    ids: Sequence[Any] | pd.Index | None = None,
    labels: Any = None,
    attributes: Any = None,
    directed: bool | None = None,
) -> Graph:
    """Convert an adjacency matrix.

    Args:
        matrix: A sparse or dense matrix of shape (nodes, nodes), whose rows are sources. The graph
            is weighted unless all entries are 0 or 1. The diagonal is dropped.
        ids: One id per row; by default 0, 1, 2...
        labels: One label per row, None or NaN where unknown. A mapping, Series or DataFrame that
            is keyed by ids is matched by id.
        attributes: A DataFrame (matched like `labels`), a matrix of shape (nodes, attributes) with
            NaN where unknown, or the `attributes` of a `Graph`. A matrix gives tags if it is
            sparse, binary or mostly zeros, and otherwise a table.
        directed: By default, whether the matrix differs from its transpose beyond rounding.

    Returns:
        A graph with the nodes in the order of the rows. It does not share memory with `matrix`.

    Raises:
        InputError: If the matrix is not square, an entry is negative or not finite, or another
            argument does not have one row per node.
    """
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    shape = matrix.shape
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"An adjacency matrix is square, but this one has the shape {shape}.")
    node_count = shape[0]
    check_limit(node_count, "nodes", "The matrix")
    if not np.can_cast(matrix.dtype, np.float64, "same_kind"):
        raise InputError(f"An adjacency matrix holds real numbers, not {matrix.dtype}.")
    # SciPy has no 16-bit floats.
    entries = sparse.coo_array(matrix.astype(np.float64, copy=sparse.issparse(matrix)))
    entries.sum_duplicates()
    entries.eliminate_zeros()
    weight_dtype = np.float64 if matrix.dtype.kind in "biu" else matrix.dtype
    weights = None if (entries.data == 1).all() else entries.data.astype(weight_dtype, copy=False)
    ids = coerce_ids(range(node_count) if ids is None else ids)
    check_row_count(ids, node_count, "ids")
    graph = build_graph_from_edges(ids, entries.row, entries.col, weights, directed)
    labels = coerce_nullable_dtypes(labels) if isinstance(labels, Mapping) else labels
    labels = _align_by_id(labels, ids, "labels")
    attributes = _align_by_id(attributes, ids, "attributes")
    return attach_node_data(graph, None if labels is None else coerce_labels(labels), attributes)


def _align_by_id(rows: Any, ids: pd.Index, argument_name: str) -> Any:
    """Reorder a pandas object that is keyed by ids. Anything else is in the order of `ids`."""
    if isinstance(rows, pd.DataFrame) and "node" in rows.columns:
        rows = rows.set_index("node")
    if not isinstance(rows, pd.Series | pd.DataFrame):
        return rows
    is_matched = rows.index.isin(ids) & ~rows.index.duplicated()
    if is_matched.all():
        return rows.reindex(ids)
    has_keys = not rows.index.equals(pd.RangeIndex(len(rows)))
    if has_keys and (is_matched.any() or not isinstance(ids, pd.RangeIndex)):
        raise InputError(
            f"The {argument_name} have a row for {format_value(rows.index[~is_matched][0])}, which "
            "is repeated or is not among the ids. If the rows follow the matrix, drop their index."
        )
    return rows


def to_scipy(graph: Graph) -> sparse.csr_array:
    """Convert a graph to its adjacency matrix, without ids, labels or attributes.

    Args:
        graph: The graph to convert.

    Returns:
        A new matrix of shape (nodes, nodes) in the order of `graph.ids`. A row is a source, and an
        entry is a weight, or 1 in an unweighted graph. It is symmetric unless `graph.directed`.
    """
    return graph.adjacency.copy()
