"""Measures of a log's timing: the gaps between a pair's events, and the times to a reply."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxgraphgen.events import Events
from jaxgraphgen.graph import encode_pairs


class PairTimelines:
    """The events of a log that have a time and two distinct nodes, sorted by pair and time."""

    def __init__(self, events: Events) -> None:
        assert events.times is not None
        is_kept = events.times.known & (events.pairs[:, 0] != events.pairs[:, 1])
        pairs = events.pairs[is_kept]
        self._times, ranks = np.unique(events.times.values[is_kept], return_inverse=True)
        # The two directions of a pair get the indices 2i and 2i + 1.
        is_reversed = pairs[:, 0] > pairs[:, 1]
        unordered = np.where(is_reversed[:, None], pairs[:, ::-1], pairs)
        pair_indices = 2 * pd.factorize(encode_pairs(unordered))[0] + is_reversed
        self._keys = np.sort(pair_indices << 32 | ranks)

    def compute_gaps(self, directed: bool) -> Float[np.ndarray, " gaps"]:
        """Compute the times between consecutive events of a pair.

        Args:
            directed: Whether the two directions between two nodes are different pairs.

        Returns:
            One gap for each event but the first of its pair.
        """
        keys = self._keys if directed else np.sort(self._keys & ~(1 << 32))
        return np.diff(self._get_times(keys))[np.diff(keys >> 32) == 0]

    def compute_reply_times(self) -> Float[np.ndarray, " events"]:
        """Compute the time from each event to the next later one in the opposite direction.

        Returns:
            One time per event, in no particular order; infinite if there is no reply.
        """
        opposite_keys = self._keys ^ (1 << 32)
        indices = np.searchsorted(self._keys, opposite_keys, side="right")
        next_keys = self._keys.take(indices, mode="clip")
        is_reply = (indices < len(self._keys)) & (next_keys >> 32 == opposite_keys >> 32)
        return np.where(is_reply, self._get_times(next_keys) - self._get_times(self._keys), np.inf)

    def _get_times(self, keys: Int[np.ndarray, " events"]) -> Float[np.ndarray, " events"]:
        return self._times[keys & (2**32 - 1)]
