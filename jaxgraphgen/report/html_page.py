"""Rendering a report as one self-contained HTML page, without scripts or external resources."""

import html
from collections.abc import Sequence
from functools import cache

import jinja2

from jaxgraphgen.graph import Graph
from jaxgraphgen.report import charts, column_tables, drawing, heat_maps, summary, tables
from jaxgraphgen.report.schemas import Report
from jaxgraphgen.report.text_formatting import format_number

_IFRAME_STYLE = "width: 100%; height: 720px; border: 0"


def render_page(report: Report, graphs: Sequence[Graph] = ()) -> str:
    """Render the text of `report.html`.

    Args:
        report: The report of any job.
        graphs: The graphs to draw: the generated one, the two compared ones, or none.

    Returns:
        An HTML document in which all user data is escaped.
    """
    group_colors = drawing.assign_group_colors(graphs)
    drawings = [drawing.draw_graph(graph, group_colors) for graph in graphs]
    template_name = "completion.html" if report["job"] == "complete" else "comparison.html"
    return _build_environment().get_template(template_name).render(report=report, drawings=drawings)


def wrap_in_iframe(page: str) -> str:
    """Embed a page for display in a notebook.

    Args:
        page: A complete HTML document.

    Returns:
        A sandboxed `iframe` element, which isolates the page's styles from the notebook's.
    """
    source = html.escape(page)
    return f'<iframe sandbox title="Report" style="{_IFRAME_STYLE}" srcdoc="{source}"></iframe>'


@cache
def _build_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxgraphgen.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(
        charts=charts,
        column_tables=column_tables,
        drawing=drawing,
        heat_maps=heat_maps,
        summary=summary,
        tables=tables,
        format_number=format_number,
    )
    return environment
