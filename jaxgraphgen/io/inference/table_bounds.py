"""Separation of a table's data rows from titles, comments, rules and totals."""

import re
from collections.abc import Iterable
from dataclasses import replace
from statistics import mode

import numpy as np
import pandas as pd
from jaxtyping import Bool

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_list
from jaxgraphgen.io.inference.headers import HeaderPredicate, has_only_known_names
from jaxgraphgen.io.inference.numbers import is_number
from jaxgraphgen.io.raw_rows import HEAD_ROW_COUNT, RawRows, Row
from jaxgraphgen.io.raw_table import SAMPLE_ROW_COUNT, RawTable
from jaxgraphgen.limits import check_limit, require_memory

# A row that begins with one of these may be a comment, or an id such as a hashtag.
_COMMENT_MARKERS = ("#", "%", "```")
_CERTAIN_COMMENT = re.compile(r"[#%]+\s|```")
# Rows that begin with `#word` are data if they are more than this fraction of a headerless table.
_MAX_COMMENT_FRACTION = 0.5
# The search for the header ends here. Deeper down, a match is more likely to be data.
_MAX_TITLE_ROWS = 30
# Estimated bytes of memory for each cell of the padded table, without its text.
_MEMORY_PER_CELL = 16
_TOTALS_LABELS = ("total", "totals", "sum", "grand total", "average", "mean")


def locate_table(rows: RawRows, is_header: HeaderPredicate, known_ids: pd.Index) -> RawTable:
    """Extract the table from the rows of a file, without titles and comments.

    Args:
        rows: The rows of the file.
        is_header: Tests whether a row consists of known column names.
        known_ids: The node ids in the files read so far. A row that begins with one is no title.

    Returns:
        The table, with remarks on the skipped rows. Its `header` is None unless `is_header`
        accepts a row, and its first row may then still be a header of unknown names.

    Raises:
        InputError: If there are no rows, a row has too many cells, data is above the table, or
            a second table is below it.
    """
    head = rows.ragged_rows[:HEAD_ROW_COUNT]
    check_limit(max(map(_get_row_length, head), default=0), "columns", rows.name)
    head = [row for row in head if not _is_certain_comment(row.cells[0], rows.separator)]
    if not head and rows.regular_rows is None:
        raise InputError(f"{rows.name} has no rows of data.")
    # `mode` returns the first of equally frequent values, and later rows are less often titles.
    modal_cell_count = mode(len(row.cells) for row in reversed(head)) if head else 0
    header = _find_header(rows, modal_cell_count, is_header)
    first_line = header.line + 1 if header else _find_first_data_line(head, known_ids)
    column_count = max(modal_cell_count, len(header.cells) if header else 0)
    body = [row for row in rows.ragged_rows if row.line >= first_line]
    data_rows = [row for row in body if not _is_ragged_comment(row, rows.separator, column_count)]
    table = RawTable(
        rows.name,
        _build_cells(rows, data_rows, header),
        header=None,
        format_description=rows.format_description,
        row_noun=rows.row_noun,
        separator=rows.separator,
    )
    top_line = header.line if header else first_line
    table = _report_titles(table, [row for row in rows.ragged_rows if row.line < top_line])
    if not table.cells.empty:
        table = _drop_comments(table, rows.is_unquoted, has_header=header is not None)
        if comment_count := len(body) - len(data_rows):
            comments = format_count(comment_count, "comment")
            table = table.add_remark(f"skipped {comments} among the rows")
        _check_no_second_table(table, header)
        data_line = table.cells.index.min()
        rows_above = (row for row in rows.ragged_rows[:HEAD_ROW_COUNT] if row.line < data_line)
        comments_above = tuple(row.cells for row in rows_above if _has_comment_marker(row))
        table = replace(table, comments=comments_above)
    if header:
        padded_names = (*header.cells, *[""] * table.column_count)
        table = table.apply_header(padded_names[: table.column_count])
    return table


def drop_totals_row(table: RawTable, id_lists: Iterable[pd.Series | pd.Index]) -> RawTable:
    """Drop a last row such as `Total,,15.5` from a file.

    Args:
        table: The table. One from an in-memory object is returned unchanged.
        id_lists: Node ids from other rows or files. A row that begins with one of them is data.

    Returns:
        The table without the row, and with a remark if there was one.
    """
    first_cell, *other_cells = [*map(str, table.cells.iloc[-1:].stack().dropna())] or [""]
    is_totals_row = (
        table.is_from_file
        and first_cell.lower().rstrip(":") in _TOTALS_LABELS
        and all(map(is_number, other_cells))
        and not any((ids == first_cell).any() for ids in id_lists)
    )
    if not is_totals_row:
        return table
    return table.drop_rows(np.arange(len(table.cells)) == len(table.cells) - 1, "totals row")


def drop_dashes_row(table: RawTable, id_columns: tuple[int, ...]) -> RawTable:
    """Drop a Markdown rule or a row of units, such as `-,-,hours`, from below a file's header.

    Args:
        table: The table. One from an in-memory object is returned unchanged.
        id_columns: The columns in which such a row has only dashes. It has no number in any column.

    Returns:
        The table without the row, and with a remark if there was one.
    """
    first_row = table.cells.iloc[:1].astype("str")
    is_dashes_row = (
        table.is_from_file
        and not first_row.empty
        and all(first_row[column].str.fullmatch("[-:]+").all() for column in id_columns)
        and not any(map(is_number, first_row.stack().dropna()))
    )
    if not is_dashes_row:
        return table
    return table.drop_rows(np.arange(len(table.cells)) == 0, "row of dashes")


def _get_row_length(row: Row) -> int:
    """Return the number of cells, without trailing empty ones."""
    return max((column + 1 for column, cell in enumerate(row.cells) if cell), default=0)


def _count_non_empty_cells(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _has_comment_marker(row: Row) -> bool:
    return row.cells[0].startswith(_COMMENT_MARKERS)


def _is_certain_comment(first_cell: str, separator: str | None) -> bool:
    """Return whether a row begins with a marker and a space, unlike a hashtag."""
    return bool(_CERTAIN_COMMENT.match(first_cell + " " if separator == " " else first_cell))


def _is_ragged_comment(row: Row, separator: str | None, column_count: int) -> bool:
    """Return whether a row has a comment marker and another cell count than the table."""
    if separator is None:  # The rows of a worksheet end at their last non-empty cell.
        return _get_row_length(row) == 1 < column_count and _is_certain_comment(row.cells[0], None)
    return len(row.cells) != column_count and _has_comment_marker(row)


def _find_header(rows: RawRows, modal_cell_count: int, is_header: HeaderPredicate) -> Row | None:
    """Return the first row of known column names, even if it is commented out."""
    is_space_separated = rows.separator == " "
    title_count = 0
    for row in rows.ragged_rows[:HEAD_ROW_COUNT]:
        cells = row.cells
        # A cell that is only `#` names a column of row numbers.
        is_commented = _has_comment_marker(row) and (cells[0] != "#" or is_space_separated)
        if is_commented:
            first_name = cells[0].lstrip("#% ")
            cells = [first_name, *cells[1:]] if first_name else cells[1:]
        # A sentence can contain "from" and "to", but rarely has the cell count of the table too.
        may_be_sentence = is_commented or is_space_separated
        if (
            (len(cells) == modal_cell_count or not may_be_sentence)
            and (modal_cell_count == 1 or _count_non_empty_cells(cells) > 1)
            and is_header(cells)
        ):
            return Row(row.line, cells)
        title_count += not is_commented
        if title_count > _MAX_TITLE_ROWS:
            break
    return None


def _find_first_data_line(head: list[Row], known_ids: pd.Index) -> int:
    """Skip titles: rows of one cell, or of fewer cells than the table and above an empty row."""
    if not head:
        return 0
    cell_counts = [_count_non_empty_cells(row.cells) for row in head]
    modal_cell_count = mode(reversed(cell_counts))
    start = 0
    for index, cell_count in enumerate(cell_counts[: min(_MAX_TITLE_ROWS, len(head) - 1)]):
        first_cell = head[index].cells[0]
        is_full_row = cell_count >= modal_cell_count and not first_cell.startswith("sep=")
        is_above_empty_row = head[index + 1].line > head[index].line + 1
        # `z,` directly above a node's row may be a node without a label.
        is_above_node = head[index + 1].cells[0] in known_ids and not is_above_empty_row
        may_be_node = is_above_node and len(head[index].cells) > 1 and " " not in first_cell
        if first_cell in known_ids or is_full_row or may_be_node:
            break
        if is_above_empty_row or (cell_count == 1 and start == index):
            start = index + 1
    return head[start].line


def _build_cells(rows: RawRows, ragged_rows: list[Row], header: Row | None) -> pd.DataFrame:
    """Merge `ragged_rows` with the regular rows. Short rows are padded; long ones are errors."""
    reference_row = header or (ragged_rows[0] if ragged_rows else Row(0, []))
    column_count = _get_row_length(reference_row)
    if not header and ragged_rows:
        column_count = max(column_count, mode(map(_get_row_length, ragged_rows[:HEAD_ROW_COUNT])))
    regular_rows = pd.DataFrame() if rows.regular_rows is None else rows.regular_rows
    cell_count = column_count * (len(ragged_rows) + len(regular_rows))
    require_memory(_MEMORY_PER_CELL * cell_count, f"Reading {rows.name}")
    overlong_lines = [row.line for row in ragged_rows if any(row.cells[column_count:])]
    overlong_lines += list(regular_rows.iloc[:, column_count:].dropna(how="all").index[:1])
    if overlong_lines:
        raise InputError(
            f"{rows.name}, {rows.row_noun} {min(overlong_lines)}: more cells than the "
            f"{column_count} of {rows.row_noun} {reference_row.line}. Name every column, and put "
            "quotes around a cell with a separator."
        )
    padded_rows = [
        row.cells[:column_count] + [""] * (column_count - len(row.cells)) for row in ragged_rows
    ]
    lines = [row.line for row in ragged_rows]
    cells = pd.DataFrame(padded_rows, lines, range(column_count), dtype="str")
    cells = cells.mask(cells == "")
    if len(regular_rows):
        regular_rows = regular_rows.reindex(columns=range(column_count)).astype("str")
        cells = pd.concat([cells, regular_rows.dropna(how="all")]).sort_index()
    return cells


def _report_titles(table: RawTable, rows_above: list[Row]) -> RawTable:
    """Add a remark on the skipped titles, or raise InputError if one of them is probably data."""
    titles = [row for row in rows_above if not _has_comment_marker(row)]
    for line, cells in titles:
        # A number in the second cell, as in `Nodes: 5`, could equal an id by coincidence.
        possible_ids = [cells[0], *filter(str.isalpha, cells[1:2])]
        if _count_non_empty_cells(cells) > 1 and table.cells.isin(possible_ids).any(axis=None):
            raise table.make_error(line, "this looks like data, but it is above the table.")
    if not titles:
        return table
    texts = format_list([" ".join(row.cells).strip() for row in titles], 2)
    return table.add_remark(f"skipped {format_count(len(titles), 'title row')} {texts}")


def _check_no_second_table(table: RawTable, header: Row | None) -> None:
    """Reject another header, or the edges among the nodes above, after an empty row or comment."""
    rows_below_gaps = np.flatnonzero(np.diff(table.cells.index) > 1)[:SAMPLE_ROW_COUNT] + 1
    for line, *cells in table.cells.iloc[rows_below_gaps, :2].fillna("").itertuples():
        if has_only_known_names(cells) and not (header and cells == header.cells[:2]):
            cause = f"{format_list(cells)} begins a second table. Save each table as a file."
            raise table.make_error(line, cause)
    if len(rows_below_gaps) and table.column_count > 1 and not header:
        nodes, edges = (
            table.cells.iloc[: rows_below_gaps[0]],
            table.cells.iloc[rows_below_gaps[0] :],
        )
        ids = nodes[0]
        if ids.is_unique and not nodes[1].isin(ids).any() and edges[[0, 1]].stack().isin(ids).all():
            cause = "a section of edges follows a section of nodes, as in TGF. Save each as a file."
            raise table.make_error(edges.index[0], cause)


def _drop_comments(
    table: RawTable, is_unquoted: Bool[np.ndarray, " lines"] | None, has_header: bool
) -> RawTable:
    """Drop comment rows. `#word` begins a data row below a header, or among other hashtags."""
    first_cells = table.cells[0]
    has_marker = first_cells.str.startswith(_COMMENT_MARKERS).to_numpy(bool)
    if not has_marker.any():
        return table
    is_comment = np.zeros_like(has_marker)
    is_comment[has_marker] = [
        _is_certain_comment(cell, table.separator) for cell in first_cells[has_marker]
    ]
    is_comment[is_comment] = ~_is_first_cell_id(table.cells, is_comment, is_unquoted)
    has_hashtag_targets = 1 in table.cells and table.cells[1][~is_comment].str.startswith("#").any()
    if not (
        has_header or has_hashtag_targets or has_marker[~is_comment].mean() > _MAX_COMMENT_FRACTION
    ):
        return table.drop_rows(has_marker, "comment")
    if data_row_count := (has_marker & ~is_comment).sum():
        data_rows = format_count(data_row_count, "row")
        table = table.add_remark(f"took {data_rows} beginning with # or % for data")
    return table.drop_rows(is_comment, "comment")


def _is_first_cell_id(
    cells: pd.DataFrame,
    mask: Bool[np.ndarray, " rows"],
    is_unquoted: Bool[np.ndarray, " lines"] | None,
) -> Bool[np.ndarray, " masked_rows"]:
    """For rows in `mask`, return whether a cell such as `# 1` is quoted or occurs as a target."""
    first_cells = cells[0][mask]
    is_quoted = True if is_unquoted is None else ~is_unquoted[first_cells.index - 1]
    is_target = first_cells.isin(cells[1][~mask] if 1 in cells else ())
    return is_quoted | is_target.to_numpy()
