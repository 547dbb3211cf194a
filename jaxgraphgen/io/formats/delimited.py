"""Delimited text: CSV, TSV and whitespace-separated lists.

The first rows are split by the `csv` module, since titles and comments make them ragged. Arrow
splits the rest, and hands any row of another length back to the `csv` module.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from jaxtyping import Int

from jaxgraphgen.errors import InputError
from jaxgraphgen.io.coercion import mask_empty_strings
from jaxgraphgen.io.formats.compression import get_format_suffix, read_bytes
from jaxgraphgen.io.formats.decoding import transcode_to_utf8
from jaxgraphgen.io.formats.signatures import check_no_signature, check_single_section
from jaxgraphgen.io.inference.headers import HeaderPredicate
from jaxgraphgen.io.inference.separator import SEPARATOR_NAMES, infer_separator
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_rows import HEAD_ROW_COUNT, RawRows, Row
from jaxgraphgen.limits import check_limit

# The dict that ends a line of NetworkX's `write_edgelist`. Group 1 is its weight.
_NETWORKX_EDGE_DATA = re.compile(
    rb"(?m)\{(?:'[^{\n]*, )?'weight': (?:np\.\w+\()?([^,)}\s]++)[^{\n]*\}$"
)
# A tab-separated cell that begins with a quotation mark, but does not end with the closing one.
_PARTLY_QUOTED_CELL = re.compile(
    rb'"(?<![^\t\n]")(?![^"\t\n]*+(?:""[^"\t\n]*+)*+" *[\t\n])[^\t\n]*'
)
_NEXT_LINE = re.compile(rb"\n+(.*)")
# A cell that needs quotes: it has a special character, or would be read back as a comment.
_SPECIAL_CELL_PATTERN = '^[#%`]|[",\r\n]'
# Larger blocks and batches use more memory in Arrow and have less overhead per row.
_MIN_READ_BLOCK_BYTES = 2**22
_WRITE_BATCH_ROWS = 2**15


class _IndexedText:
    """UTF-8 text with random access to its lines, which are numbered from 1."""

    def __init__(self, data: bytes, file_name: str) -> None:
        self.data, self.file_name = data, file_name
        newlines = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
        self.offsets = np.concatenate([[0], newlines + 1])
        lengths = np.diff(self.offsets)
        self.max_line_bytes = int(lengths.max())
        longest_line = f"{file_name}, line {lengths.argmax() + 1},"
        check_limit(self.max_line_bytes, "bytes in a line", longest_line)

    @property
    def line_count(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return self.iterate_lines(1, self.line_count)

    def iterate_lines(self, first_line: int, last_line: int) -> Iterator[str]:
        """Yield the lines from `first_line` to `last_line` inclusive, with their line feeds."""
        for line in range(first_line, last_line + 1):
            yield self.data[self.offsets[line - 1] : self.offsets[line]].decode()


def read_delimited_text(
    path: Path, options: ReadOptions, is_header: HeaderPredicate, known_ids: pd.Index | None
) -> RawRows:
    """Split a text file into rows of cells.

    Args:
        path: The file, which may be compressed.
        options: Its `encoding` and `separator` are used, and are inferred where None.
        is_header: Tests whether a row consists of known column names.
        known_ids: For a list of nodes, the ids in the files read so far; otherwise None.

    Returns:
        The non-empty rows, as text.

    Raises:
        InputError: If the file is not delimited text, exceeds a limit, has an unclosed quotation
            mark, or its separator is ambiguous.
    """
    file_name = str(path)
    data = read_bytes(path)
    check_no_signature(data, file_name)  # Binary formats, which cannot be decoded.
    data, encoding = transcode_to_utf8(data, file_name, options.encoding)
    check_no_signature(data, file_name)
    check_single_section(data, file_name)
    text = _IndexedText(_NETWORKX_EDGE_DATA.sub(rb"\1", data), file_name)
    del data
    separator = options.separator_character or infer_separator(
        text, file_name, is_header, known_ids, is_csv=get_format_suffix(path) == ".csv"
    )
    if separator == "\t" and b'"' in text.data:
        text = _IndexedText(_escape_literal_quotes(text), file_name)
    ragged_rows, regular_rows = _split_text(text, separator or "\t")
    layout = f"{SEPARATOR_NAMES.get(separator, separator)}-separated" if separator else "one column"
    is_unquoted = np.frombuffer(text.data, np.uint8)[text.offsets[:-1]] != ord('"')
    description = f"{layout}, {encoding}"
    return RawRows(file_name, description, ragged_rows, regular_rows, separator, is_unquoted)


def _escape_literal_quotes(text: _IndexedText) -> bytes:
    """Quote the cells of a TSV file in which a leading quotation mark is only a character.

    Many programs write TSV without quoting. A quoted tab or line break, as Excel writes it, gives
    its line or the next one another number of tabs than the rows have, and is left as it is.
    """
    data = text.data
    tab_count = mode(
        [line.count("\t") for line in islice(text, HEAD_ROW_COUNT) if "\t" in line] or [0]
    )

    def escape_cell(cell: re.Match[bytes]) -> bytes:
        line_start, line_end = data.rfind(b"\n", 0, cell.start()), data.find(b"\n", cell.end())
        next_line = _NEXT_LINE.match(data, line_end)
        is_whole_row = data.count(b"\t", line_start + 1, line_end) == tab_count
        if is_whole_row and not (
            next_line and next_line[1] and next_line[1].count(b"\t") < tab_count
        ):
            return b'"%s"' % cell[0].replace(b'"', b'""')
        return cell[0]

    return _PARTLY_QUOTED_CELL.sub(escape_cell, data)


def _split_text(text: _IndexedText, separator: str) -> tuple[list[Row], pd.DataFrame | None]:
    """Return the `ragged_rows` and `regular_rows` of `RawRows`."""
    rows = _split_lines(text, 1, text.line_count, separator)
    ragged_rows = list(islice(rows, HEAD_ROW_COUNT))
    next_row = next(rows, None)
    if next_row is None:
        return ragged_rows, None
    column_count = mode(len(row.cells) for row in ragged_rows[HEAD_ROW_COUNT // 2 :])
    check_limit(column_count, "columns", text.file_name)
    regular_rows = (
        _split_regular_rows_at_whitespace(text, next_row.line, column_count)
        if separator == " "
        else _split_regular_rows(text, next_row.line, column_count, separator)
    )
    if regular_rows is None:
        return [*ragged_rows, next_row, *rows], None
    is_unsplit = np.ones(text.line_count + 1, bool)
    is_unsplit[: next_row.line] = is_unsplit[regular_rows.index] = False
    for line in np.flatnonzero(is_unsplit).tolist():
        ragged_rows.extend(_split_lines(text, line, line, separator))
    return ragged_rows, regular_rows


def _split_lines(
    text: _IndexedText, first_line: int, last_line: int, separator: str
) -> Iterator[Row]:
    """Yield the non-empty rows in an inclusive range of lines, using the `csv` module."""
    lines = text.iterate_lines(first_line, last_line)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    row_start = first_line
    try:
        for cells in reader:
            row_end = first_line + reader.line_num - 1
            if row_end > row_start:
                _check_multiline_row(list(text.iterate_lines(row_start, row_end)), separator)
            if any(trimmed_cells := [cell.strip() for cell in cells]):
                yield Row(row_start, trimmed_cells)
            row_start = row_end + 1
    except csv.Error:
        raise InputError(
            f"{text.file_name}, line {row_start}: a quotation mark is never closed in its row, or "
            f"a cell has more than {csv.field_size_limit():,} characters."
        ) from None


def _check_multiline_row(lines: list[str], separator: str) -> None:
    """Raise `csv.Error` if the lines are joined by a stray quotation mark, not by a quoted cell."""
    # Only a strict reader distinguishes a multi-line cell from an unclosed quote.
    cells, *_ = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    # It accepts a second stray quote as the closing one, but the lines then are whole rows. One
    # separator on one further line is no evidence: an address may have it.
    counts = [line.count(separator) for line in lines if line.strip()]
    if separator == " " or (set(counts) == {len(cells) - 1} and sum(counts[1:]) > 1):
        raise csv.Error


def _split_regular_rows(
    text: _IndexedText, first_line: int, column_count: int, separator: str
) -> pd.DataFrame | None:
    """Split the rows that have `column_count` cells, using Arrow.

    Returns None if the text has a space before an opening quote, which Arrow does not skip, or a
    multi-line cell, after which its row numbers are no longer line numbers.
    """
    if b'"' in text.data and re.search(b'[\n%s] +"' % re.escape(separator.encode()), text.data):
        return None
    skipped_indices: list[int] = []

    def skip_row(row: pyarrow.csv.InvalidRow) -> str:
        skipped_indices.append(row.number - 1)
        return "skip"

    names = [str(column) for column in range(column_count)]
    block_size = max(_MIN_READ_BLOCK_BYTES, 2 * text.max_line_bytes)  # A row must fit in a block.
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text.data)[text.offsets[first_line - 1] :]),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=block_size, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_row,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    line_numbers = np.arange(first_line, text.line_count + 1)
    if table.num_rows + len(skipped_indices) != len(line_numbers):
        return None
    columns = [pc.utf8_trim_whitespace(column) for column in table.columns]
    return _build_frame(columns, np.delete(line_numbers, skipped_indices))


def _split_regular_rows_at_whitespace(
    text: _IndexedText, first_line: int, column_count: int
) -> pd.DataFrame:
    """Split the rows that have `column_count` cells and no quotes at runs of spaces and tabs."""
    buffers = pa.py_buffer(text.offsets), pa.py_buffer(text.data)
    lines = pa.LargeStringArray.from_buffers(text.line_count, *buffers)[first_line - 1 :]
    rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    is_regular = np.asarray(pc.list_value_length(rows)) == column_count
    if b'"' in text.data:
        is_regular &= ~np.asarray(pc.match_substring(lines, '"'))
    row_offsets = np.asarray(rows.offsets)[:-1][is_regular]
    columns = [
        pc.utf8_trim_whitespace(rows.values.take(row_offsets + column))
        for column in range(column_count)
    ]
    return _build_frame(columns, first_line + np.flatnonzero(is_regular))


def _build_frame(columns: list[pa.Array], line_numbers: Int[np.ndarray, " rows"]) -> pd.DataFrame:
    arrays = (pd.array(column, dtype="str") for column in columns)
    frame = pd.DataFrame(dict(enumerate(arrays)), line_numbers)
    return frame.apply(mask_empty_strings) if len(frame) else frame


def write_csv(table: pa.Table, path: Path, has_header: bool = True) -> None:
    """Write a table as comma-separated UTF-8.

    Args:
        table: The table. Its text cells are all quoted if any needs quotes, and otherwise none.
        path: The file to create or replace.
        has_header: Whether the first row has the column names.
    """
    header = io.StringIO()  # Arrow would quote every column name.
    csv.writer(header, lineterminator="\n").writerow(table.column_names)
    options = pyarrow.csv.WriteOptions(
        include_header=False,
        batch_size=_WRITE_BATCH_ROWS,
        quoting_style="needed" if any(map(_has_special_cells, table.columns)) else "none",
    )
    with path.open("wb") as file:
        file.write(header.getvalue().encode() if has_header else b"")
        # If the first batch is empty, Arrow 27 writes its whole uninitialized buffer.
        batches = [batch for batch in table.to_batches() if batch.num_rows]
        pyarrow.csv.write_csv(pa.Table.from_batches(batches, table.schema), file, options)


def _has_special_cells(column: pa.ChunkedArray) -> bool:
    arrays = (getattr(chunk, "dictionary", chunk) for chunk in column.chunks)
    return any(
        pc.any(pc.match_substring_regex(array, _SPECIAL_CELL_PATTERN)).as_py()
        for array in arrays
        if array.type in (pa.string(), pa.large_string())
    )
