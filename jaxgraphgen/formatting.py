"""Formatting of counts and user values in notes and error messages."""

from collections.abc import Iterable
from itertools import islice

# Long enough to recognize a value, and short enough to keep a message on one line.
_MAX_VALUE_LENGTH = 60


def format_count(count: int, noun: str) -> str:
    """Formats a count with its noun.

    Args:
        count: The number of items.
        noun: A singular noun whose plural adds "s".

    Returns:
        For example "1 row" or "2,000 rows".
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_value(value: object) -> str:
    """Formats a user's value so that it is safe to print.

    Args:
        value: Any value.

    Returns:
        Its text in double quotes, truncated, with control characters escaped.
    """
    text = str(value)
    if len(text) > _MAX_VALUE_LENGTH:
        text = text[: _MAX_VALUE_LENGTH - 3] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) + '"'


def format_list(values: Iterable[object], max_count: int = 8) -> str:
    """Formats the first few of a user's values.

    Args:
        values: The values, of which at most `max_count` + 1 are read.
        max_count: How many to show.

    Returns:
        The values as `format_value` gives them, then "and more" if any were omitted.
    """
    texts = [format_value(value) for value in islice(values, max_count + 1)]
    return ", ".join(texts[:max_count]) + " and more" * (len(texts) > max_count)
