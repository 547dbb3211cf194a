"""Construction of node attributes from a table with a column for each attribute."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_list, format_value
from jaxgraphgen.io.builders.duplicates import (
    RowNodes,
    count_duplicate_rows,
    describe_duplicate_rows,
    select_node_rows,
)
from jaxgraphgen.io.identifiers import factorize_names
from jaxgraphgen.io.inference.column_roles import resolve_column
from jaxgraphgen.io.inference.column_types import parse_column
from jaxgraphgen.io.inference.declarations import find_layout_columns
from jaxgraphgen.io.inference.spellings import describe_merged_spellings, describe_suspicious_names
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import require_memory

# Estimated bytes of memory for each node and attribute. docs/limits.md quotes it.
_MEMORY_PER_CELL = 24
_KIND_DESCRIPTIONS = {
    "number": "numbers",
    "integer": "whole numbers",
    "boolean": "yes/no",
    "date": "dates",
    "category": "categories",
    "text": "free text or empty",
}


def build_attribute_table(
    table: RawTable,
    node_column: int | None,
    row_nodes: RowNodes,
    ids: pd.Index,
    options: ReadOptions,
) -> tuple[Table, list[str]]:
    """Build an attribute from every named column except the id column.

    Args:
        table: The table.
        node_column: Its id column, or None if it has none.
        row_nodes: The node of each row, as an index into `ids`.
        ids: The node ids of the graph.
        options: Its `types`, `missing` and `decimal` are used.

    Returns:
        The attributes, unknown for a node without a row, and notes that name their kinds.

    Raises:
        InputError: If a cell is invalid, the rows of a node conflict, `types` names no column, or
            memory is insufficient.
    """
    table.check_scalar_cells()
    column_indices = find_attribute_columns(table, node_column)
    cell_count = len(ids) * len(column_indices)
    require_memory(_MEMORY_PER_CELL * cell_count, f"Holding the attributes of {table.name}")
    kinds = {
        resolve_column(table, name, "--type"): kind for name, kind in options.column_kinds.items()
    }
    duplicate_count = count_duplicate_rows(row_nodes)
    node_rows = np.full(len(ids), -1)
    node_rows[row_nodes] = np.arange(len(row_nodes))
    columns = []
    for index in column_indices:
        column = parse_column(table, index, kinds.get(index), options)
        if duplicate_count:
            node_rows = select_node_rows(table, index, column.values, row_nodes, ids)
        values = np.append(column.values, np.nan)[node_rows]
        texts = None if column.given is None else column.given.take(node_rows, fill_value=np.nan)
        columns.append(replace(column, values=values, given=texts))
    notes = describe_duplicate_rows(table, duplicate_count) + describe_columns(columns)
    return Table(tuple(columns)), notes


def find_attribute_columns(table: RawTable, node_column: int | None) -> list[int]:
    """Find the columns of a table that hold attributes.

    Args:
        table: The table.
        node_column: Its id column, or None if it has none.

    Returns:
        The indices of the other data columns, except those of Gephi's layout.

    Raises:
        InputError: If there are none, two have the same name, or one is named "node".
    """
    columns = table.find_data_columns(node_column, *find_layout_columns(table))
    names = pd.Index(["node", *map(table.get_column_name, columns)])
    if names.has_duplicates:
        duplicate_name = format_value(names[names.duplicated()][0])
        raise InputError(f"{table.name} has two columns for {duplicate_name}. Rename one of them.")
    if not columns:
        raise InputError(
            f"{table.name} has no column of attributes beside the ids. If the columns were split "
            "wrongly, give --separator."
        )
    return columns


def describe_columns(columns: list[Column]) -> list[str]:
    """Report how the columns of a table were parsed.

    Args:
        columns: The columns, with their `given` cells.

    Returns:
        A note on their kinds, and notes on the spellings of their categories.
    """
    phrases = [
        f"{description} in {format_list(names)}"
        for kind, description in _KIND_DESCRIPTIONS.items()
        if (names := [column.name for column in columns if column.kind == kind])
    ]
    notes = [f"Found {'; '.join(phrases)}. --type overrules this."]
    for column in columns:
        if column.kind == "category" and column.levels is not None:
            levels, subject = column.levels.astype("str"), f"values of {format_value(column.name)}"
            if column.given is not None:
                spellings = factorize_names(column.given)[1]
                notes += describe_merged_spellings(spellings, levels, subject)
            notes += describe_suspicious_names(levels, subject)
    return notes
