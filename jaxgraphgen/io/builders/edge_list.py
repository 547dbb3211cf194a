"""Construction of a graph from a table with a row for each edge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.graph import Graph, encode_pairs
from jaxgraphgen.io.builders.adjacency import Weights, build_simple_graph
from jaxgraphgen.io.builders.id_columns import IndexedTable, index_table
from jaxgraphgen.io.builders.notes import describe_table, list_unused_columns
from jaxgraphgen.io.identifiers import find_indices
from jaxgraphgen.io.inference.column_roles import (
    EdgeColumns,
    find_time_column,
    find_weight_candidates,
    infer_edge_columns,
)
from jaxgraphgen.io.inference.declarations import find_directed_rows, prefix_id_spaces
from jaxgraphgen.io.inference.numbers import parse_numeric_cells
from jaxgraphgen.io.inference.table_bounds import drop_totals_row
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable

# A list with this many repeats of a pair is probably a log; fewer are more often accidents.
_MIN_REPEAT_FRACTION = 0.1
_MIN_REPEAT_COUNT = 10
# Patterns that show another layout if every source matches, with their messages.
_INVALID_SOURCE_PATTERNS = {
    r"[(\[][^)\]]*": "opens a bracket. Remove the brackets.",
    r"[^:]+:": "ends in a colon, as in an adjacency list. Give each edge a row.",
}


def build_graph_from_edge_list(table: RawTable, options: ReadOptions) -> tuple[Graph, bool]:
    """Build a graph without labels or attributes from an edge list.

    Args:
        table: The edge list, after `infer_edge_header`.
        options: The user's options. Unless `directed` is set, a direction that the table declares
            applies.

    Returns:
        The graph, with text ids in natural order and a first note that says how the table was
        read, and whether the ids were in-memory integers.

    Raises:
        InputError: If the columns are ambiguous, or an id or a weight is invalid.
    """
    columns = infer_edge_columns(table, options)
    indexed = index_endpoints(table, columns.source, columns.target)
    table, weight_column = indexed.table, columns.weight
    if weight_column is not None and len(table.cells) and table.cells[weight_column].isna().all():
        table, weight_column = table.add_remark("the weights are all empty"), None
    weights = None if weight_column is None else _parse_weights(table, weight_column, options)
    sources, targets = indexed.codes.reshape(2, -1)
    directed = bool(options.directed)
    if options.directed is None and (is_directed := find_directed_rows(table)).any():
        directed, table = True, table.add_remark("directed, as it declares")
        if len(mirrored := np.flatnonzero(~is_directed)):
            rows = format_count(len(mirrored), "undirected row")
            table = table.add_remark(f"took {rows} in both directions")
            sources, targets = (
                np.append(sources, targets[mirrored]),
                np.append(targets, sources[mirrored]),
            )
            weights = None if weights is None else np.append(weights, weights[mirrored])
    graph = build_simple_graph(indexed.ids, sources, targets, weights, directed)
    notes = [describe_table(table, columns._asdict())]
    is_weight_missing = weights is None and not options.is_unweighted
    if is_weight_missing and (candidates := find_weight_candidates(table, columns)):
        name = format_value(table.get_column_name(candidates[0]))
        notes.append(f"If {name} holds weights, give it to --weight.")
    notes += [*graph.notes, *_suggest_events(indexed, columns, graph.num_edges)]
    has_integer_ids = any(map(table.has_integer_dtype, indexed.id_columns))
    unused_names = list_unused_columns(table, columns.source, columns.target, weight_column)
    return replace(graph, notes=tuple(notes), unused_columns=unused_names), has_integer_ids


def index_endpoints(table: RawTable, source: int, target: int) -> IndexedTable:
    """Validate and factorize the ids of an edge list or a log.

    Args:
        table: The table. A last row of totals is dropped.
        source, target: Its endpoint columns.

    Returns:
        The table and its ids.

    Raises:
        InputError: If an id is missing or corrupted, or the table has another layout.
    """
    table = drop_totals_row(table, [table.cells[column].iloc[:-1] for column in (source, target)])
    indexed = index_table(prefix_id_spaces(table, source, target), (source, target))
    _check_no_float_ids(indexed)
    _check_no_punctuation(indexed)
    return indexed


def _suggest_events(indexed: IndexedTable, columns: EdgeColumns, edge_count: int) -> list[str]:
    """Return a note if the table is probably a log: it has times, or many repeated pairs."""
    table, pairs = indexed.table, indexed.codes.reshape(2, -1).T
    is_log = find_time_column(table, *columns) is not None
    min_repeat_count = max(_MIN_REPEAT_COUNT, _MIN_REPEAT_FRACTION * len(pairs))
    if not is_log and len(pairs) - edge_count >= min_repeat_count:
        is_log = len(pairs) - len(pd.unique(encode_pairs(pairs))) >= min_repeat_count
    note = f"{table.name} looks like a log. To keep its repeats, times and columns, give --events."
    return [note] if is_log else []


def _parse_weights(table: RawTable, column: int, options: ReadOptions) -> Weights:
    cells = table.cells[column]
    weights = parse_numeric_cells(table, column, cells, options.decimal)
    if len(invalid_rows := np.flatnonzero(~(weights >= 0))):
        row = invalid_rows[0]
        cell = cells.iloc[row]
        problem = "negative" if weights[row] < 0 else "not a number"
        cause = "the weight is missing" if pd.isna(cell) else f"{format_value(cell)} is {problem}"
        advice = "Correct it, or ignore the weights with --weight none."
        advice += " For a log with signed values, give --events." if weights[row] < 0 else ""
        raise table.make_error(cells.index[row], f"{cause}. {advice}", column)
    return weights


def _check_no_float_ids(indexed: IndexedTable) -> None:
    """Reject a list with `1.0` in one endpoint column and `1` in the other."""
    table, ids = indexed.table, indexed.ids
    is_float = np.asarray(ids.str.endswith(".0"))
    if not is_float.any():
        return
    endpoints = indexed.codes.reshape(2, -1)
    for column, codes, other_codes in zip(
        indexed.id_columns, endpoints, endpoints[::-1], strict=True
    ):
        if is_float[codes].all() and not is_float[other_codes].any():
            integer_codes = find_indices(ids[codes].str.removesuffix(".0"), ids)
            if (integer_codes >= 0).any():
                row = np.argmax(integer_codes >= 0)
                cause = (
                    f"the id {format_value(ids[codes[row]])} is "
                    f"{format_value(ids[integer_codes[row]])} in the other column. Write both the "
                    "same way."
                )
                raise table.make_error(table.cells.index[row], cause, column)


def _check_no_punctuation(indexed: IndexedTable) -> None:
    """Reject rows such as `(1, 2)` and `1: 2 3`, whose punctuation would become part of the ids."""
    table, ids = indexed.table, indexed.ids
    sources = indexed.codes.reshape(2, -1)[0]
    for pattern, message in _INVALID_SOURCE_PATTERNS.items():
        if len(sources) and np.asarray(ids.str.fullmatch(pattern))[sources].all():
            cause = f"the id {format_value(ids[sources[0]])} {message}"
            raise table.make_error(table.cells.index[0], cause, indexed.id_columns[0])
