"""Formatting a report as JSON that is easy to read."""

import json
from functools import partial


def format_json(value: object, ensure_ascii: bool = False, indent: str = "") -> str:
    """Serialise as indented JSON, with each list of numbers, such as a matrix row, on one line.

    Args:
        value: Nested dicts, lists and JSON scalars, without NaN or infinity.
        ensure_ascii: Whether to escape non-ASCII characters, for a stream of unknown encoding.
        indent: The prefix of every line after the first.

    Returns:
        The JSON text, without a final newline.
    """
    format_item = partial(format_json, ensure_ascii=ensure_ascii, indent=indent + "  ")
    if isinstance(value, dict) and value:
        opening, closing = "{", "}"
        items = [f"{format_item(str(key))}: {format_item(item)}" for key, item in value.items()]
    elif isinstance(value, list) and value and isinstance(value[0], dict | list | str):
        opening, closing = "[", "]"
        items = [format_item(item) for item in value]
    else:
        return json.dumps(value, ensure_ascii=ensure_ascii, allow_nan=False)
    return opening + ",".join(f"\n{indent}  {item}" for item in items) + f"\n{indent}{closing}"
