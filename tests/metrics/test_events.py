import itertools

import numpy as np
import pytest

from jaxgraphgen.attributes import Column
from jaxgraphgen.events import Events
from jaxgraphgen.metrics.events import PairTimelines

RNG = np.random.default_rng(0)
PAIRS = RNG.integers(6, size=(200, 2), dtype=np.int32)
TIMES = np.where(RNG.random(200) < 0.05, np.nan, RNG.integers(-20, 20, 200))
ROWS = [(a, b, t) for (a, b), t in zip(PAIRS, TIMES, strict=True) if a != b and not np.isnan(t)]
TIMELINES = PairTimelines(Events(PAIRS, Column("time", "integer", TIMES)))


def test_reply_times_match_direct_search():
    expected = [
        min((u - t for c, d, u in ROWS if (d, c) == (a, b) and u > t), default=np.inf)
        for a, b, t in ROWS
    ]
    assert sorted(TIMELINES.compute_reply_times()) == sorted(expected)


@pytest.mark.parametrize("directed", [True, False])
def test_gaps_match_direct_search(directed):
    rows = sorted(((a, b) if directed else (min(a, b), max(a, b)), t) for a, b, t in ROWS)
    expected = [u - t for (pair, t), (other, u) in itertools.pairwise(rows) if pair == other]
    assert sorted(TIMELINES.compute_gaps(directed)) == sorted(expected)
