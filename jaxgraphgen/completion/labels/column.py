"""Labels as one more column of a table, which makes them evidence for its other columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jaxgraphgen.attributes import Attributes, Column, Table, Tags
from jaxgraphgen.completion.config import BASELINE_METHODS
from jaxgraphgen.completion.model import CompletionModel
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph

# A column with more classes is not one-hot encoded, so it would not inform the others.
_MAX_EVIDENCE_CLASS_COUNT = 64


def choose_label_name(attributes: Attributes | None) -> str:
    """Names the labels in the predictions and the report.

    Args:
        attributes: The graph's attributes.

    Returns:
        "label", with as many underscores appended as make it unlike every tag or column name.
    """
    name, names = "label", _list_attribute_names(attributes)
    while name in names:
        name += "_"
    return name


def _list_attribute_names(attributes: Attributes | None) -> pd.Index:
    if isinstance(attributes, Tags):
        return attributes.names
    return pd.Index([column.name for column in attributes.columns] if attributes else [])


def _is_label_copy(column: Column, labels: pd.Categorical) -> bool:
    """Whether `column` has the labels' values and gaps, as when one file supplies both."""
    if not (column.known.any() and np.array_equal(column.known, labels.notna())):
        return False
    values, codes = column.values[column.known], labels.codes[column.known]
    classes = labels.categories.map(str)
    if column.levels is None:
        return np.array_equal(pd.to_numeric(classes, errors="coerce")[codes], values)
    return bool((column.levels.map(str)[values.astype(int)] == classes[codes]).all())


def _find_label_copy(graph: Graph) -> str | None:
    if graph.labels is None or not isinstance(graph.attributes, Table):
        return None
    return next((x.name for x in graph.attributes.columns if _is_label_copy(x, graph.labels)), None)


def _list_other_columns(attributes: Attributes | None, name: str | None) -> tuple[Column, ...]:
    columns = attributes.columns if isinstance(attributes, Table) else ()
    return tuple(column for column in columns if column.name != name)


def remove_label_copy(graph: Graph) -> Graph:
    """Removes the column that repeats the labels, which would leak the held-out ones.

    Args:
        graph: The input of `complete`.

    Returns:
        The graph with its other attributes; None if there are none.
    """
    if (name := _find_label_copy(graph)) is None:
        return graph
    columns = _list_other_columns(graph.attributes, name)
    return replace(graph, attributes=Table(columns) if columns else None)


def append_label_column(graph: Graph, name: str) -> Graph:
    """Moves a graph's labels into its table.

    Args:
        graph: A graph with a table or without attributes. Without labels, the column is unknown.
        name: The name of the new last column, which replaces any column of that name.

    Returns:
        The graph without labels, which methods would otherwise read as evidence for themselves.
    """
    labels = pd.Categorical([None] * graph.num_nodes) if graph.labels is None else graph.labels
    codes = np.where(labels.codes < 0, np.nan, labels.codes)
    columns = _list_other_columns(graph.attributes, name)
    table = Table((*columns, Column(name, "category", codes, labels.categories)))
    return replace(graph, labels=None, attributes=table)


def select_label_column(graph: Graph, method: str, model: CompletionModel | None) -> str | None:
    """Decides whether the labels are completed as a column.

    Args:
        graph: The input of `complete`.
        method: The method to fit, unless there is a `model`.
        model: A fitted model.

    Returns:
        The name for `append_label_column`, or None to leave the graph as it is. It is the name of
        the table's own copy of the labels, if it has one.

    Raises:
        InputError: There is nothing to complete, or to learn from.
    """
    attributes, labels = graph.attributes, graph.labels
    if attributes is None and labels is None:
        raise InputError("The graph has no attributes or labels to complete.")
    copy_name = _find_label_copy(graph)
    if model is not None:
        if attributes is None and model.column_names != [model.label_column]:
            raise InputError("The model was fitted on attributes, and the graph has none.")
        is_taken = model.label_column in _list_attribute_names(attributes).difference([copy_name])
        return None if is_taken or isinstance(attributes, Tags) else model.label_column
    if copy_name is not None:
        return copy_name
    class_count = 0 if labels is None else labels.dropna().unique().size
    if attributes is None and not class_count:
        raise InputError("No node has a known label, so there is nothing to learn from.")
    is_evidence = (
        isinstance(attributes, Table)
        and method not in (*BASELINE_METHODS, "nang")
        and 1 < class_count <= _MAX_EVIDENCE_CLASS_COUNT
    )
    return choose_label_name(attributes) if attributes is None or is_evidence else None


def _fill_label_copy(column: Column, labels: pd.Categorical) -> Column:
    class_values = np.full(len(labels.categories), np.nan)
    class_values[labels.codes[column.known]] = column.values[column.known]
    given = None if column.given is None else column.given.where(column.known)
    return replace(column, values=class_values[labels.codes], given=given)


def build_completed_graph(
    graph: Graph, name: str | None, labels: pd.Categorical | None, attributes: Attributes
) -> Graph:
    """Undoes `append_label_column` on imputed attributes.

    Args:
        graph: The input of `complete`.
        name: From `select_label_column`.
        labels: The imputed labels.
        attributes: The imputed attributes.

    Returns:
        `graph` with its own columns imputed. Its copy of the labels, if any, equals `labels`.
    """
    if name is None:
        return replace(graph, labels=labels, attributes=attributes)
    if not isinstance(graph.attributes, Table):
        return replace(graph, labels=labels)
    imputed = {column.name: column for column in _list_other_columns(attributes, name)}
    for column in graph.attributes.columns:
        if column.name == name and labels is not None:
            imputed[name] = _fill_label_copy(column, labels)
    table = Table(tuple(imputed[column.name] for column in graph.attributes.columns))
    return replace(graph, labels=labels, attributes=table)
