"""The fitted completion model: fitting it, and binding it to a graph."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from jaxtyping import PRNGKeyArray

from jaxgraphgen.completion.config import GMRF_METHODS, CompletionConfig
from jaxgraphgen.completion.ensemble import Ensemble, EnsembleFit, fit_ensemble
from jaxgraphgen.completion.evaluation import (
    HeldOutEvaluation,
    evaluate_table,
    evaluate_tags,
    merge_evaluations,
)
from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.methods.base import Estimate, Predictor
from jaxgraphgen.completion.methods.boosting import BoostingPlan, plan_boosting
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.completion.uncertainty.calibrator import Calibrator, fit_calibrator
from jaxgraphgen.completion.uncertainty.draw_model import DrawModel, fit_draw_models
from jaxgraphgen.completion.uncertainty.extrapolation import fit_extrapolation_model
from jaxgraphgen.completion.uncertainty.row_conditioning import simulate_held_out_rows
from jaxgraphgen.encoding import Encoder, TableEncoder, TagEncoder
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.monitor import NULL_MONITOR, Monitor
from jaxgraphgen.prng import make_host_rng
lazy from jaxgraphgen.completion.methods.nang_estimator import NangEstimator

_DEFAULT_CONFIG = CompletionConfig()


@dataclass(frozen=True, eq=False)
class SubModel:
    """The model of a list of tags, of a table's narrow columns, or of one high-cardinality column.

    Attributes:
        encoder: Encodes those tags or columns.
        ensemble: Estimates the encoded values.
        calibrator: With a `TableEncoder`, gives probabilities and intervals; otherwise None.
        draw_models: With a calibrator, how to draw each column. Empty in a format-1 model.
        uses_rows: Whether a row's known cells exclude the levels that never occur with them.
    """

    encoder: Encoder
    ensemble: Ensemble
    calibrator: Calibrator | None
    draw_models: tuple[DrawModel, ...] = ()
    uses_rows: bool = False


class BoundSubModel(NamedTuple):
    """A submodel that is conditioned on one graph's known values, and ready to predict."""

    submodel: SubModel
    task: CompletionTask
    predict: Predictor


@dataclass(frozen=True, eq=False, repr=False)
class CompletionModel:
    """What `complete` fitted. Unless it contains NANG, it also applies to other graphs.

    Attributes:
        submodels: Together they cover every tag or column that can be imputed.
        directed: Whether the training graph was directed.
        weighted: Whether the training graph was weighted.
        seed: Determines the cross-validation folds.
        held_out: The report's scores on held-out known nodes of the training graph.
        label_column: The name of the table column that holds the graph's labels, if one does.
    """

    submodels: tuple[SubModel, ...]
    directed: bool
    weighted: bool
    seed: int
    held_out: HeldOutEvaluation
    label_column: str | None = None

    @property
    def method(self) -> str:
        """The names of the methods in use, by decreasing total weight, joined by " + "."""
        totals: defaultdict[str, float] = defaultdict(float)
        for submodel in self.submodels:
            for name, weights in submodel.ensemble.weights.items():
                totals[name] += weights.sum()
            mean_weights = submodel.ensemble.weights.get("mean")
            for booster in submodel.calibrator.boosters if submodel.calibrator else ():
                totals["boosting"] += booster.weight
                if mean_weights is not None:
                    totals["mean"] -= booster.weight * mean_weights[booster.group]
        names = sorted(totals, key=totals.__getitem__, reverse=True)
        return " + ".join(name for name in names if totals[name] > 0)

    @property
    def column_names(self) -> list[str]:
        """The table columns that the model imputes; empty for tags."""
        return [column.name for submodel in self.submodels for column in submodel.encoder.columns]

    @property
    def nang_estimator(self) -> NangEstimator | None:
        """The trained NANG of the first submodel, if its ensemble has one."""
        return cast("NangEstimator | None", self.submodels[0].ensemble.estimators.get("nang"))

    def __repr__(self) -> str:
        encoder = self.submodels[0].encoder
        if isinstance(encoder, TagEncoder):
            return f"CompletionModel({self.method}, {len(encoder.names):,} tags)"
        return f"CompletionModel({self.method}, {len(self.column_names):,} columns)"


def _calibrate_and_evaluate_ensemble(
    task: CompletionTask, encoder: Encoder, fit: EnsembleFit, method: str, monitor: Monitor
) -> tuple[SubModel, HeldOutEvaluation]:
    if not isinstance(encoder, TableEncoder):
        column_name = encoder.columns[0].name if encoder.columns else None
        return SubModel(encoder, fit.ensemble, None), evaluate_tags(task, fit, column_name)
    nodes, use_rows = fit.validation_nodes, method in GMRF_METHODS
    no_groups = np.zeros(len(task.group_slices), bool)
    uses_graph = fit.ensemble.weights.get("mean", no_groups) < 1
    uses_median = np.array([column.transform is not None for column in encoder.columns])
    rows, plan = simulate_held_out_rows(task, nodes), plan_boosting(task, nodes, method)
    calibrator, estimate = fit_calibrator(
        task, rows, fit.held_out.mean, use_rows, uses_graph, uses_median, plan, monitor
    )
    calibrator = replace(calibrator, extrapolation=fit_extrapolation_model(task, nodes))
    draw_models = fit_draw_models(task, rows, fit.held_out.mean, calibrator, estimate)
    submodel = SubModel(encoder, fit.ensemble, calibrator, draw_models)
    # The baseline tries trees on the row wherever the model has trees, so only the graph differs.
    plan = BoostingPlan([x.group for x in calibrator.boosters], use_graph=False)
    overall_means = fit.held_out_by_method["mean"].mean
    _, baseline = fit_calibrator(task, rows, overall_means, use_rows, no_groups, uses_median, plan)
    if calibrator.boosters:
        by_method = fit.held_out_by_method | {"boosting": Estimate(estimate.mean)}
        fit = fit._replace(held_out_by_method=by_method)
    return submodel, evaluate_table(task, fit, encoder.columns, estimate, baseline)


def fit_model(
    key: PRNGKeyArray,
    graph: Graph,
    encoders: list[Encoder],
    method: str = "auto",
    config: CompletionConfig = _DEFAULT_CONFIG,
    nang_validation_nodes: NodeIndices | None = None,
    monitor: Monitor = NULL_MONITOR,
    target_nodes: NodeIndices | None = None,
) -> tuple[CompletionModel, list[BoundSubModel]]:
    """Fits and evaluates a submodel for each encoder.

    Args:
        key: The PRNG key of the folds and of all methods.
        graph: A graph with attributes.
        encoders: From `fit_encoders`.
        method, config, nang_validation_nodes, monitor: As in `fit_ensemble`.
        target_nodes: As in `CompletionTask`.

    Returns:
        The model, and what `bind_model` would return for `graph`.
    """
    assert graph.attributes is not None
    operators, seed = GraphOperators(graph), int(make_host_rng(key).integers(2**31))
    bound_submodels, evaluations = [], []
    for encoder in encoders:
        task = CompletionTask(operators, *encoder.encode(graph.attributes), seed, target_nodes)
        nodes = nang_validation_nodes
        nodes = None if nodes is None else nodes[task.known[nodes]]
        # A high-cardinality column would need trees for each of its levels.
        task_method = "auto" if method == "boosting" and task.is_tags else method
        fit = fit_ensemble(key, task, task_method, config, nodes, monitor)
        submodel, evaluation = _calibrate_and_evaluate_ensemble(task, encoder, fit, method, monitor)
        submodel = replace(submodel, uses_rows=method in (*GMRF_METHODS, "boosting"))
        bound_submodels.append(BoundSubModel(submodel, task, fit.predict))
        evaluations.append(evaluation)
    submodels, held_out = tuple(x.submodel for x in bound_submodels), merge_evaluations(evaluations)
    model = CompletionModel(submodels, graph.directed, graph.weighted, seed, held_out)
    return model, bound_submodels


def bind_model(model: CompletionModel, graph: Graph) -> list[BoundSubModel]:
    """Conditions a fitted model on a graph's known values.

    Args:
        model: The model.
        graph: A graph with attributes, which need not be the training graph.

    Returns:
        Each submodel with its predictor.

    Raises:
        InputError: The graph's kind, attributes or (for NANG) nodes do not match the model's.
    """
    assert graph.attributes is not None
    for name in ("directed", "weighted"):
        if getattr(model, name) != getattr(graph, name):
            kind = name if getattr(model, name) else f"not {name}"
            raise InputError(f"The model was fitted on a graph that is {kind}, unlike this one.")
    operators, bound_submodels = GraphOperators(graph), []
    for submodel in model.submodels:
        task = CompletionTask(operators, *submodel.encoder.encode(graph.attributes), model.seed)
        predict = submodel.ensemble.build_predictor(task)
        bound_submodels.append(BoundSubModel(submodel, task, predict))
    return bound_submodels
