"""Node attributes, in their two layouts: a list of tags and a table of columns."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy import sparse

from jaxgraphgen.dates import DateFormat

Kind = Literal["number", "integer", "boolean", "category", "text", "date"]


@dataclass(frozen=True, eq=False)
class Tags:
    """Tags or words: `values[node, tag]` is stored where the node has the tag.

    Attributes:
        names: The tag of each column of `values`.
        values: A row per node. Without `valued`, every stored value is 1.
        known: Which nodes are known. A node is known as a whole, and a known one may have no tag.
        valued: Whether tags have values.
        given: Each distinct value once, in order, as a file spelled it.
    """

    names: pd.Index
    values: sparse.csr_array
    known: Bool[np.ndarray, " nodes"]
    valued: bool = False
    given: "Column | None" = None

    def take(self, nodes: Int[np.ndarray, " taken"]) -> Self:
        """Returns the rows at the indices `nodes`, in that order."""
        return replace(self, values=self.values[nodes], known=self.known[nodes])

    def hide_rows(self, hidden: Bool[np.ndarray, " nodes"]) -> Self:
        """Returns a copy in which the nodes that the mask `hidden` marks are unknown."""
        visible = sparse.diags_array(~hidden, dtype=self.values.dtype) @ self.values
        return replace(self, values=visible.tocsr().sorted_indices(), known=self.known & ~hidden)


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table. An unknown cell is NaN.

    Attributes:
        name: The column's header.
        kind: "number", "integer", "boolean", "category", "text" or "date".
        values: Numbers and integers as they are; dates as seconds since 1970; for the other kinds,
            indices into `levels`.
        levels: The distinct values. A boolean's are the user's words for no and yes, in that order.
        given: The cells as a file spelled them, so that known values are written back unchanged.
        date_format: How a column of dates spells them.
    """

    name: str
    kind: Kind
    values: Float[np.ndarray, " nodes"]
    levels: pd.Index | None = None
    given: pd.Index | None = None
    date_format: DateFormat | None = None

    @property
    def known(self) -> Bool[np.ndarray, " nodes"]:
        """Which cells are known."""
        return ~np.isnan(self.values)

    def take(self, rows: Int[np.ndarray, " taken"]) -> Self:
        """Returns the cells at the indices `rows`, in that order."""
        given = None if self.given is None else self.given[rows]
        return replace(self, values=self.values[rows], given=given)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of numbers, yes/no and categories, in which any cell may be unknown."""

    columns: tuple[Column, ...]

    @property
    def known(self) -> Bool[np.ndarray, " nodes"]:
        """The nodes with at least one known cell."""
        return np.logical_or.reduce([column.known for column in self.columns])

    def take(self, nodes: Int[np.ndarray, " taken"]) -> Table:
        """Returns the rows at the indices `nodes`, in that order."""
        return Table(tuple(column.take(nodes) for column in self.columns))

    def hide_rows(self, hidden: Bool[np.ndarray, " nodes"]) -> Table:
        """Returns a copy in which the rows that the mask `hidden` marks are unknown."""
        return Table(
            tuple(replace(c, values=np.where(hidden, np.nan, c.values)) for c in self.columns)
        )


Attributes = Tags | Table
