"""The statistics of one graph, and the comparison of two."""

from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.interop.dispatch import as_graph
from jaxgraphgen.limits import check_size
from jaxgraphgen.report.comparison_report import build_comparison_report
from jaxgraphgen.report.schemas.comparison import ComparisonReport
from jaxgraphgen.report.schemas.statistics import StatisticsReport
from jaxgraphgen.report.statistics_report import build_statistics_report


def statistics(graph: Any) -> StatisticsReport:
    """Compute a graph's statistics.

    All but "edges", "reciprocity" and "total_weight" ignore direction and weights.

    Args:
        graph: A `Graph`, or any object that `as_graph` accepts.

    Returns:
        A dict from each statistic's name to its value, or to None where it is undefined. The key
        "estimated" lists the statistics that were estimated from a sample. The schema is
        `jaxgraphgen.report.schemas.statistics.StatisticsReport`.

    Raises:
        InputError: `graph` cannot be converted to a `Graph`, or exceeds a limit.
    """
    graph = as_graph(graph)
    check_size(graph)
    return build_statistics_report(graph)


def compare(graph: Any, other: Any, *, same_ids: bool = False) -> ComparisonReport:
    """Compare two graphs' statistics and distributions, and what else they both have.

    That is the mixing of their groups, and the columns of their attributes and of their events.

    Args:
        graph: A `Graph`, or any object that `as_graph` accepts. Its values are under the report's
            "original" keys.
        other: The graph to compare with it, under the "generated" keys.
        same_ids: Whether equal ids denote the same node in both graphs. Only then is edge overlap
            measured.

    Returns:
        A dict with the content of `report.json`. The schema is
        `jaxgraphgen.report.schemas.ComparisonReport`.

    Raises:
        InputError: An argument cannot be converted to a `Graph` or exceeds a limit, only one graph
            is directed, or `same_ids` is true but the graphs have no id in common.
    """
    graph, other = as_graph(graph), as_graph(other)
    check_size(graph)
    check_size(other)
    if graph.directed != other.directed:
        raise InputError("one graph is directed and the other is not")
    return build_comparison_report(graph, other, same_ids)
