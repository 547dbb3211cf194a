"""Summarising a report: its key figures, and the plain text that a command prints."""

from typing import NamedTuple

from jaxgraphgen.report import column_tables, tables
from jaxgraphgen.report.schemas import CompletionReport, GraphPairReport, Report
from jaxgraphgen.report.schemas.generation import Disclosure
from jaxgraphgen.report.text_formatting import (
    escape_control_characters,
    format_number,
    format_percent,
)

# The abridged summary fits a terminal screen. The report files have every row.
_MAX_ABRIDGED_ACCURACY_ROWS = 12
_ABRIDGED_STATISTICS = (
    "nodes",
    "edges",
    "max_degree",
    "triangles",
    "mean_clustering",
    "assortativity",
    "path_length",
    "four_cycles",
    "modularity",
    "reciprocity",
    "total_weight",
)


class KeyFigure(NamedTuple):
    """A headline number: its `title`, its formatted `value`, and a `detail` that may be empty."""

    title: str
    value: str
    detail: str


def format_summary(report: Report, abridged: bool = True) -> str:
    """Format a report as plain text.

    Args:
        report: The report of any job.
        abridged: Whether to include only the main statistics, or the first accuracy rows.

    Returns:
        The tables, the key figures and the verdict, with control characters escaped. The notes
        are not included.
    """
    if report["job"] == "complete":
        max_rows = _MAX_ABRIDGED_ACCURACY_ROWS if abridged else None
        text_tables = [tables.build_accuracy_table(report, max_rows)]
    else:
        text_tables = [
            tables.build_comparison_table(report, _ABRIDGED_STATISTICS if abridged else None),
            *tables.build_scenario_tables(report),
        ]
    figures = "\n".join(
        f"{title}: {value} ({detail})" if detail else f"{title}: {value}"
        for title, value, detail in build_key_figures(report)
    )
    paragraphs = [str(table) for table in text_tables if table.rows]
    # What a generated graph discloses comes first.
    paragraphs.insert(0 if report["job"] == "generate" else len(paragraphs), figures)
    if report["job"] != "complete":
        for section in column_tables.build_sections(report, abridged):
            paragraphs += [*map(str, section.tables), "\n".join(section.sentences)]
        paragraphs.append(column_tables.describe_omitted_columns(report))
    paragraphs.append(report["verdict"])
    return escape_control_characters("\n\n".join(filter(None, paragraphs)))


def build_key_figures(report: Report) -> list[KeyFigure]:
    """Select and format a report's headline numbers.

    Args:
        report: The report of any job.

    Returns:
        Up to three figures; those that were not measured are omitted.
    """
    if report["job"] == "complete":
        return _build_completion_figures(report)
    return _build_graph_pair_figures(report)


def _build_graph_pair_figures(report: GraphPairReport) -> list[KeyFigure]:
    if report["job"] == "compare":
        overlap_title, mixing_detail = "Edges shared", "from the first graph's"
    else:
        overlap_title = "Edges copied"
        is_changed = report["scenario"] or report["resized"]
        mixing_detail = "from the request" if is_changed else "from the original's"
        mixing_detail += ", by noisy counts" * bool(report["disclosure"]["epsilon"])
    figures = []
    if report["job"] == "generate" and report["disclosure"]["new_nodes"]:
        figures.append(_build_disclosure_figure(report["disclosure"]))
    elif overlap := report["overlap"]:
        references = {"cap": overlap["cap"], "by chance": overlap["chance"]}
        detail = ", ".join(
            f"{name} {format_percent(fraction)}"
            for name, fraction in references.items()
            if fraction is not None
        )
        figures.append(KeyFigure(overlap_title, format_percent(overlap["reached"]), detail))
    if mixing := report["mixing"]:
        distance = format_percent(mixing["distance"])
        figures.append(KeyFigure("Distance of the mixing", distance, mixing_detail))
    if report["job"] == "generate" and (match_rates := report["matchable"]):
        best_rate = format_percent(match_rates["best"])
        detail = f"by group and degrees; {format_percent(match_rates['exact'])} by exact look-up"
        figures.append(KeyFigure("Nodes that a best match finds", best_rate, detail))
    return figures


def _build_disclosure_figure(disclosure: Disclosure) -> KeyFigure:
    if disclosure["edge_recovery"] is None:
        detail = f"for any one edge, with delta {disclosure['delta']:.1g}"
        return KeyFigure("Differential privacy", f"epsilon {disclosure['epsilon']:g}", detail)
    return KeyFigure(
        "Real edges that a recipient could guess",
        format_percent(disclosure["edge_recovery"]),
        "knowing every node's community and degree",
    )


def _build_completion_figures(report: CompletionReport) -> list[KeyFigure]:
    detail = f"of {report['nodes']:,}"
    if report["uninformed_nodes"]:
        detail += f"; {report['uninformed_nodes']:,} with no known node in reach"
    figures = [KeyFigure("Nodes filled in", format_number(report["unknown_nodes"]), detail)]
    if calibration := report["calibration"]:
        detail = "between stated and observed probability"
        figures.append(KeyFigure("Calibration error", format_percent(calibration["error"]), detail))
    if report["coverage"] is not None:
        coverage = format_percent(report["coverage"])
        figures.append(KeyFigure("90% intervals cover", coverage, "of held-out numbers"))
    return figures
