"""The rows of a log, such as messages or payments, each of which joins two nodes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.dates import DateFormat


@dataclass(frozen=True)
class EventLayout:
    """The columns of a log's file. It holds no data.

    Attributes:
        names: The distinct name of every column, in the file's order. A writer finds the columns of
            `Events.columns` by name, and leaves empty those that are absent.
        source, target: The indices in `names` of the two endpoints.
        time: The index of the time column, or None if the log has none.
        header: The header as the file has it, or None if it has none.
        time_of_day: Where `time` has only the day, the column that has the rest, and its spelling.
        row_numbers: The columns that give each event an id. If absent, they are numbered from 1.
    """

    names: tuple[str, ...] = ("source", "target", "time")
    source: int = 0
    target: int = 1
    time: int | None = 2
    header: tuple[str, ...] | None = ("source", "target", "time")
    time_of_day: tuple[int, DateFormat] | None = None
    row_numbers: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Events:
    """A log, with a row per event, in any order.

    Attributes:
        pairs: Node indices, as the log orders each row's endpoints. They are equal in a self-loop,
            such as a message to oneself, which is an event but belongs to no edge.
        times: Of the kind "date", or "number" or "integer" for a counter that is no date. An
            event's time may be unknown (NaN).
        columns: The log's other columns, or None if it has none.
        layout: The columns of the file.
    """

    pairs: Int[np.ndarray, "events 2"]
    times: Column | None = None
    columns: Table | None = None
    layout: EventLayout = EventLayout()

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, rows: Int[np.ndarray, " taken"]) -> Self:
        """Returns the events at the indices `rows`, in that order."""
        return replace(
            self,
            pairs=self.pairs[rows],
            times=self.times and self.times.take(rows),
            columns=self.columns and self.columns.take(rows),
        )

    def reindex_nodes(self, new_indices: Int[np.ndarray, " nodes"]) -> Self:
        """Moves each node to `new_indices[node]`, and drops the events of nodes moved to -1."""
        events = replace(self, pairs=new_indices.astype(np.int32)[self.pairs])
        is_kept = (events.pairs >= 0).all(axis=1)
        return events if is_kept.all() else events.take(np.flatnonzero(is_kept))
