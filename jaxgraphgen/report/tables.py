"""Building a report's tables, for both the terminal and the HTML page."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from jaxgraphgen.metrics.mixing import MixingMatrix
from jaxgraphgen.report.matrix_encoding import decode_matrix
from jaxgraphgen.report.schemas import CompletionReport, GraphPairReport
from jaxgraphgen.report.schemas.completion import ExamplePrediction, JsonScalar
from jaxgraphgen.report.schemas.statistics import GroupCounts, StatisticsReport
from jaxgraphgen.report.text_formatting import (
    escape_control_characters,
    format_number,
    format_percent,
)

# These import Numba, which `complete` does not need.
lazy from jaxgraphgen.metrics.statistics import STATISTIC_TITLES
lazy from jaxgraphgen.report.comparison_report import CORRELATION_STATISTICS

# Row limits that keep a table within a terminal screen. The JSON output has every row.
_MAX_GROUP_PAIRS = 12
_MAX_GROUPS = 20
# A smaller standard deviation comes from rounding errors alone.
_MIN_STANDARD_DEVIATION = 1e-9


@dataclass(frozen=True)
class TextTable:
    """A table of formatted cells. `str()` renders it for a terminal.

    Attributes:
        left_aligned_columns: The indices of the text columns; the others are right-aligned.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left_aligned_columns: Collection[int] = (0,)

    def __str__(self) -> str:
        rows = [
            [escape_control_characters(cell, keep_newlines=False) for cell in row]
            for row in (self.header, *self.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.ljust(width) if index in self.left_aligned_columns else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        )


def get_graph_titles(report: GraphPairReport) -> tuple[str, str]:
    """Get the display names of a report's two graphs.

    Args:
        report: From `generate` or `compare`.

    Returns:
        The titles of its "original" and its "generated" values.
    """
    return ("First", "Second") if report["job"] == "compare" else ("Original", "Generated")


def build_statistics_table(report: StatisticsReport) -> TextTable:
    """Tabulate the statistics of one graph.

    Args:
        report: From `statistics`.

    Returns:
        A row for each statistic in the report.
    """
    rows = [
        (_format_statistic_title(name, name in report["estimated"]), format_number(value))
        for name, value in report.items()
        if isinstance(value, int | float | None)
    ]
    return TextTable(("Statistic", "Value"), rows)


def build_group_table(counts: GroupCounts, directed: bool) -> TextTable:
    """Tabulate the groups of one graph.

    Args:
        counts: The graph's node and edge counts by group.
        directed: If true, only outgoing edges count as edges to other groups.

    Returns:
        A row for each of the largest groups, by descending node count.
    """
    edge_counts, node_counts = decode_matrix(counts["edges"]).astype(int), counts["nodes"]
    internal = edge_counts.diagonal()
    external = edge_counts.sum(axis=1) - internal
    if not directed:
        external += edge_counts.sum(axis=0) - internal
    groups = sorted(range(len(node_counts)), key=lambda group: -node_counts[group])[:_MAX_GROUPS]
    columns = node_counts, internal, external
    rows = [
        (counts["labels"][group], *(format_number(column[group]) for column in columns))
        for group in groups
    ]
    title = _format_truncated_title("Group", len(rows), len(node_counts))
    return TextTable((title, "Nodes", "Edges inside", "Edges to other groups"), rows)


def build_comparison_table(
    report: GraphPairReport, statistic_names: Collection[str] | None = None
) -> TextTable:
    """Tabulate the statistics of two graphs.

    Args:
        report: From `generate` or `compare`.
        statistic_names: The statistics to include; all by default.

    Returns:
        A row for each statistic, with both values and their difference. For `generate`, a last
        column says whether generation targeted the statistic.
    """
    header = ["Statistic", *get_graph_titles(report), "Difference"]
    if report["job"] == "generate":
        header.append("")
    rows = []
    for name, statistic in report["statistics"].items():
        if statistic_names is not None and name not in statistic_names:
            continue
        row = [
            _format_statistic_title(name, statistic["estimated"]),
            format_number(statistic["original"]),
            format_number(statistic["generated"]) + _format_spread(statistic.get("spread")),
            _format_difference(name, statistic["original"], statistic["generated"]),
        ]
        if report["job"] == "generate":
            held_label = "steered" if report["scenario"] else "held"
            row.append(
                held_label if statistic["held"] else "scaled" if report["resized"] else "free"
            )
        rows.append(row)
    return TextTable(header, rows, left_aligned_columns=(0, 4))


def find_changed_pairs(observed: MixingMatrix, requested: MixingMatrix) -> list[tuple[int, int]]:
    """Find the pairs of groups that a scenario changes most.

    Args:
        observed: The original's mixing matrix, of edge counts or of weights.
        requested: The scenario's. A cell that is NaN in either matrix counts as unchanged.

    Returns:
        Up to `_MAX_GROUP_PAIRS` (source, target) group indices, by descending absolute change.
    """
    changes = np.abs(requested - observed)
    pairs = np.argwhere(changes > 0)
    order = np.argsort(-changes[changes > 0], kind="stable")[:_MAX_GROUP_PAIRS]
    return [(source, target) for source, target in pairs[order].tolist()]


def build_scenario_tables(report: GraphPairReport) -> list[TextTable]:
    """Tabulate the observed, requested and delivered mixing of the pairs that a scenario changes.

    Args:
        report: From `generate` or `compare`.

    Returns:
        Tables of controls, edge counts and weights, each only if the scenario changes them.
    """
    mixing = report["mixing"]
    if mixing is None:
        return []
    matrices_by_title = {
        "Edges between": (mixing["observed"], mixing["requested"], mixing["delivered"])
    }
    if "requested_weight" in mixing:
        matrices_by_title["Weight between"] = (
            mixing["observed_weight"],
            mixing["requested_weight"],
            mixing["delivered_weight"],
        )
    separator = " -> " if report["directed"] else " - "
    tables = []
    if report["job"] == "generate" and report["controls"]:
        control_rows = [
            (name, *map(format_number, (row["original"], row["requested"], row["delivered"])))
            for name, row in report["controls"].items()
        ]
        tables.append(TextTable(("Control", "Observed", "Requested", "Delivered"), control_rows))
    for title, encoded_matrices in matrices_by_title.items():
        matrices = [decode_matrix(matrix) for matrix in encoded_matrices]
        rows = [
            (
                mixing["labels"][source] + separator + mixing["labels"][target],
                *(format_number(matrix[source, target]) for matrix in matrices),
            )
            for source, target in find_changed_pairs(*matrices[:2])
        ]
        if rows:
            tables.append(TextTable((title, "Observed", "Requested", "Delivered"), rows))
    return tables


def build_accuracy_table(report: CompletionReport, max_rows: int | None = None) -> TextTable:
    """Tabulate the held-out accuracy with and without the graph.

    Args:
        report: From `complete`.
        max_rows: The number of rows after which the table is truncated; no limit by default.

    Returns:
        A row for each attribute and metric.
    """
    rows = [
        (
            str(row["attribute"]),
            f"{row['measure']} ({'higher' if row['higher_is_better'] else 'lower'} is better)",
            format_number(row["with_graph"]),
            format_number(row["ignoring_graph"]),
        )
        for row in report["accuracy"][:max_rows]
    ]
    title = _format_truncated_title("Attribute", len(rows), len(report["accuracy"]))
    header = title, "Measure", "With the graph", "Ignoring it"
    return TextTable(header, rows, left_aligned_columns=(0, 1))


def build_candidate_table(report: CompletionReport) -> TextTable:
    """Tabulate the completion methods that were evaluated.

    Args:
        report: From `complete`.

    Returns:
        A row for each method, by ascending held-out loss.
    """
    losses = sorted(report["candidates"].items(), key=lambda item: item[1])
    rows = [(method, format_number(loss)) for method, loss in losses]
    return TextTable(("Method", "Held-out loss"), rows)


def build_example_table(report: CompletionReport) -> TextTable:
    """Tabulate the example predictions.

    Args:
        report: From `complete`.

    Returns:
        A row for each example. Tags without values have no value column.
    """
    rows = [
        (
            str(example["node"]),
            str(example["attribute"]),
            _format_cell(example["value"]),
            _format_confidence(example),
        )
        for example in report["examples"]
    ]
    if any(value for _, _, value, _ in rows):
        return TextTable(("Node", "Attribute", "Value", "Confidence"), rows, range(4))
    tag_rows = [(node, tag, confidence) for node, tag, _, confidence in rows]
    return TextTable(("Node", "Tag", "Probability"), tag_rows, range(3))


def _format_truncated_title(title: str, row_count: int, total_count: int) -> str:
    return title if row_count == total_count else f"{title} ({row_count} of {total_count:,})"


def _format_statistic_title(name: str, is_estimated: bool) -> str:
    return STATISTIC_TITLES[name] + (" (estimated)" if is_estimated else "")


def _format_spread(standard_deviation: float | None) -> str:
    """A "±" suffix with at least two significant digits, and never an exponent."""
    if standard_deviation is None or standard_deviation < _MIN_STANDARD_DEVIATION:
        return ""
    decimal_count = max(1 - math.floor(math.log10(standard_deviation)), 0)
    return f" ± {standard_deviation:,.{decimal_count}f}"


def _format_difference(name: str, original: float | None, generated: float | None) -> str:
    if original is None or generated is None:
        return "-"
    if math.isclose(original, generated):
        return "same"
    if name in CORRELATION_STATISTICS or original == 0:
        return f"{generated - original:+z,.{0 if isinstance(original, int) else 3}f}"
    return f"{(generated - original) / abs(original):+z,.1%}"


def _format_cell(value: JsonScalar) -> str:
    if value is None:
        return ""
    return format_number(value) if isinstance(value, float) else str(value)


def _format_confidence(example: ExamplePrediction) -> str:
    if example["low"] is None:
        text = format_percent(example["probability"])
    else:
        text = f"90% between {_format_cell(example['low'])} and {_format_cell(example['high'])}"
    return text if example["informed"] else f"{text}, no known node in reach"
