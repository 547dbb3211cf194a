"""Parsing and formatting of localized numbers: decimal commas, digit grouping and units."""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.raw_table import RawTable

_FLOAT_PATTERN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_CURRENCY_PATTERN = "[$€£¥₹]"
# A number with an optional unit. It is negative as `-$1`, `$-1`, `1-` or `(1)`.
_FORMATTED_NUMBER = re.compile(
    rf"(?P<parenthesis>\()?(?P<sign>[+-])?(?P<prefix>{_CURRENCY_PATTERN} ?)?(?P<inner_minus>-)?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<suffix> ?%| ?{_CURRENCY_PATTERN}| (?:°|[^\W\d]){{1,8}}[23]?)?"
    r"(?(parenthesis)\)|(?P<trailing_minus>-)?)"
)
# For each decimal mark, an integer part in groups of three or, as in India, two digits.
_GROUPED_INTEGER = {
    decimal: re.compile(
        rf"[1-9][0-9]{{0,2}}(?:[{grouping}' ][0-9]{{2,3}})*[{grouping}' ][0-9]{{3}}(?![0-9])"
    )
    for decimal, grouping in (".,", ",.")
}
_TYPOGRAPHIC_TO_ASCII = str.maketrans("−–’", "--'")
# A unit is encoded as `prefix|suffix`, so that an array of units can be compared and counted.
_NO_UNIT = "|"


class NumberFormat(NamedTuple):
    """The decimal mark of a column, and the unit before or after its numbers."""

    decimal: str = "."
    prefix: str = ""
    suffix: str = ""

    def format_values(self, values: Float[np.ndarray, " cells"]) -> pd.Series:
        """Format numbers, without digit grouping.

        Args:
            values: The numbers, NaN where unknown.

        Returns:
            The shortest text that parses back to each value; missing for NaN.
        """
        texts = pd.Series(pa.array(values, from_pandas=True).cast(pa.large_string()), dtype="str")
        if self == NumberFormat():
            return texts
        return self.prefix + texts.str.replace(".", self.decimal) + self.suffix


def is_number(text: str) -> bool:
    """Test whether a cell is a number.

    Args:
        text: The cell, which may have digit grouping and a unit.

    Returns:
        Whether it parses with a decimal point or with a decimal comma.
    """
    return any(not np.isnan(_parse_number(text, decimal)[0]) for decimal in ".,")


def parse_numeric_cells(
    table: RawTable, column: int, cells: pd.Series, decimal: str | None
) -> Float[np.ndarray, " cells"]:
    """Parse the cells of a column as numbers, inferring the decimal mark if necessary.

    The inferred mark is the one with which more cells parse. `1.234` is ambiguous only in a
    semicolon-separated file, or beside a decimal comma in a workbook, where it may be a number
    cell. `1,234` is ambiguous unless another cell decides.

    Args:
        table, column: The origin of the cells, for its separator and for messages.
        cells: Text or numbers, indexed by line number.
        decimal: "." or ",", or None to infer it.

    Returns:
        The values, NaN where a cell is not a finite number with the column's most frequent unit.

    Raises:
        InputError: If the decimal mark is ambiguous, and changes a value.
    """
    if cells.dtype.kind in "iufb":
        return _mask_infinite_values(cells.to_numpy(np.float64, na_value=np.nan))
    texts = cells.astype("str")
    values = _parse_numbers(texts, decimal or ".")[0]
    ambiguous_marks = ".," if table.separator == ";" else ","
    if decimal or not any(_has_substring(texts, mark) for mark in ambiguous_marks):
        return values
    comma_values = _parse_numbers(texts, ",")[0]
    point_margin = np.isfinite(values).sum() - np.isfinite(comma_values).sum()
    conflicts = np.flatnonzero(np.abs(values - comma_values) > 0)
    if len(conflicts) and (point_margin == 0 or (point_margin < 0 and table.separator is None)):
        row = conflicts[0]
        cause = (
            f"{format_value(texts.iloc[row])} could be {values[row]:.12g} or "
            f'{comma_values[row]:.12g}. Give the decimal mark with --decimal "." or --decimal ",".'
        )
        raise table.make_error(cells.index[row], cause, column)
    return values if point_margin >= 0 else comma_values


def infer_number_format(texts: pd.Series, values: Float[np.ndarray, " cells"]) -> NumberFormat:
    """Recover the format in which a column was written.

    Args:
        texts: The cells as they were read.
        values: The numbers that they were parsed as.

    Returns:
        The format under which `texts` parse to `values`, or the default format if there is none.
    """
    for decimal in ".,":
        parsed_values, number_format = _parse_numbers(texts, decimal)
        if np.array_equal(parsed_values, values):
            return number_format
    return NumberFormat()


def _has_substring(texts: pd.Series, substring: str) -> bool:
    return bool(pc.any(pc.match_substring(pa.array(texts), substring)).as_py())


def _mask_infinite_values(values: Float[np.ndarray, " cells"]) -> Float[np.ndarray, " cells"]:
    return np.where(np.isfinite(values), values, np.nan)


def _parse_numbers(
    texts: pd.Series, decimal: str
) -> tuple[Float[np.ndarray, " cells"], NumberFormat]:
    """Parse the finite numbers that have the most frequent unit. Other texts give NaN."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            values = np.asarray(pc.cast(pa.array(texts), pa.float64()))
            return _mask_infinite_values(values), NumberFormat()
    codes, distinct = pd.factorize(texts)
    # The last entry is for missing cells, whose code is -1.
    values = np.full(len(distinct) + 1, np.nan)
    units = np.full(len(distinct) + 1, _NO_UNIT, object)
    is_plain = np.asarray(distinct.str.fullmatch(_FLOAT_PATTERN.replace(r"\.", re.escape(decimal))))
    plain_texts = pa.array(distinct[is_plain].str.replace(",", ".").array)
    values[:-1][is_plain] = np.asarray(pc.cast(plain_texts, pa.float64()))
    formatted = np.flatnonzero(~is_plain & np.asarray(distinct.str.match(r"[^A-Za-z]")))
    for index, text in zip(formatted, distinct[formatted], strict=True):
        values[index], units[index] = _parse_number(text, decimal)
    unit_counts = pd.Series(units[~np.isnan(values)]).value_counts().sort_index()
    unit = unit_counts.idxmax() if len(unit_counts) else _NO_UNIT
    values = _mask_infinite_values(np.where(units == unit, values, np.nan))
    return values[codes], NumberFormat(decimal, *unit.split("|"))


def _parse_number(text: str, decimal: str) -> tuple[float, str]:
    """Return the value of a text, or NaN, and its unit as `prefix|suffix`."""
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHIC_TO_ASCII)
    if (match := _FORMATTED_NUMBER.fullmatch(text)) is None:
        return np.nan, _NO_UNIT
    digits = match["digits"]
    if integer_part := _GROUPED_INTEGER[decimal].match(digits):
        digits = re.sub(r"\D", "", integer_part[0]) + digits[integer_part.end() :]
    literal = digits.replace(decimal, ".")
    if (decimal == "," and "." in digits) or not re.fullmatch(_FLOAT_PATTERN, literal):
        return np.nan, _NO_UNIT
    is_negative = match["sign"] == "-" or any(
        match.group("parenthesis", "inner_minus", "trailing_minus")
    )
    unit = f"{match['prefix'] or ''}|{match['suffix'] or ''}"
    return -float(literal) if is_negative else float(literal), unit
