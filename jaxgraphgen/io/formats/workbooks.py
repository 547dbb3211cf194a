"""Excel workbooks, through openpyxl."""

import datetime
import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from contextlib import suppress
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import column_index_from_string
from openpyxl.utils.exceptions import IllegalCharacterError
from openpyxl.writer.excel import ExcelWriter

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_list, format_value
from jaxgraphgen.io.formats.compression import check_uncompressed_size, read_bytes
from jaxgraphgen.io.raw_rows import RawRows, Row
from jaxgraphgen.limits import require_memory

# Excel's limits on a worksheet. The header takes one more row.
_MAX_DATA_ROWS = 1_048_575
_MAX_COLUMNS = 16_384
_MAX_CELL_CHARACTERS = 32_767
# Excel stores 15 significant digits, so it rounds integers from this one upwards.
_MIN_ROUNDED_INTEGER = 10**15
# Estimated bytes of memory for each cell that is written, since all are Python objects at once.
_MEMORY_PER_CELL = 300
# How many rows of each worksheet are read to decide whether it holds a table.
_PREVIEW_ROW_COUNT = 50
# Replaces the current time, so that equal tables give identical files. It is the epoch of ZIP.
_FIXED_TIMESTAMP = datetime.datetime(1980, 1, 1)

# openpyxl's read-only mode reports neither of these, so they are found in the worksheet's XML.
_VERTICAL_MERGE = re.compile(rb'<mergeCell ref="([A-Z]+)(\d+):\1(\d+)"')
_FORMULA_CELL = re.compile(
    rb'<c r="(?P<address>\w+)"(?P<attributes>[^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*'
    rb"(?:<v>(?P<result>[^<]*)</v>|<v ?/>)?\s*</c>"
)
# Libraries that cannot calculate set this flag, and XlsxWriter stores 0 as every formula's result.
# It is read from the XML, because openpyxl reports it as set when it is absent.
_RECALCULATION_FLAG = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def read_workbook(path: Path, sheet_title: str | None, role: str, decimal: str) -> RawRows:
    """Read one worksheet as rows of text.

    Args:
        path: An .xlsx or .xlsm file.
        sheet_title: The worksheet to read. By default the one named `role`, or else the only
            visible one that holds a table.
        role: What the table holds, such as "edges".
        decimal: The decimal mark with which to format number cells.

    Returns:
        The non-empty rows. A vertically merged cell has its value in each of its rows.

    Raises:
        InputError: If the file is unreadable or too large, the worksheet is ambiguous, or a
            formula was never calculated.
    """
    buffer = io.BytesIO(read_bytes(path))
    try:
        archive = zipfile.ZipFile(buffer)
        check_uncompressed_size(sum(member.file_size for member in archive.infolist()), str(path))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and other extras.
            workbook = openpyxl.load_workbook(buffer, read_only=True, data_only=True)
            sheet = _select_sheet(workbook, path, sheet_title, role)
            sheet_xml = archive.read(sheet._worksheet_path)
            rows = _read_rows(sheet, decimal=decimal)
    except InputError:
        raise
    except (zipfile.BadZipFile, OSError, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable .xlsx workbook: {error}.") from None
    _check_formulas_calculated(archive, sheet_xml, path)
    _fill_merged_cells(rows, sheet_xml)
    return RawRows(str(path), f"sheet {format_value(sheet.title)}", rows)


def _check_formulas_calculated(archive: zipfile.ZipFile, sheet_xml: bytes, path: Path) -> None:
    needs_recalculation = any(
        _RECALCULATION_FLAG.search(archive.read(name))
        for name in archive.namelist()
        if name.endswith("workbook.xml")
    )
    for cell in _FORMULA_CELL.finditer(sheet_xml):
        is_absent = not cell["result"] and b't="str"' not in cell["attributes"]
        if is_absent or (needs_recalculation and cell["result"] in (None, b"", b"0")):
            raise InputError(
                f"{path}, cell {cell['address'].decode()}: the formula has no stored result. Open "
                "the workbook in a spreadsheet program, recalculate it, and save it."
            )


def _select_sheet(
    workbook: openpyxl.Workbook, path: Path, sheet_title: str | None, role: str
) -> Any:
    title = (sheet_title or role).casefold()
    candidates = [sheet for sheet in workbook.worksheets if sheet.title.strip().casefold() == title]
    if not candidates and sheet_title is None:
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        previews = {sheet: _read_rows(sheet, _PREVIEW_ROW_COUNT) for sheet in visible}
        non_empty = [sheet for sheet in visible if previews[sheet]]
        tabular = [
            sheet
            for sheet in non_empty
            if any(sum(map(bool, row.cells)) > 1 for row in previews[sheet])
        ]
        candidates = tabular or non_empty or visible[:1]
    if len(candidates) != 1:
        raise InputError(
            f"{path} has the sheets {format_list(workbook.sheetnames)}. Say which holds the "
            f'{role}, as in "{path}#{workbook.sheetnames[-1]}".'
        )
    return candidates[0]


def _read_rows(sheet: Any, max_row_count: int | None = None, decimal: str = ".") -> list[Row]:
    sheet.reset_dimensions()  # Some programs declare a smaller sheet than they write.
    rows = (
        Row(line, [_format_cell(cell, decimal) for cell in cells])
        for line, cells in enumerate(sheet.iter_rows(max_row=max_row_count), 1)
    )
    return [row for row in rows if any(row.cells)]


def _fill_merged_cells(rows: list[Row], sheet_xml: bytes) -> None:
    """Copy the value of each vertically merged cell to all its rows, in place."""
    lines = [row.line for row in rows]
    for column_letters, first_line, last_line in _VERTICAL_MERGE.findall(sheet_xml):
        column = column_index_from_string(column_letters.decode()) - 1
        merged_rows = rows[
            bisect_left(lines, int(first_line)) : bisect_right(lines, int(last_line))
        ]
        for _, cells in merged_rows:
            cells += [""] * (column + 1 - len(cells))
            cells[column] = merged_rows[0].cells[column]


def _format_cell(cell: Any, decimal: str) -> str:
    """Return a cell as text. A number has all its digits, and the zero padding of its format."""
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and not (value.is_integer() and abs(value) < _MIN_ROUNDED_INTEGER):
        return str(value).upper().replace(".", decimal)
    if isinstance(value, int | float):
        is_zero_padded = set(cell.number_format) == {"0"}
        return str(int(value)).zfill(len(cell.number_format) if is_zero_padded else 0)
    return "" if value is None else str(value).strip()


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Write a table as a workbook of one worksheet.

    Args:
        frame: The table. Text is stored as text, never as a formula or an error value, and so are
            integers that Excel would round.
        path: The file to create or replace.

    Raises:
        InputError: If the table exceeds Excel's limits or the available memory, or a cell has a
            control character.
    """
    if len(frame) > _MAX_DATA_ROWS or frame.shape[1] > _MAX_COLUMNS:
        raise InputError(
            f"{path.name} would have {len(frame):,} rows and {frame.shape[1]:,} columns; a "
            f"workbook holds {_MAX_DATA_ROWS:,} and {_MAX_COLUMNS:,}. Write CSV or Parquet."
        )
    require_memory(_MEMORY_PER_CELL * frame.size, f"Writing {path.name}")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    rows = [frame.columns, *frame.astype(object).itertuples(index=False)]
    # Every cell is validated before the first row is appended, which opens a temporary file.
    for cells in [[_make_cell(sheet, value) for value in row] for row in rows]:
        sheet.append(cells)
    workbook.properties.created = workbook.properties.modified = _FIXED_TIMESTAMP
    buffer = io.BytesIO()
    ExcelWriter(workbook, zipfile.ZipFile(buffer, "w")).save()
    # Copying the members resets their timestamps too.
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            archive.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)


def _make_cell(sheet: Any, value: object) -> object:
    if isinstance(value, int) and abs(value) >= _MIN_ROUNDED_INTEGER:
        value = str(value)
    if isinstance(value, datetime.datetime) and value.tzinfo:  # A date cell has no zone.
        value = value.isoformat()
    elif isinstance(value, pd.Timestamp) and value == value.normalize():
        value = value.date()
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    if len(value) <= _MAX_CELL_CHARACTERS:
        with suppress(IllegalCharacterError):
            cell = WriteOnlyCell(sheet, value)
            cell.data_type = "s"
            return cell
    raise InputError(f"A workbook cannot hold {format_value(value)}. Write CSV or Parquet.")
