"""Validation and factorization of the columns of a table that hold node ids."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Int

from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.identifiers import factorize_names
from jaxgraphgen.io.inference.table_bounds import drop_dashes_row
from jaxgraphgen.io.raw_table import RawTable

# Ids that show that rows were lost or that different nodes were merged, with their messages.
_INVALID_ID_PATTERNS = {
    r"[\t\n]": "holds a tab or a line break. Check the quotation marks, or give --separator.",
    r"^#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)$": "is a spreadsheet's error. Correct it.",
    r"^\d(?:[.,]\d+)?E\+\d\d$": "was rounded by a spreadsheet. Export the ids as text.",
}


class IndexedTable(NamedTuple):
    """A table whose node ids are factorized.

    Attributes:
        id_columns: The id column of a node table, or the source and target columns of an edge list.
        codes: For the concatenated cells of `id_columns`, their indices into `ids`.
        ids: The distinct ids of this table, as text in natural order.
    """

    table: RawTable
    id_columns: tuple[int, ...]
    codes: Int[np.ndarray, " cells"]
    ids: pd.Index


def index_table(table: RawTable, id_columns: tuple[int, ...]) -> IndexedTable:
    """Factorize the node ids of a table.

    Args:
        table: The table. A first row whose ids are dashes is dropped.
        id_columns: One column for a node table, or two for an edge list.

    Returns:
        The table and its ids.

    Raises:
        InputError: If an id is missing, or was corrupted by a spreadsheet or by a stray quote.
    """
    table = drop_dashes_row(table, id_columns)
    codes, ids = factorize_names(pd.concat(map(table.get_text, id_columns), ignore_index=True))
    is_invalid_id = np.asarray(ids.str.contains("|".join(_INVALID_ID_PATTERNS)))
    is_invalid_cell = np.append(is_invalid_id, True)[codes]  # A missing id has the code -1.
    if is_invalid_cell.any():
        row, index = np.argwhere(is_invalid_cell.reshape(len(id_columns), -1).T)[0]
        column = id_columns[index]
        cause = _describe_invalid_id(table.cells[column].iloc[row], len(id_columns) == 2)
        raise table.make_error(table.cells.index[row], cause, column)
    return IndexedTable(table, id_columns, codes, ids)


def _describe_invalid_id(cell: object, is_edge_list: bool) -> str:
    if pd.isna(cell):
        advice = " Nodes without an edge go in --nodes." if is_edge_list else ""
        return f"the id is missing.{advice}"
    message = next(
        message
        for pattern, message in _INVALID_ID_PATTERNS.items()
        if re.search(pattern, str(cell))
    )
    return f"the id {format_value(cell)} {message}"
