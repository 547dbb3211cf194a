"""Inference of whether a row is a header.

A row of known column names is recognized while the table is located. A first row of unknown names
is decided afterwards, from the rows below it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from string import digits

import numpy as np
import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_list
from jaxgraphgen.io.inference.column_names import (
    ARROWS,
    ENDPOINT_AFFIXES,
    LABEL_NAMES,
    LIKELY_WEIGHT_NAMES,
    NODE_NAMES,
    POSSIBLE_NODE_NAMES,
    TAG_NAMES,
    WEAK_ENDPOINT_AFFIXES,
    is_pandas_default_header,
    match_endpoint_names,
    match_name,
    match_name_pair,
    match_synonyms,
    split_words,
)
from jaxgraphgen.io.inference.declarations import get_konect_header
from jaxgraphgen.io.inference.matrices import is_matrix
from jaxgraphgen.io.inference.numbers import is_number
from jaxgraphgen.io.inference.spellings import MISSING_VALUE_MARKERS
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import SAMPLE_COLUMN_COUNT, SAMPLE_ROW_COUNT, RawTable

# Tests whether the cells of a row are known column names.
type HeaderPredicate = Callable[[Sequence[str]], bool]

_NODE_TABLE_NAMES = LABEL_NAMES + TAG_NAMES + NODE_NAMES


def is_edge_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Test whether a row is certainly the header of an edge list.

    Args:
        cells: The row.
        options: Names given as `source`, `target` or `time` count as known; numbers do not.

    Returns:
        Whether the row has a given name, or known names for both endpoints.
    """
    names = options.source, options.target, options.time
    given_names = [name for name in names if not str(name).isdecimal()]
    if any(match_name(cells, name) for name in given_names):
        return True
    return match_endpoint_names(cells) is not None


def is_node_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Test whether a row is certainly the header of a table of labels, attributes or nodes.

    Args:
        cells: The row.
        options: A name given as `node` counts as known; a number does not.

    Returns:
        Whether the row has the given name, or a known name for the id column.
    """
    if not str(options.node).isdecimal() and match_name(cells, options.node):
        return True
    id_columns = match_synonyms(cells, NODE_NAMES)
    # In a list of words, a row such as `doc7,name` is data.
    is_data = (
        len(cells) == 2
        and 0 not in id_columns
        and cells[0]
        and not match_synonyms(cells[:1], LABEL_NAMES + TAG_NAMES)
    )
    return bool(id_columns) and not is_data


def has_only_known_names(cells: Sequence[str]) -> bool:
    """Test whether two cells begin the header of a table of any role.

    Args:
        cells: The first two cells of a row.

    Returns:
        Whether they name a source and a target, or an id and a label, a tag or a name.
    """
    id_columns = match_synonyms(cells, NODE_NAMES)
    is_node_header = 0 in id_columns and match_synonyms(cells[1:], _NODE_TABLE_NAMES)
    return bool(is_node_header or match_endpoint_names(cells))


def infer_edge_header(table: RawTable, options: ReadOptions) -> RawTable:
    """Decide whether the first row of an edge list is a header of unknown names or an edge.

    Args:
        table: The edge list. It is returned unchanged if it has a header already.
        options: Its `header` decides the cases that the cells do not.

    Returns:
        The table. Its header is the first row, a comment above it, KONECT's, or None.

    Raises:
        InputError: If the first row is ambiguous, or the table is an adjacency matrix.
    """
    if table.cells.empty or table.column_count < 2 or match_endpoint_names(table.header or ()):
        return table
    if konect_header := get_konect_header(table):
        return replace(table, header=konect_header)
    if options.source is None and is_matrix(table):
        raise InputError(
            f"{table.name} needs a row for each edge, not a matrix. If it has that, give --source "
            "and --target; from_scipy and from_pandas take a matrix."
        )
    if table.header is not None:
        return table
    return _select_header(table, _has_edge_header(table, options), "an edge", options)


def _select_header(
    table: RawTable, has_header: bool | None, alternative: str, options: ReadOptions
) -> RawTable:
    """Apply the first row if `has_header`, or else a commented header. None means ambiguous."""
    if has_header:
        return table.promote_first_row()
    if options.header is not False and (header := _find_commented_header(table)):
        return table.apply_header(header)
    if has_header is None:
        raise _make_ambiguous_header_error(table, alternative)
    return table


def _find_commented_header(table: RawTable) -> tuple[str, ...] | None:
    """Return the last comment above the data, if it names the columns and is not a sentence."""
    first_cell, *other_cells = table.comments[-1] if table.comments else [""]
    names = (*filter(None, [first_cell.lstrip("#% ")]), *other_cells)
    if len(names) != table.column_count or not all(names) or any(map(is_number, names)):
        return None
    has_known_names = match_name_pair(names, ENDPOINT_AFFIXES + WEAK_ENDPOINT_AFFIXES) or (
        len(names) > 1 and match_synonyms(names[:1], POSSIBLE_NODE_NAMES)
    )
    # A sentence has no tabs, and has a space after its marker. `Nodes: 8` is a statistic.
    is_delimited = table.separator == "\t" or (table.separator != " " and " " not in first_cell)
    is_header = has_known_names or (is_delimited and len(names) > 1 and ": " not in names[0])
    return names if is_header else None


def _has_edge_header(table: RawTable, options: ReadOptions) -> bool | None:
    first_row, body = table.first_row, table.cells.iloc[1:]
    if options.header or match_synonyms(first_row[2:], LIKELY_WEIGHT_NAMES):
        return True
    if options.header is None and _is_size_row(first_row, body):
        raise _make_ambiguous_header_error(table, "an edge")
    id_columns = [column for column, cell in enumerate(first_row) if cell and cell not in ARROWS]
    id_columns = id_columns[:2] or [0]
    ids = pd.concat([body[column] for column in id_columns])
    if is_pandas_default_header(first_row) and len(body):
        has_index = not first_row[0] and body[0].iloc[0] == "0"
        if has_index or not (options.header is False or ids.str.match(r"\d").any()):
            return True
    first_ids = [first_row[column] for column in id_columns]
    if any(is_number(cell) or _has_same_stem(cell, ids) for cell in first_ids):
        return False
    if _has_text_above_numbers(table) or match_name_pair(first_row, ENDPOINT_AFFIXES):
        return True
    if any(map(is_number, first_row)) or body.empty or options.header is False:
        return False
    return None


def infer_node_header(table: RawTable, known_ids: pd.Index, options: ReadOptions) -> RawTable:
    """Decide whether the first row of a node table is a header of unknown names or a node's row.

    Args:
        table: Labels, attributes or nodes. It is returned unchanged if it has a header already.
        known_ids: The node ids in the files read so far.
        options: Its `header` decides the cases that the cells do not.

    Returns:
        The table. Its header is the first row, a comment above it, or None.

    Raises:
        InputError: If the first row is ambiguous.
    """
    if table.header is not None or table.cells.empty:
        return table
    has_header = _has_node_header(table, known_ids, options)
    if has_header and not any(table.first_row[1:]) and table.column_count > 1:
        return table.drop_rows(table.cells.index == table.cells.index[0], "title row")
    return _select_header(table, has_header, "a node's row", options)


def _has_node_header(table: RawTable, known_ids: pd.Index, options: ReadOptions) -> bool | None:
    first_row, body = table.first_row, table.cells.iloc[1:]
    id_column = next(column for column, cell in enumerate(first_row) if cell)
    if first_row[id_column] in known_ids:
        return False
    if options.header is not None and not _has_text_above_numbers(table):
        return options.header
    if id_column in match_synonyms(first_row, POSSIBLE_NODE_NAMES):
        return True
    if is_number(first_row[id_column]):
        return False
    if _has_text_above_numbers(table):
        return True
    # A header's names do not recur in their columns, even if they are words such as `Community`.
    body = body[(body[0] != first_row[0]) | (body.iloc[:, -1] != first_row[-1])]  # No repeats.
    if any(_has_same_stem(cell, body[index]) for index, cell in enumerate(first_row[:2])):
        return False
    if match_synonyms(first_row, _NODE_TABLE_NAMES):
        return True
    return _has_title(table, known_ids) if table.column_count == 1 else None


def _has_title(table: RawTable, known_ids: pd.Index) -> bool | None:
    """Return whether a list of ids begins with a title. None means ambiguous."""
    has_space = table.sample_text(0).str.contains(" ").to_numpy()
    is_only_phrase = has_space[0] and has_space.sum() == 1 and not known_ids.str.contains(" ").any()
    if np.flatnonzero(np.diff(table.cells.index) > 1).tolist() == [0]:
        return True if is_only_phrase else None
    # `Team members` is a title, and `Ann Lee` an id.
    nouns = [word.removesuffix("s") for word in split_words(table.first_row[0])]
    has_node_noun = match_synonyms(nouns, NODE_NAMES + POSSIBLE_NODE_NAMES)
    return None if is_only_phrase and has_node_noun else False


def _make_ambiguous_header_error(table: RawTable, alternative: str) -> InputError:
    return table.make_error(
        table.cells.index[0],
        f"cannot tell whether {format_list(table.first_row)} is a header or {alternative}. "
        "Give --header or --no-header, which apply to all the files, or name the columns as in "
        '"source,target" and "node,label".',
    )


def _has_text_above_numbers(table: RawTable) -> bool:
    """Return whether a column is numeric in every row but the first."""
    for _, cells in table.cells.iloc[:SAMPLE_ROW_COUNT, :SAMPLE_COLUMN_COUNT].items():
        first_cell, other_cells = cells.iloc[0], cells.iloc[1:].dropna()
        is_text = isinstance(first_cell, str) and not is_number(first_cell)
        is_name = is_text and first_cell.lower() not in MISSING_VALUE_MARKERS
        if is_name and len(other_cells) and all(map(is_number, other_cells)):
            return True
    return False


def _has_same_stem(cell: str, other_cells: pd.Series) -> bool:
    """Return whether `cell` is one of `other_cells`, or differs from one in its trailing number."""
    stem = cell.rstrip(digits)
    if stem == cell:  # `user` is the name of a column of `user1` and `user2`, not one of them.
        return bool((other_cells == cell).any())
    return bool((other_cells.str.rstrip(digits) == stem).any())


def _is_size_row(first_row: list[str], body: pd.DataFrame) -> bool:
    """Return whether the row is the node count and the edge count, as in programming contests."""
    if first_row[1:] != [str(len(body))] or not first_row[0].isdecimal():
        return False
    max_id = pd.to_numeric(body.stack(), errors="coerce").max()
    return int(first_row[0]) - max_id in (0, 1)  # The ids count from 1 or from 0.
