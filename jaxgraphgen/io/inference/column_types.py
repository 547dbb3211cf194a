"""Inference of the kind of an attribute column, and parsing of its values."""

import re
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Float

from jaxgraphgen.attributes import Column, Kind
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.coercion import coerce_nullable_dtypes, coerce_text, mask_missing_cells
from jaxgraphgen.io.identifiers import factorize_names
from jaxgraphgen.io.inference.column_names import split_words
from jaxgraphgen.io.inference.date_columns import parse_date_column
from jaxgraphgen.io.inference.declarations import get_declared_kind
from jaxgraphgen.io.inference.numbers import parse_numeric_cells
from jaxgraphgen.io.inference.spellings import MISSING_VALUE_MARKERS, merge_spellings
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable

# The words for (false, true), in lower case.
_BOOLEAN_WORD_PAIRS = (
    *(("no", "yes"), ("false", "true"), ("n", "y"), ("nein", "ja"), ("non", "oui")),
    ("falsch", "wahr"),
)
# How many distinct texts are compared with them; it bounds the time on a column of free text.
_MAX_BOOLEAN_SPELLINGS = 20

# Digits are nominal codes, not quantities, in a column whose name ends or begins with these words.
_CODE_NAME_SUFFIXES = {
    *("zip", "zipcode", "postcode", "postal", "plz", "fips", "code", "id", "phone", "isbn"),
}
_CODE_NAME_PREFIXES = {"zip", "postal"}
# So are digits with a leading zero, and integers that float64 may not hold exactly.
_CODE_DIGITS_PATTERN = "^0.|^.{16}"
_MAX_EXACT_INTEGER = 2**53
_LONG_INTEGER = re.compile(r"[+-]?\d{16,}")

# A column is free text if it has more levels than either maximum. Lower values would exclude
# fine-grained categories from modeling; higher ones would model names and addresses.
_MAX_CATEGORY_LEVELS = 10_000
_MAX_DISTINCT_FRACTION = 0.8
# With fewer levels that fraction is no evidence, so only e-mail addresses and phrases are text.
_MIN_LEVELS_FOR_FRACTION = 10
_MIN_PHRASE_SPACES = 3


def parse_column(table: RawTable, column: int, kind: Kind | None, options: ReadOptions) -> Column:
    """Parse one attribute column of a table.

    Args:
        table: The table.
        column: The index of the column.
        kind: Its kind, or None to take it from a name such as `age:int`, or else to infer it.
        options: Its `missing`, `decimal` and `date_order` are used.

    Returns:
        A column with one value per row of the table, not per node.

    Raises:
        InputError: If a cell is invalid for the kind, or the decimal mark or the order of day and
            month is ambiguous.
    """
    cells = mask_missing_cells(table.cells[column], options.missing)
    name = table.get_column_name(column)
    declared_kind = None if kind else get_declared_kind(name)
    if declared_kind == "category":  # A string, which may be free text too.
        return _build_nominal_column(name, coerce_text(cells), None, should_merge=False)
    kind = kind or declared_kind
    if cells.dtype == object:
        cells = coerce_nullable_dtypes(cells)
    if cells.dtype.kind == "b" and kind in (None, "boolean"):
        values = cells.to_numpy(float, na_value=np.nan)
        return Column(name, "boolean", values, pd.Index([False, True]))
    if isinstance(cells.dtype, pd.CategoricalDtype) and kind in (None, "category"):
        codes = cells.cat.codes.to_numpy()
        return Column(name, "category", np.where(codes < 0, np.nan, codes), cells.cat.categories)
    if kind in ("category", "text"):
        return _build_nominal_column(name, coerce_text(cells), kind, should_merge=False)
    dates = None
    if kind == "date":
        dates = parse_date_column(table, column, cells, options, is_declared=True)
    elif kind is None and not _has_code_name(name):
        # Most conversions of in-memory graphs have no options with which to resolve an error.
        with nullcontext() if table.is_from_file else suppress(InputError):
            dates = parse_date_column(table, column, cells, options)
    if cells.dtype.kind in "iuf" or (dates and cells.dtype.kind == "M"):
        return dates or _parse_cells(table, column, cells, kind, options)
    texts = coerce_text(cells)
    parsed = dates or _parse_cells(table, column, texts, kind, options)
    return replace(parsed, given=pd.Index(texts.array).where(parsed.known))


def _parse_cells(
    table: RawTable, column: int, cells: pd.Series, kind: Kind | None, options: ReadOptions
) -> Column:
    """Parse cells as booleans, as numbers if most of them are, or else as categories or text."""
    name = table.get_column_name(column)
    values = parse_numeric_cells(table, column, cells, options.decimal)
    # The marker -999 also matches -999.0. As a float, a long integer would match its neighbors too.
    markers = tuple(marker for marker in options.missing if not _LONG_INTEGER.fullmatch(marker))
    if markers:
        values = mask_missing_cells(pd.Series(values), markers).to_numpy()
    is_numeric = np.isfinite(values)
    number_count = is_numeric.sum()
    words = _drop_missing_markers(table, column, cells[~is_numeric], options)
    if number_count == 0 and kind in (None, "boolean") and (levels := _match_boolean_words(words)):
        code_by_word = {level.lower(): code for code, level in enumerate(levels)}
        codes = coerce_text(cells).str.lower().map(code_by_word)
        return Column(name, "boolean", codes.to_numpy(float), pd.Index(levels))
    if kind is None and (number_count <= len(words) or _is_code_column(name, cells[is_numeric])):
        is_empty = number_count == len(words) == 0
        texts = coerce_text(cells.mask(cells.notna()) if is_empty else cells)
        return _build_nominal_column(name, texts, None, should_merge=table.is_from_file)
    if len(words):
        expected = "yes or no" if kind == "boolean" else "a number"
        cause = (
            f"{format_value(words.iloc[0])} is not {expected}. If it means unknown, give it to "
            "--missing; if the column holds categories, give --type "
            f"{format_value(name + '=category')}."
        )
        raise table.make_error(words.index[0], cause, column)
    return _build_numeric_column(table, column, cells, values, kind)


def _drop_missing_markers(
    table: RawTable, column: int, cells: pd.Series, options: ReadOptions
) -> pd.Series:
    """Return, of the cells whose value is NaN, those that do not mean unknown."""
    if not cells.count():
        return cells[:0]
    texts = coerce_text(cells.dropna())
    texts = texts[~texts.str.lower().isin(MISSING_VALUE_MARKERS)]
    if options.missing:  # A number is among the cells only if it matched a marker.
        return texts[np.isnan(parse_numeric_cells(table, column, texts, options.decimal))]
    return texts


def _build_numeric_column(
    table: RawTable,
    column: int,
    cells: pd.Series,
    values: Float[np.ndarray, " rows"],
    kind: Kind | None,
) -> Column:
    """Build a column of `kind`, by default the narrowest of boolean, integer and number."""
    is_fractional = np.abs(values - np.round(values)) > 0
    is_non_binary = is_fractional | (values < 0) | (values > 1)
    if kind is None:
        is_binary = not is_non_binary.any() and (values == 0).any() and (values == 1).any()
        kind = "boolean" if is_binary else "number" if is_fractional.any() else "integer"
    is_invalid = is_non_binary if kind == "boolean" else is_fractional
    if kind != "number" and is_invalid.any():
        expected = "yes or no" if kind == "boolean" else "a whole number"
        row = is_invalid.argmax()
        cause = f"{format_value(cells.iloc[row])} is not {expected}."
        raise table.make_error(cells.index[row], cause, column)
    levels = pd.Index([0, 1] if cells.dtype.kind in "iuf" else ["0", "1"])
    name = table.get_column_name(column)
    return Column(name, kind, values, levels if kind == "boolean" else None)


def _match_boolean_words(texts: pd.Series) -> tuple[str, str] | None:
    """Return the (false, true) words that cover all texts, in the most frequent text's case."""
    spellings = {text.lower() for text in texts.unique()[:_MAX_BOOLEAN_SPELLINGS]}
    for false_word, true_word in _BOOLEAN_WORD_PAIRS:
        if spellings and spellings <= {false_word, true_word}:
            mode = texts.value_counts().sort_index().idxmax()
            apply_case = str.upper if mode.isupper() else str.title if mode.istitle() else str.lower
            return apply_case(false_word), apply_case(true_word)
    return None


def _has_code_name(name: str) -> bool:
    words = split_words(name)
    return bool(words) and (words[-1] in _CODE_NAME_SUFFIXES or words[0] in _CODE_NAME_PREFIXES)


def _is_code_column(name: str, numeric_cells: pd.Series) -> bool:
    """Return whether the numbers are nominal codes, such as postcodes, and not quantities."""
    has_code_name = _has_code_name(name)
    if numeric_cells.dtype.kind in "iuf":
        return bool(
            (has_code_name and (numeric_cells % 1 == 0).all())
            or (numeric_cells.dtype.kind != "f" and numeric_cells.abs().max() > _MAX_EXACT_INTEGER)
        )
    if has_code_name:
        return bool(numeric_cells.str.fullmatch(r"\+?[0-9 ]+(\.0)?").all())
    texts = pa.array(numeric_cells.array)
    return bool(
        pc.all(pc.ascii_is_decimal(texts)).as_py()
        and pc.any(pc.match_substring_regex(texts, _CODE_DIGITS_PATTERN)).as_py()
    )


def _build_nominal_column(
    name: str, texts: pd.Series, kind: Kind | None, *, should_merge: bool
) -> Column:
    """Build a column of categories or free text. `should_merge` merges a category's spellings."""
    codes, levels = factorize_names(texts)
    kind = kind or ("text" if _is_free_text(levels, int((codes >= 0).sum())) else "category")
    if kind == "category" and should_merge:
        codes, levels = merge_spellings(codes, levels)
    return Column(name, kind, np.where(codes < 0, np.nan, codes), levels, pd.Index(texts.array))


def _is_free_text(levels: pd.Index, known_count: int) -> bool:
    """Return whether values repeat too rarely to be categories, as names and remarks do."""
    if len(levels) >= _MIN_LEVELS_FOR_FRACTION:
        return len(levels) > min(_MAX_DISTINCT_FRACTION * known_count, _MAX_CATEGORY_LEVELS)
    return len(levels) == known_count and all(
        "@" in text or text.count(" ") >= _MIN_PHRASE_SPACES for text in levels
    )
