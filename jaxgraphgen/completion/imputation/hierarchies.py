"""Functional dependencies between categorical columns, such as that of a country on its city.

The estimates make a violation improbable at best, and a high-cardinality column's ignore its row.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.imputation.columns import ColumnImputer
from jaxgraphgen.completion.task import NodeIndices

type Codes = Float[np.ndarray, " nodes"]

# A dependency needs this many rows that could have refuted it: they repeat a child level, and do
# not have the most frequent parent level. By chance, each agrees with a probability under 1/2.
_MIN_CONFIRMATION_COUNT = 20
# All parents are first tested together on this many rows, so that few pairs read whole columns.
_SCREENING_ROW_COUNT = 1000
# Two columns of two levels are related linearly, which the estimates already capture.
_MIN_CHILD_LEVEL_COUNT = 3


class Hierarchy(NamedTuple):
    """Two columns in which every known level of `child` occurs with one level of `parent`.

    Attributes:
        parent_codes: That level for each child level; NaN if it is unknown. One more NaN at the end
            stands for unknown cells, and for levels that only a saved model has.
    """

    child: str
    parent: str
    parent_codes: Float[np.ndarray, " levels+1"]

    def get_parent_codes(self, child_codes: np.ndarray) -> np.ndarray:
        """Looks up `child_codes`, which may be NaN."""
        return self.parent_codes[np.fmin(child_codes, len(self.parent_codes) - 1).astype(int)]


def _screen_parents(child: Column, columns: list[Column]) -> Iterator[Column]:
    """Yields the columns that agree on successive sample rows with the same level of `child`."""
    rows = np.flatnonzero(child.known)[:_SCREENING_ROW_COUNT]
    rows = rows[np.argsort(child.values[rows], kind="stable")]
    is_repeated = np.diff(child.values[rows]) == 0
    differences = np.diff([column.values[rows] for column in columns])[:, is_repeated]
    for index in np.flatnonzero(~(np.abs(differences) > 0).any(axis=1)):
        if columns[index] is not child:
            yield columns[index]


def _fit_hierarchy(child: Column, parent: Column) -> Hierarchy | None:
    assert child.levels is not None
    known = child.known & parent.known
    children, parents = child.values[known].astype(int), parent.values[known].astype(int)
    parent_codes = np.full(len(child.levels) + 1, np.nan)
    parent_codes[children] = parents
    is_minor = parents != np.bincount(parents, minlength=1).argmax()
    confirmation_count = is_minor.sum() - np.count_nonzero(np.bincount(children[is_minor]))
    if confirmation_count < _MIN_CONFIRMATION_COUNT or (parent_codes[children] != parents).any():
        return None
    return Hierarchy(child.name, parent.name, parent_codes)


def find_hierarchies(table: Table) -> list[Hierarchy]:
    """Finds the dependencies that hold in every known row, and not by chance.

    Args:
        table: The attributes.

    Returns:
        Each pair of a child and a parent. A one-to-one relation is listed in both directions.
    """
    columns = [x for x in table.columns if x.kind in ("category", "boolean")]
    hierarchies = (
        _fit_hierarchy(child, parent)
        for child in columns
        if child.levels is not None and len(child.levels) >= _MIN_CHILD_LEVEL_COUNT
        for parent in _screen_parents(child, columns)
    )
    return [hierarchy for hierarchy in hierarchies if hierarchy is not None]


class LevelConstraints(NamedTuple):
    """The hierarchies of a table, with the cells that they are applied to.

    Attributes:
        codes: The values of each column in `hierarchies`, by name; NaN where unknown.
    """

    hierarchies: list[Hierarchy]
    codes: Mapping[str, Codes]

    def find_allowed_levels(
        self,
        imputer: ColumnImputer,
        nodes: NodeIndices,
        candidates: Int[np.ndarray, "#rows candidates"],
    ) -> Bool[np.ndarray, "rows candidates"]:
        """Marks the encoder's levels that agree with the row; all `candidates` if none does."""
        allowed, name = np.ones((len(nodes), candidates.shape[1]), bool), imputer.column.name
        for hierarchy in self.hierarchies:
            if name in (pair := (hierarchy.child, hierarchy.parent)):
                children, parents = (
                    imputer.level_indices[candidates] if x == name else self.codes[x][nodes, None]
                    for x in pair
                )
                allowed &= ~(np.abs(hierarchy.get_parent_codes(children) - parents) > 0)
        return allowed | ~allowed.any(axis=1, keepdims=True)


def build_constraints(hierarchies: list[Hierarchy], table: Table) -> LevelConstraints:
    """Applies hierarchies to a table's cells.

    Args:
        hierarchies: From `find_hierarchies`.
        table: Its values are not copied, so cells that are filled later count too.

    Returns:
        The constraints.
    """
    return LevelConstraints(hierarchies, {column.name: column.values for column in table.columns})
