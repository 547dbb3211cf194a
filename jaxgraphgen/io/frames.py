"""Export of a graph to data frames that have the layouts of its files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Int

from jaxgraphgen.attributes import Column, Tags
from jaxgraphgen.dates import SECONDS_PER_DAY, floor_dates, format_dates
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.io.coercion import INT64_BOUND
from jaxgraphgen.io.inference.numbers import infer_number_format


def build_edge_frame(graph: Graph) -> pd.DataFrame:
    """Build the edge list of a graph.

    Args:
        graph: The graph. An undirected edge gets one row.

    Returns:
        The columns `source` and `target`, which hold ids, and `weight` if the graph is weighted.
    """
    sources, targets = graph.edges.T
    columns = {"source": graph.ids.array.take(sources), "target": graph.ids.array.take(targets)}
    return pd.DataFrame(columns | ({"weight": graph.weights} if graph.weighted else {}), copy=False)


def build_event_frame(graph: Graph) -> pd.DataFrame:
    """Build the log of a graph.

    Args:
        graph: A graph with events.

    Returns:
        A row per event, sorted by time with unknown times last, in the columns of the log that was
        read. A column that the events lack is empty or, if it gave each event an id, numbered.

    Raises:
        InputError: If the graph has no events.
    """
    if (events := graph.events) is None:
        raise InputError("The graph has no events.")
    if events.times is not None and not (np.diff(events.times.values) >= 0).all():
        events = events.take(np.argsort(events.times.values, kind="stable"))
    layout = events.layout
    cells = {layout.names[i]: pd.Series(np.arange(1, len(events) + 1)) for i in layout.row_numbers}
    cells |= {c.name: decode_column(c) for c in (events.columns.columns if events.columns else ())}
    for index, nodes in zip((layout.source, layout.target), events.pairs.T, strict=True):
        cells[layout.names[index]] = pd.Series(graph.ids.array.take(nodes))
    if (times := events.times) is not None and layout.time is not None:
        if layout.time_of_day is not None:
            index, clock_format = layout.time_of_day
            cells[layout.names[index]] = format_dates(times.values, clock_format)
            times = replace(times, values=floor_dates(times.values, SECONDS_PER_DAY))
        cells[layout.names[layout.time]] = decode_column(times)
    return _arrange_columns(cells, layout.names, layout.header, len(events))


def build_node_frame(graph: Graph, use_source_text: bool = False) -> pd.DataFrame:
    """Build one table of ids, labels and attributes.

    Args:
        graph: A graph with a `node_layout`.
        use_source_text: As for `build_attribute_frame`.

    Returns:
        A row per node, in the columns of the layout. A column that the graph lacks is empty.
    """
    layout, convert = graph.node_layout, _format_column if use_source_text else decode_column
    assert layout is not None
    cells = {column.name: convert(column) for column in getattr(graph.attributes, "columns", ())}
    cells[layout.names[layout.node]] = pd.Series(graph.ids.array)
    if graph.labels is not None:
        cells[layout.names[layout.label]] = pd.Series(graph.labels)
    return _arrange_columns(cells, layout.names, layout.header, graph.num_nodes)


def _arrange_columns(
    cells: dict[str, pd.Series],
    names: Sequence[str],
    header: Sequence[str] | None,
    row_count: int,
) -> pd.DataFrame:
    """Build a frame of the columns `names` under `header`. Those that `cells` lacks are empty."""
    empty = pd.Series(pa.nulls(row_count, pa.large_string()), dtype="str")
    frame = pd.DataFrame({name: cells.get(name, empty) for name in names}, copy=False)
    return frame.set_axis(list(header or names), axis=1)


def build_label_frame(graph: Graph) -> pd.DataFrame:
    """Build the node list of a graph.

    Args:
        graph: The graph. Every node gets a row, in the order of `graph.ids`.

    Returns:
        The column `node`, and `label` if the graph has labels.
    """
    labels = {} if graph.labels is None else {"label": graph.labels}
    return pd.DataFrame({"node": graph.ids.array, **labels})


def build_attribute_frame(graph: Graph, use_source_text: bool = False) -> pd.DataFrame:
    """Build the attribute file of a graph.

    Args:
        graph: A graph with attributes.
        use_source_text: Whether cells that were read from text are exported as that text, and
            predicted cells in the number format of their column.

    Returns:
        For tags, the columns `node`, `attribute` and, if they have values, `value`. For a table,
        `node` and a column for each attribute.

    Raises:
        InputError: If the graph has no attributes.
    """
    if graph.attributes is None:
        raise InputError("The graph has no attributes.")
    if isinstance(graph.attributes, Tags):
        return _build_tag_frame(graph.ids, graph.attributes, use_source_text)
    convert = _format_column if use_source_text else decode_column
    cells = {column.name: convert(column) for column in graph.attributes.columns}
    return pd.concat([pd.DataFrame({"node": graph.ids.array}), pd.DataFrame(cells)], axis=1)


def decode_column(column: Column) -> pd.Series:
    """Convert a column from its float encoding to its natural pandas dtype.

    Args:
        column: A column of any kind.

    Returns:
        One value per node, missing where unknown: floats, nullable integers, categories or levels.
    """
    if column.date_format is not None:
        return format_dates(column.values, column.date_format)
    if column.levels is None:
        values = pd.Series(column.values)
        fits_int64 = column.kind == "integer" and not (np.abs(column.values) >= INT64_BOUND).any()
        return values.round().astype("Int64") if fits_int64 else values
    codes = np.nan_to_num(column.values, nan=-1).astype(np.int64)
    if column.kind == "category":
        return pd.Series(pd.Categorical.from_codes(codes, column.levels))
    return _take_levels(column.levels, codes)


def _build_tag_frame(ids: pd.Index, tags: Tags, use_source_text: bool) -> pd.DataFrame:
    """Build a row per tag of a known node, and a row without a tag for a known node with none."""
    entries = tags.values.tocoo()
    is_present = (entries.data != 0) & tags.known[entries.row]
    tag_counts = np.bincount(entries.row[is_present], minlength=len(ids))
    untagged_nodes = np.flatnonzero(tags.known & (tag_counts == 0))
    nodes = np.concatenate([entries.row[is_present], untagged_nodes])
    codes = np.concatenate([entries.col[is_present], np.full(len(untagged_nodes), -1)])
    order = np.argsort(nodes * np.int64(len(tags.names) + 1) + codes, kind="stable")
    frame = pd.DataFrame(
        {"node": ids.array.take(nodes[order]), "attribute": _take_levels(tags.names, codes[order])}
    )
    if tags.valued:
        padding = np.full(len(untagged_nodes), np.nan, np.result_type(entries.dtype, np.float32))
        frame["value"] = np.concatenate([entries.data[is_present], padding])[order]
        if use_source_text and tags.given is not None and tags.given.given is not None:
            values = frame["value"].to_numpy()
            indices = pd.Index(tags.given.values).get_indexer(values)
            source_text = tags.given.given.take(indices, fill_value=np.nan)
            frame["value"] = _format_column(Column("value", "number", values, given=source_text))
    return frame


def _take_levels(levels: pd.Index, codes: Int[np.ndarray, " cells"]) -> pd.Series:
    """Return `levels[codes]`, missing at -1, without converting integers to floats."""
    values = pd.Series(levels.array)
    values = values.convert_dtypes() if values.dtype.kind in "iub" else values
    return pd.Series(values.array.take(codes, allow_fill=True))


def _format_column(column: Column) -> pd.Series:
    """Return the source text of the cells that have one, and the others in the same format."""
    if column.given is None:
        return decode_column(column)
    source_text = pd.Series(column.given.array, dtype="str").where(column.known)
    has_text = source_text.notna().to_numpy()
    if column.levels is not None or column.date_format is not None:
        return source_text.where(has_text, decode_column(column).astype("str"))
    number_format = infer_number_format(source_text[has_text], column.values[has_text])
    predicted_values = np.where(has_text, np.nan, column.values)
    return source_text.where(has_text, number_format.format_values(predicted_values))
