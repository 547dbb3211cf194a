"""The position of dates in their week, such as on working days or in office hours."""

from dataclasses import dataclass

import numpy as np

from jaxgraphgen.dates import DAYS_PER_WEEK, SECONDS_PER_DAY
from jaxgraphgen.generation.attributes.marginals import (
    sample_by_stratum,
    smooth_histograms,
    summarize_numbers,
)
from jaxgraphgen.generation.microaggregation import Histograms, Values

_SECONDS_PER_WEEK = DAYS_PER_WEEK * SECONDS_PER_DAY


@dataclass(frozen=True, eq=False)
class DateCycle:
    """The distribution of dates within a week.

    Attributes:
        phases: The seconds since the start of the week, as one stratum.
    """

    phases: Histograms

    def align_dates(self, rng: np.random.Generator, seconds: Values) -> Values:
        """Move each date within its week, in order, so that the phases have this distribution."""
        starts = seconds - seconds % _SECONDS_PER_WEEK
        order = np.argsort(seconds - starts)
        return starts + sample_by_stratum(rng, self.phases, np.zeros_like(order), order)


def fit_date_cycle(seconds: Values) -> DateCycle:
    """Summarize the phases of dates.

    Args:
        seconds: At least five known dates, as seconds since 1970.

    Returns:
        The cycle.
    """
    phases = seconds % _SECONDS_PER_WEEK
    return DateCycle(smooth_histograms(summarize_numbers(np.zeros(len(phases), int), phases, 1)))
