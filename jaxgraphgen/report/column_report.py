"""Building the sections of a report that compare attributes and events."""

import calendar
from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from jaxtyping import Int

from jaxgraphgen.attributes import Column, Kind, Table, Tags
from jaxgraphgen.dates import SECONDS_PER_DAY
from jaxgraphgen.events import Events
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.columns import MIN_ROW_COUNT, compute_association, compute_classifier_auc
from jaxgraphgen.metrics.events import PairTimelines
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE
from jaxgraphgen.report.column_distributions import (
    align_columns,
    build_value_pair,
    compare_columns,
    round_significant,
)
from jaxgraphgen.report.schemas.columns import (
    Association,
    ColumnComparison,
    ColumnSections,
    EventComparison,
    ReplyComparison,
    TableComparison,
)
lazy from jaxgraphgen.generation.attributes.identifiers import IdentifierDetector

# Random rows of each table. They bound the time, and give a distance within about 0.003, and an
# association or an AUC within about 0.015.
_DISTRIBUTION_ROW_COUNT = 200_000
_MODEL_ROW_COUNT = 5_000
# Associations and the classifier use the first columns only, since pairs grow quadratically.
_MAX_MODEL_COLUMNS = 30
# The classifier pools the rarer categories. scikit-learn allows 255 with the unknown ones.
_MAX_CLASSIFIER_LEVELS = 250
# The most frequent tags stand for all of them.
_MAX_TAG_COLUMNS = 12
# 1970-01-01 was a Thursday.
_EPOCH_WEEKDAY = calendar.THURSDAY

# A column of the original and of the generated table.
type _ColumnPair = tuple[Column, Column]


def build_column_sections(original: Graph, generated: Graph) -> ColumnSections:
    """Compare the attributes and the events of two graphs. The result is deterministic.

    Args:
        original, generated: The graphs, whose nodes need not correspond. Columns are matched by
            name.

    Returns:
        The sections that apply.
    """
    sections: ColumnSections = {"omitted_columns": _list_omitted_columns(original, generated)}
    if attributes := _compare_attributes(original, generated):
        sections["attributes"] = attributes
    if original.events and generated.events:
        sections["events"] = _compare_events(original, generated)
    return sections


def _get_columns(table: object) -> tuple[Column, ...]:
    return table.columns if isinstance(table, Table) else ()


def _list_omitted_columns(original: Graph, generated: Graph) -> list[str]:
    names = [name for name in original.unused_columns if name not in generated.unused_columns]
    for first, second in zip(*map(_list_column_groups, (original, generated)), strict=True):
        kept_names = {column.name for column in second if column.known.any()}
        names += [column.name for column in first if column.name not in kept_names]
    if not names:
        return []
    detector = IdentifierDetector(original)
    return ["(named after a node)" if detector.contains_node_id(name) else name for name in names]


def _list_column_groups(graph: Graph) -> list[tuple[Column, ...]]:
    """Return the columns of the attributes, of the events' times, and of the events' values."""
    events = graph.events or Events(np.empty((0, 2), int))
    times = (events.times,) if events.times else ()
    return [_get_columns(graph.attributes), times, _get_columns(events.columns)]


def _match_columns(first: Iterable[Column], second: Iterable[Column]) -> list[_ColumnPair]:
    by_name = {column.name: column for column in second}
    pairs = (align_columns(c, by_name[c.name]) for c in first if c.name in by_name)
    return [pair for pair in pairs if pair]


def _compare_attributes(original: Graph, generated: Graph) -> TableComparison | None:
    graphs, first, second = (original, generated), original.attributes, generated.attributes
    if first is None or second is None:
        return None
    if isinstance(first, Tags) and isinstance(second, Tags):
        pairs = _match_columns(*_convert_tags(first, second))
    else:
        pairs = _match_columns(_get_columns(first), _get_columns(second))
    if not pairs:
        return None
    rows = [np.flatnonzero(attributes.known) for attributes in (first, second)]
    context = [_build_column_pair("(degree)", [graph.degrees for graph in graphs])]
    context += _build_group_columns("(group)", graphs, [slice(None)] * 2)
    comparison = _compare_tables(pairs, context, rows)
    edges = [graph.edges[_sample_rows(np.arange(graph.num_edges))] for graph in graphs]
    for pair in pairs[:_MAX_MODEL_COLUMNS]:
        # Each edge counts in both directions, so that the order of the nodes does not matter.
        ends = _take_rows(pair, [pairs_of_nodes.ravel() for pairs_of_nodes in edges])
        other_ends = _take_rows(pair, [pairs_of_nodes[:, ::-1].ravel() for pairs_of_nodes in edges])
        comparison["associations"] += _compare_association(ends, other_ends, "(neighbors)")
    comparison["associations"].sort(key=_get_strength, reverse=True)
    return comparison


def _convert_tags(first: Tags, second: Tags) -> list[list[Column]]:
    """Return the number of tags per node, and a yes/no column for each frequent common tag."""
    names = [tags.names.astype("str") for tags in (first, second)]
    counts = [
        pd.Series(np.bincount(tags.values.indices, minlength=len(index)), index)
        for tags, index in zip((first, second), names, strict=True)
    ]
    common = pd.concat(counts, axis=1, join="inner").min(axis=1)
    frequent = common[common >= MIN_ANONYMITY_SET_SIZE].nlargest(_MAX_TAG_COLUMNS).index
    tables = []
    for tags, index in zip((first, second), names, strict=True):
        unknown = np.where(tags.known, 0, np.nan)
        is_present = tags.values[:, index.get_indexer(frequent)].toarray().T != 0
        columns = [Column("Tags per node", "integer", np.diff(tags.values.indptr) + unknown)]
        columns += [
            Column(f"Tag {name}", "boolean", values + unknown, pd.Index(["no", "yes"]))
            for name, values in zip(frequent, is_present, strict=True)
        ]
        tables.append(columns)
    return tables


def _compare_events(original: Graph, generated: Graph) -> EventComparison:
    graphs = original, generated
    first, second = logs = [graph.events for graph in graphs if graph.events]
    times = first.times and second.times and align_columns(first.times, second.times)
    pairs = [times] if times else []
    pairs += _match_columns(_get_columns(first.columns), _get_columns(second.columns))
    context = [
        pair
        for end, name in enumerate(("(group of source)", "(group of target)"))
        for pair in _build_group_columns(name, graphs, [log.pairs[:, end] for log in logs])
    ]
    comparison = _compare_tables(pairs, context, [np.arange(len(log)) for log in logs])
    activity = [_build_column_pair("Events per pair", [graph.weights for graph in graphs])]
    replies = None
    if times:
        timelines = list(map(PairTimelines, logs))
        unit = " (s)" * (times[0].kind == "date")
        gaps = [timeline.compute_gaps(original.directed) for timeline in timelines]
        activity += [_build_column_pair(f"Gap within a pair{unit}", gaps)]
        activity += _build_calendar_columns(times)
        replies = _compare_replies(timelines)
    distributions = [
        _compare_distributions(pair, [np.arange(len(column.values)) for column in pair])
        for pair in activity
        if all(len(column.values) for column in pair)
    ]
    return {**comparison, "activity": distributions, "replies": replies}


def _build_calendar_columns(times: _ColumnPair) -> list[_ColumnPair]:
    """Return the weekday and the hour of each event, in the clock of the original's spelling."""
    if (date_format := times[0].date_format) is None:
        return []
    clocks = [column.values[column.known] + date_format.utc_offset for column in times]
    weekdays = [(clock // SECONDS_PER_DAY + _EPOCH_WEEKDAY) % 7 for clock in clocks]
    names = pd.Index([day.name[:3].title() for day in calendar.Day])
    pairs = [_build_column_pair("Day of the week", weekdays, names)]
    if date_format.resolution < SECONDS_PER_DAY:
        pairs.append(_build_column_pair("Hour of the day", [c // 3600 % 24 for c in clocks]))
    return pairs


def _compare_replies(timelines: Sequence[PairTimelines]) -> ReplyComparison | None:
    reply_times = [timeline.compute_reply_times() for timeline in timelines]
    answered = reply_times[0][np.isfinite(reply_times[0])]
    if len(answered) < MIN_ROW_COUNT:
        return None
    median = np.median(answered)
    first, second = (int((times <= median).sum()) / max(len(times), 1) for times in reply_times)
    return {"within": round_significant(median), "original": first, "generated": second}


def _build_column_pair(
    name: str, values: Sequence[np.ndarray], levels: pd.Index | None = None
) -> _ColumnPair:
    kind: Kind = "number" if levels is None else "category"
    first, second = (Column(name, kind, np.asarray(cells, float), levels) for cells in values)
    return first, second


def _build_group_columns(
    name: str, graphs: Sequence[Graph], nodes: Sequence[np.ndarray | slice]
) -> list[_ColumnPair]:
    """Return the groups of each graph's `nodes` as unnamed categories, if both have labels."""
    codes = [
        graph.labels.codes[indices]
        for graph, indices in zip(graphs, nodes, strict=True)
        if graph.labels is not None
    ]
    values = [np.where(group < 0, np.nan, group) for group in codes]
    return [_build_column_pair(name, values, pd.Index([]))] if len(values) == 2 else []


def _compare_tables(
    pairs: list[_ColumnPair], context: list[_ColumnPair], rows: Sequence[Int[np.ndarray, " rows"]]
) -> TableComparison:
    """Compare each table's `rows`. The columns of `context` take part only in associations."""
    model_rows = list(map(_sample_rows, rows))
    sampled = [_take_rows(pair, model_rows) for pair in pairs[:_MAX_MODEL_COLUMNS]]
    context = [_take_rows(pair, model_rows) for pair in context]
    associations = [
        association
        for first, second in (*combinations(sampled, 2), *product(sampled, context))
        for association in _compare_association(first, second, second[0].name)
    ]
    return {
        "rows": build_value_pair(*map(len, rows)),
        "columns": [_compare_distributions(pair, rows) for pair in pairs],
        "associations": sorted(associations, key=_get_strength, reverse=True),
        "classifier_auc": _run_classifier(sampled) if sampled else None,
    }


def _compare_distributions(pair: _ColumnPair, rows: Sequence[np.ndarray]) -> ColumnComparison:
    sample = _take_rows(pair, [_sample_rows(indices, _DISTRIBUTION_ROW_COUNT) for indices in rows])
    return compare_columns(*(sample if all(column.known.any() for column in sample) else pair))


def _compare_association(first: _ColumnPair, second: _ColumnPair, name: str) -> list[Association]:
    """Return one association, or none if it is undefined in both tables."""
    is_nominal = first[0].kind == "category", second[0].kind == "category"
    original, generated = (
        compute_association(column.values, other.values, is_nominal)
        for column, other in zip(first, second, strict=True)
    )
    association: Association = {
        "columns": [first[0].name, name],
        "measure": "cramers_v" if any(is_nominal) else "spearman",
        "original": original and round(original, 3),
        "generated": generated and round(generated, 3),
    }
    return [] if original is None and generated is None else [association]


def _get_strength(association: Association) -> float:
    return max(abs(association["original"] or 0), abs(association["generated"] or 0))


def _run_classifier(pairs: list[_ColumnPair]) -> float | None:
    is_nominal = np.array([first.kind == "category" for first, _ in pairs])
    first, second = (
        np.minimum(
            np.column_stack([column.values for column in columns]),
            np.where(is_nominal, _MAX_CLASSIFIER_LEVELS, np.inf),
        )
        for columns in zip(*pairs, strict=True)
    )
    return compute_classifier_auc(first, second, is_nominal)


def _sample_rows(rows: np.ndarray, count: int = _MODEL_ROW_COUNT) -> np.ndarray:
    """Return at most `count` of `rows`. Tables of equal length get the same indices."""
    return rows if len(rows) <= count else np.random.default_rng(0).choice(rows, count, False)


def _take_rows(pair: _ColumnPair, rows: Sequence[np.ndarray]) -> _ColumnPair:
    return pair[0].take(rows[0]), pair[1].take(rows[1])
