"""A log arranged as timelines: the events of each unordered pair of nodes, in order of time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Int

from jaxgraphgen.generation.microaggregation import Indices, Mask, Values
from jaxgraphgen.graph import Edges, encode_pairs


@dataclass(frozen=True, eq=False)
class Timelines:
    """The order and the directions of events. Arrays over events are sorted by timeline.

    Attributes:
        ends: The source and the target of each timeline's first event; equal for self-loops.
        sizes: Each timeline's number of events, at least 1.
        is_reversed: Whether each event runs against the first of its timeline.
    """

    ends: Edges
    sizes: Int[np.ndarray, " timelines"]
    is_reversed: Mask

    @cached_property
    def owners(self) -> Indices:
        """Each event's timeline."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def first_events(self) -> Int[np.ndarray, " timelines"]:
        """The index of each timeline's first event."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def ranks(self) -> Indices:
        """Each event's index within its timeline."""
        return np.arange(len(self.owners)) - self.first_events[self.owners]

    @cached_property
    def is_reply(self) -> Mask:
        """Whether each event runs against the previous one of its timeline."""
        return (self.is_reversed != np.roll(self.is_reversed, 1)) & (self.ranks > 0)

    @cached_property
    def pairs(self) -> Int[np.ndarray, "events 2"]:
        """Each event's source and target."""
        pairs = np.repeat(self.ends, self.sizes, axis=0)
        return np.where(self.is_reversed[:, None], pairs[:, ::-1], pairs)

    def count_events(self, is_counted: Mask) -> Int[np.ndarray, " timelines"]:
        """Count each timeline's events that the mask `is_counted` marks."""
        return np.bincount(self.owners[is_counted], minlength=len(self.sizes))

    def count_node_events(self) -> Int[np.ndarray, " nodes"]:
        """Count the events of each node, up to the last that has any."""
        return np.bincount(self.ends.ravel(), np.repeat(self.sizes, 2)).astype(np.int64)


def build_timelines(pairs: Int[np.ndarray, "events 2"], times: Values) -> tuple[Timelines, Indices]:
    """Arrange events as timelines.

    Args:
        pairs: Each event's source and target.
        times: Each event's time. Ties keep their order, and NaN sorts last.

    Returns:
        The timelines, and the index in `pairs` of each of their events.
    """
    codes = np.minimum(encode_pairs(pairs), encode_pairs(pairs[:, ::-1]))
    order = np.lexsort((times, codes))
    first_events = np.flatnonzero(np.diff(codes[order], prepend=-1))
    sizes, ends = np.diff(first_events, append=len(order)), pairs[order[first_events]]
    return Timelines(ends, sizes, pairs[order, 0] != np.repeat(ends[:, 0], sizes)), order
