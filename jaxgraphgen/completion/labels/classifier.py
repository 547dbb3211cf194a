"""Semi-supervised node classification: simple scorers, stacked by softmax regression.

With few labels the stack stays near its prior, which trusts self-training on smoothed attributes.
With more, held-out labels shift the weight to the scorers that suit the graph, such as a node's
own attributes where edges join unlike nodes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax

from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.labels.features import (
    LabelFeatures,
    build_label_features,
    propagate_rows,
)
from jaxgraphgen.completion.linear_algebra import Rows
from jaxgraphgen.completion.regression import fit_ridge, fit_softmax_regression, fit_standardizer
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices

type ClassScores = Float[np.ndarray, "nodes classes"]
type StackInputs = Float[np.ndarray, "rows classes scorers"]
type Weights = Float[np.ndarray, " scorers"]
type WeightPrior = Float[np.ndarray, "2 scorers"]

# The mean and the standard deviation of the prior on each scorer's weight, in the order of
# `_compute_scores`: where neighbors have similar attributes, and where they do not. The first
# `_GRAPH_FREE_SCORER_COUNT` scorers use only a node's own attributes.
_HOMOPHILOUS_PRIOR, _HETEROPHILOUS_PRIOR = np.array(
    [
        [(0, 1), (0, 1)],  # the classes' log frequencies
        [(0.1, 0.12), (0.25, 0.15)],  # ridge regression on a node's principal components
        [(0, 0.12), (0.15, 0.15)],  # on its tags
        [(0, 0.12), (0, 0.05)],  # on its principal components and its neighbors'
        [(0, 0.12), (0, 0.12)],  # on the labels within two hops
        [(0.15, 0.12), (0.05, 0.08)],  # label propagation
        [(1.5, 0.7), (0, 0.05)],  # self-training
    ]
).transpose(1, 2, 0)
# The prior moves from one to the other over this range of the attributes' autocorrelation.
_AUTOCORRELATION_RANGE = 0.15, 0.35
_GRAPH_FREE_SCORER_COUNT = 3
# The stack is trained on this many folds, or on as many as hold this many labels.
_FOLD_COUNT = 5
_MAX_VALIDATION_COUNT = 4000
# Bounds the time of a regression on a large graph.
_MAX_TRAINING_ROWS = 20_000
# Leave-one-out validation selects among these, for rows of about unit length.
_RIDGE_PENALTIES = np.array([0.3, 3, 30])
# Self-training starts from a ridge regression with this penalty, which keeps this weight in every
# round. Without it, the classes would drift to the clusters of the attributes.
_INITIAL_PENALTY = np.array([2.0])
_INITIAL_SCORE_WEIGHT = 0.4
_SELF_TRAINING_ROUND_COUNT = 6
# The factor on standardized scores in the softmax that gives pseudo-labels; higher is harder.
_PSEUDO_LABEL_SHARPNESS = 3
# The ridge penalty for each pseudo-labeled node.
_PSEUDO_LABEL_PENALTY = 0.005
# The ridge penalty on unit rows of tags, and the relative residual at which its solver stops.
_TAG_PENALTY = 3
_TAG_SOLVER_TOLERANCE = 1e-2
# The scale of the standardized structural features, beside the fractions of neighbors' labels.
_STRUCTURAL_FEATURE_SCALE = 0.2
# Scores with a smaller standard deviation are rounding error, and are not amplified.
_MIN_SCORE_DEVIATION = 1e-4
_EPSILON = 1e-9


class Classification(NamedTuple):
    """What `classify_nodes` returns.

    Attributes:
        probabilities: Of each class, valid at the unlabeled nodes.
        losses: Each held-out node's 0/1 loss, with the graph and then without it. It has no
            columns if too few labels are known.
    """

    probabilities: ClassScores
    losses: Float[np.ndarray, "2 rows"]


def _standardize_scores(scores: ClassScores) -> ClassScores:
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / max(scores.std(), _MIN_SCORE_DEVIATION)


def _self_train(
    rows: Rows, initial_scores: ClassScores, one_hot: ClassScores, nodes: NodeIndices
) -> ClassScores:
    """Refits to soft pseudo-labels, which also estimates the classes' sizes in the whole graph."""
    scores = initial_scores = _standardize_scores(initial_scores)
    penalty = _PSEUDO_LABEL_PENALTY * len(rows) * np.eye(rows.shape[1], dtype=np.float32)
    inverse_gram = np.linalg.inv(rows.T @ rows + penalty)
    for _ in range(_SELF_TRAINING_ROUND_COUNT):
        targets = softmax(_PSEUDO_LABEL_SHARPNESS * _standardize_scores(scores), axis=1)
        targets[nodes] = one_hot[nodes]
        scores = rows @ (inverse_gram @ (rows.T @ targets)) + targets.mean(axis=0)
        scores = _standardize_scores(scores)
        scores += _INITIAL_SCORE_WEIGHT * (initial_scores - scores)
    return scores


def _fit_sparse_ridge(rows: sparse.csr_array, targets: ClassScores) -> Rows:
    """Returns each tag's weights, by conjugate gradients on the dual problem of all classes."""

    def apply_kernel(vector: np.ndarray) -> np.ndarray:
        return (rows @ (rows.T @ vector.reshape(targets.shape))).ravel() + _TAG_PENALTY * vector

    kernel = LinearOperator((targets.size, targets.size), apply_kernel, dtype=np.float32)
    solution, _ = cg(kernel, targets.ravel(), rtol=_TAG_SOLVER_TOLERANCE)
    return rows.T @ solution.reshape(targets.shape)


def _build_neighbor_label_features(operators: GraphOperators, one_hot: ClassScores) -> Rows:
    """Returns the fractions of each class at one hop and at two, without a node's own label."""
    adjacency = operators.normalized_adjacency
    closed_walks = adjacency.power(2).sum(axis=1)[:, None] * one_hot
    sums = [weights @ one_hot for weights in operators.neighbor_weights]
    sums.append((adjacency @ (adjacency @ one_hot) - closed_walks).clip(0))
    totals = [x.sum(axis=1, keepdims=True) for x in sums]
    fractions = [
        x / (total + total.mean() + _EPSILON) for x, total in zip(sums, totals, strict=True)
    ]
    structure = fit_standardizer(operators.structural_features)(operators.structural_features)
    return np.hstack([*fractions, _STRUCTURAL_FEATURE_SCALE * structure], dtype=np.float32)


def _compute_scores(
    operators: GraphOperators,
    features: LabelFeatures,
    codes: Int[np.ndarray, " nodes"],
    nodes: NodeIndices,
) -> Iterator[ClassScores]:
    """Yields each scorer's result, given the labels of `nodes` only, which are in random order."""
    one_hot = np.zeros((len(codes), codes.max() + 1), np.float32)
    one_hot[nodes, codes[nodes]] = 1
    counts, training_nodes = one_hot.sum(axis=0), nodes[:_MAX_TRAINING_ROWS]

    def predict_by_ridge(rows: Rows, penalties: np.ndarray = _RIDGE_PENALTIES) -> ClassScores:
        model, _ = fit_ridge(rows[training_nodes], one_hot[training_nodes], penalties)
        return rows @ model.weights + (model.offset - model.center @ model.weights)

    # Unlike the frequencies in a fold, those of all labels do not vary against the hidden ones.
    all_counts = np.bincount(codes[codes >= 0]).astype(np.float32)
    yield np.broadcast_to(np.log(all_counts + 1), one_hot.shape)
    frequencies = counts / len(nodes)
    yield _standardize_scores(predict_by_ridge(features.own) - frequencies)
    residuals = one_hot - one_hot.any(axis=1, keepdims=True) * frequencies
    if features.tags is None:
        yield np.zeros_like(one_hot)
    else:
        weights = _fit_sparse_ridge(features.tags[training_nodes], residuals[training_nodes])
        yield _standardize_scores(features.tags @ weights)
    yield _standardize_scores(predict_by_ridge(features.local) - frequencies)
    neighbor_labels = _build_neighbor_label_features(operators, one_hot)
    yield _standardize_scores(predict_by_ridge(neighbor_labels) - frequencies)
    yield _standardize_scores(propagate_rows(operators, residuals))
    initial_scores = predict_by_ridge(features.smoothed, _INITIAL_PENALTY)
    yield _self_train(features.smoothed, initial_scores, one_hot, nodes)


def _fit_weights(
    scores: StackInputs, labels: Int[np.ndarray, " rows"], prior: WeightPrior
) -> Weights:
    means, deviations = prior
    return deviations * fit_softmax_regression(scores * deviations, labels, means / deviations)


def _cross_validate_stack(
    scores: StackInputs, labels: Int[np.ndarray, " rows"], prior: WeightPrior
) -> Float[np.ndarray, " rows"]:
    """Returns each row's 0/1 loss under weights that were fitted without it."""
    losses, folds = np.empty(len(labels)), np.arange(len(labels)) % _FOLD_COUNT
    for is_hidden in folds == np.arange(_FOLD_COUNT)[:, None]:
        weights = _fit_weights(scores[~is_hidden], labels[~is_hidden], prior)
        losses[is_hidden] = (scores[is_hidden] @ weights).argmax(axis=1) != labels[is_hidden]
    return losses


def classify_nodes(task: CompletionTask, codes: Int[np.ndarray, " nodes"]) -> Classification:
    """Predicts every node's class from the attributes, the edges and the known labels.

    Args:
        task: The encoded attributes. Its seed determines the folds.
        codes: Each node's class, from 0, or -1 where it is unknown. At least one is known.

    Returns:
        The probabilities, and the cross-validated losses.
    """
    operators, features = task.operators, build_label_features(task)
    nodes = np.random.default_rng(task.seed).permutation(np.flatnonzero(codes >= 0))
    homophily = np.interp(features.autocorrelation, _AUTOCORRELATION_RANGE, (0, 1))
    prior = homophily * _HOMOPHILOUS_PRIOR + (1 - homophily) * _HETEROPHILOUS_PRIOR
    weights, losses = prior[0], np.zeros((2, 0))
    if len(nodes) >= MIN_VALIDATION_COUNT:
        # Folds are stratified, since an unequal fold would bias the scorers against its classes.
        order = np.argsort(codes[nodes], kind="stable")
        fold_size = min(-(-len(nodes) // _FOLD_COUNT), _MAX_VALIDATION_COUNT)
        stride = max(_FOLD_COUNT, len(nodes) // fold_size)
        fold_count = min(_FOLD_COUNT, _MAX_VALIDATION_COUNT // fold_size)
        folds, blocks = [order[start::stride] for start in range(fold_count)], []
        for fold in folds:
            all_scores = _compute_scores(operators, features, codes, np.delete(nodes, fold))
            blocks.append(np.stack([scores[nodes[fold]] for scores in all_scores], axis=-1))
        held_out, labels = np.concatenate(blocks), codes[nodes[np.concatenate(folds)]]
        weights, own = _fit_weights(held_out, labels, prior), slice(_GRAPH_FREE_SCORER_COUNT)
        stacks = (held_out, prior), (held_out[..., own], _HETEROPHILOUS_PRIOR[:, own])
        losses = np.stack([_cross_validate_stack(scores, labels, x) for scores, x in stacks])
    all_scores = _compute_scores(operators, features, codes, nodes)
    logits = sum(float(weight) * x for weight, x in zip(weights, all_scores, strict=True))
    # Laplace's rule of succession: few labels cannot show that a prediction is certain.
    return Classification(softmax(logits, axis=1) * (1 - 1 / (len(nodes) + 2)), losses)
