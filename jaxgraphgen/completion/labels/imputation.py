"""Imputation of a graph's unknown labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray
from pandas.api.types import union_categoricals

from jaxgraphgen import limits
from jaxgraphgen.attributes import Table
from jaxgraphgen.completion.config import CompletionConfig
from jaxgraphgen.completion.evaluation import AttributeAccuracy
from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.imputation.result import Imputation, build_prediction_frame
from jaxgraphgen.completion.labels.classifier import classify_nodes
from jaxgraphgen.completion.labels.column import (
    append_label_column,
    choose_label_name,
    remove_label_copy,
)
from jaxgraphgen.completion.model import CompletionModel
from jaxgraphgen.completion.pipeline import DrawRequest, fit_and_impute_attributes
from jaxgraphgen.completion.significance import is_significant_improvement
from jaxgraphgen.completion.task import CompletionTask
from jaxgraphgen.completion.uncertainty.draw_model import draw_levels
from jaxgraphgen.encoding import fit_encoders
from jaxgraphgen.graph import Graph
from jaxgraphgen.monitor import NULL_MONITOR, Monitor
from jaxgraphgen.prng import make_host_rng

# The name of the stage that a `Monitor` receives.
STAGE = "Filling in labels"
# The classifier's scores are dense, so it is limited to this many classes and nodes × classes.
_MAX_CLASS_COUNT = 256
_MAX_SCORE_COUNT = 32_000_000
# An estimate of its peak memory: the views of the attributes, and the scorers' working arrays.
_BYTES_PER_NODE = 1600
_BYTES_PER_SCORE = 60


class _LabelEstimate(NamedTuple):
    """One method's result.

    Attributes:
        predictions: Its rows of `predictions.csv`.
        accuracy, graph_helps: Its entries of the `HeldOutEvaluation`.
        draws: For each drawn imputation, the labels of the unlabeled nodes.
    """

    predictions: pd.DataFrame
    accuracy: list[AttributeAccuracy]
    graph_helps: dict[str, bool]
    draws: Sequence[pd.Index]

    @property
    def held_out_accuracy(self) -> float:
        """The fraction of held-out labels that were correct; 0 if none was held out."""
        scores = (x["with_graph"] for x in self.accuracy if x["measure"] == "Accuracy")
        return next(scores, None) or 0.0


def _extract_column_estimate(
    model: CompletionModel, imputation: Imputation, name: str
) -> _LabelEstimate:
    predictions, held_out = imputation.predictions, model.held_out
    predictions = predictions[predictions["attribute"] == name]
    nodes = predictions["node"].array.codes
    columns = [draw.columns[-1] for draw in imputation.draws if isinstance(draw, Table)]
    return _LabelEstimate(
        predictions,
        [entry for entry in held_out["accuracy"] if entry["attribute"] == name],
        {key: value for key, value in held_out["graph_helps"].items() if key == name},
        [x.levels[x.values[nodes].astype(int)] for x in columns if x.levels is not None],
    )


def _estimate_from_edges(
    key: PRNGKeyArray, graph: Graph, name: str, draws: DrawRequest | None = None
) -> _LabelEstimate:
    """Completes the labels as a table with one categorical column."""
    graph = append_label_column(replace(graph, attributes=None), name)
    model, imputation = fit_and_impute_attributes(
        key, graph, "auto", CompletionConfig(), None, 1, NULL_MONITOR, draws
    )
    return _extract_column_estimate(model, imputation, name)


def _can_classify(graph: Graph, labels: pd.Categorical) -> bool:
    """Whether the graph has a known attribute, and few enough classes for the classifier."""
    attributes, class_count = graph.attributes, len(labels.categories)
    if isinstance(attributes, Table):
        has_evidence = any(x.kind != "text" and x.known.any() for x in attributes.columns)
    else:
        has_evidence = attributes is not None
    max_class_count = min(_MAX_CLASS_COUNT, _MAX_SCORE_COUNT // graph.num_nodes)
    return has_evidence and 0 < class_count <= max_class_count


def _estimate_by_classifier(
    graph: Graph, labels: pd.Categorical, name: str, seed: int, draws: DrawRequest | None
) -> tuple[_LabelEstimate, float]:
    """Returns the estimate, and the standard error of its held-out accuracy."""
    assert graph.attributes is not None
    node_bytes = _BYTES_PER_NODE + _BYTES_PER_SCORE * len(labels.categories)
    limits.require_memory(graph.num_nodes * node_bytes, "Completing these labels")
    encoded = fit_encoders(graph.attributes)[0].encode(graph.attributes)
    task, codes = CompletionTask(GraphOperators(graph), *encoded, seed), labels.codes.astype(int)
    probabilities, losses = classify_nodes(task, codes)
    nodes = np.flatnonzero(codes < 0)
    predictions = build_prediction_frame(
        graph.ids,
        pd.Index([name]),
        nodes,
        np.zeros_like(nodes),
        value=np.asarray(labels.categories, object)[probabilities[nodes].argmax(axis=1)],
        probability=probabilities[nodes].max(axis=1),
        informed=task.operators.find_reachable_nodes(task.known | (codes >= 0))[nodes],
    )
    drawn = []
    if draws is not None:
        rng, rows = make_host_rng(draws.key), probabilities[nodes]
        drawn = [labels.categories[draw_levels(rng, rows)] for _ in range(draws.draw_count)]
    if not losses.size:
        return _LabelEstimate(predictions, [], {}, drawn), 0.0
    with_graph, ignoring_graph = (1 - losses.mean(axis=1)).tolist()
    accuracy: AttributeAccuracy = {
        "attribute": name,
        "measure": "Accuracy",
        "higher_is_better": True,
        "with_graph": with_graph,
        "ignoring_graph": ignoring_graph,
    }
    graph_helps = {name: is_significant_improvement(losses[1], losses[0])}
    standard_error = losses[0].std() / np.sqrt(losses.shape[1])
    return _LabelEstimate(predictions, [accuracy], graph_helps, drawn), standard_error


def _fill_labels(labels: pd.Categorical, filled: Iterable[object]) -> pd.Categorical:
    """Returns a copy with `filled` at the unknown nodes. A saved model may add its own classes."""
    values = pd.Index(list(filled), tupleize_cols=False)
    labels = labels.add_categories(values.unique().difference(labels.categories, sort=False))
    codes = labels.codes.copy()
    codes[codes < 0] = labels.categories.get_indexer(values)
    return pd.Categorical.from_codes(codes, dtype=labels.dtype)


def _replace_label_rows(imputation: Imputation, name: str, rows: pd.DataFrame) -> Imputation:
    """Replaces the predictions of the attribute `name` by `rows`, and recounts the nodes."""
    frames = [imputation.predictions[imputation.predictions["attribute"] != name], rows]
    names = [
        x["attribute"].cat.set_categories(x["attribute"].cat.categories.astype(object))
        for x in frames
    ]
    predictions = pd.concat([x.drop(columns="attribute") for x in frames], ignore_index=True)
    predictions.insert(1, "attribute", union_categoricals(names))
    nodes = predictions["node"].array.codes
    unknown_count, informed_count = (
        np.count_nonzero(np.bincount(x)) for x in (nodes, nodes[predictions["informed"]])
    )
    return imputation._replace(
        predictions=predictions.take(np.argsort(nodes, kind="stable")).reset_index(drop=True),
        unknown_node_count=int(unknown_count),
        uninformed_node_count=int(unknown_count - informed_count),
    )


class LabelImputation(NamedTuple):
    """What `impute_labels` returns.

    Attributes:
        labels: Every node's label, or those of the input if none can be filled.
        draws: The labels of each drawn imputation.
        model: The model, with the labels' held-out scores.
        imputation: The imputation, with the labels' predictions.
    """

    labels: pd.Categorical | None
    draws: Sequence[pd.Categorical | None]
    model: CompletionModel
    imputation: Imputation


def impute_labels(
    graph: Graph,
    model: CompletionModel,
    imputation: Imputation,
    label_column: str | None,
    monitor: Monitor,
    draws: DrawRequest | None,
) -> LabelImputation:
    """Fills a graph's unknown labels, after its attributes were imputed.

    The classifier is fitted to this graph's known labels, with the model's seed. Where the labels
    were also imputed as a column, that result is kept only if it is clearly more accurate. Its
    draws are always kept, since they were drawn together with the rest of their rows.

    Args:
        graph: The input of `complete`.
        model: The model that was applied to its attributes.
        imputation: Its result.
        label_column: From `select_label_column`.
        monitor: Receives progress callbacks.
        draws: The request from which `imputation.draws` were drawn, if any.

    Returns:
        The filled labels.
    """
    name, estimate = label_column or choose_label_name(graph.attributes), None
    unchanged_draws = [graph.labels] * len(imputation.draws)
    if graph.labels is None:
        if label_column is not None:
            imputation = _replace_label_rows(imputation, name, imputation.predictions[:0])
        return LabelImputation(None, unchanged_draws, model, imputation)
    labels = graph.labels.remove_unused_categories()
    if labels.notna().all() or (label_column is None and labels.isna().all()):
        return LabelImputation(graph.labels, unchanged_draws, model, imputation)
    monitor.progress(STAGE, 0, 1)
    if label_column is not None:
        estimate, draws = _extract_column_estimate(model, imputation, name), None
    elif draws is not None:
        draws = draws._replace(key=jax.random.fold_in(draws.key, 1))
    if _can_classify(evidence := remove_label_copy(graph), labels):
        candidate, margin = _estimate_by_classifier(evidence, labels, name, model.seed, draws)
        if estimate is None:
            estimate = candidate
        elif estimate.held_out_accuracy <= candidate.held_out_accuracy + margin:
            estimate = candidate._replace(draws=estimate.draws)
    elif estimate is None:
        estimate = _estimate_from_edges(jax.random.key(model.seed), graph, name, draws)
    monitor.progress(STAGE, 1, 1)
    held_out = model.held_out.copy()
    other_entries = [entry for entry in held_out["accuracy"] if entry["attribute"] != name]
    held_out["accuracy"] = other_entries + estimate.accuracy
    held_out["graph_helps"] = held_out["graph_helps"] | estimate.graph_helps
    return LabelImputation(
        _fill_labels(graph.labels, estimate.predictions["value"]),
        [_fill_labels(graph.labels, x) for x in estimate.draws],
        replace(model, held_out=held_out),
        _replace_label_rows(imputation, name, estimate.predictions),
    )


def complete_labels(key: PRNGKeyArray, graph: Graph) -> pd.Categorical:
    """Imputes labels from the edges alone, since generation needs one for every node.

    Args:
        key: The PRNG key of the fit.
        graph: A graph in which at least one node has a label. Its attributes are not used.

    Returns:
        The known labels, and the most probable one for each other node.
    """
    assert graph.labels is not None
    predictions = _estimate_from_edges(key, graph, "label").predictions
    return _fill_labels(graph.labels, predictions["value"])
