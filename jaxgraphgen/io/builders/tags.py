"""Construction of node attributes from a table with a row for each tag of a node."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from scipy import sparse

from jaxgraphgen.attributes import Column, Tags
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.io.builders.duplicates import (
    RowNodes,
    check_duplicates_agree,
    describe_duplicate_rows,
)
from jaxgraphgen.io.coercion import coerce_text, mask_missing_cells
from jaxgraphgen.io.identifiers import factorize_names, restore_integers
from jaxgraphgen.io.inference.column_roles import TagColumns
from jaxgraphgen.io.inference.numbers import parse_numeric_cells
from jaxgraphgen.io.inference.spellings import describe_suspicious_names
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import check_limit


def build_tags(
    table: RawTable, columns: TagColumns, row_nodes: RowNodes, ids: pd.Index, options: ReadOptions
) -> tuple[Tags, list[str]]:
    """Build the tags of a graph.

    Args:
        table: The list. A row with an empty tag or the value 0 makes its node known without
            giving it a tag.
        columns: Its tag and value columns.
        row_nodes: The node of each row, as an index into `ids`.
        ids: The node ids of the graph.
        options: Its `decimal` is used, and a row whose tag is in its `missing` is ignored.

    Returns:
        The tags, unknown for a node without a row, and notes.

    Raises:
        InputError: If a value is not a number, a node has two values for a tag, there are too many
            tags, or `options.types` is given.
    """
    if options.types:
        raise InputError(
            f"{table.name} is a list of tags, and --type is for the columns of a table."
        )
    tag_column, value_column = columns
    cells = mask_missing_cells(table.cells[tag_column], options.missing)
    codes, names = factorize_names(coerce_text(cells))
    check_limit(len(names), "tags", table.name)
    is_known = np.zeros(len(ids), bool)
    is_known[row_nodes[(cells.notna() | table.cells[tag_column].isna()).to_numpy()]] = True
    notes = describe_suspicious_names(names, "tags")

    has_tag = codes >= 0
    rows = np.flatnonzero(has_tag)
    pair_keys = row_nodes[rows] * np.int64(len(names)) + codes[rows]
    order = np.argsort(pair_keys, kind="stable")
    rows, is_duplicate = rows[order], np.diff(pair_keys[order], prepend=-1) == 0
    if value_column is not None and table.cells[value_column].isna().all():
        value_column = None
        notes.append(f"The column of values in {table.name} is empty.")
    if value_column is None:
        values = np.ones(len(codes))
    else:
        values = _parse_tag_values(table, value_column, has_tag, options)
        check_duplicates_agree(table, value_column, values, row_nodes, ids, rows, is_duplicate)
    notes += describe_duplicate_rows(table, int(is_duplicate.sum()))
    rows = rows[~is_duplicate]
    if zero_count := (values[rows] == 0).sum():
        zeros = format_count(zero_count, "value")
        notes.append(f"Took {zeros} of 0 to mean that a node lacks the tag.")
        rows = rows[values[rows] != 0]

    shape = (len(ids), len(names))
    matrix = sparse.csr_array((values[rows], (row_nodes[rows], codes[rows])), shape)
    names = restore_integers(names) if table.has_integer_dtype(tag_column) else names
    if value_column is None:
        return Tags(names, matrix, is_known), notes
    source_text = _collect_source_text(table.cells[value_column].iloc[rows], values[rows])
    return Tags(names, matrix, is_known, valued=True, given=source_text), notes


def _parse_tag_values(
    table: RawTable, column: int, has_tag: Bool[np.ndarray, " rows"], options: ReadOptions
) -> Float[np.ndarray, " rows"]:
    cells = table.cells[column]
    values = parse_numeric_cells(
        table, column, mask_missing_cells(cells, options.missing), options.decimal
    )
    if len(invalid_rows := np.flatnonzero(has_tag & np.isnan(values))):
        cell = cells.iloc[invalid_rows[0]]
        cause = "the value is missing" if pd.isna(cell) else f"{format_value(cell)} is not a number"
        advice = "For words or unknown cells, use a table with a column for each attribute."
        raise table.make_error(cells.index[invalid_rows[0]], f"{cause}. {advice}", column)
    return values


def _collect_source_text(cells: pd.Series, values: Float[np.ndarray, " rows"]) -> Column | None:
    """Return `Tags.given`: each distinct value, with the text of its first cell."""
    if cells.dtype != "str":
        return None
    distinct_values, first_rows = np.unique(values, return_index=True)
    return Column("value", "number", distinct_values, given=pd.Index(cells.array.take(first_rows)))
