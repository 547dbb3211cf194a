"""Parsing of scenario files. `generation.scenario` validates their content."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.formats.compression import read_bytes
from jaxgraphgen.io.formats.decoding import transcode_to_utf8

_SYNTAX_HINT = (
    "A scenario is TOML: write [scale.Legal], then Trading = 1.5. Numbers have a decimal point and "
    'no unit, and a name with spaces, dots or accents goes in straight quotes: "Human Resources".'
)


def read_scenario(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Parse a scenario file.

    Args:
        path: A TOML file in UTF-8, UTF-16 or Windows-1252.

    Returns:
        The file's tables, as nested dicts.

    Raises:
        InputError: If the file is unreadable, empty or not TOML. The message quotes the line.
    """
    path = Path(path).expanduser()
    text = transcode_to_utf8(read_bytes(path), str(path))[0].decode()
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, location = str(error).rpartition(" (at ")
        lines = text.rstrip().split("\n")
        line_number = int(match[1]) if (match := re.match(r"line (\d+)", location)) else len(lines)
        line = format_value(lines[line_number - 1].strip())
        raise InputError(f"{path}, line {line_number}: {cause} in {line}. {_SYNTAX_HINT}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. {_SYNTAX_HINT}") from None
    except ValueError:  # from `int`, above `sys.get_int_max_str_digits()`
        raise InputError(f"{path} has an integer with too many digits.") from None
    if not tables:
        raise InputError(f"{path} asks for nothing. {_SYNTAX_HINT}")
    return tables
