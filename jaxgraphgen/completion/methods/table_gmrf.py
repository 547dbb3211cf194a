"""The "field" method for tables: a GMRF per column, stacked with two ridge regressions.

The first regression combines a column's posterior mean with its neighbor means. The second
predicts the first one's residuals from all columns' estimates and the node's structural features.
Both are trained on out-of-fold estimates.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.linear_algebra import compute_principal_axes
from jaxgraphgen.completion.methods.base import Estimate, FitResult, Predictor
from jaxgraphgen.completion.methods.gmrf import STAGE, Columns, GmrfPrior, GmrfSolver
from jaxgraphgen.completion.regression import AffineMap, fit_ridge, fit_standardizer
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.monitor import Monitor
from jaxgraphgen.prng import make_host_rng

type CellFeatures = Float[np.ndarray, "rows columns features"]
type FeatureWeights = Float[np.ndarray, "columns features"]

# The GMRF's inputs are clipped at this many standard deviations, since an outlier would otherwise
# shift the estimates of its whole neighborhood.
_MAX_Z_SCORE = 2.5
# Each neighbor mean is computed twice, with this many pseudo-neighbors at the column's mean: almost
# unshrunk, and shrunk so that it also reflects the number of known neighbors.
_NEIGHBOR_PSEUDOCOUNTS = 1e-3, 2
# The correction sees this many principal components, which bounds its cost on wide tables.
_CORRECTION_RANK = 32
# Leave-one-out validation selects among these. The last penalty disables the correction.
_FEATURE_PENALTIES = np.array([0.03, 1.0, 10.0])
_CORRECTION_PENALTIES = np.array([3.0, 30.0, 300.0, 3000.0, 1e9])
_PROGRESS_STEP_COUNT = 2


def _center_and_clip_values(task: CompletionTask) -> Columns:
    values = task.values - task.column_means
    np.clip(values, -_MAX_Z_SCORE, _MAX_Z_SCORE, out=values)
    return values * task.observed[:, task.group_indices]


def _build_cell_features(
    task: CompletionTask, nodes: NodeIndices, posterior_means: Block
) -> CellFeatures:
    """Stacks each cell's posterior mean with its centered neighbor means."""
    features = [posterior_means]
    for neighbor_weights in task.operators.neighbor_weights:
        weights = neighbor_weights[nodes]
        weight_sums = (weights @ task.observed_indicator)[:, task.group_indices]
        sums = weights @ task.values - weight_sums * task.column_means
        features += [sums / (weight_sums + count) for count in _NEIGHBOR_PSEUDOCOUNTS]
    return np.stack(features, axis=-1)


@dataclass(frozen=True, eq=False)
class TableGmrf:
    """The fitted method.

    Attributes:
        prior: Each column's hyperparameters.
        feature_weights: The first regression's coefficients.
        correction: The second regression.
    """

    prior: GmrfPrior
    feature_weights: FeatureWeights
    correction: AffineMap

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """See `Estimator`."""
        solver = GmrfSolver(task.operators, task.column_count)
        values, observed = _center_and_clip_values(task), task.observed[:, task.group_indices]
        means = solver.solve_columns(values, observed, self.prior)
        # As in training, the observed cells of an incomplete row get out-of-fold estimates.
        incomplete = task.shuffled_nodes[~task.observed[task.shuffled_nodes].all(axis=1)]
        if len(incomplete):
            out_of_fold = solver.predict_out_of_fold(values, observed, self.prior, incomplete)
            means[incomplete] = np.where(observed[incomplete], out_of_fold, means[incomplete])

        def predict_block(nodes: NodeIndices) -> Estimate:
            features = _build_cell_features(task, nodes, means[nodes])
            estimates = np.einsum("ncf,cf->nc", features, self.feature_weights)
            inputs = np.hstack([estimates, task.operators.structural_features[nodes]])
            return Estimate(task.column_means + estimates + self.correction(inputs))

        return predict_block


def _fit_feature_weights(
    task: CompletionTask, features: CellFeatures, targets: Block
) -> tuple[FeatureWeights, Block]:
    """Returns coefficients that each column group shares, and their leave-one-out estimates."""
    weights, estimates = np.zeros(features.shape[1:], np.float32), np.zeros_like(targets)
    observed = task.observed[task.validation_nodes]
    for columns, rows in zip(task.group_slices, observed.T, strict=True):
        group_targets = targets[rows, columns]
        model, held_out = fit_ridge(
            features[rows, columns].reshape(-1, features.shape[2]),
            group_targets.reshape(-1, 1),
            _FEATURE_PENALTIES,
            fit_intercept=False,
        )
        weights[columns] = model.weights.T
        estimates[:, columns] = features[:, columns] @ model.weights[:, 0]
        estimates[rows, columns] = held_out.reshape(group_targets.shape)
    return weights, estimates


def _fit_correction(
    rng: np.random.Generator, task: CompletionTask, estimates: Block, residuals: Block
) -> tuple[AffineMap, Block]:
    """Returns a principal component regression of `residuals`, and its leave-one-out estimates."""
    inputs = np.hstack([estimates, task.operators.structural_features[task.validation_nodes]])
    standardizer = fit_standardizer(inputs)
    standardized = standardizer(inputs)
    axes = compute_principal_axes(rng, standardized, _CORRECTION_RANK)
    components, observed = standardized @ axes, task.observed[task.validation_nodes]
    weights = np.zeros((components.shape[1], task.column_count), np.float32)
    corrections = np.zeros_like(estimates)
    for columns, rows in zip(task.group_slices, observed.T, strict=True):
        model, held_out = fit_ridge(
            components[rows], residuals[rows, columns], _CORRECTION_PENALTIES, fit_intercept=False
        )
        weights[:, columns], corrections[:, columns] = model.weights, model(components)
        corrections[rows, columns] = held_out
    weights, offset = standardizer.weights @ axes @ weights, np.zeros(task.column_count, np.float32)
    return AffineMap(standardizer.center, weights, offset), corrections


def fit_table_gmrf(key: PRNGKeyArray, task: CompletionTask, monitor: Monitor) -> FitResult:
    """Tunes each column group's prior, and fits both regressions on the validation nodes.

    Args:
        key: The PRNG key of the randomized PCA.
        task: An encoded table.
        monitor: Receives progress callbacks.

    Returns:
        A `TableGmrf`, with its estimates for `task.validation_nodes`.
    """
    solver, nodes = GmrfSolver(task.operators, task.column_count), task.validation_nodes
    values, observed = _center_and_clip_values(task), task.observed[:, task.group_indices]
    monitor.progress(STAGE, 0, _PROGRESS_STEP_COUNT)
    prior = solver.tune_prior(values, observed, nodes, task.group_indices)
    monitor.progress(STAGE, 1, _PROGRESS_STEP_COUNT)
    posterior_means = solver.predict_out_of_fold(values, observed, prior, nodes)
    features = _build_cell_features(task, nodes, posterior_means)
    targets = (task.values[nodes] - task.column_means) * observed[nodes]
    feature_weights, estimates = _fit_feature_weights(task, features, targets)
    residuals = targets - estimates
    correction, corrections = _fit_correction(make_host_rng(key), task, estimates, residuals)
    monitor.progress(STAGE, _PROGRESS_STEP_COUNT, _PROGRESS_STEP_COUNT)
    estimator = TableGmrf(prior, feature_weights, correction)
    held_out = Estimate(task.column_means + estimates + corrections)
    return FitResult(estimator, estimator.build_predictor(task), nodes, held_out)
