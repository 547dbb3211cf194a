"""The "nang" method: an adapter from `jaxgraphgen.nang` to the `Estimator` interface."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float, PRNGKeyArray
from scipy.special import expit, logit

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.methods.base import Estimate, FitResult, Predictor, evaluate_estimator
from jaxgraphgen.completion.methods.baselines import compute_mean_tag_values
from jaxgraphgen.completion.regression import fit_logistic_regression
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
from jaxgraphgen.encoding import Matrix
from jaxgraphgen.errors import InputError
from jaxgraphgen.monitor import Monitor
from jaxgraphgen.nang import AttributeMatrix, NangConfig, prepare_data
from jaxgraphgen.nang.model import NangModel, fit_nang
from jaxgraphgen.prng import make_host_rng

# Keeps log-odds finite. Float32 outputs resolve small probabilities far better than large ones.
_PROBABILITY_RANGE = 1e-12, 1 - 1e-7
# By default one known node in this many validates NANG, unless that gives fewer than the minimum.
_KNOWN_NODES_PER_VALIDATION_NODE = 10
_MIN_EARLY_STOPPING_NODES = MIN_VALIDATION_COUNT // 2


def build_nang_inputs(values: Matrix, tag_values: Matrix | None, value_scale: float) -> Matrix:
    """Selects the matrix that NANG models.

    Args:
        values, tag_values: As in `EncodedAttributes`.
        value_scale: As in `NangEstimator`.

    Returns:
        `values`, or for valued tags their scaled values, which NANG fits by regression.
    """
    return values if tag_values is None else tag_values / np.float32(value_scale)


def _compute_log_odds(probabilities: Block) -> Block:
    return logit(probabilities.astype(np.float64).clip(*_PROBABILITY_RANGE))


@dataclass(frozen=True, eq=False)
class NangEstimator:
    """A trained NANG, and what converts its outputs to estimates.

    Attributes:
        model: The networks and the nodes' latents.
        ids: The id of each latent's node.
        value_scale: The root mean square of the tag values; 1 if there are none.
        platt_params: The slope and offset of Platt scaling (Platt, 1999) on the tags' log-odds.
    """

    model: NangModel
    ids: pd.Index
    value_scale: float
    platt_params: Float[np.ndarray, " 2"]

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`. Raises `InputError` if the graph has a node that is not in `ids`."""
        graph_ids, mean_tag_values = task.operators.graph.ids, compute_mean_tag_values(task)
        latent_indices = self.ids.get_indexer(graph_ids)
        if (latent_indices < 0).any():
            new_id = graph_ids[latent_indices < 0][0]
            raise InputError(
                f"A NANG model predicts only the nodes that it was fitted on; {new_id!r} is new."
            )

        def predict_block(nodes: NodeIndices) -> Estimate:
            outputs = self.model.predict_attributes(latent_indices[nodes], reweighted=True)
            if not task.is_tags:
                return Estimate(outputs)
            candidates = task.select_candidates(nodes)
            scores, tag_values = candidates.gather_entries(outputs), None
            if mean_tag_values is not None:
                # An expected value is the tag's probability times its mean value where present.
                tag_values = scores * np.float32(self.value_scale)
                divisors = np.where(mean_tag_values == 0, np.inf, mean_tag_values)
                scores = tag_values / candidates.broadcast_row(divisors)
            slope, offset = self.platt_params
            probabilities = expit(slope * _compute_log_odds(scores) + offset)
            return Estimate(probabilities.astype(np.float32), tag_values)

        return predict_block


def _select_validation_nodes(task: CompletionTask) -> NodeIndices:
    count = len(task.shuffled_nodes) // _KNOWN_NODES_PER_VALIDATION_NODE
    return task.validation_nodes[: count if count >= _MIN_EARLY_STOPPING_NODES else 0]


def _fit_platt_scaling(
    estimator: NangEstimator, task: CompletionTask, nodes: NodeIndices
) -> NangEstimator:
    """Calibrates the tags' probabilities, unless that would reverse their order."""
    log_odds = _compute_log_odds(evaluate_estimator(estimator, task, nodes).held_out.mean).ravel()
    features = np.column_stack([log_odds, np.ones(len(log_odds))])
    labels = task.get_targets(nodes).ravel()
    params = fit_logistic_regression(features, labels, estimator.platt_params)
    return replace(estimator, platt_params=params) if params[0] > 0 else estimator


def fit_nang_estimator(
    key: PRNGKeyArray,
    task: CompletionTask,
    validation_nodes: NodeIndices | None,
    settings: dict[str, Any],
    monitor: Monitor,
) -> FitResult:
    """Trains NANG and calibrates it.

    Args:
        key: The PRNG key of data preparation and training.
        task: Encoded tags or an encoded table.
        validation_nodes: The known nodes that are excluded from training, select the best
            iteration and calibrate it. None selects a tenth of the known nodes.
        settings: Keyword arguments of `NangConfig`.
        monitor: Receives progress and checkpoints.

    Returns:
        A `NangEstimator`, with its estimates for the validation nodes, or for a sample of many.

    Raises:
        InputError: No node is left to train on, or training diverged.
    """
    if validation_nodes is None:
        validation_nodes = _select_validation_nodes(task)
    graph, value_scale = task.operators.graph, 1.0
    if task.tag_values is not None:
        value_scale = float(np.sqrt(np.square(task.tag_values.data, dtype=float).mean()))
    config, (data_key, train_key) = NangConfig(**settings), jax.random.split(key)
    values = build_nang_inputs(task.values, task.tag_values, value_scale)
    if not task.is_tags:
        values = np.where(task.observed[:, task.group_indices], values, np.nan)
    data = prepare_data(
        graph,
        config,
        attributes=AttributeMatrix(values, task.known, task.binary & (task.tag_values is None)),
        validation=np.isin(np.arange(graph.num_nodes), validation_nodes),
        rng=make_host_rng(data_key),
    )
    model = fit_nang(train_key, data, config, monitor)
    estimator = NangEstimator(model, graph.ids, value_scale, platt_params=np.array([1.0, 0.0]))
    nodes = validation_nodes[: len(task.validation_nodes)]
    if task.is_tags and len(nodes):
        estimator = _fit_platt_scaling(estimator, task, nodes)
    return evaluate_estimator(estimator, task, nodes)
