"""Validation of the settings and names that users pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from jaxgraphgen.errors import InputError

_TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def validate_fields(config: Any, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Checks each scalar field of a frozen dataclass, and casts it to the type of its default.

    Args:
        config: The instance, which is changed in place.
        ranges: Inclusive bounds by field name. Any other number must be at least 0.

    Raises:
        InputError: A value has the wrong type, or is out of range.
    """
    for field in fields(config):
        name, value = field.name, getattr(config, field.name)
        field_type: type = type(field.default)
        if field_type not in _TYPE_DESCRIPTIONS:
            continue
        accepted: Any = {int: Integral, float: Real}.get(field_type, field_type)
        if not isinstance(value, accepted) or isinstance(value, bool) != (field_type is bool):
            description = _TYPE_DESCRIPTIONS[field_type]
            raise InputError(f"setting {name} must be {description}, not {value!r}")
        low, high = ranges.get(name, (0, math.inf))
        if accepted is not field_type and not (math.isfinite(value) and low <= value <= high):
            bounds = f"at least {low}" if high == math.inf else f"between {low} and {high}"
            raise InputError(f"setting {name} must be {bounds}, not {value!r}")
        object.__setattr__(config, name, field_type(value))


def validate_choice(description: str, value: object, choices: Sequence[str]) -> None:
    """Checks that a value is one of several names.

    Args:
        description: What the names are, such as "a recipe".
        value: The user's value.
        choices: The valid names.

    Raises:
        InputError: It is not. The message suggests the closest name.
    """
    if value not in choices:
        matches = get_close_matches(str(value), choices, n=1)
        hint = f"Did you mean {matches[0]!r}?" if matches else f"Choose from {', '.join(choices)}."
        raise InputError(f"{value!r} is not {description}. {hint}")
