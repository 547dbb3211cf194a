"""Parsing and validation of a scenario's tables. docs/scenarios.md describes the format."""

import difflib
import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxgraphgen.errors import InputError
from jaxgraphgen.generation.groups import GroupMixing
from jaxgraphgen.shadowcast.random_walks import LabelChain

Scenario = Mapping[str, Any]
GroupPair = tuple[int, int]
PairNumbers = Float[np.ndarray, "groups groups"]

_TABLE_NAMES = ("scale", "edges", "markov", "weight", "size", "structure")
_STRUCTURE_KEYS = ("homophily", "density", "clustering", "degrees")
_WILDCARD = "*"
_MARKOV_KEYS = ("labels", "initial", "transition", "steps")
# Bounds the time for computing a chain's expected transitions, which is linear in the steps.
_MAX_MARKOV_STEPS = 10_000
# Multiplied by any supported edge count, this still fits in an int64.
_MAX_NUMBER = 10**9
# Accepts thirds that are written as 0.33.
_PROBABILITY_SUM_TOLERANCE = 0.011
# Keeps an error message to a few lines.
_MAX_LISTED_NAMES = 20


class UnknownNameError(InputError):
    """A scenario names a group, table or key that does not exist."""


class StructureControls(NamedTuple):
    """The `structure` table. A control that it does not set is None.

    Attributes:
        homophily: The fraction of edges inside groups.
        density: The factor on the number of edges.
        clustering: The mean local clustering, or "keep" for the original's.
        keep_degrees: Whether the mixing changes by swaps, which keep every degree.
    """

    homophily: float | None = None
    density: float | None = None
    clustering: float | Literal["keep"] | None = None
    keep_degrees: bool = False


NO_CONTROLS = StructureControls()


def parse_tables(scenario: Scenario) -> Scenario:
    """Validate the top level of a scenario.

    Args:
        scenario: The user's tables, by name.

    Returns:
        The same tables under lowercase names.

    Raises:
        InputError: If a table is unknown, repeated or not a mapping, or if `markov` stands beside
            `scale` or `edges`.
    """
    if not isinstance(scenario, Mapping):
        raise InputError(f"scenario must be a dict or a file path, not a {type(scenario).__name__}")
    tables = {str(name).lower(): table for name, table in scenario.items()}
    for name, table in tables.items():
        _find_name_index(name, _TABLE_NAMES, "table")
        if not isinstance(table, Mapping):
            raise InputError(f"{name} must be a table, as in [{name}]")
    if len(tables) < len(scenario):
        raise InputError("two table names differ only in letter case")
    for name in tables.keys() & {"scale", "edges"} if "markov" in tables else ():
        raise InputError(f"[markov] sets every pair of groups, so it cannot stand beside [{name}]")
    return tables


def parse_pair_table(
    groups: GroupMixing, tables: Scenario, table_name: str
) -> tuple[PairNumbers, Bool[np.ndarray, "groups groups"]]:
    """Parse a table that gives a number for pairs of groups. "*" stands for every group.

    Args:
        groups: Provides the names. If the graph is undirected, only the upper triangle is set.
        tables: The result of `parse_tables`.
        table_name: "scale", "edges" or "weight".

    Returns:
        The number for each (source, target), NaN where there is none; and whether both of its
        groups are named. An entry with fewer wildcards overrides one with more.

    Raises:
        InputError: If the table is empty or malformed, names an unknown group, has a number out of
            range, or has two different numbers for one pair.
    """
    if tables.get(table_name) == {}:
        raise InputError(
            f"[{table_name}] is empty; write [{table_name}.GROUP], then GROUP = number"
        )
    entries = []
    for source_name, row in tables.get(table_name, {}).items():
        header = f"[{table_name}.{source_name}]"
        if not (isinstance(row, Mapping) and row):
            raise InputError(f"[{table_name}] needs two groups: {header}, then GROUP = number")
        for target_name, value in row.items():
            codes = [_select_groups(groups, name) for name in (source_name, target_name)]
            wildcard_count = sum(isinstance(code, slice) for code in codes)
            entries.append((wildcard_count, codes, _parse_number(value, f"{header} {target_name}")))

    numbers = np.full(groups.edge_counts.shape, np.nan)
    wildcard_counts, codes_grid = np.full(numbers.shape, 3, np.int8), np.arange(len(numbers))
    for wildcard_count, codes, number in sorted(entries, key=lambda entry: entry[0]):
        pairs = np.stack(np.meshgrid(*(codes_grid[code] for code in codes)), -1).reshape(-1, 2)
        pairs = pairs if groups.directed else np.sort(pairs, axis=1)
        pairs = pairs[wildcard_counts[*pairs.T] >= wildcard_count]
        is_conflict = (wildcard_counts[*pairs.T] == wildcard_count) & (numbers[*pairs.T] != number)
        for source, target in pairs[is_conflict]:
            advice = (
                "name that pair" if wildcard_count else "in an undirected graph they are one pair"
            )
            raise InputError(
                f"[{table_name}] gives {format_group_pair(groups, (source, target))} both "
                f"{numbers[source, target]:g} and {number:g}; {advice}"
            )
        numbers[*pairs.T], wildcard_counts[*pairs.T] = number, wildcard_count
    return numbers, wildcard_counts == 0


def parse_structure_table(tables: Scenario) -> StructureControls:
    """Parse the `structure` table.

    Args:
        tables: The result of `parse_tables`.

    Returns:
        Its controls; `NO_CONTROLS` if it is absent.

    Raises:
        InputError: If the table is empty, has an unknown key or an invalid value, or sets the
            mixing beside `markov`.
    """
    if tables.get("structure") == {}:
        raise InputError(f"[structure] is empty; its keys are {', '.join(_STRUCTURE_KEYS)}")
    values: dict[str, Any] = {}
    for name, value in tables.get("structure", {}).items():
        key = _STRUCTURE_KEYS[_find_name_index(name, _STRUCTURE_KEYS, "[structure] key")]
        if key in ("clustering", "degrees") and str(value).lower() == "keep":
            values[key] = "keep"
            continue
        if key == "degrees":
            raise InputError(f'[structure] degrees can only be "keep", not {value!r}')
        values[key] = _parse_number(value, f"[structure] {key}")
        if key != "density" and values[key] > 1:
            raise InputError(f"[structure] {key} is a fraction from 0 to 1, not {value:g}")
        if key != "clustering" and "markov" in tables:
            raise InputError(f"[markov] sets every pair of groups, so it cannot stand beside {key}")
    return StructureControls(keep_degrees=bool(values.pop("degrees", None)), **values)


def parse_size_table(groups: GroupMixing, tables: Scenario) -> Float[np.ndarray, " groups"]:
    """Parse the `size` table.

    Args:
        groups: Provides the names.
        tables: The result of `parse_tables`.

    Returns:
        The factor on each group's number of nodes; 1 where the table gives none.

    Raises:
        InputError: If the table is empty, names an unknown group or one group twice, or has a
            number out of range.
    """
    if tables.get("size") == {}:
        raise InputError("[size] is empty; write GROUP = factor under it")
    factors = np.full(len(groups.names), np.nan)
    for name, value in tables.get("size", {}).items():
        group = _find_name_index(name, groups.names, "group")
        if not np.isnan(factors[group]):
            raise InputError(f"[size] lists {groups.names[group]} twice")
        factors[group] = _parse_number(value, f"[size] {name}")
    return np.nan_to_num(factors, nan=1)


def parse_markov_table(table: Scenario, group_names: list[str]) -> LabelChain:
    """Parse the `markov` table.

    Args:
        table: Its keys `labels`, `initial`, `transition` and `steps`.
        group_names: The graph's groups, all of which `labels` must list.

    Returns:
        The chain, with normalized probabilities in the order of `group_names`.

    Raises:
        InputError: If a key is unknown or missing, or its value is invalid.
    """
    for key in table:
        _find_name_index(key, _MARKOV_KEYS, "[markov] key")
    if missing_keys := [key for key in _MARKOV_KEYS if key not in table]:
        raise InputError(f"[markov] lacks {', '.join(missing_keys)}")
    labels = _parse_list(table["labels"], "labels")
    if any(isinstance(label, Mapping | list) for label in labels):
        raise InputError("[markov] labels must be a list of group names, not of lists or tables")
    codes = [_find_name_index(label, group_names, "group") for label in labels]
    if len(set(codes)) < len(codes):
        raise InputError("[markov] labels lists a group twice")
    if missing_groups := [name for code, name in enumerate(group_names) if code not in codes]:
        raise InputError(
            f"[markov] labels must list every group, but lacks {', '.join(missing_groups)}"
        )
    steps = _parse_number(table["steps"], "[markov] steps")
    if steps % 1 or not 1 <= steps <= _MAX_MARKOV_STEPS:
        raise InputError(
            f"[markov] steps must be an integer from 1 to {_MAX_MARKOV_STEPS:,}, not {steps:g}"
        )
    rows = _parse_list(table["transition"], "transition", len(codes))
    transition = np.stack(
        [
            _parse_probabilities(row, f"transition row {row_number}", len(codes))
            for row_number, row in enumerate(rows, 1)
        ]
    )
    initial = _parse_probabilities(table["initial"], "initial", len(codes))
    order = np.argsort(codes)
    return LabelChain(initial[order], transition[order][:, order], int(steps))


def format_group_pair(groups: GroupMixing, pair: GroupPair) -> str:
    """Format a pair of groups for a message.

    Args:
        groups: Provides the names.
        pair: Two label codes.

    Returns:
        "A → B" for a directed graph, and "A–B" for an undirected one.
    """
    names = groups.names
    return (" → " if groups.directed else "–").join(names[group] for group in pair)


def _select_groups(groups: GroupMixing, name: object) -> int | slice:
    if name == _WILDCARD and _WILDCARD not in groups.names:
        return slice(None)
    return _find_name_index(name, groups.names, "group")


def _parse_list(value: Any, key: str, expected_length: int | None = None) -> list[Any]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise InputError(f"[markov] {key} must be a list")
    if expected_length not in (None, len(value)):
        raise InputError(f"[markov] {key} has {len(value)} entries for {expected_length} labels")
    return list(value)


def _parse_probabilities(value: Any, key: str, group_count: int) -> Float[np.ndarray, " groups"]:
    entries = _parse_list(value, key, group_count)
    probabilities = np.array([_parse_number(entry, f"[markov] {key}") for entry in entries])
    if abs(probabilities.sum() - 1) > _PROBABILITY_SUM_TOLERANCE:
        raise InputError(f"[markov] {key} sums to {probabilities.sum():g}, not 1")
    return probabilities / probabilities.sum()


def _parse_number(value: Any, location: str) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and value >= 0):
        raise InputError(f"{location}: {reprlib.repr(value)} is not a number of 0 or more")
    if value > _MAX_NUMBER:
        raise InputError(f"{location}: the largest number allowed is {_MAX_NUMBER:,}")
    return float(value)


def _find_name_index(name: object, valid_names: Sequence[str], noun: str) -> int:
    """Look up a name, ignoring case if that is unambiguous, or raise with a suggestion."""
    text, folded_names = str(name), [valid_name.casefold() for valid_name in valid_names]
    if text in valid_names:
        return valid_names.index(text)
    if folded_names.count(text.casefold()) == 1:
        return folded_names.index(text.casefold())
    if matches := difflib.get_close_matches(text.casefold(), folded_names, 1):
        hint = f'did you mean "{valid_names[folded_names.index(matches[0])]}"?'
    else:
        ellipsis = ", …" if len(valid_names) > _MAX_LISTED_NAMES else ""
        hint = f"the valid names are {', '.join(valid_names[:_MAX_LISTED_NAMES])}{ellipsis}"
    raise UnknownNameError(f'there is no {noun} "{text}"; {hint}')
