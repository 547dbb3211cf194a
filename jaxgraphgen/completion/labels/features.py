"""The node features from which labels are predicted. None depends on the labels."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.linear_algebra import Rows, compute_principal_axes
from jaxgraphgen.completion.task import CompletionTask

# The principal components of the attributes. Time and memory are linear in their number.
_COMPONENT_COUNT = 64
# Personalized PageRank's restart probability and iterations. A lower probability averages more
# nodes, which removes noise and blurs the boundaries between classes.
_RESTART_PROBABILITY = 0.2
_PROPAGATION_STEP_COUNT = 10
# A table's cells are clipped at this many standard deviations, so that no outlier dominates.
_MAX_Z_SCORE = 3
# A linear model needs magnitudes to separate a class that lies between two others. Beyond this many
# numeric columns that is rare, and they would mostly add noise.
_MAX_EXPANDED_COLUMN_COUNT = 16
# Rows are scaled to unit length, except that those below this fraction of the mean stay shorter.
_NORM_OFFSET_FRACTION = 0.05
# A component with a smaller squared norm is rounding error.
_MIN_COMPONENT_NORM = 1e-3
_EPSILON = 1e-20


class LabelFeatures(NamedTuple):
    """Views of the attributes. A node without known attributes has zeros in `own`.

    Attributes:
        own: The principal components of a node's attributes.
        local: Those, followed by their mean over its neighbors.
        smoothed: The direction of their personalized PageRank mean.
        tags: The TF-IDF rows of tags, with the rare tags that PCA drops; None for a table.
        autocorrelation: The highest correlation of a component with its mean over the neighbors.
    """

    own: Rows
    local: Rows
    smoothed: Rows
    tags: sparse.csr_array | None
    autocorrelation: float


def propagate_rows(operators: GraphOperators, rows: Rows) -> Rows:
    """Smooths rows by personalized PageRank (Gasteiger et al., 2019), and keeps their directions.

    Args:
        operators: The graph's operators.
        rows: A centered row for each node.

    Returns:
        Rows of about unit length; 0 where no nonzero row is in range.
    """
    smoothed, restarts = rows, _RESTART_PROBABILITY / (1 - _RESTART_PROBABILITY) * rows
    for _ in range(_PROPAGATION_STEP_COUNT):
        smoothed = operators.propagation_matrix @ smoothed
        smoothed += restarts
        smoothed *= 1 - _RESTART_PROBABILITY
    norms = np.linalg.norm(smoothed, axis=1, keepdims=True)
    return smoothed / (norms + _NORM_OFFSET_FRACTION * norms.mean() + _EPSILON)


def _compute_tf_idf(task: CompletionTask) -> sparse.csr_array:
    """Returns unit rows. A value counts by the root of its ratio to the tag's mean magnitude."""
    tags = sparse.csr_array(task.values, copy=True)
    if task.tag_values is not None:
        values = task.tag_values.astype(np.float64)
        ratios = values @ sparse.diags_array(task.column_sums / abs(values).sum(axis=0))
        tags = ratios.sign() * abs(ratios).sqrt()
    tags = tags @ sparse.diags_array(np.log((task.observed_counts + 1) / task.column_sums))
    scales = (tags.power(2).sum(axis=1) + _EPSILON) ** -0.5
    return sparse.csr_array(sparse.diags_array(scales) @ tags, dtype=np.float32)


def _expand_cells(task: CompletionTask) -> Rows:
    """Returns a table's centered cells, and their magnitudes if it has few numeric columns."""
    observed = task.observed[:, task.group_indices]
    cells = ((task.values - task.column_means) * observed).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
    if np.count_nonzero(~task.binary) > _MAX_EXPANDED_COLUMN_COUNT:
        return cells
    magnitudes, observed = np.abs(cells[:, ~task.binary]), observed[:, ~task.binary]
    magnitudes -= magnitudes.mean(axis=0, where=observed) * observed
    return np.hstack([cells, magnitudes])


def _center_known_rows(task: CompletionTask, rows: sparse.csr_array) -> LinearOperator:
    """Subtracts the mean from the known rows, without making the matrix dense."""
    known: Float[np.ndarray, "nodes 1"] = task.known[:, None].astype(np.float32)
    means = known.T @ rows / known.sum()
    return aslinearoperator(rows) - aslinearoperator(known) @ aslinearoperator(means)


def _scale_to_unit_norm(rows: Rows) -> Rows:
    """Divides in place by the root mean square of the rows' norms."""
    rows /= np.sqrt(np.einsum("nf,nf->n", rows, rows).mean()) + _EPSILON
    return rows


def build_label_features(task: CompletionTask) -> LabelFeatures:
    """Compresses the attributes along the axes that vary most between neighborhoods.

    Args:
        task: Encoded tags or an encoded table.

    Returns:
        The features of every node, in float32.
    """
    operators, tags = task.operators, _compute_tf_idf(task) if task.is_tags else None
    if tags is None:
        centered = aslinearoperator(_expand_cells(task))
    else:
        centered = _center_known_rows(task, tags)
    averaged = aslinearoperator(operators.propagation_matrix) @ centered
    axes = compute_principal_axes(np.random.default_rng(task.seed), averaged, _COMPONENT_COUNT)
    own = _scale_to_unit_norm(centered @ axes)
    neighbor_means = operators.neighbor_weights[0] @ own
    neighbor_means /= np.maximum(operators.degrees, 1)[:, None]
    local = np.hstack([own, _scale_to_unit_norm(neighbor_means)])
    norms = np.linalg.norm(own, axis=0) * np.linalg.norm(neighbor_means, axis=0)
    correlations = np.einsum("nf,nf->f", own, neighbor_means) / (norms + _MIN_COMPONENT_NORM)
    smoothed = propagate_rows(operators, own)
    smoothed -= smoothed.mean(axis=0)
    own, smoothed = local[:, : own.shape[1]], _scale_to_unit_norm(smoothed)
    return LabelFeatures(own, local, smoothed, tags, float(correlations.max()))
