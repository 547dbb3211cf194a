"""Parsing of dates that are written as text or digits, with recovery of their spelling."""

import calendar
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from jaxgraphgen.dates import SECONDS_PER_DAY, DateFormat

# A group is named after its strftime directive. `first` and `second` are a day and a month.
_TIME = (
    r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?)?"
    "(?:[ \N{NARROW NO-BREAK SPACE}]?(?P<p>[AaPp][Mm]))?"
    r"(?P<z>Z| ?(?:UTC|GMT)| ?[+-]\d\d(?::?\d\d)?(?: \([A-Z]+\))?)?"
)
_WEEKDAY = r"(?:(?P<a>(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*),? )?"
_MONTH_NAME = r"(?P<b>[A-Za-z]{3,9})\.?"
_YEAR = r"(?P<Y>\d{4}|\d\d)"
_DATES = (
    r"(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
    rf"{_WEEKDAY}(?P<d>\d\d?)\.?[- ]{_MONTH_NAME}[- ]{_YEAR}",
    rf"{_WEEKDAY}{_MONTH_NAME} (?P<d>\d\d?),? (?P<Y>\d{{4}})",
)
_COMPACT_DATE = (
    r"(?P<Y>(?:19|20)\d\d)(?P<m>[01]\d)(?P<d>[0-3]\d)"
    r"(?:T?(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)?(?P<z>Z)?)?"
)
_RECENT_YEAR = r"(?P<Y>(?:19|20)\d\d)"
_ENGLISH_MONTH = f"(?P<b>(?i:(?:{'|'.join(month.name[:3] for month in calendar.Month)})[a-z]*))"
# Months without a day, each with the empty zone that every pattern needs.
MONTH_PATTERNS = (
    rf"{_RECENT_YEAR}[-/]?(?P<m>0[1-9]|1[0-2])(?P<z>)",
    rf"(?P<m>0?[1-9]|1[0-2])[-/]{_RECENT_YEAR}(?P<z>)",
    rf"{_ENGLISH_MONTH}[- ]{_RECENT_YEAR}(?P<z>)",
)
_PATTERNS = (
    *(rf"{date}(?:(?:T|,? +){_TIME})?" for date in _DATES),
    *(_COMPACT_DATE, _TIME, *MONTH_PATTERNS),
)

_MONTH_NUMBERS = {
    month.name[:length]: month.value for month in calendar.Month for length in (3, 4, None)
}
# As in strptime, the years 69 to 99 are in the 1900s, and 00 to 68 in the 2000s.
_FIRST_TWO_DIGIT_YEAR = 1969
# Matching this many cells at a time bounds the memory of their separate fields.
_BATCH_SIZE = 2**18

type _Numbers = Float[np.ndarray, " cells"]


class TextDates(NamedTuple):
    """One interpretation of a column of text as dates.

    Attributes:
        seconds: The seconds since 1970 in UTC, NaN where a cell is not a valid date.
        date_format: The spelling, without its resolution.
    """

    seconds: _Numbers
    date_format: DateFormat


def match_date_pattern(sample: pd.Series) -> str | None:
    """Find the regular expression of a column's dates.

    Args:
        sample: Some of its known cells, as text.

    Returns:
        The pattern for `parse_text_dates` that most of them match, or None.
    """
    return next((p for p in _PATTERNS if 2 * sample.str.fullmatch(p).sum() > len(sample)), None)


def parse_text_dates(texts: pd.Series, pattern: str, is_day_first: bool) -> TextDates:
    """Parse dates. Cells may differ in precision and in their offsets from UTC.

    Args:
        texts: The cells, of which at least one matches `pattern`.
        pattern: A result of `match_date_pattern`.
        is_day_first: Whether 01/02/2024 is the first of February.

    Returns:
        The dates, and the spelling of the most precise cell with the most frequent offset.
    """
    first, second = ("d", "m") if is_day_first else ("m", "d")
    pattern = pattern.replace("<first>", f"<{first}>").replace("<second>", f"<{second}>")
    cells, batches = pa.chunked_array(pa.array(texts.array)), []
    widths: dict[str, set[int]] = {name: set() for name in re.compile(pattern).groupindex}
    zone_counts, example = pd.Series(dtype=float), ""
    for start in range(0, len(cells), _BATCH_SIZE):
        batch = cells[start : start + _BATCH_SIZE].combine_chunks()
        matches = pc.extract_regex(batch, f"^(?:{pattern})$")
        fields = dict(zip(matches.type.names, matches.flatten(), strict=True))
        batches.append(_compute_seconds(fields))
        for name, field in fields.items():
            widths[name].update(pc.unique(pc.binary_length(field)).drop_null().to_pylist())
        zone_counts = zone_counts.add(fields["z"].to_pandas().value_counts(), fill_value=0)
        if len(matched := batch.filter(matches.is_valid())):
            longest = matched[int(np.argmax(pc.binary_length(matched)))].as_py()
            example = max(example, longest, key=len)
    zone = max(zone_counts.index, key=lambda text: zone_counts[text] * bool(text), default="")
    seconds, offsets = map(np.concatenate, zip(*batches, strict=True))
    utc_offset = _parse_offset(zone) if zone else 0
    date_format = DateFormat(
        pattern=_build_strftime_pattern(example, pattern, widths, zone),
        utc_offset=utc_offset,
        decimals=max(widths.get("f", {0})),
    )
    return TextDates(seconds - np.nan_to_num(offsets, nan=utc_offset), date_format)


def _compute_seconds(fields: dict[str, pa.Array]) -> tuple[_Numbers, _Numbers]:
    """Return the clock's seconds since 1970, NaN if invalid, and its offset, NaN if it has none."""

    def convert_field(
        name: str, convert: Callable[[str], int] = int, default: float = 0
    ) -> _Numbers:
        """Convert each distinct text of a field once. A cell that did not match gives NaN."""
        if name not in fields:
            return np.full(len(fields["z"]), default, float)
        encoded = fields[name].dictionary_encode()
        values = [convert(text) if text else default for text in encoded.dictionary.to_pylist()]
        return np.array([*values, np.nan], float)[np.asarray(encoded.indices.fill_null(-1))]

    year, day = convert_field("Y", _parse_year, 1970), convert_field("d", default=1)
    month = convert_field("b", _parse_month) if "b" in fields else convert_field("m", default=1)
    hour, minute, second = map(convert_field, "HMS")
    is_afternoon = convert_field("p", lambda text: text[0] in "Pp", np.nan)
    is_valid = (hour < np.where(np.isnan(is_afternoon), 24, 13)) & (minute < 60) & (second <= 60)
    hour = np.where(np.isnan(is_afternoon), hour, hour % 12 + 12 * is_afternoon)
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(np.int64)
    month_bounds = np.stack([months, months + 1]).view("datetime64[M]")
    month_start, month_end = month_bounds.astype("datetime64[D]").view(np.int64)
    is_valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= month_end - month_start)
    seconds = (month_start + day - 1) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second
    if "f" in fields:
        seconds += np.asarray(pc.ascii_rpad(fields["f"], 9, "0").cast(pa.float64())) / 1e9
    return np.where(is_valid, seconds, np.nan), convert_field("z", _parse_offset, np.nan)


def _parse_year(text: str) -> int:
    if len(text) > 2:
        return int(text)
    return (int(text) - _FIRST_TWO_DIGIT_YEAR) % 100 + _FIRST_TWO_DIGIT_YEAR


def _parse_month(text: str) -> int:
    return _MONTH_NUMBERS.get(text.upper(), 0)


def _parse_offset(zone: str) -> int:
    """Return the seconds by which a zone such as `+01:00` or `Z` is ahead of UTC."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-1 if "-" in zone else 1) * (int(digits[:2]) * 3600 + int(digits[2:]) * 60)


def _build_strftime_pattern(
    example: str, pattern: str, widths: dict[str, set[int]], zone: str
) -> str:
    """Replace each field of `example` by its directive, given the field's widths in all cells."""
    match = re.fullmatch(pattern, example)
    assert match is not None
    directives = {name: f"%-{name}" if 1 in widths[name] else f"%{name}" for name in widths}
    directives |= {"z": zone, "f": "%f"}
    if match.groupdict().get("p"):
        directives["H"] = directives["H"].replace("H", "I")
    for name, short_width in (("Y", 2), ("a", 3), ("b", 3)):
        is_short = max(widths.get(name, {0})) == short_width
        directives[name] = "%" + (name.lower() if is_short else name.upper())
    for name in sorted(filter(match.group, widths), key=match.start, reverse=True):
        example = example[: match.start(name)] + directives[name] + example[match.end(name) :]
    return example
