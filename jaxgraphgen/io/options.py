"""The options that override the readers' inference."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from jaxgraphgen.attributes import Kind
from jaxgraphgen.errors import InputError

# A column's name, or its number from 1. None leaves the column to inference.
ColumnName = str | int | None

_KIND_BY_ALIAS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)} | {
    "float": "number",
    "numeric": "number",
    "int": "integer",
    "whole": "integer",
    "bool": "boolean",
    "yes/no": "boolean",
    "categorical": "category",
    "code": "category",
    "string": "text",
    "datetime": "date",
}
_SEPARATOR_BY_ALIAS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """The keyword arguments of `read_graph`, which documents them.

    `missing` is normalized to a tuple of texts, and `time` sets `events`.

    Raises:
        InputError: If an option has an invalid value, or `weight` is combined with `events`.
    """

    directed: bool | None = None
    missing: Any = ()
    types: Mapping[str, str] = field(default_factory=dict)
    source: ColumnName = None
    target: ColumnName = None
    weight: ColumnName = None
    node: ColumnName = None
    label: ColumnName = None
    attribute: ColumnName = None
    value: ColumnName = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    events: bool | None = False
    time: ColumnName = None

    def __post_init__(self) -> None:
        markers = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(map(str, markers or ())))
        for column, kind in self.types.items():
            if str(kind).lower() not in _KIND_BY_ALIAS:
                kinds = ", ".join(get_args(Kind))
                raise InputError(f"--type {column}={kind}: the kinds are {kinds}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f'--decimal is "." or ",", not "{self.decimal}".')
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f'--date-order is dmy or mdy, not "{self.date_order}".')
        object.__setattr__(self, "events", bool(self.events) or self.time is not None)
        if self.events and self.weight is not None and not self.is_unweighted:
            raise InputError(
                "--weight cannot be combined with --events or --time: a pair's weight is its "
                "number of events, and every other column describes the event."
            )
        separator = self.separator_character
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f'--separator is one character, "tab" or "space", not "{separator}".')

    @property
    def is_unweighted(self) -> bool:
        """Whether `weight` says to ignore the weights."""
        return self.weight is False or self.weight in ("none", "None")

    @property
    def separator_character(self) -> str | None:
        """`separator`, with an alias such as "tab" resolved."""
        return _SEPARATOR_BY_ALIAS.get(self.separator or "", self.separator)

    @property
    def column_kinds(self) -> dict[str, Kind]:
        """`types`, with aliases such as "int" resolved."""
        return {column: _KIND_BY_ALIAS[str(kind).lower()] for column, kind in self.types.items()}
