"""A run-time check of a value against a `TypedDict` schema."""

from types import UnionType
from typing import (
    Literal,
    NotRequired,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)


def assert_matches_schema(value, schema):
    """Assert exactly the schema's keys and built-in types; a NumPy scalar does not pass."""
    violations = _find_violations(value, schema, "report")
    assert not violations, "; ".join(violations)


def _find_violations(value, schema, path):
    origin, arguments = get_origin(schema), get_args(schema)
    if origin in (Union, UnionType):
        return min((_find_violations(value, option, path) for option in arguments), key=len)
    if origin is NotRequired:
        return _find_violations(value, arguments[0], path)
    if origin is Literal:
        return [] if value in arguments else [f"{path}: {value!r} is not in {arguments}"]
    expected_type = dict if is_typeddict(schema) else origin or schema
    # As for a type checker, an int is a valid float.
    if type(value) is not expected_type and (type(value), expected_type) != (int, float):
        return [f"{path}: {value!r} is not of type {expected_type.__name__}"]

    violations, children = [], []
    if is_typeddict(schema):
        fields = get_type_hints(schema, include_extras=True)
        required = {key for key, hint in fields.items() if get_origin(hint) is not NotRequired}
        violations += [f"{path}: missing key {key!r}" for key in required - value.keys()]
        violations += [f"{path}: unexpected key {key!r}" for key in value.keys() - fields.keys()]
        children = [(key, item, fields[key]) for key, item in value.items() if key in fields]
    elif origin is dict:
        children = [(key, key, arguments[0]) for key in value]
        children += [(key, item, arguments[1]) for key, item in value.items()]
    elif origin is list:
        children = [(index, item, arguments[0]) for index, item in enumerate(value)]
    for key, item, item_schema in children:
        violations += _find_violations(item, item_schema, f"{path}[{key!r}]")
    return violations
