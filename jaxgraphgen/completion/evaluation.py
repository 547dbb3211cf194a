"""Evaluation of an ensemble on held-out known nodes, beside a baseline that ignores the graph.

Every report schema imports this module's `TypedDict`s, so its other imports are lazy.
"""

from typing import NamedTuple, TypedDict

import numpy as np
from jaxtyping import Bool, Float, Int

lazy from jaxgraphgen.completion.candidates import Block
lazy from jaxgraphgen.completion.ensemble import EnsembleFit
lazy from jaxgraphgen.completion.significance import is_significant_improvement
lazy from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
lazy from jaxgraphgen.completion.uncertainty.extrapolation import CalibratedEstimate
lazy from jaxgraphgen.dates import SECONDS_PER_DAY
lazy from jaxgraphgen.encoding import ColumnEncoder
lazy from jaxgraphgen.metrics.calibration import compute_coverage, compute_reliability
lazy from jaxgraphgen.metrics.link_prediction import compute_auc_and_average_precision
lazy from jaxgraphgen.metrics.ranking import compute_node_recalls
lazy from jaxgraphgen.transforms import Numbers

# The ensemble's score and the baseline's at each node; NaN where a node cannot be scored.
type NodeScores = Float[np.ndarray, "2 rows"]

# Each bin's label and its lowest degree.
_DEGREE_BINS = {"0": 0, "1": 1, "2": 2, "3–4": 3, "5–9": 5, "10–29": 10, "30–99": 30, "100+": 100}
# Recall is reported at the two largest of these cutoffs that leave it informative: the number of
# tags must be at least this multiple of the cutoff.
_RECALL_CUTOFFS = 1, 3, 10, 50
_MIN_TAGS_PER_CUTOFF = 3
# These two, with any unit after them, are aggregated over nodes by the root mean square and by the
# median. Other metrics are aggregated by the mean.
_ROOT_MEAN_SQUARE_METRICS = "RMSE", "Standardised RMSE"
_MEDIAN_METRIC = "Median absolute error"
# If one level has at least this frequency, accuracy says little, so average precision is added.
_MIN_DOMINANT_FREQUENCY = 0.8
# In standard deviations, so that float32 rounding does not put a value outside its interval.
_COVERAGE_TOLERANCE = 1e-5
_EPSILON = 1e-9


class AttributeAccuracy(TypedDict):
    """One metric of one attribute on the held-out nodes.

    Attributes:
        attribute: A column's name, or "tags" or "values" for a list of tags.
        measure: The metric's name, such as "RMSE", "Accuracy" or "Recall@10".
        with_graph: The model's score; None if no node could be scored.
        ignoring_graph: The score of the baseline that does not use the edges.
    """

    attribute: str
    measure: str
    higher_is_better: bool
    with_graph: float | None
    ignoring_graph: float | None


class CalibrationCurve(TypedDict):
    """A reliability diagram, with an entry for each non-empty probability bin.

    Attributes:
        predicted: The mean predicted probability.
        observed: The fraction of the predictions that were correct.
        count: The number of predictions.
        error: The expected calibration error over all bins.
    """

    predicted: list[float]
    observed: list[float]
    count: list[int]
    error: float


class AccuracyByDegree(TypedDict):
    """One metric on the held-out nodes, with an entry for each non-empty degree bin.

    Attributes:
        measure: The metric's name.
        degrees: The bin's label, such as "5–9".
        nodes: The number of held-out nodes.
    """

    measure: str
    degrees: list[str]
    nodes: list[int]
    with_graph: list[float | None]
    ignoring_graph: list[float | None]


class HeldOutEvaluation(TypedDict):
    """A model's evaluation on held-out known nodes: the content of `CompletionModel.held_out`.

    A field is empty or None if too few values are known to measure it.

    Attributes:
        graph_helps: For each attribute, whether using the edges is a significant improvement.
        coverage: The fraction of held-out numbers inside their 90% prediction intervals.
        candidates: Each method's squared error, divided by that of the overall mean.
    """

    accuracy: list[AttributeAccuracy]
    graph_helps: dict[str, bool]
    calibration: CalibrationCurve | None
    coverage: float | None
    by_degree: AccuracyByDegree | None
    candidates: dict[str, float]


class _Metric(NamedTuple):
    """An `AttributeAccuracy` before its aggregation over nodes."""

    attribute: str
    name: str
    scores: NodeScores


def _aggregate_scores(metric_name: str, scores: NodeScores) -> list[float | None]:
    scores = scores[:, ~np.isnan(scores[0])]
    if not scores.size:
        return [None, None]
    if metric_name.startswith(_MEDIAN_METRIC):
        return np.median(scores, axis=1).tolist()
    if metric_name.startswith(_ROOT_MEAN_SQUARE_METRICS):
        return np.sqrt(np.square(scores).mean(axis=1)).tolist()
    return scores.mean(axis=1).tolist()


def _summarize_metric(metric: _Metric) -> AttributeAccuracy:
    with_graph, ignoring_graph = _aggregate_scores(metric.name, metric.scores)
    return {
        "attribute": metric.attribute,
        "measure": metric.name,
        "higher_is_better": not ("RMSE" in metric.name or _MEDIAN_METRIC in metric.name),
        "with_graph": with_graph,
        "ignoring_graph": ignoring_graph,
    }


def _summarize_by_degree(metric: _Metric, degrees: Int[np.ndarray, " rows"]) -> AccuracyByDegree:
    bins = np.searchsorted(list(_DEGREE_BINS.values()), degrees, side="right") - 1
    bins = np.where(np.isnan(metric.scores[0]), -1, bins)
    indices, node_counts = np.unique(bins[bins >= 0], return_counts=True)
    scores = [_aggregate_scores(metric.name, metric.scores[:, bins == index]) for index in indices]
    return {
        "measure": metric.name,
        "degrees": [list(_DEGREE_BINS)[index] for index in indices],
        "nodes": node_counts.tolist(),
        "with_graph": [with_graph for with_graph, _ in scores],
        "ignoring_graph": [ignoring_graph for _, ignoring_graph in scores],
    }


def _compute_calibration_curve(
    probabilities: Float[np.ndarray, "*cells"], outcomes: Float[np.ndarray, "*cells"]
) -> CalibrationCurve | None:
    reliability = compute_reliability(probabilities, outcomes)
    if reliability.size.sum() < MIN_VALIDATION_COUNT:
        return None
    return {
        "predicted": reliability.predicted.tolist(),
        "observed": reliability.observed.tolist(),
        "count": reliability.size.tolist(),
        "error": reliability.error,
    }


def _compute_relative_losses(task: CompletionTask, fit: EnsembleFit) -> dict[str, float]:
    """Returns each method's squared error ÷ the overall mean's, averaged over column groups."""
    nodes = fit.validation_nodes
    targets, observed = task.get_targets(nodes), task.get_observed_cells(nodes)
    is_validated = task.observed[nodes].sum(axis=0) >= MIN_VALIDATION_COUNT
    losses = {}
    for name, estimate in fit.held_out_by_method.items():
        group_losses = task.sum_by_group(np.square(estimate.mean - targets) * observed).sum(axis=0)
        losses[name] = group_losses[is_validated] + _EPSILON
    return {name: float(np.mean(loss / losses["mean"])) for name, loss in losses.items()}


def _build_empty_evaluation() -> HeldOutEvaluation:
    return {
        "accuracy": [],
        "graph_helps": {},
        "calibration": None,
        "coverage": None,
        "by_degree": None,
        "candidates": {},
    }


def _compute_value_rmses(
    task: CompletionTask, nodes: NodeIndices, estimates: Block
) -> Float[np.ndarray, " rows"]:
    """Returns each node's RMSE over all tags. Tags that are not candidates are estimated as 0."""
    assert task.tag_values is not None
    values = task.tag_values[nodes].astype(np.float64)
    targets = task.select_candidates(nodes).gather_entries(values)
    other_losses = (values.power(2).sum(axis=1) - np.square(targets).sum(axis=1)).clip(0)
    return np.sqrt((np.square(estimates - targets).sum(axis=1) + other_losses) / task.column_count)


def evaluate_tags(
    task: CompletionTask, fit: EnsembleFit, column_name: str | None = None
) -> HeldOutEvaluation:
    """Measures the recall of the top-ranked tags, their calibration, and the error of any values.

    Args:
        task: Encoded tags.
        fit: The ensemble's held-out estimates, with those of "mean" as the baseline.
        column_name: The table column whose levels the tags are, if any. Its metric is accuracy.

    Returns:
        The evaluation, which is empty if there are too few validation nodes.
    """
    nodes, estimates = fit.validation_nodes, (fit.held_out, fit.held_out_by_method["mean"])
    if len(nodes) < MIN_VALIDATION_COUNT:
        return _build_empty_evaluation()
    targets, tag_counts = task.get_targets(nodes), task.tag_counts[nodes]
    candidate_recalls = targets.sum(axis=1) / np.where(tag_counts > 0, tag_counts, np.nan)

    def compute_recalls(cutoff: int) -> NodeScores:
        recalls = [compute_node_recalls(estimate.mean, targets, cutoff) for estimate in estimates]
        return candidate_recalls * np.nan_to_num(recalls)

    if column_name is None:
        max_cutoff = max(1, task.column_count // _MIN_TAGS_PER_CUTOFF)
        cutoffs = [cutoff for cutoff in _RECALL_CUTOFFS if cutoff <= max_cutoff][-2:]
        metrics = [_Metric("tags", f"Recall@{k}", compute_recalls(k)) for k in cutoffs]
    else:
        metrics = [_Metric(column_name, "Accuracy", compute_recalls(1))]
    if task.tag_values is not None:
        rmses = [_compute_value_rmses(task, nodes, x.tag_values) for x in estimates]  # type: ignore[arg-type]
        metrics.append(_Metric("values", "Mean node RMSE", np.stack(rmses)))
    losses, baseline_losses = (np.square(x.mean - targets).sum(axis=1) for x in estimates)
    miss_rates, baseline_miss_rates = 1 - metrics[0].scores[:, tag_counts > 0]
    # A method can rank tags well and still give poor probabilities, as NANG does.
    improves_loss = is_significant_improvement(baseline_losses, losses)
    improves_recall = is_significant_improvement(baseline_miss_rates, miss_rates)
    return {
        "accuracy": [_summarize_metric(metric) for metric in metrics],
        "graph_helps": {metrics[0].attribute: improves_loss or improves_recall},
        "calibration": _compute_calibration_curve(fit.held_out.mean, targets),
        "coverage": None,
        "by_degree": _summarize_by_degree(metrics[0], task.operators.degrees[nodes]),
        "candidates": _compute_relative_losses(task, fit),
    }


def _compute_interval_coverage(
    task: CompletionTask,
    encoders: tuple[ColumnEncoder, ...],
    estimate: CalibratedEstimate,
    targets: Block,
    is_scored: Bool[np.ndarray, "rows columns"],
) -> float | None:
    if not is_scored.any():
        return None
    intervals = []
    for column in np.flatnonzero(is_scored.any(axis=0)):
        encoder, rows = encoders[task.group_indices[column]], is_scored[:, column]
        low = encoder.decode_numbers(estimate.low[rows, column] - _COVERAGE_TOLERANCE)
        high = encoder.decode_numbers(estimate.high[rows, column] + _COVERAGE_TOLERANCE)
        # The bounds that a user gets for integers and dates are rounded to this step.
        step = encoder.date_format.resolution if encoder.date_format else encoder.kind == "integer"
        values = encoder.decode_numbers(targets[rows, column])
        intervals.append([low - step / 2, high + step / 2, values])
    return compute_coverage(*np.hstack(intervals))


def _measure_numbers(encoder: ColumnEncoder, means: NodeScores, targets: Numbers) -> _Metric:
    """Returns the absolute errors in the column's unit, or in days for dates."""
    name = _MEDIAN_METRIC if encoder.transform else "RMSE"
    errors = np.abs(encoder.decode_numbers(means) - encoder.decode_numbers(targets))
    if encoder.date_format:
        return _Metric(encoder.name, f"{name} in days", errors / SECONDS_PER_DAY)
    return _Metric(encoder.name, name, errors)


def _measure_rare_levels(
    name: str, probabilities: Float[np.ndarray, "2 rows levels"], targets: Block
) -> list[_Metric]:
    """Returns the mean average precision of the other levels, if one level dominates."""
    frequencies = targets.mean(axis=0)
    if not _MIN_DOMINANT_FREQUENCY <= frequencies.max() < 1:
        return []
    scores = [
        [
            compute_auc_and_average_precision(x[is_positive, level], x[~is_positive, level])[1]
            for level, is_positive in enumerate(targets.T > 0)
            if 0 < frequencies[level] < frequencies.max()
        ]
        for x in probabilities
    ]
    return [_Metric(name, "Average precision", np.array(scores))]


def evaluate_table(
    task: CompletionTask,
    fit: EnsembleFit,
    encoders: tuple[ColumnEncoder, ...],
    estimate: CalibratedEstimate,
    baseline: CalibratedEstimate,
) -> HeldOutEvaluation:
    """Measures each column's accuracy or its error in its own unit, calibration and coverage.

    Args:
        task: An encoded table.
        fit: Gives the validation nodes and each method's estimates.
        encoders: The encoder of each column group.
        estimate: The ensemble's out-of-fold estimates, from `fit_calibrator`.
        baseline: Those of the overall mean.

    Returns:
        The evaluation of the columns that have enough validation nodes.
    """
    nodes, estimates = fit.validation_nodes, (estimate, baseline)
    targets, observed = task.values[nodes], task.observed[nodes]
    is_scored = observed & (observed.sum(axis=0) >= MIN_VALIDATION_COUNT)
    if not is_scored.any():
        return _build_empty_evaluation()
    losses = np.stack([task.sum_by_group(np.square(x.mean - targets)) for x in estimates])
    metrics, graph_helps = [], {}
    for group in np.flatnonzero(is_scored.any(axis=0)):
        encoder, columns, rows = encoders[group], task.group_slices[group], is_scored[:, group]
        means = np.stack([x.mean[:, columns] for x in estimates])
        if encoder.levels is None:
            group_targets = np.where(rows, targets[:, columns.start], np.nan)
            metrics.append(_measure_numbers(encoder, means[..., 0], group_targets))
        else:
            is_correct = means.argmax(axis=2) == targets[:, columns].argmax(axis=1)
            metrics.append(_Metric(encoder.name, "Accuracy", np.where(rows, is_correct, np.nan)))
            metrics += _measure_rare_levels(encoder.name, means[:, rows], targets[rows, columns])
        group_losses, baseline_losses = losses[:, rows, group]
        graph_helps[encoder.name] = is_significant_improvement(baseline_losses, group_losses)

    is_level = is_scored[:, task.group_indices] & task.binary
    is_number = is_scored[:, task.group_indices] & ~task.binary
    if len(graph_helps) == 1 and not is_number.any():
        overall_metric = metrics[0]
    else:
        counts = np.where(is_scored.any(axis=1), is_scored.sum(axis=1), np.nan)
        rmses = np.sqrt((losses * is_scored).sum(axis=2) / counts)
        overall_metric = _Metric("", "Standardised RMSE", rmses)
    return {
        "accuracy": [_summarize_metric(metric) for metric in metrics],
        "graph_helps": graph_helps,
        "calibration": _compute_calibration_curve(estimate.mean[is_level], targets[is_level]),
        "coverage": _compute_interval_coverage(task, encoders, estimate, targets, is_number),
        "by_degree": _summarize_by_degree(overall_metric, task.operators.degrees[nodes]),
        "candidates": _compute_relative_losses(task, fit),
    }


def merge_evaluations(evaluations: list[HeldOutEvaluation]) -> HeldOutEvaluation:
    """Merges the evaluations of a model's submodels.

    Args:
        evaluations: At least one evaluation.

    Returns:
        The per-attribute results of all, and each other field from the first that has it.
    """
    merged = _build_empty_evaluation()
    for evaluation in evaluations:
        merged["accuracy"] += evaluation["accuracy"]
        merged["graph_helps"] |= evaluation["graph_helps"]
        merged["calibration"] = merged["calibration"] or evaluation["calibration"]
        merged["by_degree"] = merged["by_degree"] or evaluation["by_degree"]
        merged["candidates"] = merged["candidates"] or evaluation["candidates"]
        if merged["coverage"] is None:
            merged["coverage"] = evaluation["coverage"]
    return merged
