"""The spelling of a column of dates, and formatting of seconds since 1970 in that spelling."""

import calendar
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

DateStyle = Literal["text", "compact", "number", "timestamp"]

SECONDS_PER_DAY = 86_400
DAYS_PER_WEEK = 7
# The mean length of a month. As a resolution, it stands for the starts of calendar months.
SECONDS_PER_MONTH = 2_629_746
# 1899-12-30, from which spreadsheets count days.
SPREADSHEET_EPOCH = -25_569 * SECONDS_PER_DAY

# The numeric strftime directives: the Arrow function that extracts each, and its padded width.
_NUMERIC_DIRECTIVES = {
    "Y": ("year", 4),
    "y": ("year", 2),
    "m": ("month", 2),
    "d": ("day", 2),
    "H": ("hour", 2),
    "I": ("hour", 2),
    "M": ("minute", 2),
    "S": ("second", 2),
}
# Formatting this many dates at a time bounds the memory of their separate fields.
_BATCH_SIZE = 2**18


@dataclass(frozen=True)
class DateFormat:
    """How a column spells its dates. It holds no date itself.

    Attributes:
        style: "text" follows `pattern`; "compact" does too, and is an integer such as 20210304;
            "number" counts `unit`s since `epoch`; "timestamp" is pandas' or Parquet's own type.
        resolution: The step in seconds, such as 86,400 for whole days, or `SECONDS_PER_MONTH`.
        pattern: A strftime pattern, in which `%-d` has no padding and a zone is literal text.
        utc_offset: The seconds by which the column's clock is usually ahead of UTC.
        time_zone: The zone of a "timestamp", or None if it has none.
        unit: The seconds in one unit of a "number": 0.001 for Unix milliseconds.
        epoch: The seconds since 1970 at which a "number" is 0.
        decimals: The digits after the decimal point of a "number", or the digits of `%f`.
    """

    style: DateStyle = "text"
    resolution: float = 1.0
    pattern: str = "%Y-%m-%d %H:%M:%S"
    utc_offset: int = 0
    time_zone: str | None = None
    unit: float = 1.0
    epoch: int = 0
    decimals: int = 0

    @property
    def is_time_of_day(self) -> bool:
        """Whether the spelling has no date, so that every value is on 1970-01-01."""
        return "%y" not in self.pattern.lower()


def round_dates(
    seconds: Float[np.ndarray, " cells"], resolution: float
) -> Float[np.ndarray, " cells"]:
    """Round dates to the nearest step.

    Args:
        seconds: Seconds since 1970 in UTC, NaN where unknown.
        resolution: As in `DateFormat`.

    Returns:
        Multiples of `resolution`, or the starts of months.
    """
    steps = np.round(seconds / resolution)
    if resolution != SECONDS_PER_MONTH:
        return steps * resolution
    return (steps.astype("datetime64[M]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def floor_dates(
    seconds: Float[np.ndarray, " cells"], resolution: float
) -> Float[np.ndarray, " cells"]:
    """Round dates down to a step.

    Args:
        seconds, resolution: As for `round_dates`.

    Returns:
        The start of the step that each date is in.
    """
    nearest = round_dates(seconds, resolution)
    return round_dates(nearest - resolution * (nearest > seconds), resolution)


def format_dates(seconds: Float[np.ndarray, " cells"], date_format: DateFormat) -> pd.Series:
    """Spell dates, rounded to the format's resolution.

    Args:
        seconds: Seconds since 1970 in UTC, NaN where unknown.
        date_format: The spelling.

    Returns:
        Text, numbers or timestamps, as `date_format.style` says; missing where unknown.
    """
    seconds = round_dates(seconds, date_format.resolution)
    if date_format.style == "number":
        counts = np.round((seconds - date_format.epoch) / date_format.unit, date_format.decimals)
        return pd.Series(counts, dtype=float if date_format.decimals else "Int64")
    if date_format.style != "timestamp":
        seconds += date_format.utc_offset
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    timestamp_type = pa.timestamp("us", date_format.time_zone)
    timestamps = pa.array(microseconds, timestamp_type, mask=np.isnan(seconds))
    if date_format.style == "timestamp":
        return timestamps.to_pandas()
    batches = [
        _format_timestamps(timestamps[start : start + _BATCH_SIZE], date_format)
        for start in range(0, len(timestamps), _BATCH_SIZE)
    ]
    texts = pd.Series(pa.chunked_array(batches, pa.string()), dtype="str")
    return texts.astype("Int64") if date_format.style == "compact" else texts


def _format_timestamps(timestamps: pa.Array, date_format: DateFormat) -> pa.Array:
    """Apply the pattern. Arrow's own strftime has neither `%-d` nor a choice of decimals."""
    parts = re.split(r"%(-?\w)", date_format.pattern)
    parts[1::2] = [_format_field(timestamps, part, date_format.decimals) for part in parts[1::2]]
    return pc.binary_join_element_wise(*parts, "")


def _format_field(timestamps: pa.Array, directive: str, decimals: int) -> pa.Array:
    """Format one strftime directive, which is given without its percent sign."""
    if directive == "p":
        return pc.if_else(pc.less(pc.hour(timestamps), 12), "AM", "PM")
    name_length = 3 if directive.islower() else None
    if directive in "aA":
        names = [day.name.title()[:name_length] for day in calendar.Day]
        return pa.array(names).take(pc.day_of_week(timestamps))
    if directive in "bB":
        names = [month.name.title()[:name_length] for month in calendar.Month]
        return pa.array(["", *names]).take(pc.month(timestamps))
    if directive == "f":
        values = pc.round(pc.multiply(pc.subsecond(timestamps), 10**decimals))
        values = pc.min_element_wise(values.cast(pa.int64()), 10**decimals - 1, skip_nulls=False)
        return pc.ascii_lpad(values.cast(pa.string()), decimals, "0")
    function, width = _NUMERIC_DIRECTIVES[directive[-1]]
    values = pc.call_function(function, [timestamps])
    if directive[-1] == "I":
        values = pa.array([12, *range(1, 12)] * 2).take(values)
    texts = values.cast(pa.string())
    if directive == "y":
        return pc.utf8_slice_codeunits(texts, -width)
    return texts if directive.startswith("-") else pc.ascii_lpad(texts, width, "0")
