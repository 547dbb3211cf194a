"""Rules between two columns of numbers or dates: which is greater, and by how much."""

from dataclasses import dataclass

import numpy as np

from jaxgraphgen.attributes import Column
from jaxgraphgen.dates import SECONDS_PER_MONTH
from jaxgraphgen.generation.microaggregation import Indices, Values
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

# With fewer rows in which both cells are known, a rule could hold by chance.
_MIN_ROW_COUNT = 4 * MIN_ANONYMITY_SET_SIZE
# An ordering holds if at most this fraction of rows violate it, which allows for entry errors.
_MAX_VIOLATION_FRACTION = 0.002
# Orderings are first tested on this many rows, which bounds the time on wide tables.
_SCREENING_ROW_COUNT = 200
_MAX_SCREENING_VIOLATION_COUNT = 3
# A date is modeled as a difference if that shrinks its spread by this factor. Its own distribution
# is then kept less exactly.
_MAX_SPREAD_RATIO = 0.5
# In steps of rounding. It exceeds floating-point error, and separates < from ≤.
_STEP_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Ordering:
    """The rule that a column is never below, or never above, an earlier one.

    Attributes:
        bound_index: The earlier column.
        sign: 1 if that is a lower bound, and -1 if it is an upper bound.
        is_strict: Whether the two are never equal.
    """

    bound_index: int
    sign: int
    is_strict: bool


@dataclass(frozen=True)
class DateOffset:
    """The earlier column from which a date is counted, as an end from its start.

    Attributes:
        base_index: The earlier column.
        minimum: The mean of the five earliest dates.
        maximum: The mean of the five latest dates.
    """

    base_index: int
    minimum: float
    maximum: float

    def add_base(
        self, rng: np.random.Generator, differences: Values, base: Column, rows: Indices
    ) -> Values:
        """Add the dates of `base` at `rows`, or a random one of its dates where one is missing."""
        dates, known_dates = base.values[rows], base.values[base.known]
        is_missing = np.isnan(dates)
        dates[is_missing] = rng.choice(np.append(known_dates, self.minimum), is_missing.sum())
        return (dates + differences).clip(self.minimum, self.maximum)


def find_orderings(column: Column, earlier: dict[int, Column]) -> tuple[Ordering, ...]:
    """Find the columns that bound a column in every row, although their ranges overlap.

    Args:
        column: A column whose rows are in random order.
        earlier: The columns that are drawn before it, by index.

    Returns:
        The orderings; none for a category.
    """
    orderings, head = [], slice(_SCREENING_ROW_COUNT)
    for index, other in earlier.items():
        if column.levels is not None or other.levels is not None:
            continue
        differences = column.values[head] - other.values[head]
        if min(np.sum(differences < 0), np.sum(differences > 0)) > _MAX_SCREENING_VIOLATION_COUNT:
            continue
        is_known = column.known & other.known
        if is_known.sum() < _MIN_ROW_COUNT or (column.kind == "date") != (other.kind == "date"):
            continue
        for sign in (1, -1):
            values, bounds = sign * column.values[is_known], sign * other.values[is_known]
            if np.mean(values < bounds) <= _MAX_VIOLATION_FRACTION and values.min() < bounds.max():
                orderings.append(Ordering(index, sign, not np.any(values == bounds)))
    return tuple(orderings)


def enforce_orderings(
    values: Values, step: float | None, orderings: tuple[Ordering, ...], earlier: dict[int, Column]
) -> Values:
    """Move each value that violates an ordering to the nearest one that satisfies it.

    Args:
        values: Sampled values; NaN where missing.
        step: The number of which values are multiples; None if they are continuous.
        orderings: From `find_orderings`.
        earlier: The columns that were sampled before, by index.

    Returns:
        The values.
    """
    for ordering in orderings:
        column = earlier[ordering.bound_index]
        bounds = ordering.sign * column.values
        if (
            step == SECONDS_PER_MONTH
            and column.date_format
            and column.date_format.resolution == step
        ):
            bounds = np.round(bounds / step) * step  # Months differ in length.
        if step is not None:
            margin = _STEP_TOLERANCE if ordering.is_strict else -_STEP_TOLERANCE
            bounds = np.ceil(bounds / step + margin) * step
        values = np.where(ordering.sign * values < bounds, ordering.sign * bounds, values)
    return values


def find_date_offset(column: Column, earlier: dict[int, Column]) -> DateOffset | None:
    """Find the earlier column of dates from which a column's dates differ least.

    Args:
        column: A column with at least five known cells.
        earlier: The columns that are drawn before it, by index.

    Returns:
        The offset; None if `column` has no dates or no earlier column is close to it.
    """
    if column.kind != "date":
        return None
    spreads = {
        index: _compute_spread(column.values - other.values)
        for index, other in earlier.items()
        if other.kind == "date" and np.sum(column.known & other.known) >= _MIN_ROW_COUNT
    }
    if not spreads or min(spreads.values()) > _MAX_SPREAD_RATIO * _compute_spread(column.values):
        return None
    dates, count = np.sort(column.values[column.known]), MIN_ANONYMITY_SET_SIZE
    base_index = min(spreads, key=spreads.__getitem__)
    return DateOffset(base_index, float(dates[:count].mean()), float(dates[-count:].mean()))


def _compute_spread(values: Values) -> float:
    return float(np.ptp(np.nanquantile(values, [0.1, 0.9])))
