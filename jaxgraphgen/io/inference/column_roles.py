"""Inference of the role of each column: source, target, weight, time, id, label, tag or value."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_list, format_value
from jaxgraphgen.io.identifiers import find_indices
from jaxgraphgen.io.inference.column_names import (
    ARROWS,
    CERTAIN_WEIGHT_NAMES,
    EDGE_ID_NAMES,
    ENDPOINT_AFFIXES,
    LABEL_NAMES,
    NODE_NAMES,
    POSSIBLE_NODE_NAMES,
    POSSIBLE_TAG_NAMES,
    TAG_NAMES,
    TAG_VALUE_NAMES,
    TIME_STEP_NAMES,
    WEAK_ENDPOINT_AFFIXES,
    WEIGHT_NAMES,
    is_pandas_default_header,
    match_endpoint_names,
    match_name,
    match_name_pair,
    match_synonyms,
)
from jaxgraphgen.io.inference.numbers import is_number
from jaxgraphgen.io.inference.times import (
    has_text_dates,
    has_time_name,
    is_possible_time_column,
    is_time_column,
)
from jaxgraphgen.io.options import ColumnName, ReadOptions
from jaxgraphgen.io.raw_table import SAMPLE_COLUMN_COUNT, SAMPLE_ROW_COUNT, RawTable

# A headerless edge list may have this many columns after the endpoints, such as weight and time.
# More suggest that the rows were split at spaces inside the ids.
_MAX_EXTRA_EDGE_COLUMNS = 2
# Columns of one kind of id have similar ranges. The first of three columns is no endpoint if its
# log-range is this much further from the second's than twice the third's is. A lower value rejects
# small weighted graphs; a higher one misses short logs.
_MIN_RANGE_DISTANCE = 0.5
# Added before the logarithm, so that the ranges of one-digit numbers are all similar.
_RANGE_OFFSET = 10
# In a shorter list, the sources 1, 2, 3... are too common to suggest row numbers.
_MIN_NUMBERED_ROWS = 10
# Enough rows to find the range of a column; it bounds the time.
_RANGE_SAMPLE_ROWS = 10_000
# Attributes are a list of tags if this fraction of the nodes have several distinct rows. Fewer are
# more likely to be conflicting rows of a table, which are reported as errors.
_MIN_MULTI_ROW_NODE_FRACTION = 0.25
# How many attribute columns are compared to tell distinct rows apart; it bounds the time.
_COMPARED_COLUMN_COUNT = 3


class EdgeColumns(NamedTuple):
    """The columns of an edge list. The fields are named after the options that select them."""

    source: int
    target: int
    weight: int | None


class EventColumns(NamedTuple):
    """The columns of a log. The fields are named after the options that select them."""

    source: int
    target: int
    time: int | None


class TagColumns(NamedTuple):
    """The columns of a list of tags. The fields are named after the options that select them."""

    attribute: int
    value: int | None


def resolve_column(table: RawTable, name: ColumnName, option: str) -> int | None:
    """Resolve the value of a column option.

    Args:
        table: The table to which the option applies.
        name: A column's name or, if no column has that name, its number from 1.
        option: The command-line flag, for the message.

    Returns:
        The column's index, or None if `name` is None.

    Raises:
        InputError: If the table has no such column.
    """
    if name is None:
        return None
    if matches := match_name(table.column_names, name):
        return matches[0]
    if str(name).isdecimal() and 1 <= int(name) <= table.column_count:
        return int(name) - 1
    raise InputError(
        f"{table.name} has no column {format_value(name)} for {option}; {_describe_columns(table)}."
    )


def infer_edge_columns(table: RawTable, options: ReadOptions) -> EdgeColumns:
    """Find the columns of an edge list.

    Args:
        table: The edge list.
        options: Its `source`, `target` and `weight` override the inference.

    Returns:
        Distinct columns. `weight` is None if there are no weights, or they are to be ignored.

    Raises:
        InputError: If the columns are ambiguous, or the options name missing or equal columns.
    """
    weight = None if options.is_unweighted else resolve_column(table, options.weight, "--weight")
    source, target = _resolve_endpoint_columns(table, options, weight, "--weight")
    if weight is None and not options.is_unweighted:
        weight = _infer_weight_column(table, source, target)
    return EdgeColumns(source, target, weight)


def infer_event_columns(table: RawTable, options: ReadOptions) -> EventColumns:
    """Find the columns of a log.

    Args:
        table: The log.
        options: Its `source`, `target` and `time` override the inference.

    Returns:
        Distinct columns. `time` is None if no column has the name or the values of times.

    Raises:
        InputError: If the endpoints are ambiguous, or the options name missing or equal columns.
    """
    time = resolve_column(table, options.time, "--time")
    if time is None:
        given = [resolve_column(table, getattr(options, o), f"--{o}") for o in ("source", "target")]
        named = match_endpoint_names(table.header or ()) or ()
        time = find_time_column(table, *given, *named)
    source, target = _resolve_endpoint_columns(table, options, time, "--time")
    if time is None and table.header is None:
        others = table.find_data_columns(source, target)
        time = next((column for column in others if is_possible_time_column(table, column)), None)
    return EventColumns(source, target, time)


def find_time_column(table: RawTable, *excluded: int | None) -> int | None:
    """Find the column that most probably holds the times of a log's events.

    Args:
        table: The log.
        excluded: Columns that have other roles.

    Returns:
        The first column of whole dates, preferably named so, or else the first numeric column that
        is named as a time, or else the first of months; None if there is no such column.
    """
    candidates = table.find_data_columns(*excluded)[:SAMPLE_COLUMN_COUNT]
    named = [column for column in candidates if has_time_name(table.get_column_name(column))]
    step_columns = match_synonyms(table.header, TIME_STEP_NAMES, *excluded)
    numeric = [column for column in (*named, *step_columns) if _is_numeric(table, column)]
    # A large number is a time by its size alone only if it has no name. Ids come first in a row.
    unnamed = candidates[::-1] if table.header is None and len(candidates) > 2 else []
    ranked = chain(
        (column for column in named if has_text_dates(table, column)),
        (column for column in numeric if is_time_column(table, column)),
        (column for column in candidates if has_text_dates(table, column)),
        (column for column in unnamed if is_time_column(table, column)),
        numeric,
        (column for column in named if is_time_column(table, column)),
        (column for column in candidates if has_text_dates(table, column, allow_months=True)),
    )
    return next(ranked, None)


def _resolve_endpoint_columns(
    table: RawTable, options: ReadOptions, third: int | None, third_option: str
) -> tuple[int, int]:
    """Return the source and the target, which differ from the weight or time column `third`."""
    source = resolve_column(table, options.source, "--source")
    target = resolve_column(table, options.target, "--target")
    if source is None or target is None:
        endpoints = _infer_endpoint_columns(table, third)
        unassigned = [column for column in endpoints if column not in (source, target)]
        source = unassigned[0] if source is None else source
        target = unassigned[-1] if target is None else target
    if source == target or third in (source, target):
        raise InputError(
            f"{table.name}: --source, --target and {third_option} must be different columns."
        )
    return source, target


def find_weight_candidates(table: RawTable, columns: EdgeColumns) -> list[int]:
    """Find the columns to suggest for `--weight`.

    Args:
        table: An edge list for which no weight column was inferred.
        columns: Its endpoint columns.

    Returns:
        The other numeric columns, except those that are named as ids.
    """
    id_columns = match_synonyms(table.header, EDGE_ID_NAMES)
    unused = table.find_data_columns(columns.source, columns.target, *id_columns)
    return [column for column in unused[:SAMPLE_COLUMN_COUNT] if _is_numeric(table, column)]


def _infer_endpoint_columns(table: RawTable, excluded: int | None) -> tuple[int, int]:
    if table.header:
        affixes = ENDPOINT_AFFIXES + WEAK_ENDPOINT_AFFIXES
        if pair := match_endpoint_names(table.header) or match_name_pair(table.header, affixes):
            return pair
    weight_columns = match_synonyms(table.header, WEIGHT_NAMES)
    candidates = table.find_data_columns(excluded, *weight_columns, _find_arrow_column(table))
    if len(candidates) < 2:
        raise InputError(
            f"{table.name} needs a source and a target column, but {_describe_columns(table)}. If "
            "the columns were split wrongly, give --separator."
        )
    text_columns = [column for column in candidates if not _is_numeric(table, column)]
    has_one_time = is_time_column(table, candidates[0]) != is_time_column(table, candidates[1])
    if len(candidates) == 2 or (
        not has_one_time
        and (
            text_columns == candidates[:2]
            or (table.header is None and _has_leading_endpoints(table, candidates))
        )
    ):
        return candidates[0], candidates[1]
    raise InputError(
        f"{table.name}: cannot tell which columns are the source and the target; "
        f"{_describe_columns(table)}. Give --source and --target."
    )


def _has_leading_endpoints(table: RawTable, columns: list[int]) -> bool:
    """Return whether the first two `columns` can be endpoints, unlike `a knows b` or `time a b`."""
    first, second, *extra_columns = columns
    if len(extra_columns) > _MAX_EXTRA_EDGE_COLUMNS or _is_first_column_odd(table, columns[:3]):
        return False
    ids = pd.concat([table.cells[first], table.cells[second]]).dropna()
    return not any(
        ids.isin(table.cells[column].iloc[:SAMPLE_ROW_COUNT]).any()
        for column in extra_columns
        if not _is_numeric(table, column)
    )


def _is_first_column_odd(table: RawTable, columns: list[int]) -> bool:
    """Return whether the second of three columns resembles the third, and not the first."""
    is_numeric = [_is_numeric(table, column) for column in columns]
    if not all(is_numeric):
        return is_numeric == [True, False, False]
    sample = pd.concat(
        [table.sample_text(column, _RANGE_SAMPLE_ROWS) for column in columns], axis=1
    )
    values = sample.apply(pd.to_numeric, errors="coerce").abs().to_numpy(float)
    values = values[np.isfinite(values).all(axis=1)]
    is_integral = (values % 1 == 0).all(axis=0)
    if not len(values) or not is_integral[1:].all():
        return False
    if not is_integral[0]:
        return True
    is_star, has_unit_weights = np.ptp(values[:, 0]) == 0, (values[:, 2] == 1).all()
    is_path = (values[1:, 0] == values[:-1, 1]).all()
    if is_star or is_path or has_unit_weights:
        return False
    log_ranges = np.log(_RANGE_OFFSET + np.stack([values.min(axis=0), values.max(axis=0)]))
    first_distance, third_distance = np.abs(np.diff(log_ranges)).sum(axis=0)
    steps = np.diff(values[:, 0])
    if len(values) >= _MIN_NUMBERED_ROWS and values[0, 0] <= 1 and (steps == steps[0]).all():
        return bool(third_distance < _MIN_RANGE_DISTANCE)  # Row numbers, or the nodes of a tree.
    return bool(first_distance > 2 * third_distance + _MIN_RANGE_DISTANCE)


def _infer_weight_column(table: RawTable, source: int, target: int) -> int | None:
    if table.header and is_pandas_default_header(table.header):
        return next(iter(table.find_data_columns(source, target)), None)
    if table.header:
        certain = match_synonyms(table.header, CERTAIN_WEIGHT_NAMES)
        named = match_synonyms(table.header, WEIGHT_NAMES, source, target)
        return next(
            (column for column in named if column in certain or _is_numeric(table, column)), None
        )
    third = next(iter(table.find_data_columns(source, target, _find_arrow_column(table))), None)
    # Published contact lists often end in a timestamp.
    if third is None or not _is_numeric(table, third) or is_time_column(table, third):
        return None
    is_leading, may_be_time = third < min(source, target), is_possible_time_column(table, third)
    if is_leading and may_be_time:  # A time or a row number, as in `t i j`.
        return None
    if is_leading or may_be_time:
        raise InputError(
            f"{table.name}: column {third + 1} could hold times or weights. Give --weight none for "
            f"times, or --weight {third + 1} for weights."
        )
    _check_weight_not_split(table, third)
    return third


def _check_weight_not_split(table: RawTable, weight: int) -> None:
    """Reject `a,b,1,5`, which has either the weight 1 and another column, or the weight 1.5."""
    next_column = weight + 1
    is_second_to_last = next_column == table.column_count - 1
    if table.separator != "," or not is_second_to_last or is_time_column(table, next_column):
        return
    joined = (table.get_text(weight) + "," + table.get_text(next_column)).dropna()
    if len(joined) and joined.str.fullmatch(r"\d+,\d+").all():
        cause = (
            f"{format_value(joined.iloc[0])} may be one weight with a decimal comma, or two "
            f"columns. Write decimal points, or give --weight {weight + 1} for two columns."
        )
        raise table.make_error(joined.index[0], cause, weight)


def infer_node_column(table: RawTable, known_ids: pd.Index, options: ReadOptions) -> int:
    """Find the id column of a table of labels, attributes or nodes.

    Args:
        table: The table.
        known_ids: The node ids in the files read so far.
        options: Its `node` overrides the inference. Since it applies to all the files, it is
            ignored for a table that lacks it but has a known name for its id column.

    Returns:
        A column that has a known name and contains known ids or, failing that, the first column.

    Raises:
        InputError: If two columns are equally likely, or `options.node` names no column.
    """
    named = match_synonyms(table.header, NODE_NAMES)
    if options.node is not None and (str(options.node).isdecimal() or table.column_count > 1):
        if matches := match_name(table.header, options.node):
            return matches[0]
        if not named:
            return resolve_column(table, options.node, "--node") or 0

    def has_known_ids(column: int) -> bool:
        return bool((find_indices(table.get_text(column), known_ids) >= 0).any())

    if named and (named[0] in match_synonyms(table.header, ["node"]) or table.column_count == 1):
        return named[0]
    columns = table.find_data_columns() or [0]
    has_unnamed_index = columns[0] == 1 and table.cells[0].notna().any()
    if not named and has_unnamed_index and has_known_ids(0):
        if len(columns) == 1 or not has_known_ids(1):
            return 0
        if 1 in match_synonyms(table.header, POSSIBLE_NODE_NAMES):
            return 1
        raise InputError(
            f"{table.name}: both the unnamed first column and "
            f"{format_value(table.get_column_name(1))} could hold the ids. Name one of them "
            '"node", or give --node.'
        )
    sampled_columns = columns[:SAMPLE_COLUMN_COUNT]
    text_columns = (column for column in sampled_columns if not _is_numeric(table, column))
    return next(filter(has_known_ids, [*named, columns[0], *text_columns]), [*named, *columns][0])


def infer_label_column(table: RawTable, node_column: int, options: ReadOptions) -> int:
    """Find the label column of a table.

    Args:
        table: The table.
        node_column: Its id column.
        options: Its `label` overrides the inference.

    Returns:
        A column with a known name, or the only other column. One whose values are all distinct is
        the last choice, since Gephi's `Label` holds captions.

    Raises:
        InputError: If the column is ambiguous, or `options.label` names no column.
    """
    if (label_column := resolve_column(table, options.label, "--label")) is not None:
        return label_column
    if named := match_synonyms(table.header, LABEL_NAMES, node_column):
        label_column = min(named, key=lambda column: table.cells[column].is_unique)
        names = table.get_column_name(node_column), table.get_column_name(label_column)
        if (
            names == ("Id", "Label")
            and len(table.cells) > 1
            and table.cells[label_column].is_unique
        ):
            raise InputError(
                f'{table.name}: "Label" differs for every node, like a caption in Gephi; '
                f"{_describe_columns(table)}. Give the column of groups to --label."
            )
        return label_column
    candidates = table.find_data_columns(node_column) or [
        column for column in range(table.column_count) if column != node_column
    ]
    if len(candidates) == 1:
        return candidates[0]
    raise InputError(
        f"{table.name}: cannot tell the column of labels; {_describe_columns(table)}. Give --label."
    )


def infer_tag_columns(table: RawTable, node_column: int, options: ReadOptions) -> TagColumns | None:
    """Decide whether an attribute file is a list of tags, and find its columns.

    Args:
        table: The attribute file.
        node_column: Its id column.
        options: Its `attribute` and `value` override the inference.

    Returns:
        The columns of the list, or None if the file is a table with a column for each attribute.

    Raises:
        InputError: If a cell holds several tags, or an option names no column.
    """
    table.check_scalar_cells()
    tag_column = resolve_column(table, options.attribute, "--attribute")
    value_column = resolve_column(table, options.value, "--value")
    if value_column is None:
        named_values = match_synonyms(table.header, TAG_VALUE_NAMES, node_column, tag_column)
        value_column = next(iter(named_values), None)
    if tag_column is not None:
        return TagColumns(tag_column, value_column)
    others = table.find_data_columns(node_column, value_column)
    named = match_synonyms(table.header, TAG_NAMES, node_column)
    if named and (others == named[:1] or match_synonyms(table.header, ["attribute"])):
        return TagColumns(named[0], value_column)
    possibly_named = match_synonyms(table.header, POSSIBLE_TAG_NAMES, node_column)
    if not _has_repeated_nodes(table, node_column, others):
        if len(others) == 1 and possibly_named and not options.types:
            _check_one_tag_per_cell(table, others[0])
        return None
    if named := named + possibly_named:
        return TagColumns(named[0], value_column)
    if table.header is None and len(others) == 2 and _is_numeric(table, others[1]):
        return TagColumns(others[0], others[1])
    if len(others) == 1 and not (table.header and _is_numeric(table, others[0])):
        return TagColumns(others[0], value_column)
    return None


def _has_repeated_nodes(table: RawTable, node_column: int, other_columns: list[int]) -> bool:
    """Return whether nodes commonly have several distinct rows."""
    rows = table.cells[[node_column, *other_columns[:_COMPARED_COLUMN_COUNT]]].drop_duplicates()
    return (rows[node_column].value_counts() > 1).mean() >= _MIN_MULTI_ROW_NODE_FRACTION


def _check_one_tag_per_cell(table: RawTable, column: int) -> None:
    """Reject a cell such as `red;big`, which would otherwise become a category of its own."""
    cells = table.get_text(column)
    if len(list_cells := cells[cells.str.contains("[,;|]")]):
        type_option = format_value(table.get_column_name(column) + "=category")
        cause = (
            f"{format_value(list_cells.iloc[0])} seems to hold several tags. Give each a row of "
            f"its own or, if it is one value, give --type {type_option}."
        )
        raise table.make_error(list_cells.index[0], cause, column)


def _describe_columns(table: RawTable) -> str:
    if table.header:
        return f"its columns are {format_list(table.header)}"
    if table.cells.empty:
        return "it is empty"
    return f"it has no header, and its first row is {format_list(table.first_row)}"


def _is_numeric(table: RawTable, column: int) -> bool:
    """Return whether at least half of the sampled, non-empty cells are numbers."""
    sample = table.cells[column].iloc[:SAMPLE_ROW_COUNT].dropna()
    return 2 * sum(is_number(str(cell)) for cell in sample) >= max(len(sample), 1)


def _find_arrow_column(table: RawTable) -> int | None:
    """Return the middle column of a list written as `a -> b`."""
    if table.column_count > 2 and table.cells[1].iloc[:SAMPLE_ROW_COUNT].isin(ARROWS).all():
        return 1
    return None
