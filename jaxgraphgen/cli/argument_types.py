"""Parsers of option values, for the `type=` parameter of argparse."""

import argparse
from collections.abc import Callable
from pathlib import Path


def parse_path(text: str) -> Path:
    """Parse a file or directory path.

    Args:
        text: The option's value.

    Returns:
        The path, with a leading `~` expanded.

    Raises:
        argparse.ArgumentTypeError: `text` is empty, which `Path` would read as ".".
    """
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Make a parser of integers in a range.

    Args:
        minimum: The inclusive lower bound, at least 0.
        maximum: The inclusive upper bound.

    Returns:
        A function that raises `argparse.ArgumentTypeError` for any other text.
    """

    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(
                f"'{text}' is not an integer from {minimum:,} to {maximum:,}"
            )
        return int(text)

    return parse_integer


def parse_assignment(text: str) -> tuple[str, str]:
    """Parse NAME=VALUE.

    Args:
        text: It is split at its last "=", since a column's name may contain one.

    Returns:
        The name and the value, without surrounding whitespace.

    Raises:
        argparse.ArgumentTypeError: The name or the value is missing.
    """
    name, _, value = text.rpartition("=")
    if not (name and value):
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name.strip(), value.strip()
