"""Recognition of columns that hold times, which must not become ids, weights or quantities."""

import re

import pandas as pd

from jaxgraphgen.io.inference.column_names import split_words
from jaxgraphgen.io.inference.text_dates import MONTH_PATTERNS, match_date_pattern
from jaxgraphgen.io.raw_table import RawTable

# Unix time from 1989 to 2039, in seconds to nanoseconds, and a date as YYYYMMDD[hhmm[ss]].
_NUMERIC_TIME_PATTERN = (
    r"([6-9]\d{8}|1\d{9}|2[01]\d{8})((\d{3}){0,3}|\.\d+)"
    r"|(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?"
)
_TEXT_TIME_PATTERN = (
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?|\d\d?(:[0-5]\d){1,2}"
)
_YEAR_PATTERN = r"(19|20)\d\d"

# Weights are rarely ascending by chance in this many rows, and examples that people type, such as
# 1, 2, 3, are shorter, have smaller values than this, and do not begin with 0.
_MIN_ASCENDING_ROWS = 10
_MIN_ELAPSED_TIME = 1000
_MIN_ASCENDING_VALUES = 3

# The name of a date has one of these nouns, or ends in one of these verbs: `registered_voters` and
# `miles_since_service` are quantities.
_DATE_NAME = re.compile(
    r"\b(date|datetime|timestamp|datum|fecha|dob|birthday|birthdate)\b"
    r"|\b(born|joined|hired|created|updated|registered|founded|since)( at| on)?$"
)
# These may also name a duration, such as `time` in seconds, so small numbers under them stay so.
_TIME_NAME = re.compile(r"\b(time|zeit|unix|unixtime|epoch|utc|ts)\b| at$|^(t|when)$")


def is_time_column(table: RawTable, column: int) -> bool:
    """Test whether a column certainly holds times.

    Args:
        table, column: The column, of which a sample is examined.

    Returns:
        Whether every cell is a Unix time, a date or a time of day.
    """
    sample = table.sample_text(column)
    return bool(sample.str.fullmatch(f"(?:{_NUMERIC_TIME_PATTERN}|{_TEXT_TIME_PATTERN})").all())


def has_text_dates(table: RawTable, column: int, allow_months: bool = False) -> bool:
    """Test whether a column holds dates that cannot be mistaken for numbers or times of day.

    Args:
        table, column: The column, of which a sample is examined.
        allow_months: Whether months without a day, such as 2021-03, count as dates.

    Returns:
        Whether most known cells are dates such as 2021-03-04 or 4 March 2021.
    """
    sample = table.sample_text(column).dropna()
    pattern = match_date_pattern(sample)
    if pattern in MONTH_PATTERNS and not allow_months:
        return False
    return pattern is not None and "<Y>" in pattern and not sample.str.isdecimal().any()


def is_possible_time_column(table: RawTable, column: int) -> bool:
    """Test whether a numeric column is as likely to hold times as weights.

    Args:
        table, column: The column.

    Returns:
        Whether it holds years, or ascends as the elapsed times or the time steps of a log do.
    """
    texts = table.sample_text(column).dropna()
    if len(texts) and texts.str.fullmatch(_YEAR_PATTERN).all():
        return True
    sample = pd.to_numeric(texts, errors="coerce")
    if not sample.is_monotonic_increasing or sample.nunique() < _MIN_ASCENDING_VALUES:
        return False
    first, last = sample.iloc[0], pd.to_numeric(table.cells[column].dropna().iloc[-1], "coerce")
    if first > 0 and last <= 1:  # Sorted similarities or probabilities.
        return False
    return bool(len(sample) >= _MIN_ASCENDING_ROWS or first == 0 or last >= _MIN_ELAPSED_TIME)


def has_date_name(name: str) -> bool:
    """Test whether a column is named as a date is, such as `hire_date` or `created at`.

    Args:
        name: The name of a column.

    Returns:
        Whether a number such as 44259 under that name is a spreadsheet's serial for a day.
    """
    return bool(_DATE_NAME.search(" ".join(split_words(name))))


def has_time_name(name: str) -> bool:
    """Test whether a column is named as a date or a time is.

    Args:
        name: The name of a column.

    Returns:
        Whether a number such as 1614816000 under that name is a Unix time.
    """
    return has_date_name(name) or bool(_TIME_NAME.search(" ".join(split_words(name))))
