"""The times of events.

Long gaps are drawn in positions, so that they follow the log's activity. Short gaps, which make up
bursts and quick replies, are then replaced by ones drawn in real time.
"""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Int

from jaxgraphgen.attributes import Column
from jaxgraphgen.generation.events.activity import ActivityProfile, fit_activity_profile
from jaxgraphgen.generation.events.distributions import (
    ConditionalDistribution,
    fit_conditional_distribution,
    split_by_stratum,
)
from jaxgraphgen.generation.events.grid import TimeGrid, fit_time_grid
from jaxgraphgen.generation.events.periods import (
    PeriodModel,
    find_strata,
    fit_period_model,
    measure_node_spans,
    sample_periods,
)
from jaxgraphgen.generation.events.timelines import Timelines, build_timelines
from jaxgraphgen.generation.microaggregation import Histograms, Indices, Mask, Values
from jaxgraphgen.graph import Graph
from jaxgraphgen.jit import njit

# A gap is short if it is under both of these. Higher values keep more gaps exactly, and let more
# bursts run into idle hours.
_MAX_SHORT_GAP_SECONDS = 3600
_MAX_SHORT_GAP_FRACTION = 0.005
# Positions are equalized between knots this many events apart. Fewer would distort the gaps.
_EVENTS_PER_KNOT = 100
_KNOTS_PER_STRATUM = 50
# More knots near the first and the last event, where the periods of many nodes start and end.
_OUTER_KNOT_RANKS = np.array([1, 3, 9, 27])
# A pair follows its stratum fully if both of its nodes have at least this span, and in proportion
# otherwise. A lower value follows the groups more closely, and lengthens the nodes' periods.
_MIN_WARPED_SPAN = 0.5
# Lets the gaps of a timeline be scaled even if all are 0.
_MIN_POSITION_GAP = 1e-15

# One for the events that repeat the previous direction, and one for replies.
type GapDistributions = tuple[ConditionalDistribution, ...]


@dataclass(frozen=True, eq=False)
class TimeModel:
    """The distributions of times. A *burst* is a run of a pair's events with short gaps.

    Attributes:
        grid: The times that can occur.
        activity: The overall distribution of times.
        periods: The active periods of nodes and pairs.
        short_gap_limit: The number of ticks below which a gap is short.
        source_gap_limit: The same for `source_gaps`. It is at most just above their median, so that
            a dense log has no long runs of short gaps, which would drift from its activity.
        position_gaps: The gaps within a pair in positions, by the pair's number of events.
        tick_gaps: The same gaps in ticks, capped at twice `short_gap_limit`.
        source_gaps: The capped gaps between the bursts that a node opens with different nodes, as
            for one message to several recipients, by the node's number of events.
        has_duplicates: Whether a pair ever has two events of one direction at one time.
        has_ties: Whether a pair ever has two events at one time.
        unknown_fraction: The fraction of events whose time is unknown.
    """

    grid: TimeGrid
    activity: ActivityProfile
    periods: PeriodModel
    short_gap_limit: float
    source_gap_limit: float
    position_gaps: GapDistributions
    tick_gaps: GapDistributions
    source_gaps: ConditionalDistribution
    has_duplicates: bool
    has_ties: bool
    unknown_fraction: float


def fit_time_model(original: Graph, timelines: Timelines, times: Column) -> TimeModel:
    """Summarize the times of a log.

    Args:
        original: A graph in which every node is labeled.
        timelines: Its events.
        times: The time of each of those events. At least one is known.

    Returns:
        The model.
    """
    grid = fit_time_grid(times)
    ticks = grid.convert_to_ticks(times.values[times.known])
    if not times.known.all():
        # The known events are already in the order of their timelines.
        timelines = build_timelines(timelines.pairs[times.known], ticks)[0]
    activity = fit_activity_profile(grid, ticks, timelines.owners)
    positions = activity.convert_to_positions(ticks + 0.5)
    limit = _MAX_SHORT_GAP_FRACTION * np.ptp(activity.convert_to_ticks(np.array([0.01, 0.99])))
    if grid.kind == "date":
        limit = min(limit, _MAX_SHORT_GAP_SECONDS / (grid.resolution * grid.step))
    limit = float(np.ceil(limit).clip(1))

    gaps = np.diff(ticks, prepend=0)
    opening_events = np.flatnonzero((gaps >= limit) | (timelines.ranks == 0))
    order, is_linked, sources = _sort_bursts(timelines, ticks, opening_events)
    source_gaps = np.diff(ticks[opening_events[order]], prepend=0)[is_linked]
    source_limit = float(min(limit, np.median(np.append(source_gaps, limit)) // 1 + 1))
    is_tied = (gaps == 0) & (timelines.ranks > 0)
    return TimeModel(
        grid=grid,
        activity=activity,
        periods=fit_period_model(original, timelines, positions),
        short_gap_limit=limit,
        source_gap_limit=source_limit,
        position_gaps=_fit_gaps(timelines, np.diff(positions, prepend=0), default=1),
        tick_gaps=_fit_gaps(timelines, gaps.clip(max=2 * limit), default=limit),
        source_gaps=fit_conditional_distribution(
            timelines.count_node_events()[sources],
            source_gaps.clip(max=2 * source_limit),
            limit,
            sources,
        ),
        # Of three events at one time, two have the same direction.
        has_duplicates=bool(np.any(is_tied & (~timelines.is_reply | np.roll(is_tied, 1)))),
        has_ties=bool(is_tied.any()),
        unknown_fraction=float(1 - times.known.mean()),
    )


def sample_times(
    rng: np.random.Generator, model: TimeModel, generated: Graph, timelines: Timelines
) -> tuple[Timelines, Column]:
    """Give each event a time.

    Args:
        rng: The source of randomness.
        model: From `fit_time_model`.
        generated: Provides the labels.
        timelines: The generated events.

    Returns:
        The timelines, in which pairs with equal counts of events have exchanged their sequences of
        directions; and the time of each of their events.
    """
    timelines, positions = _sample_positions(rng, model, generated, timelines)
    # Bursts and ties are laid out on a clock that stops while the log is idle, as at night.
    clock = model.activity.flatten_rates()
    end = float(clock.event_counts.sum())
    ticks = end * clock.convert_to_positions(model.activity.convert_to_ticks(positions))
    # Bursts that cross either end of the log are reflected, as clipping would give them one time.
    ticks = np.abs(_sample_bursts(rng, model, timelines, ticks))
    ticks = (end - 1 - np.abs(end - 1 - ticks)).clip(0)
    # Complex numbers sort lexicographically, and a stable sort is linear on nearly sorted input.
    ticks = np.sort(timelines.owners + 1j * ticks, kind="stable").imag.copy()
    if not model.has_duplicates:
        _separate_ties(ticks, timelines.ranks, timelines.is_reply & model.has_ties, end)
    ticks = np.floor(clock.convert_to_ticks((ticks.clip(0) + 0.5) / end))
    unknown_count = round(model.unknown_fraction * len(ticks))
    ticks[rng.choice(len(ticks), unknown_count, replace=False)] = np.nan
    return timelines, model.grid.build_column(ticks)


def _list_later_events(timelines: Timelines) -> tuple[Mask, Mask]:
    """Return the events that repeat the previous one's direction, and the replies."""
    return (timelines.ranks > 0) & ~timelines.is_reply, timelines.is_reply


def _fit_gaps(timelines: Timelines, gaps: Values, default: float) -> GapDistributions:
    owners = timelines.owners
    return tuple(
        fit_conditional_distribution(
            timelines.sizes[owners[mask]], gaps[mask], default, owners[mask]
        )
        for mask in _list_later_events(timelines)
    )


def _match_gaps(
    rng: np.random.Generator, distributions: GapDistributions, timelines: Timelines, scores: Values
) -> Values:
    """Draw the gap before each event, in the order of `scores`; 0 before a first event."""
    gaps = np.zeros(len(scores))
    for distribution, mask in zip(distributions, _list_later_events(timelines), strict=True):
        sizes = timelines.sizes[timelines.owners[mask]]
        gaps[mask] = distribution.match_ranks(rng, sizes, scores[mask])
    return gaps


def _sample_positions(
    rng: np.random.Generator, model: TimeModel, generated: Graph, timelines: Timelines
) -> tuple[Timelines, Values]:
    """Draw a sequence of gaps for each timeline, and scale it to the period of a pair."""
    owners = timelines.owners
    strata = find_strata(model.periods.group_pairs, generated, timelines.ends)
    starts, spans = sample_periods(rng, model.periods, timelines, strata)
    gaps = _match_gaps(rng, model.position_gaps, timelines, rng.random(len(owners)))
    gaps += _MIN_POSITION_GAP
    totals = np.bincount(owners, gaps)
    # Among pairs with the same counts, longer sequences go to longer periods, to need less scaling.
    counts = timelines.count_events(timelines.is_reversed), timelines.sizes
    pairs = np.empty(len(totals), np.int64)
    pairs[np.lexsort((totals, *counts))] = np.lexsort((spans, *counts))
    elapsed = _accumulate_gaps(gaps * (spans[pairs] / totals)[owners], timelines.ranks == 0)
    positions = starts[pairs][owners] + elapsed
    shifts = _match_strata(model.periods.positions, strata[pairs][owners], positions) - positions
    # Strata are warped differently, which would tear apart the period of a node if it is short.
    ends, node_spans = timelines.ends[pairs], measure_node_spans(timelines.ends, starts, spans)[1]
    positions += shifts * (node_spans[ends].min(axis=1) / _MIN_WARPED_SPAN).clip(max=1)[owners]
    # A histogram's outer bins are constant, so timelines can start together, as all do if few.
    positions += (rng.random(len(totals)) / len(owners))[owners]
    return replace(timelines, ends=ends), _equalize_positions(positions)


def _equalize_positions(positions: Values) -> Values:
    """Make positions uniform by a piecewise linear map, whose knots are denser at both ends."""
    count = len(positions)
    inner_ranks = np.linspace(0, count - 1, count // _EVENTS_PER_KNOT + 2).round().astype(np.int64)
    outer_ranks = _OUTER_KNOT_RANKS[: np.searchsorted(_OUTER_KNOT_RANKS, count / 2)]
    ranks = np.unique(np.concatenate([outer_ranks, inner_ranks, count - 1 - outer_ranks]))
    return np.interp(positions, np.sort(positions)[ranks], (ranks + 0.5) / count)


def _match_strata(histograms: Histograms, strata: Indices, positions: Values) -> Values:
    """Warp each stratum's positions smoothly, so that they follow its histogram."""
    matched = positions.copy()
    for stratum, events in enumerate(split_by_stratum(strata)):
        knot_count = min(len(events) // _EVENTS_PER_KNOT, _KNOTS_PER_STRATUM)
        if knot_count:
            # Each inner knot is the mean of the two intervals that meet at it.
            means = histograms.average_quantiles(np.full(4 * knot_count, stratum))[0]
            knots = np.concatenate([means[:1], (means[3:-1:4] + means[4::4]) / 2, means[-1:]])
            ranks = np.linspace(0, len(events) - 1, len(knots)).round().astype(np.int64)
            matched[events] = np.interp(positions[events], np.sort(positions[events])[ranks], knots)
    return matched


def _sample_bursts(
    rng: np.random.Generator, model: TimeModel, timelines: Timelines, ticks: Values
) -> Values:
    """Replace the shortest gaps of fractional `ticks`, within pairs and then within sources."""
    limit = model.short_gap_limit
    gaps = _match_gaps(rng, model.tick_gaps, timelines, _score_gaps(ticks)).round()
    is_opening = (gaps >= limit) | (timelines.ranks == 0)
    ticks = _respace_runs(ticks, gaps, is_opening)

    opening_events = np.flatnonzero(is_opening)
    order, is_linked, sources = _sort_bursts(timelines, ticks, opening_events)
    starts, source_gaps = ticks[opening_events[order]], np.full(len(order), limit)
    source_gaps[is_linked] = model.source_gaps.match_ranks(
        rng, timelines.count_node_events()[sources], _score_gaps(starts)[is_linked]
    ).round()
    new_starts = np.empty(len(order))
    new_starts[order] = np.floor(
        _respace_runs(starts, source_gaps, source_gaps >= model.source_gap_limit)
    )
    return new_starts[np.cumsum(is_opening) - 1] + _accumulate_gaps(gaps, is_opening)


def _score_gaps(ticks: Values) -> Values:
    """Order gaps by their whole ticks first, so that a tie on a coarse grid moves no event."""
    gaps = np.diff(ticks, prepend=0)
    return np.diff(np.floor(ticks), prepend=0) + gaps / (1 + np.abs(gaps))


def _sort_bursts(
    timelines: Timelines, ticks: Values, opening_events: Indices
) -> tuple[Indices, Mask, Int[np.ndarray, " linked"]]:
    """Sort bursts by source and time.

    Returns:
        The order; whether each burst in that order is *linked*, which is to follow a burst of the
        same source with another node; and the source of each linked burst.
    """
    owners, by_time = timelines.owners[opening_events], np.argsort(ticks[opening_events])
    # Sorting packed integers is several times faster than `np.lexsort`.
    keys = timelines.pairs[opening_events[by_time], 0].astype(np.int64) << 32
    keys = np.sort(keys | np.arange(len(keys)))
    order, sources = by_time[keys & 0xFFFFFFFF], keys >> 32
    is_linked = (np.diff(sources, prepend=-1) == 0) & (np.diff(owners[order], prepend=-1) != 0)
    return order, is_linked, sources[is_linked]


def _respace_runs(ticks: Values, gaps: Values, is_start: Mask) -> Values:
    """Give each run of `ticks` the new `gaps`, around its middle element, which stays in place."""
    starts = np.flatnonzero(is_start)
    sizes = np.diff(starts, append=len(ticks))
    # Either of two middle elements is chosen equally often, so that times do not drift.
    elapsed, middles = _accumulate_gaps(gaps, is_start), starts + (sizes - starts % 2) // 2
    return np.repeat(ticks[middles] - elapsed[middles], sizes) + elapsed


@njit()
def _accumulate_gaps(gaps: Values, is_start: Mask) -> Values:
    """Return the sum of the gaps since the start of each element's run."""
    elapsed = np.zeros(len(gaps))
    for index in range(1, len(gaps)):
        if not is_start[index]:
            elapsed[index] = elapsed[index - 1] + gaps[index]
    return elapsed


@njit()
def _separate_ties(ticks: Values, ranks: Indices, may_tie: Mask, end: float) -> None:
    """Move events in place, so that only those of `may_tie` share a tick, and never three.

    Events are delayed, and then advanced if they reached `end`.
    """
    min_gaps = np.ones(len(ticks), np.int8)
    for event in range(1, len(ticks)):
        if ranks[event] > 0:
            if may_tie[event] and min_gaps[event - 1] and ticks[event] <= ticks[event - 1]:
                min_gaps[event] = 0
            ticks[event] = max(ticks[event], ticks[event - 1] + min_gaps[event])
    latest = end - 1
    for event in range(len(ticks) - 1, -1, -1):
        ticks[event] = min(ticks[event], latest)
        latest = ticks[event] - min_gaps[event] if ranks[event] > 0 else end - 1
