"""Escaping of text that a spreadsheet would run as a formula when it opens a CSV file."""

import re
from dataclasses import replace

import pandas as pd

from jaxgraphgen.attributes import Table, Tags
from jaxgraphgen.events import EventLayout
from jaxgraphgen.graph import Graph, NodeLayout

# The triggers that OWASP lists, also in full width, unless the text is only a sign or a number.
# Leading apostrophes are skipped, so that two different texts never have the same escaped form.
_FORMULA_PATTERN = re.compile(
    r"'*\s*(?![+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\Z)[=+\-@＝＋－＠].", re.DOTALL
)


def escape_formulas(graph: Graph) -> Graph:
    """Put an apostrophe before each label, column name and value that looks like a formula.

    Args:
        graph: A generated graph, whose ids and numbers need no escaping.

    Returns:
        The graph, with those texts changed.
    """
    labels, attributes = graph.labels, graph.attributes
    if labels is not None:
        labels = labels.rename_categories(_escape_text)
    if isinstance(attributes, Tags):
        attributes = replace(attributes, names=_escape_index(attributes.names))
    elif attributes is not None:
        attributes = _escape_table(attributes)
    if (events := graph.events) is not None:
        columns = events.columns and _escape_table(events.columns)
        events = replace(events, columns=columns, layout=_escape_layout(events.layout))
    node_layout = graph.node_layout and _escape_layout(graph.node_layout)
    return replace(
        graph, labels=labels, attributes=attributes, events=events, node_layout=node_layout
    )


def _escape_table(table: Table) -> Table:
    columns = (
        replace(
            column,
            name=_escape_text(column.name),
            levels=None if column.levels is None else _escape_index(column.levels),
        )
        for column in table.columns
    )
    return Table(tuple(columns))


def _escape_layout[Layout: (EventLayout, NodeLayout)](layout: Layout) -> Layout:
    header = layout.header and tuple(map(_escape_text, layout.header))
    return replace(layout, names=tuple(map(_escape_text, layout.names)), header=header)


def _escape_index(values: pd.Index) -> pd.Index:
    return pd.Index(list(map(_escape_text, values)), dtype=values.dtype, tupleize_cols=False)


def _escape_text[Value](value: Value) -> Value | str:
    return f"'{value}" if isinstance(value, str) and _FORMULA_PATTERN.match(value) else value
