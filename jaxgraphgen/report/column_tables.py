"""The tables and key figures of a report's attributes and events, for the terminal and for HTML."""

from typing import NamedTuple

from jaxgraphgen.formatting import format_list
from jaxgraphgen.report.schemas import GraphPairReport
from jaxgraphgen.report.schemas.columns import Association, ColumnComparison, TableComparison
from jaxgraphgen.report.tables import TextTable, get_graph_titles
from jaxgraphgen.report.text_formatting import format_number, format_percent

# Row limits for the abridged summary, and for the full one. report.json has every row.
_MAX_ABRIDGED_ROWS = 6
_MAX_ROWS = 16


class ColumnSection(NamedTuple):
    """The display of the attributes or of the events.

    Attributes:
        distributions: Those of the first table's rows, which the HTML page also plots.
        sentences: The figures that are in no table.
    """

    title: str
    tables: list[TextTable]
    distributions: list[ColumnComparison]
    sentences: list[str]


def build_sections(report: GraphPairReport, abridged: bool = False) -> list[ColumnSection]:
    """Select and format the comparisons of attributes and events.

    Args:
        report: From `generate` or `compare`.
        abridged: Whether to include fewer rows.

    Returns:
        A section for each of the two that the report has. Of many columns it has those that differ
        most, and of many associations the strongest.
    """
    max_rows, titles = _MAX_ABRIDGED_ROWS if abridged else _MAX_ROWS, get_graph_titles(report)
    suffix = " of the first graph" * (report.get("samples", 1) != 1)
    sections = []
    if events := report.get("events"):
        section = _build_section(f"Events{suffix}", events, events["activity"], titles, max_rows)
        if replies := events["replies"]:
            unit = " s" * (events["columns"][0]["kind"] == "date")
            section.sentences.append(
                f"Answered within {format_number(replies['within'])}{unit}, the median reply time: "
                f"{format_percent(replies['generated'])} of events, against "
                f"{format_percent(replies['original'])}."
            )
        sections.append(section)
    if attributes := report.get("attributes"):
        sections.append(_build_section(f"Attributes{suffix}", attributes, [], titles, max_rows))
    return sections


def describe_omitted_columns(report: GraphPairReport) -> str:
    """Return a sentence that lists a report's "omitted_columns", or "" if there are none."""
    names = report.get("omitted_columns")
    subject = "Not in the second graph" if report["job"] == "compare" else "Input columns left out"
    return f"{subject}: {format_list(names, _MAX_ROWS)}." if names else ""


def _build_section(
    title: str,
    comparison: TableComparison,
    activity: list[ColumnComparison],
    titles: tuple[str, str],
    max_rows: int,
) -> ColumnSection:
    columns = comparison["columns"]
    shown = sorted(range(len(columns)), key=lambda index: -columns[index]["distance"])[:max_rows]
    distributions = [*(columns[index] for index in sorted(shown)), *activity]
    column_title = title + f" ({len(shown)} of {len(columns):,} columns)" * (
        len(columns) > max_rows
    )
    tables = [
        TextTable(
            (column_title, "Distance", f"{titles[0]} median", f"{titles[1]} median"),
            list(map(_format_distribution, distributions)),
        ),
        TextTable(
            ("Strongest associations", *titles, ""),
            list(map(_format_association, comparison["associations"][:max_rows])),
            left_aligned_columns=(0, 3),
        ),
    ]
    rows = comparison["rows"]
    sentence = (
        f"{format_number(rows['generated'])} rows, against {format_number(rows['original'])}."
    )
    if (auc := comparison["classifier_auc"]) is not None:
        sentence += f" A classifier tells them apart with AUC {auc:.2f} (0.5 is chance)."
    return ColumnSection(
        title, [table for table in tables if table.rows], distributions, [sentence]
    )


def _format_distribution(column: ColumnComparison) -> tuple[str, ...]:
    medians = column["median"]["original"], column["median"]["generated"]
    return column["name"], f"{column['distance']:.3f}", *map(format_number, medians)


def _format_association(association: Association) -> tuple[str, ...]:
    values = association["original"], association["generated"]
    return (
        " – ".join(association["columns"]),
        *("-" if value is None else f"{value:z.2f}" for value in values),
        "Spearman" if association["measure"] == "spearman" else "Cramér's V",
    )
