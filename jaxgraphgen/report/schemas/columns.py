"""The schema of the sections on attributes and events, in the reports of `generate` and `compare`.

They describe the original by aggregates only: bins come from the generated values, a category is
named only if the generated table has it too, and no minimum or maximum is given.
"""

from typing import Literal, NotRequired, TypedDict


class ValuePair(TypedDict):
    """One figure of both tables. A value is None if it is undefined, or too few rows have it."""

    original: float | None
    generated: float | None


class ColumnComparison(TypedDict):
    """The distribution of one column, or of one measure of a log.

    Attributes:
        kind: The original's `Column.kind`.
        distance: The Kolmogorov-Smirnov distance or, for categories, the total variation distance.
        bins: The label of each range or category.
        original, generated: The fraction of the known cells in each bin.
        missing: The fraction of cells that are unknown.
        median: For numbers, to three significant digits.
    """

    name: str
    kind: str
    distance: float
    bins: list[str]
    original: list[float]
    generated: list[float]
    missing: ValuePair
    median: ValuePair


class Association(ValuePair):
    """The dependence between two columns, or between a column and the graph.

    Attributes:
        columns: Two names. The second may be "(group)", "(degree)", or "(neighbors)" for the same
            column at the other end of an edge.
        measure: Spearman's correlation for two ordered columns, and otherwise Cramér's V.
    """

    columns: list[str]
    measure: Literal["spearman", "cramers_v"]


class TableComparison(TypedDict):
    """The columns that two tables have in common.

    Attributes:
        rows: The number of rows.
        associations: By descending strength in either table.
        classifier_auc: How well boosted trees tell the two tables' rows apart: 0.5 if not at all,
            and 1 if always. None for too few rows.
    """

    rows: ValuePair
    columns: list[ColumnComparison]
    associations: list[Association]
    classifier_auc: float | None


class ReplyComparison(ValuePair):
    """The fraction of events that are followed by one in the opposite direction `within` a time.

    That time is the original's median, in seconds or in the unit of its counter.
    """

    within: float


class EventComparison(TableComparison):
    """Two logs. `columns` begins with the times, and so shows the activity over time.

    Attributes:
        activity: The events per pair, the gaps within a pair and, for dates, the hour of the day
            and the day of the week.
        replies: None if the original has too few.
    """

    activity: list[ColumnComparison]
    replies: ReplyComparison | None


class ColumnSections(TypedDict):
    """The sections that need both graphs. A graph that is drawn from a summary alone has none.

    Attributes:
        attributes: Present if both graphs have attributes in common. Tags are compared by their
            number per node, and by the most frequent ones.
        events: Present if both graphs have events.
        omitted_columns: The columns of the original's files that the generated graph lacks.
    """

    attributes: NotRequired[TableComparison]
    events: NotRequired[EventComparison]
    omitted_columns: NotRequired[list[str]]
