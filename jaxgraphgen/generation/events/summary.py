"""The summary of a log's events, which holds only aggregates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxgraphgen.events import EventLayout
from jaxgraphgen.generation.events.columns import EventColumnModel, fit_column_model
from jaxgraphgen.generation.events.directions import DirectionModel, fit_direction_model
from jaxgraphgen.generation.events.distributions import (
    ConditionalDistribution,
    fit_conditional_distribution,
)
from jaxgraphgen.generation.events.timelines import build_timelines
from jaxgraphgen.generation.events.times import TimeModel, fit_time_model
from jaxgraphgen.generation.file_layouts import anonymize_event_layout
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

# Integers without a leading zero. With one more digit they still fit an int64.
_INTEGER_ID_PATTERN = r"0|-?[1-9]\d{0,17}"


@dataclass(frozen=True, eq=False)
class EventSummary:
    """Aggregates of a log. The number of events of each pair is in the `WeightSummary`.

    Attributes:
        layout: The columns of the file.
        first_id: If the ids are integers, the first of the new ones. It has one digit more than any
            real id, so that none recurs.
        directions: Which end of a pair sends each event.
        self_loop_counts: A node's number of events with itself, by its degree.
        self_loop_ratio: The number of such events for each event between two nodes.
        times: None if no event has a time.
        columns: None if the log has no other columns.
        notes: Sentences for the report about what was omitted.
    """

    layout: EventLayout
    first_id: int | None
    directions: DirectionModel
    self_loop_counts: ConditionalDistribution
    self_loop_ratio: float
    times: TimeModel | None
    columns: EventColumnModel | None
    notes: tuple[str, ...]

    def describe_contents(self) -> list[str]:
        """Return phrases for the report's list of what a summary holds."""
        contents = ["how often events are replies, and which groups send first"]
        if self.times is not None:
            contents += [
                f"the number of events in each of {len(self.times.activity.segments):,} periods, "
                "and in each hour of the week",
                "the distributions of gaps between events and of active periods, as means of five "
                "or more",
            ]
        if self.columns is not None and self.columns.rows.columns:
            contents.append(
                "the distribution of every other column of the log "
                f"({len(self.columns.rows.columns):,}), without rare values, given groups, time "
                "and the pair's previous event"
            )
        return contents


def fit_event_summary(original: Graph) -> EventSummary:
    """Summarize a graph's events. The result is deterministic.

    Args:
        original: A graph with events and at least one edge, in which every node is labeled.

    Returns:
        The summary.
    """
    events = original.events
    assert events is not None
    times = events.times if events.times is not None and events.times.known.any() else None
    # Without times, the order of the rows means nothing, and is replaced by a random one.
    keys = np.random.default_rng(0).random(len(events)) if times is None else times.values
    timelines, order = build_timelines(events.pairs, keys)
    times, table = times and times.take(order), events.columns and events.columns.take(order)
    loop_nodes = events.pairs[events.pairs[:, 0] == events.pairs[:, 1], 0]
    loop_counts = np.bincount(loop_nodes, minlength=original.num_nodes).astype(float)
    columns = fit_column_model(original, timelines, times, table) if table else None
    notes = columns.rows.notes if columns else ()
    if original.num_edges < MIN_ANONYMITY_SET_SIZE:
        notes += (
            f"The log has fewer than {MIN_ANONYMITY_SET_SIZE} pairs, so their numbers of events "
            "are kept only with --keep-ids, and their gaps are not kept.",
        )
    return EventSummary(
        layout=anonymize_event_layout(original),
        first_id=_choose_first_id(original.ids),
        directions=fit_direction_model(original, timelines),
        self_loop_counts=fit_conditional_distribution(original.degrees, loop_counts, default=1),
        self_loop_ratio=len(loop_nodes) / (len(events) - len(loop_nodes)),
        times=fit_time_model(original, timelines, times) if times else None,
        columns=columns,
        notes=notes,
    )


def _choose_first_id(ids: pd.Index) -> int | None:
    texts = ids.astype("str")
    is_integral = texts.str.fullmatch(_INTEGER_ID_PATTERN).all()
    return 10 ** int(texts.str.lstrip("-").str.len().max()) + 1 if is_integral else None
