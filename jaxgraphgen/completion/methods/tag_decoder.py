"""Decodes a node's common tags from a low-rank GMRF, by Nyström kernel ridge regression.

The known nodes' tags are compressed to principal components, which the GMRF propagates over the
graph. The kernel sums similarities of posterior means, neighborhoods, spectral embeddings,
degrees and labels.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import linalg

from jaxgraphgen.completion.linear_algebra import compute_principal_axes
from jaxgraphgen.completion.methods.gmrf import Columns, GmrfPrior, GmrfSolver
from jaxgraphgen.completion.methods.tag_cooccurrence import fit_tag_denoiser
from jaxgraphgen.completion.methods.tag_labels import LabelEvidence
from jaxgraphgen.completion.regression import fit_ridge
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.metrics.dense import convert_to_dense

type SampleWeight = Float[np.ndarray, " nodes"]
type KernelRows = Float[np.ndarray, "rows landmarks"]

# After the principal components, the GMRF has two more columns: see `DecoderOutput`.
_AUXILIARY_COLUMN_COUNT = 2
# The leading components on which the prior is tuned. Each adds a column per grid point.
_TUNING_COMPONENT_COUNT = 8
# Before PCA, a tag is scaled by its variance to this power: halfway to standardization, so that
# rare tags count without dominating. The variance is padded by this many occurrences.
_VARIANCE_EXPONENT = -0.25
_VARIANCE_PSEUDOCOUNT = 2
# Training rows × common tags stay under this budget, and the rows under this limit, which bounds
# the time and memory of the regression.
_TRAINING_CELL_BUDGET = 20_000_000
_MAX_TRAINING_ROWS = 12_000
# Nodes × landmarks stay under this budget, which bounds the time of prediction, down to this many.
_KERNEL_CELL_BUDGET = 300_000_000
_MIN_LANDMARK_COUNT = 128
# The weights of the kernel's terms.
_POSTERIOR_KERNEL_WEIGHT = 0.5
_NEIGHBORHOOD_KERNEL_WEIGHT = 0.5
_SPECTRAL_KERNEL_WEIGHT = 0.3
_DEGREE_KERNEL_WEIGHT = 0.1
_LABEL_KERNEL_WEIGHT = 0.2
# The posterior term compares directions, since a posterior mean's norm mostly reflects how many
# nearby nodes are known. Norms below this fraction of the mean norm still shrink towards 0.
_NORM_OFFSET_FRACTION = 0.3
# The scale of the structural features in the posterior term, beside unit directions.
_STRUCTURAL_FEATURE_SCALE = 0.2
# The degree term uses the first structural features: log degree, and whether a node is isolated.
_DEGREE_FEATURE_COUNT = 2
# Added to the diagonal of the landmarks' kernel, so that its float32 Cholesky factor exists.
_KERNEL_JITTER = np.float32(1e-2)
# Leave-one-out validation selects among these.
_RIDGE_PENALTIES = np.array([1.0, 2.5, 6.0, 15.0])
_ROW_NORM_EPSILON = 1e-6
_EPSILON = 1e-9


class DecoderOutput(NamedTuple):
    """The decoder's estimates for some nodes.

    Attributes:
        probabilities: Of the common tags, not clipped to [0, 1].
        auxiliary_means: The posterior means of the log tag count and of a constant. The latter
            measures how much of the neighborhood is known.
    """

    probabilities: Float[np.ndarray, "rows common"]
    auxiliary_means: Float[np.ndarray, "rows 2"]


type TagDecoder = Callable[[NodeIndices], DecoderOutput]


def _select_training_nodes(task: CompletionTask) -> NodeIndices:
    """Returns the validation nodes, followed by as many other known nodes as the budget allows."""
    count = _TRAINING_CELL_BUDGET // task.common_count
    return task.shuffled_nodes[: np.clip(count, len(task.validation_nodes), _MAX_TRAINING_ROWS)]


def compress_tags(task: CompletionTask, sample_weight: SampleWeight, rank: int) -> Columns:
    """Computes the columns that the GMRF propagates.

    Args:
        task: Encoded tags.
        sample_weight: Each node's weight; 0 if it is unknown.
        rank: The maximum number of columns.

    Returns:
        Principal components of the common tags, then the centered log tag count, then ones.
    """
    nodes, common_tags = _select_training_nodes(task), task.values[:, : task.common_count]
    rows = convert_to_dense(common_tags[nodes])
    frequencies = np.average(rows, axis=0, weights=sample_weight[nodes])
    variances = frequencies * (1 - frequencies) + _VARIANCE_PSEUDOCOUNT / len(rows)
    scales = variances**_VARIANCE_EXPONENT
    rows = (rows - frequencies) * scales
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + _ROW_NORM_EPSILON
    rng = np.random.default_rng(task.seed)
    basis = scales[:, None] * compute_principal_axes(rng, rows, rank - _AUXILIARY_COLUMN_COUNT)
    components = (common_tags @ basis - frequencies @ basis) * sample_weight[:, None]
    log_counts = np.log1p(task.tag_counts)
    centered_log_counts = log_counts - log_counts[nodes].mean()
    return np.column_stack([components, centered_log_counts, np.ones_like(log_counts)])


def tune_shared_prior(task: CompletionTask, solver: GmrfSolver, columns: Columns) -> GmrfPrior:
    """Tunes the GMRF on the leading principal components.

    The decoder uses only the directions of the posterior means, and the ranker shrinks remote nodes
    to the frequencies, so filling long gaps would only cost time.

    Args:
        task: Encoded tags.
        solver: The solver for the task's graph.
        columns: From `compress_tags`.

    Returns:
        One pair of hyperparameters for all columns.
    """
    leading = columns[:, :-_AUXILIARY_COLUMN_COUNT][:, :_TUNING_COMPONENT_COUNT]
    group_indices = np.zeros(leading.shape[1], int)
    nodes = task.validation_nodes
    prior = solver.tune_prior(leading, task.observed, nodes, group_indices, fill_long_gaps=False)
    return replace(prior, autocorrelation=prior.autocorrelation[:1], precision=prior.precision[:1])


def _compute_rbf_kernel(
    points: Float[np.ndarray, "rows features"], landmarks: Float[np.ndarray, "landmarks features"]
) -> KernelRows:
    """Returns exp(−‖x − y‖² / 2) through a matrix product, which is faster than SciPy's `cdist`."""
    kernel = points @ landmarks.T
    kernel -= np.square(points).sum(axis=1, keepdims=True) / 2
    kernel -= np.square(landmarks).sum(axis=1) / 2
    return np.exp(kernel, out=kernel)


def _make_kernel_fn(
    task: CompletionTask,
    posterior_means: Columns,
    labels: LabelEvidence | None,
    landmarks: NodeIndices,
) -> Callable[[NodeIndices], KernelRows]:
    operators, components = task.operators, posterior_means[:, :-_AUXILIARY_COLUMN_COUNT]
    mean_norm = np.linalg.norm(components[landmarks], axis=1).mean() + _EPSILON
    degree_features = operators.structural_features[:, :_DEGREE_FEATURE_COUNT]
    embedding, neighborhoods = operators.spectral_embedding, operators.neighborhood_vectors
    landmark_neighborhoods = neighborhoods[landmarks].T.tocsr()

    def embed_nodes(nodes: NodeIndices) -> Float[np.ndarray, "rows features"]:
        points = components[nodes]
        norms = np.linalg.norm(points, axis=1, keepdims=True) + _NORM_OFFSET_FRACTION * mean_norm
        structure = _STRUCTURAL_FEATURE_SCALE * operators.structural_features[nodes]
        return np.hstack([points / norms, structure])

    landmark_points = embed_nodes(landmarks)
    landmark_labels = None if labels is None else labels.embed_nodes(landmarks).T

    def compute_kernel(nodes: NodeIndices) -> KernelRows:
        kernel = _POSTERIOR_KERNEL_WEIGHT * _compute_rbf_kernel(embed_nodes(nodes), landmark_points)
        kernel += _DEGREE_KERNEL_WEIGHT * _compute_rbf_kernel(
            degree_features[nodes], degree_features[landmarks]
        )
        kernel += _SPECTRAL_KERNEL_WEIGHT * embedding[nodes] @ embedding[landmarks].T
        if labels is not None:
            kernel += _LABEL_KERNEL_WEIGHT * labels.embed_nodes(nodes) @ landmark_labels
        overlaps = _NEIGHBORHOOD_KERNEL_WEIGHT * neighborhoods[nodes] @ landmark_neighborhoods
        return kernel + convert_to_dense(overlaps)

    return compute_kernel


def _select_landmarks(task: CompletionTask, nodes: NodeIndices, max_count: int) -> NodeIndices:
    """Prefers the last `nodes`, which are not validation nodes. One isolated node is enough."""
    is_isolated = task.operators.degrees[nodes] == 0
    count = min(max_count, max(_KERNEL_CELL_BUDGET // task.node_count, _MIN_LANDMARK_COUNT))
    return np.concatenate([nodes[is_isolated][:1], nodes[~is_isolated][::-1]])[:count]


def fit_tag_decoder(
    task: CompletionTask,
    solver: GmrfSolver,
    columns: Columns,
    prior: GmrfPrior,
    sample_weight: SampleWeight,
    max_landmark_count: int,
    labels: LabelEvidence | None,
    use_cooccurrence: bool = True,
) -> TagDecoder:
    """Solves the GMRF, and fits Nyström kernel ridge regression (Williams and Seeger, 2001).

    Args:
        task: Encoded tags.
        solver: The solver for the task's graph.
        columns: From `compress_tags`.
        prior: From `tune_shared_prior`.
        sample_weight: Each node's weight; 0 if it is unknown.
        max_landmark_count: The approximation's maximum rank. It is exact if every known node is a
            landmark.
        labels: The labels to use, if any.
        use_cooccurrence: Whether to apply `fit_tag_denoiser` to the decoded tags.

    Returns:
        A function that decodes unknown nodes, and validation nodes with their own tags left out.
    """
    training_nodes = _select_training_nodes(task)
    means = solver.solve_columns(columns, task.observed, prior)
    means[training_nodes] = solver.predict_out_of_fold(
        columns, task.observed, prior, training_nodes
    )
    landmarks = _select_landmarks(task, training_nodes, max_landmark_count)
    compute_kernel = _make_kernel_fn(task, means, labels, landmarks)
    gram = compute_kernel(landmarks) + _KERNEL_JITTER * np.eye(len(landmarks), dtype=np.float32)
    whitening = linalg.lapack.strtri(linalg.cholesky(gram))[0]
    targets = convert_to_dense(task.values[training_nodes][:, : task.common_count])
    model, held_out = fit_ridge(
        compute_kernel(training_nodes) @ whitening,
        targets,
        _RIDGE_PENALTIES,
        sample_weight[training_nodes],
    )
    weights, offset = whitening @ model.weights, model.offset - model.center @ model.weights
    if use_cooccurrence and (denoising := fit_tag_denoiser(targets, held_out)):
        denoiser, denoised = denoising
        leading = slice(denoised.shape[1])
        held_out[:, leading], offset[leading] = denoised, denoiser(offset[leading])
        weights[:, leading] = weights[:, leading] @ denoiser.weights
    training_rows = np.full(task.node_count, -1)
    training_rows[training_nodes] = np.arange(len(training_nodes))

    def decode_tags(nodes: NodeIndices) -> DecoderOutput:
        probabilities, is_unseen = held_out[training_rows[nodes]], training_rows[nodes] < 0
        probabilities[is_unseen] = compute_kernel(nodes[is_unseen]) @ weights + offset
        return DecoderOutput(probabilities, means[nodes, -_AUXILIARY_COLUMN_COUNT:])

    return decode_tags
