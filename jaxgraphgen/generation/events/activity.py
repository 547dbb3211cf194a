"""A log's overall activity: a rate for each segment of time, multiplied by a weekly cycle.

Its cumulative distribution maps a tick to a *position* in [0, 1], the fraction of events before it.
Events are uniform in position, so that nights and holidays take no room there.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxgraphgen.dates import DAYS_PER_WEEK, SECONDS_PER_DAY
from jaxgraphgen.generation.events.grid import TimeGrid
from jaxgraphgen.generation.microaggregation import Indices, Values
from jaxgraphgen.jit import njit
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

_HOURS_PER_DAY = 24
# Smaller segments follow the activity more closely, and say more about single events.
_MIN_SEGMENT_EVENT_COUNT = 5 * MIN_ANONYMITY_SET_SIZE
# Bounds the summary's size for large logs, whose detail the weekly cycle then provides.
_MAX_SEGMENT_COUNT = 4096
# A pause of this many times the length of the previous segment is kept empty.
_MIN_PAUSE_RATIO = 4
# In ticks, for a few pairs whose events share one time, which would otherwise be reproduced.
_DEFAULT_DURATION = 256
# Gives idle hours a positive rate, so that the cycle is invertible.
_IDLE_RATE = 1e-9


@dataclass(frozen=True, eq=False)
class WeeklyCycle:
    """The distribution of events over the week. A single bin means no cycle.

    Attributes:
        period: The number of ticks in a week.
        cumulative_rates: The fraction of events before each of the week's equal bins, then 1.
    """

    period: float
    cumulative_rates: Float[np.ndarray, " bins+1"]

    def integrate(self, ticks: Values) -> Values:
        """Return the number of weeks' activity from tick 0 to each of `ticks`."""
        weeks, fractions = np.divmod(ticks / self.period, 1)
        return weeks + np.interp(fractions, self._bin_bounds, self.cumulative_rates)

    def invert_integral(self, integrals: Values) -> Values:
        """Return the fractional ticks at which `integrate` gives `integrals`."""
        weeks, fractions = np.divmod(integrals, 1)
        return (weeks + np.interp(fractions, self.cumulative_rates, self._bin_bounds)) * self.period

    @property
    def _bin_bounds(self) -> Float[np.ndarray, " bins+1"]:
        return np.linspace(0, 1, len(self.cumulative_rates))


@dataclass(frozen=True, eq=False)
class ActivityProfile:
    """The distribution of a log's times.

    Attributes:
        segments: The start and the end of each segment, in ticks. No event falls between segments.
        event_counts: The number of events of each segment.
        cycle: The distribution within a segment.
    """

    segments: Float[np.ndarray, "segments 2"]
    event_counts: Int[np.ndarray, " segments"]
    cycle: WeeklyCycle

    def convert_to_positions(self, ticks: Values) -> Values:
        """Return the position of each fractional tick."""
        return np.interp(self.cycle.integrate(ticks), *self._compute_knots())

    def convert_to_ticks(self, positions: Values) -> Values:
        """Return the fractional tick of each position."""
        return self.cycle.invert_integral(np.interp(positions, *self._compute_knots()[::-1]))

    def flatten_rates(self) -> ActivityProfile:
        """Return the profile that has one event in each tick that is not idle."""
        is_open = np.diff(self.cycle.cumulative_rates) > 2 * _IDLE_RATE
        cycle = WeeklyCycle(self.cycle.period, np.append(0, np.cumsum(is_open)) / is_open.sum())
        week_counts = np.diff(cycle.integrate(self.segments))[:, 0]
        tick_counts = np.round(week_counts * cycle.period * is_open.mean()).astype(np.int64)
        return ActivityProfile(self.segments, tick_counts, cycle)

    def _compute_knots(self) -> tuple[Values, Values]:
        positions = np.append(0, np.cumsum(self.event_counts)) / self.event_counts.sum()
        return self.cycle.integrate(self.segments.ravel()), np.repeat(positions, 2)[1:-1]


def fit_activity_profile(grid: TimeGrid, ticks: Values, owners: Indices) -> ActivityProfile:
    """Summarize when events occur.

    Args:
        grid: The grid of `ticks`.
        ticks: Each event's tick; at least one.
        owners: Each event's timeline.

    Returns:
        The profile. Unless it is the only one, a segment has at least 25 events of five pairs. Its
        bounds are multiples of a coarse cell, and ignore its four earliest and latest events.
    """
    order = np.argsort(ticks)
    ticks, owners = ticks[order], owners[order]
    min_event_count = max(_MIN_SEGMENT_EVENT_COUNT, len(ticks) // _MAX_SEGMENT_COUNT)
    # Twice the interquartile range estimates the duration, whatever outliers there are.
    duration = 2 * np.ptp(np.quantile(ticks, [0.25, 0.75]))
    if duration == 0 and owners.max() + 1 < MIN_ANONYMITY_SET_SIZE:
        duration = _DEFAULT_DURATION
    cell_size = 2 ** np.log2(max(duration * min(min_event_count / len(ticks), 1) / 4, 1)).round()
    cells = ticks // cell_size

    ends = _find_segment_ends(cells, owners, min_event_count)
    counts = np.diff(ends, prepend=0)
    trim_counts = np.minimum(MIN_ANONYMITY_SET_SIZE - 1, counts // 4)
    lows, highs = cells[ends - counts + trim_counts], cells[ends - 1 - trim_counts] + 1
    # Each segment grows to make up for the trimming, at most until it meets its neighbor.
    widths, middles = highs - lows, (highs[:-1] + lows[1:]) // 2
    lows[1:] = np.maximum(lows[1:] - widths[1:] // 2, middles)
    highs[:-1] = np.minimum(highs[:-1] + widths[:-1] // 2, middles)
    # The outer bounds are rounded inward if they would otherwise lie outside the log's range.
    lows[0] += lows[0] * cell_size < ticks[0] and highs[0] - lows[0] > 1
    highs[-1] -= highs[-1] * cell_size > ticks[-1] + 1 and highs[-1] - lows[-1] > 1
    segments = np.column_stack([lows, highs]) * cell_size
    return ActivityProfile(segments, counts, _fit_weekly_cycle(grid, ticks, owners))


@njit()
def _find_segment_ends(cells: Values, owners: Indices, min_event_count: int) -> Indices:
    """Cut sorted events, between cells, into segments with enough events and pairs."""
    bounds = [0]
    last_events = np.full(owners.max() + 1, -1)
    pair_count = 0
    for event in range(len(cells)):
        pair_count += last_events[owners[event]] < bounds[-1]
        last_events[owners[event]] = event
        pause = cells[event + 1] - cells[event] if event + 1 < len(cells) else np.inf
        if pause == 0:
            continue
        if event + 1 - bounds[-1] >= min_event_count and pair_count >= MIN_ANONYMITY_SET_SIZE:
            bounds.append(event + 1)
            pair_count = 0
        elif len(bounds) > 1 and pause > _MIN_PAUSE_RATIO * (cells[event] + 1 - cells[bounds[-2]]):
            bounds[-1] = event + 1
            pair_count = 0
    return np.array(bounds[1:] if len(bounds) > 1 else [len(cells)])


def _fit_weekly_cycle(grid: TimeGrid, ticks: Values, owners: Indices) -> WeeklyCycle:
    """Count events by hour of the week, or by tick of the week if ticks are longer."""
    daily_tick_count = SECONDS_PER_DAY / (grid.resolution * grid.step)
    daily_bin_count = min(daily_tick_count, _HOURS_PER_DAY)
    if grid.kind != "date" or daily_bin_count % 1 or owners.max() + 1 < MIN_ANONYMITY_SET_SIZE:
        return WeeklyCycle(1.0, np.arange(2.0))
    bins = ((ticks + 0.5) / daily_tick_count * daily_bin_count // 1).astype(np.int64)
    days, hours = np.divmod(bins, int(daily_bin_count))
    days %= DAYS_PER_WEEK
    # A sparse log has few events in each hour of the week, but enough in each hour of the day.
    prior = np.outer(
        _count_with_pooling(days, owners, np.ones(DAYS_PER_WEEK)),
        _count_with_pooling(hours, owners, np.ones(int(daily_bin_count))),
    )
    counts = _count_with_pooling(bins % prior.size, owners, prior.ravel())
    totals = np.append(0, np.cumsum(counts / counts.sum() + _IDLE_RATE))
    return WeeklyCycle(daily_tick_count * DAYS_PER_WEEK, totals / totals[-1])


def _count_with_pooling(bins: Indices, owners: Indices, prior: Values) -> Values:
    """Count events by bin. Bins of under five pairs share their total in proportion to `prior`."""
    counts = np.bincount(bins, minlength=len(prior))
    has_events = np.zeros((len(prior), owners.max() + 1), bool)
    has_events[bins, owners] = True
    is_rare = np.count_nonzero(has_events, axis=1) < MIN_ANONYMITY_SET_SIZE
    return np.where(is_rare, counts[is_rare].sum() * prior / (prior[is_rare].sum() or 1), counts)
