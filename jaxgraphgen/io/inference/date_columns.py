"""Recognition and parsing of a column of dates: text, timestamps, Unix times or serial numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Float

from jaxgraphgen.attributes import Column
from jaxgraphgen.dates import (
    SECONDS_PER_DAY,
    SECONDS_PER_MONTH,
    SPREADSHEET_EPOCH,
    DateFormat,
    DateStyle,
    round_dates,
)
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.coercion import coerce_text
from jaxgraphgen.io.inference.numbers import parse_numeric_cells
from jaxgraphgen.io.inference.spellings import MISSING_VALUE_MARKERS
from jaxgraphgen.io.inference.text_dates import (
    MONTH_PATTERNS,
    TextDates,
    match_date_pattern,
    parse_text_dates,
)
from jaxgraphgen.io.inference.times import has_date_name, has_time_name
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import SAMPLE_ROW_COUNT, RawTable

# The steps in seconds that dates may have. A float64 holds today's Unix time to a microsecond.
_RESOLUTIONS = (SECONDS_PER_MONTH, SECONDS_PER_DAY, 3600, 60, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
_SECONDS_TOLERANCE = 4e-7
# Numbers that are probably dates: Unix seconds from 1979 to 2100, and serials from 1927 to 2064.
_UNIX_RANGE = (3e8, 4.1e9)
_SERIAL_RANGE = (10_000, 60_000)
_UNIX_UNITS = (1, 1e-3, 1e-6, 1e-9)
# A declared date below this is a serial number (the year 2173), not Unix time on its first day.
_MAX_SERIAL = 100_000
# A serial number with this many decimals is exact to the second.
_SERIAL_DECIMALS = 6
# Digits such as 20210304, or versions such as 1.2.10, may be valid dates by chance. Without a
# date's name they need this many distinct valid values: a number near 20 million has a 4% chance.
_MIN_DISTINCT_DATES = 4
_YEAR_SECONDS = 12 * SECONDS_PER_MONTH


def parse_date_column(
    table: RawTable,
    column: int,
    cells: pd.Series,
    options: ReadOptions,
    *,
    is_declared: bool = False,
    is_time: bool = False,
) -> Column | None:
    """Parse a column if it holds dates.

    Args:
        table, column: The origin of the cells, for its name and for messages.
        cells: The cells, missing where `options.missing` says so.
        options: Its `date_order` and `decimal` are used.
        is_declared: Whether the user says that these are dates.
        is_time: Whether these are the times of events, whatever the column's name.

    Returns:
        A column of the kind "date" with a value per row, or None if these are not dates.

    Raises:
        InputError: If a cell among dates is not one, or the order of day and month is ambiguous.
    """
    name = table.get_column_name(column)
    if cells.dtype.kind == "M" and cells.notna().any():
        return _build_column(name, *_convert_timestamps(cells))
    known_cells = cells.dropna()
    sample = coerce_text(known_cells.iloc[:: len(known_cells) // SAMPLE_ROW_COUNT + 1])
    sample = sample[~sample.str.lower().isin(MISSING_VALUE_MARKERS)]
    is_expected = is_declared or is_time or has_time_name(name)
    dates = None
    if pattern := match_date_pattern(sample):
        dates = _parse_texts(table, column, cells, sample, pattern, options, is_expected)
    if dates is None and is_expected and len(sample) and cells.dtype.kind != "b":
        numbers = parse_numeric_cells(table, column, cells, options.decimal)
        dates = _convert_numbers(name, numbers, is_declared, is_time)
    if dates is None and not is_declared:
        return None
    seconds, date_format = dates or (np.full(len(cells), np.nan), DateFormat())
    problem = "is not a valid date in the spelling of the rest"
    if not is_time:
        problem += f" (if they are no dates, give --type {format_value(name + '=category')})"
    check_cells_parsed(table, column, cells, seconds, problem)
    return _build_column(name, seconds, date_format)


def check_cells_parsed(
    table: RawTable, column: int, cells: pd.Series, values: Float[np.ndarray, " rows"], problem: str
) -> None:
    """Check that every cell without a value means unknown.

    Args:
        table, column, cells: As for `parse_date_column`.
        values: What the cells were parsed as, NaN where that failed.
        problem: What the message says of the first other cell.

    Raises:
        InputError: If there is such a cell.
    """
    invalid = coerce_text(cells[np.isnan(values)].dropna())
    if len(invalid := invalid[~invalid.str.lower().isin(MISSING_VALUE_MARKERS)]):
        cause = (
            f"{format_value(invalid.iloc[0])} {problem}. If it means unknown, give it to --missing."
        )
        raise table.make_error(invalid.index[0], cause, column)


def _build_column(
    name: str, seconds: Float[np.ndarray, " rows"], date_format: DateFormat
) -> Column:
    """Build a column whose resolution is the largest step that divides every value."""
    known = seconds[~np.isnan(seconds)]
    for step in _RESOLUTIONS:
        if (np.abs(known - round_dates(known, step)) < _SECONDS_TOLERANCE).all():
            break
    return Column(name, "date", seconds, date_format=replace(date_format, resolution=step))


def _convert_timestamps(cells: pd.Series) -> TextDates:
    timestamps = pd.DatetimeIndex(pd.to_datetime(cells)).as_unit("us")
    seconds = np.where(timestamps.isna(), np.nan, timestamps.asi8 / 1e6)
    offset = np.median((timestamps.tz_localize(None).asi8 - timestamps.asi8)[timestamps.notna()])
    zone = pa.timestamp("us", timestamps.tz).tz
    return TextDates(seconds, DateFormat("timestamp", utc_offset=int(offset / 1e6), time_zone=zone))


def _parse_texts(
    table: RawTable,
    column: int,
    cells: pd.Series,
    sample: pd.Series,
    pattern: str,
    options: ReadOptions,
    is_expected: bool,
) -> TextDates | None:
    """Parse cells that match `pattern`, unless too few are valid dates to rule out chance."""
    texts = coerce_text(cells)
    dates = parse_text_dates(texts, pattern, options.date_order != "mdy")
    is_undecided = "<first>" in pattern and options.date_order is None
    conflicts = np.array([], int)
    if is_undecided:
        month_first = parse_text_dates(texts, pattern, is_day_first=False)
        margin = np.isnan(dates.seconds).sum() - np.isnan(month_first.seconds).sum()
        # No convention writes the month first between periods.
        if margin == 0 and "d." not in dates.date_format.pattern:
            conflicts = np.flatnonzero(np.abs(dates.seconds - month_first.seconds) > 0)
        dates = month_first if margin > 0 else dates
    valid_seconds = dates.seconds[~np.isnan(dates.seconds)]
    if not is_expected:
        is_digits = sample.str.fullmatch(r"\d+").any()
        # Versions and scores, such as 1.2.10 and 25:30, are often valid only in part.
        is_short = "%Y" not in dates.date_format.pattern or pattern in MONTH_PATTERNS
        if is_short and len(valid_seconds) < texts.str.contains(r"\d").sum():
            return None
        if (is_digits or is_short) and len(pd.unique(valid_seconds)) < _MIN_DISTINCT_DATES:
            return None
        # Seasons such as 2009-10 and 2010-11 are never less than a year apart.
        if pattern in MONTH_PATTERNS and min(np.diff(np.unique(valid_seconds))) > _YEAR_SECONDS:
            return None
    if 2 * len(valid_seconds) <= texts.str.contains(r"\d").sum():
        return None
    if len(conflicts):
        cause = (
            f"{format_value(texts.iloc[conflicts[0]])} may have the day or the month first. Give "
            "--date-order dmy or --date-order mdy."
        )
        raise table.make_error(texts.index[conflicts[0]], cause, column)
    style: DateStyle = "compact" if cells.dtype.kind in "iuf" else "text"
    # The date cells of a worksheet are read as ISO text, and are written as date cells again.
    is_iso = DateFormat().pattern.startswith(dates.date_format.pattern)
    if table.is_worksheet and is_iso and pattern not in MONTH_PATTERNS:
        style = "timestamp"
    return TextDates(dates.seconds, replace(dates.date_format, style=style))


def _convert_numbers(
    name: str, numbers: Float[np.ndarray, " rows"], is_declared: bool, is_time: bool
) -> TextDates | None:
    """Interpret numbers as Unix times or as a spreadsheet's days, if their size suggests it."""
    known = numbers[~np.isnan(numbers)]
    if not len(known):
        return None
    median, is_whole = np.median(np.abs(known)), (known % 1 == 0).all()
    is_in_range = _SERIAL_RANGE[0] <= known.min() and known.max() <= _SERIAL_RANGE[1]
    # Whole numbers of this size in a log are as often seconds since midnight.
    is_serial = is_in_range and (has_date_name(name) or (is_time and not is_whole))
    if is_serial or (is_declared and np.abs(known).max() < _MAX_SERIAL):
        decimals = 0 if is_whole else _SERIAL_DECIMALS
        date_format = DateFormat(
            "number", unit=SECONDS_PER_DAY, epoch=SPREADSHEET_EPOCH, decimals=decimals
        )
        return TextDates(np.round(numbers * SECONDS_PER_DAY) + SPREADSHEET_EPOCH, date_format)
    unit = next((unit for unit in _UNIX_UNITS if median * unit <= _UNIX_RANGE[1]), None)
    if unit is None or not (is_declared or median * unit >= _UNIX_RANGE[0]):
        return None
    decimals = 0 if is_whole else round(np.log10(unit / _RESOLUTIONS[-1]))
    return TextDates(numbers / round(1 / unit), DateFormat("number", unit=unit, decimals=decimals))
