"""A Gaussian factor model of the residuals within a table's row.

An estimator's residuals are correlated across columns: a person who is older than the neighbors
suggest also has longer tenure. Conditioning on a row's observed cells corrects the others.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxgraphgen.completion.candidates import Block

type CellMask = Bool[np.ndarray, "rows columns"]

# Conditioning inverts a matrix of this size for each row.
_MAX_FACTOR_COUNT = 32
# Keeps the model nonsingular when columns are collinear, as a category's one-hot columns are.
_MIN_NOISE_VARIANCE = 0.01
# Keeps the scale of a column without residuals positive.
_RESIDUAL_SQUARES_OFFSET = 1e-4
# A correlation r from n pairs has a sampling variance of about (1 − r²) / (n − 3). It is shrunk by
# (this + log columns) times that variance, since more columns give more spurious correlations.
_SHRINKAGE_OFFSET = 2
# These keep that variance positive and finite.
_MAX_SQUARED_CORRELATION = 0.99
_MIN_DEGREES_OF_FREEDOM = 1e-3
_EPSILON = 1e-9


@dataclass(frozen=True, eq=False)
class ResidualFactorModel:
    """Residuals are `scale` × (`loadings` · factors + noise), with variance 1 before scaling."""

    scale: Float[np.ndarray, " columns"]
    loadings: Float[np.ndarray, "columns factors"]

    def predict_residuals(self, residuals: Block, visible: CellMask) -> tuple[Block, Block]:
        """Computes the Gaussian conditional distribution of each row's hidden cells.

        Args:
            residuals: The residuals, of which only the visible ones are used.
            visible: The cells to condition on.

        Returns:
            Each hidden cell's expected residual, and the fraction of its variance that remains.
        """
        means, variance_fractions = np.zeros_like(residuals), np.ones_like(residuals)
        rows, (column_count, rank) = visible.any(axis=1), self.loadings.shape
        if rank == 0 or not rows.any():
            return means, variance_fractions
        noise = np.maximum(1 - np.square(self.loadings).sum(axis=1), _MIN_NOISE_VARIANCE)
        outer_products = self.loadings[:, :, None] * self.loadings[:, None]
        outer_products = outer_products.reshape(column_count, -1)
        weights = visible[rows] / noise
        precisions = (weights @ outer_products).reshape(-1, rank, rank)
        covariances = np.linalg.inv(precisions + np.eye(rank, dtype=np.float32))
        projections = (weights * residuals[rows] / self.scale) @ self.loadings
        factors = (covariances @ projections[..., None])[..., 0]
        means[rows] = factors @ self.loadings.T * self.scale
        variance_fractions[rows] = covariances.reshape(-1, rank * rank) @ outer_products.T + noise
        return means, variance_fractions


def build_independent_model(column_count: int) -> ResidualFactorModel:
    """Builds the model of uncorrelated residuals.

    Args:
        column_count: The table's number of encoded columns.

    Returns:
        A model without factors, for which conditioning changes nothing.
    """
    loadings = np.zeros((column_count, 0), np.float32)
    return ResidualFactorModel(np.ones(column_count, np.float32), loadings)


def fit_residual_factors(
    residuals: Block, observed: CellMask, group_indices: Int[np.ndarray, " columns"]
) -> ResidualFactorModel:
    """Fits probabilistic PCA (Tipping and Bishop, 1999) to shrunk pairwise correlations.

    Args:
        residuals: An estimator's held-out residuals.
        observed: Which of them are defined.
        group_indices: Each column's group. Correlations within a group are not shrunk.

    Returns:
        The model. It has no factors unless some correlation between groups survives shrinkage.
    """
    column_count = len(group_indices)
    mask, residuals = observed.astype(np.float32), residuals * observed
    squares = np.square(residuals)
    scale = np.sqrt((squares.sum(axis=0) + _RESIDUAL_SQUARES_OFFSET) / (mask.sum(axis=0) + 1))
    pair_squares, pair_counts = squares.T @ mask + _EPSILON, mask.T @ mask
    correlations = residuals.T @ residuals / np.sqrt(pair_squares * pair_squares.T)
    squared_correlations = np.square(correlations).clip(_EPSILON, _MAX_SQUARED_CORRELATION)
    thresholds = (_SHRINKAGE_OFFSET + np.log(column_count)) * (1 - squared_correlations)
    thresholds /= np.maximum(pair_counts - 3, _MIN_DEGREES_OF_FREEDOM)
    shrunk = correlations * np.maximum(1 - thresholds / squared_correlations, 0)
    is_same_group = group_indices[:, None] == group_indices
    if not shrunk[~is_same_group].any():
        return build_independent_model(column_count)
    eigenvalues, eigenvectors = np.linalg.eigh(np.where(is_same_group, correlations, shrunk))
    discarded, leading = eigenvalues[:-_MAX_FACTOR_COUNT], eigenvalues[-_MAX_FACTOR_COUNT:]
    noise = max(discarded.mean() if len(discarded) else 0, _MIN_NOISE_VARIANCE)
    is_factor = eigenvalues > max(noise, leading[0] - _EPSILON)
    loadings = eigenvectors[:, is_factor] * np.sqrt(eigenvalues[is_factor] - noise)
    # Pairwise correlations need not be positive definite, so a column's variance can exceed 1.
    norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    loadings = loadings / np.maximum(norms / (1 - noise) ** 0.5, 1)
    return ResidualFactorModel(scale, loadings.astype(np.float32))
