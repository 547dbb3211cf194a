"""The schema of the report of `complete`."""

from typing import Literal, TypedDict

from jaxgraphgen.completion.evaluation import HeldOutEvaluation
from jaxgraphgen.report.schemas.columns import ColumnComparison

JsonScalar = str | float | bool | None


class ExamplePrediction(TypedDict):
    """A row of `predictions.csv`; None stands for an empty cell.

    Attributes:
        low, high: The bounds of a number's or a date's 90% prediction interval.
        informed: Whether any known node is reachable from `node`.
    """

    node: JsonScalar
    attribute: JsonScalar
    value: JsonScalar
    probability: float | None
    low: JsonScalar
    high: JsonScalar
    informed: bool


class CompletionReport(HeldOutEvaluation):
    """The report of `complete`.

    Attributes:
        method: The methods in the ensemble, by descending weight, joined by " + ".
        verdict: Whether the graph improves the predictions, as text for the user.
        notes: What was read and what was left unfilled, as text for the user.
        nodes: The graph's node count.
        unknown_nodes: The number of nodes with a missing value that was filled in.
        uninformed_nodes: The number of those from which no known node is reachable.
        distributions: For the table columns with the most filled cells, the known values as
            "original" and the filled ones as "generated".
    """

    job: Literal["complete"]
    method: str
    verdict: str
    notes: list[str]
    nodes: int
    unknown_nodes: int
    uninformed_nodes: int
    examples: list[ExamplePrediction]
    distributions: list[ColumnComparison]
