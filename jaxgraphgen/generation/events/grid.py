"""The grid on which a log's times lie, such as every 20 seconds. A *tick* is one step of it."""

import math
from dataclasses import dataclass

import numpy as np

from jaxgraphgen.attributes import Column, Kind
from jaxgraphgen.dates import SECONDS_PER_MONTH, DateFormat, round_dates
from jaxgraphgen.generation.microaggregation import Values

# With fewer events, a common step arises by chance, and would disclose their times.
_MIN_EVENT_COUNT = 25
# Leaves room below 2⁵³ for a float64 to hold sums of ticks exactly.
_MAX_UNIT_COUNT = 2.0**52
_MAX_DECIMALS = 9


@dataclass(frozen=True)
class TimeGrid:
    """The times `resolution * (phase + step * tick)` for integer ticks, and their column.

    Attributes:
        name, kind, date_format: Those of the time column.
        resolution: That of `date_format`, or the unit of a number's last decimal place.
        step: The greatest common divisor of the differences between times, in that unit.
        phase: The remainder of every time, modulo `step`.
    """

    name: str
    kind: Kind
    date_format: DateFormat | None
    resolution: float
    step: int
    phase: int

    def convert_to_ticks(self, times: Values) -> Values:
        """Return the ticks of `times`, which lie on the grid."""
        return (np.round(times / self.resolution) - self.phase) / self.step

    def build_column(self, ticks: Values) -> Column:
        """Return the time column for `ticks`, which are NaN where unknown."""
        units = self.phase + self.step * ticks
        # Dividing gives 0.3 where multiplying gives 0.30000000000000004.
        times = (
            units / round(1 / self.resolution) if self.resolution < 1 else units * self.resolution
        )
        if self.resolution == SECONDS_PER_MONTH:
            times = round_dates(times, self.resolution)
        return Column(self.name, self.kind, times, date_format=self.date_format)


def fit_time_grid(column: Column) -> TimeGrid:
    """Find the coarsest grid that holds the times.

    Args:
        column: Dates or numbers, of which at least one is known.

    Returns:
        The grid.
    """
    times = column.values[column.known]
    resolution = column.date_format.resolution if column.date_format else _find_resolution(times)
    min_exponent = math.ceil(math.log10(max(np.abs(times).max(), 1) / _MAX_UNIT_COUNT))
    resolution = max(resolution, 10.0**min_exponent)
    units = np.round(times / resolution).astype(np.int64)
    step = max(int(np.gcd.reduce(units - units[0])), 1) if len(units) >= _MIN_EVENT_COUNT else 1
    return TimeGrid(
        column.name, column.kind, column.date_format, resolution, step, int(units[0] % step)
    )


def _find_resolution(times: Values) -> float:
    """Return the unit of the last decimal place that any of `times` uses."""
    for decimals in range(_MAX_DECIMALS):
        if np.array_equal(times.round(decimals), times):
            return 10.0**-decimals
    return 10.0**-_MAX_DECIMALS
