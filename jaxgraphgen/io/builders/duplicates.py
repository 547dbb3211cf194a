"""Handling of several rows for one node: they are merged if they agree, and rejected otherwise."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.io.raw_table import RawTable

# For each row of a table, the index of its node.
RowNodes = Int[np.ndarray, " rows"]


def count_duplicate_rows(row_nodes: RowNodes) -> int:
    """Count the rows beyond the first of each node.

    Args:
        row_nodes: The node of each row.

    Returns:
        The number of rows minus the number of distinct nodes.
    """
    return len(row_nodes) - int(np.count_nonzero(np.bincount(row_nodes)))


def describe_duplicate_rows(table: RawTable, duplicate_count: int) -> list[str]:
    """Report merged rows.

    Args:
        table: The table that had them.
        duplicate_count: How many rows were merged into others.

    Returns:
        One note, or none if the count is 0.
    """
    rows = format_count(duplicate_count, "repeated row")
    return [f"Merged {rows} of {table.name}."] if duplicate_count else []


def select_node_rows(
    table: RawTable,
    column: int,
    values: Float[np.ndarray, " rows"],
    row_nodes: RowNodes,
    ids: pd.Index,
) -> Int[np.ndarray, " nodes"]:
    """Select the row that supplies each node's value in one column.

    Args:
        table, column: The origin of the values, for messages.
        values: The parsed value or the code of each row, NaN where unknown.
        row_nodes: The node of each row, as an index into `ids`.
        ids: The node ids of the graph.

    Returns:
        For each node, the index of a row with a known value, or -1.

    Raises:
        InputError: If two rows of a node have different known values.
    """
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(row_nodes[rows], kind="stable")]
    is_duplicate = np.diff(row_nodes[rows], prepend=-1) == 0
    check_duplicates_agree(table, column, values, row_nodes, ids, rows, is_duplicate)
    node_rows = np.full(len(ids), -1)
    node_rows[row_nodes[rows]] = rows
    return node_rows


def check_duplicates_agree(
    table: RawTable,
    column: int,
    values: Float[np.ndarray, " rows"],
    row_nodes: RowNodes,
    ids: pd.Index,
    sorted_rows: Int[np.ndarray, " selected"],
    is_duplicate: Bool[np.ndarray, " selected"],
) -> None:
    """Check that rows with the same key have the same value.

    Args:
        table, column, values, row_nodes, ids: As for `select_node_rows`.
        sorted_rows: The indices of the rows to compare, sorted by key.
        is_duplicate: For each of `sorted_rows`, whether it has the key of the preceding one.

    Raises:
        InputError: At the first conflict, with both lines.
    """
    conflicts = np.flatnonzero(is_duplicate[1:] & (np.diff(values[sorted_rows]) != 0))
    if len(conflicts):
        earlier, later = sorted_rows[conflicts[0] : conflicts[0] + 2]
        cells = table.cells[column]
        cause = (
            f"node {format_value(ids[row_nodes[later]])} has {format_value(cells.iloc[later])} "
            f"here but {format_value(cells.iloc[earlier])} in {table.row_noun} "
            f"{cells.index[earlier]}. Keep one."
        )
        raise table.make_error(cells.index[later], cause, column)
