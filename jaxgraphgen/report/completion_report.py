"""Builds the report of `complete`."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from jaxgraphgen.attributes import Table, Tags
from jaxgraphgen.completion.imputation.result import Imputation
from jaxgraphgen.completion.model import CompletionModel
from jaxgraphgen.encoding import TagEncoder
from jaxgraphgen.formatting import format_count, format_list, format_value
from jaxgraphgen.graph import Graph
from jaxgraphgen.report.schemas.columns import ColumnComparison
from jaxgraphgen.report.schemas.completion import CompletionReport, ExamplePrediction, JsonScalar
lazy from jaxgraphgen.report.column_distributions import align_columns, compare_columns

# The examples fit on one screen of the HTML page.
_MAX_EXAMPLE_NODES = 5
_MAX_EXAMPLES_PER_NODE = 3
# More charts would lengthen the page, and each sorts a column.
_MAX_PLOTTED_COLUMNS = 12


def build_completion_report(
    graph: Graph, model: CompletionModel, imputation: Imputation, is_reused: bool
) -> CompletionReport:
    """Builds the content of `report.json`.

    Args:
        graph: The input, before imputation.
        model: The model that was applied.
        imputation: Its result on `graph`.
        is_reused: Whether the model was fitted by an earlier call.

    Returns:
        The report, in which every value can be written as JSON.
    """
    notes = [*graph.notes, *_describe_skipped_attributes(graph, model)]
    if is_reused:
        notes.append("The held-out figures are those measured when the model was fitted.")
    if not imputation.unknown_node_count:
        notes.append("No value was missing, so nothing was filled in.")
    return {
        "job": "complete",
        "method": model.method,
        "verdict": _format_verdict(model),
        "notes": notes,
        "nodes": graph.num_nodes,
        "unknown_nodes": imputation.unknown_node_count,
        "uninformed_nodes": imputation.uninformed_node_count,
        **model.held_out,
        "examples": _select_examples(imputation.predictions),
        "distributions": _compare_distributions(graph, model, imputation),
    }


def _compare_distributions(
    graph: Graph, model: CompletionModel, imputation: Imputation
) -> list[ColumnComparison]:
    if not (isinstance(graph.attributes, Table) and isinstance(imputation.attributes, Table)):
        return []
    # Labels may have been filled by another method than their column was.
    names = set(model.column_names) - {model.label_column}
    pairs = [
        (imputed, column.known)
        for column, imputed in zip(
            graph.attributes.columns, imputation.attributes.columns, strict=True
        )
        if column.name in names and 0 < column.known.mean() < 1
    ]
    pairs.sort(key=lambda pair: pair[1].sum())
    column_pairs = (
        align_columns(
            *(
                replace(column, values=np.where(rows, column.values, np.nan))
                for rows in (known, ~known)
            )
        )
        for column, known in pairs[:_MAX_PLOTTED_COLUMNS]
    )
    return [compare_columns(*pair, is_shared=False) for pair in column_pairs if pair]


def _describe_skipped_attributes(graph: Graph, model: CompletionModel) -> list[str]:
    attributes, encoder = graph.attributes, model.submodels[0].encoder
    if isinstance(attributes, Tags) and isinstance(encoder, TagEncoder):
        used_tags = attributes.names[np.unique(attributes.values[attributes.known].indices)]
        new_count = len(used_tags.difference(encoder.names))
        if not new_count:
            return []
        tags = format_count(new_count, "tag")
        return [f"The model does not predict {tags} that it was not fitted on."]
    assert isinstance(attributes, Table)
    notes, imputed_names = [], set(model.column_names)
    for column in attributes.columns:
        if column.name in imputed_names:
            continue
        if not column.known.any():
            cause = "has no known value"
        else:
            cause = "holds free text" if column.kind == "text" else "is new to the model"
        notes.append(f"Column {format_value(column.name)} {cause}, so it is left as it is.")
    return notes


def _format_verdict(model: CompletionModel) -> str:
    graph_helps = model.held_out["graph_helps"]
    if not graph_helps:
        return "Too few values are known to hold any out, so the accuracy is not measured."
    unimproved = [name for name, is_improved in graph_helps.items() if not is_improved]
    if not unimproved:
        result = "helps in every column" if len(graph_helps) > 1 else "helps"
    elif len(unimproved) == len(graph_helps):
        result = "does not measurably help"
    else:
        result = f"helps, but not for {format_list(unimproved)}"
    verdict = f"On held-out known nodes, the graph {result}."
    if unmeasured := [name for name in model.column_names if name not in graph_helps]:
        verdict += f" Too few values of {format_list(unmeasured)} are known to measure."
    return verdict


def _select_examples(predictions: pd.DataFrame) -> list[ExamplePrediction]:
    """Returns the first predictions of a few nodes, which are evenly spaced in the frame."""
    nodes = predictions["node"].array.codes
    example_nodes = np.unique(nodes[:: max(1, math.ceil(len(nodes) / _MAX_EXAMPLE_NODES))])
    starts, stops = (np.searchsorted(nodes, example_nodes, side) for side in ("left", "right"))
    rows = [
        row
        for start, stop in zip(starts, stops, strict=True)
        for row in range(start, stop)[:_MAX_EXAMPLES_PER_NODE]
    ]
    return [
        cast(ExamplePrediction, {name: _convert_to_json(cell) for name, cell in record.items()})
        for record in predictions.iloc[rows].to_dict("records")
    ]


def _convert_to_json(cell: object) -> JsonScalar:
    if isinstance(cell, float):
        return None if np.isnan(cell) else cell
    return cell if isinstance(cell, bool | int | str) else str(cell)
