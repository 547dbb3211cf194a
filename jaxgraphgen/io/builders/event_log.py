"""Construction of a graph from a log: a table with a row for each event."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxgraphgen.attributes import Column, Kind, Table
from jaxgraphgen.dates import SECONDS_PER_DAY
from jaxgraphgen.errors import InputError
from jaxgraphgen.events import EventLayout, Events
from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.graph import Graph, build_adjacency, encode_pairs
from jaxgraphgen.io.builders.attribute_table import describe_columns
from jaxgraphgen.io.builders.edge_list import index_endpoints
from jaxgraphgen.io.builders.notes import describe_table, list_unused_columns
from jaxgraphgen.io.coercion import mask_missing_cells
from jaxgraphgen.io.inference.column_names import split_words
from jaxgraphgen.io.inference.column_roles import infer_event_columns, resolve_column
from jaxgraphgen.io.inference.column_types import parse_column
from jaxgraphgen.io.inference.date_columns import check_cells_parsed, parse_date_column
from jaxgraphgen.io.inference.declarations import find_directed_rows
from jaxgraphgen.io.inference.numbers import parse_numeric_cells
from jaxgraphgen.io.inference.times import has_time_name
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import check_limit


def build_graph_from_event_log(table: RawTable, options: ReadOptions) -> tuple[Graph, bool]:
    """Build a graph with events, but without labels or attributes.

    Args:
        table: The log, after `infer_edge_header`.
        options: The user's options. Every name in `types` must be a column of the log.

    Returns:
        The graph, with text ids in natural order and every row as an event, and whether the ids
        were in-memory integers. It does not depend on the order of the rows.

    Raises:
        InputError: If the columns are ambiguous, or an id, a time or another cell is invalid.
    """
    table.check_scalar_cells()
    roles = infer_event_columns(table, options)
    indexed = index_endpoints(table, roles.source, roles.target)
    table = indexed.table
    check_limit(len(indexed.ids), "nodes", "The graph")
    names = table.column_names
    if (is_repeated := pd.Index(names).duplicated()).any():
        name = format_value(names[is_repeated.argmax()])
        raise InputError(f"{table.name} has two columns for {name}. Rename one of them.")
    kinds = {
        resolve_column(table, name, "--type"): kind for name, kind in options.column_kinds.items()
    }
    other_indices = table.find_data_columns(*roles)
    columns = [parse_column(table, index, kinds.get(index), options) for index in other_indices]
    layout = EventLayout(names, *roles, table.header, row_numbers=_find_row_numbers(table, columns))
    times = None
    if roles.time is not None:
        times = _parse_times(table, roles.time, kinds.get(roles.time), options)
        times, columns, layout = _join_time_of_day(times, columns, layout)
    column_notes = describe_columns(columns) if columns else []
    events = Events(
        indexed.codes.reshape(2, -1).T.astype(np.int32, order="C"),
        times,
        Table(tuple(replace(column, given=None) for column in columns)) if columns else None,
        layout,
    )
    if layout.time_of_day:
        table = table.add_remark("joined the day and the time of day")
    directed = bool(options.directed)
    if options.directed is None and find_directed_rows(table).any():
        directed, table = True, table.add_remark("directed, as it declares")
    no_edges = build_adjacency(len(indexed.ids), np.empty((0, 2), int))
    graph = Graph(indexed.ids, no_edges, directed).with_events(_sort_events(events))
    table = table.add_remark(f"events of {format_count(graph.num_edges, 'pair')}")
    notes = [describe_table(table, roles._asdict(), other_indices), *column_notes]
    notes += _describe_events(events, graph, options)
    has_integer_ids = any(map(table.has_integer_dtype, indexed.id_columns))
    unused_names = list_unused_columns(table, *roles, *other_indices)
    return replace(graph, notes=tuple(notes), unused_columns=unused_names), has_integer_ids


def _parse_times(table: RawTable, column: int, kind: Kind | None, options: ReadOptions) -> Column:
    """Parse dates or, failing that, the numbers of a counter."""
    cells = mask_missing_cells(table.cells[column], options.missing)
    if kind in (None, "date"):
        is_declared = kind == "date"
        if dates := parse_date_column(
            table, column, cells, options, is_declared=is_declared, is_time=True
        ):
            return dates
    name = table.get_column_name(column)
    values = parse_numeric_cells(table, column, cells, options.decimal)
    check_cells_parsed(table, column, cells, values, "is not a date or a number")
    if len(values) and np.isnan(values).all():
        raise InputError(f"{table.name} has no time in {format_value(name)}.")
    return Column(
        name, "number" if kind == "number" or (values % 1 > 0).any() else "integer", values
    )


def _join_time_of_day(
    times: Column, columns: list[Column], layout: EventLayout
) -> tuple[Column, list[Column], EventLayout]:
    """Merge `date` and `time` columns, if one of them is `times` and the other is unambiguous."""
    formats = {column: column.date_format for column in (times, *columns) if column.date_format}
    days = [c for c, f in formats.items() if f.resolution >= SECONDS_PER_DAY]
    clocks = [c for c, f in formats.items() if f.is_time_of_day and has_time_name(c.name)]
    days, clocks = ([times] if times in group else group for group in (days, clocks))
    if len(days) != 1 or len(clocks) != 1 or (times in days) == (times in clocks):
        return times, columns, layout
    day, clock = days[0], clocks[0]
    if (day.known != clock.known).any() or formats[clock].utc_offset:
        return times, columns, layout
    resolution = min(formats[day].resolution, formats[clock].resolution)
    date_format = replace(formats[day], resolution=resolution)
    time_of_day = layout.names.index(clock.name), formats[clock]
    return (
        Column(day.name, "date", day.values + clock.values, date_format=date_format),
        [column for column in columns if column not in (day, clock)],
        replace(layout, time=layout.names.index(day.name), time_of_day=time_of_day),
    )


def _find_row_numbers(table: RawTable, columns: list[Column]) -> tuple[int, ...]:
    """Find the columns such as `message_id` or pandas' unnamed index, which differ in every row."""
    key_names = {
        column.name
        for column in columns
        if split_words(column.name)[-1:] == ["id"]
        and column.levels is not None
        and len(column.levels) == len(column.values)
    }
    has_index = table.header is not None and 0 not in table.find_data_columns()
    keys = [index for index, name in enumerate(table.column_names) if name in key_names]
    return (0, *keys) if has_index and table.cells[0].is_unique else tuple(keys)


def _sort_events(events: Events) -> Events:
    """Sort by time, then by pair, then by the other columns."""
    keys = [*([events.times.values] if events.times else []), encode_pairs(events.pairs)]
    keys += [column.values for column in (events.columns.columns if events.columns else ())]
    # Unlike `np.lexsort`, Arrow compares the later keys only where the earlier ones are equal.
    batch = pa.record_batch(keys, list(map(str, range(len(keys)))))
    order = pc.sort_indices(batch, [(name, "ascending") for name in batch.column_names])
    return events.take(np.asarray(order))


def _describe_events(events: Events, graph: Graph, options: ReadOptions) -> list[str]:
    notes = []
    if events.times is None:
        notes.append("Found no column of times. If the log has one, give it to --time.")
    elif unknown_count := int((~events.times.known).sum()):
        notes.append(f"Kept {format_count(unknown_count, 'event')} without a time.")
    is_self_loop = events.pairs[:, 0] == events.pairs[:, 1]
    if self_loop_count := int(is_self_loop.sum()):
        notes.append(
            f"Kept {format_count(self_loop_count, 'self-loop')} as events without an edge."
        )
    if options.directed is None and not graph.directed:
        ordered_pair_count = len(pd.unique(encode_pairs(events.pairs)[~is_self_loop]))
        if two_way_count := ordered_pair_count - graph.num_edges:
            notes.append(
                f"Found events in both directions for {format_count(two_way_count, 'pair')}. If "
                "direction matters, give --directed."
            )
    return notes
