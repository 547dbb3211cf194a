"""Extra uncertainty for cells that have less known around them than held-out cells had.

Held-out residuals describe nodes among known ones. A cell in an unknown region is *remote*: it is
farther from a known value than they were, or a smaller fraction of its neighborhood is known.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse.csgraph import dijkstra

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.task import MIN_VALIDATION_COUNT, CompletionTask, NodeIndices
from jaxgraphgen.completion.uncertainty.probabilities import MIN_PROBABILITY
from jaxgraphgen.completion.uncertainty.row_conditioning import ConditionalEstimate

# The fraction of the explained variance that survives each hop beyond the validated distances:
# fixed for a category, and for a number its measured fraction, up to a conservative limit.
_CATEGORY_RETENTION_PER_HOP = 0.5
_MAX_NUMBER_RETENTION_PER_HOP = 0.7
# Validation covers the observed densities above this quantile. It is also about the fraction of
# randomly missing cells that count as slightly remote.
_DENSITY_QUANTILE = 0.02
# Below that density, retention is the ratio of densities to this power. It falls faster than the
# ratio, since the few known neighbors of an unknown community mostly belong to other ones.
_DENSITY_EXPONENT = 4
# The graph is split into this many regions to measure how much a column varies between regions.
_REGION_COUNT = 6
# The limit on the widening of the marginal interval: about that of Student's t for three regions.
_MAX_REGION_SCALE = 2.5
_EPSILON = 1e-12


class CalibratedEstimate(NamedTuple):
    """The final estimates of a table's cells.

    Attributes:
        mean: A level's probability, or a standardized number.
        low, high: The bounds of a number's 90% prediction interval.
        retention: The weight of the held-out calibration, which is below 1 for a remote cell.
    """

    mean: Block
    low: Block
    high: Block
    retention: Block

    def select_cells(self, rows: np.ndarray, columns: slice = slice(None)) -> CalibratedEstimate:
        """Indexes every field by `rows` and `columns`."""
        return CalibratedEstimate(*(field[rows, columns] for field in self))

    def locate_values(self, values: Block) -> Block:
        """Returns the positions of `values` relative to the intervals, whose bounds are 0 and 1."""
        widths = self.high - self.low
        return np.where(widths > 0, (values - self.low) / widths.clip(_EPSILON), 0.5)


@dataclass(frozen=True, eq=False)
class ExtrapolationModel:
    """The limits of validation. The defaults measure remoteness by distance alone.

    Attributes:
        min_densities: The lowest `CompletionTask.observed_densities` that validation covers.
        region_scales: The ratio of a number's spread in an unknown region to its known spread.
    """

    min_densities: Float[np.ndarray, " column_groups"] | float = 0.0
    region_scales: Float[np.ndarray, " columns"] | float = 1.0

    def discount_remote_cells(
        self,
        task: CompletionTask,
        nodes: NodeIndices,
        means: Block,
        estimate: ConditionalEstimate,
        calibrated: CalibratedEstimate,
    ) -> CalibratedEstimate:
        """Moves remote cells towards the distribution without the graph.

        As in an AR(1) process, each further hop retains the same fraction of the explained
        variance. A sparsely known neighborhood retains less, by its density.

        Args:
            task: An encoded table.
            nodes: The rows.
            means: The ensemble's estimates for them.
            estimate: Those estimates after conditioning on the rows.
            calibrated: The final estimates, if no cell were remote.

        Returns:
            The estimates, with wider intervals and less extreme probabilities in remote cells.
        """
        mean, low, high, _ = calibrated
        squared_radii = np.square([low - mean, high - mean])
        marginal_radii = np.square(task.marginal_intervals * self.region_scales)[:, None]
        marginal_radii = np.maximum(marginal_radii * estimate.variance_fraction, squared_radii)
        explained = 1 - squared_radii.sum(axis=0) / (marginal_radii.sum(axis=0) + _EPSILON)
        number_retention = explained.clip(0, _MAX_NUMBER_RETENTION_PER_HOP)
        retention = np.where(task.binary, _CATEGORY_RETENTION_PER_HOP, number_retention)
        distances = task.excess_distances[nodes][:, task.group_indices]
        retention = retention**distances
        densities = task.observed_densities[nodes].astype(np.float32)
        density_ratios = (densities + _EPSILON) / (self.min_densities + _EPSILON)
        density_ratios = np.minimum(density_ratios, 1)
        retention = np.fmin(retention, density_ratios[:, task.group_indices] ** _DENSITY_EXPONENT)
        below, above = np.sqrt(retention * squared_radii + (1 - retention) * marginal_radii)
        uncalibrated = estimate.mean.clip(MIN_PROBABILITY)
        uncalibrated /= task.sum_by_group(uncalibrated)[:, task.group_indices]
        mean = np.where(task.binary, retention * mean + (1 - retention) * uncalibrated, mean)
        row_only_means = task.column_means + (estimate.mean - means)
        # The variation between regions is long-range, so that part of an estimate persists.
        persistence = np.maximum(np.sqrt(retention), 1 - 1 / np.square(self.region_scales))
        center = row_only_means + persistence * (mean - row_only_means)
        low, high = np.minimum(center - below, mean), np.maximum(center + above, mean)
        # A trend towards the region may continue through it, so the interval includes that case.
        intercepts, slopes, radii = task.remote_trends
        is_extrapolated = (distances > 0) & task.reachable[nodes, None]
        trend = np.where(is_extrapolated, intercepts + slopes * distances, np.nan)
        low, high = np.fmin(low, trend - radii), np.fmax(high, trend + radii)
        return CalibratedEstimate(mean, low, high, retention)


def _compute_region_scale(
    values: Float[np.ndarray, " rows"], regions: Int[np.ndarray, " rows"]
) -> float:
    """Returns the standard deviation of `values` ÷ their pooled one within regions, at least 1."""
    counts = np.bincount(regions)
    region_means = np.bincount(regions, values) / np.maximum(counts, 1)
    degrees_of_freedom = max(len(values) - np.count_nonzero(counts), 1)
    within_variance = np.square(values - region_means[regions]).sum() / degrees_of_freedom
    ratio = values.var(ddof=1) / (within_variance + _EPSILON)
    return float(np.clip(np.sqrt(ratio), 1, _MAX_REGION_SCALE))


def fit_extrapolation_model(task: CompletionTask, nodes: NodeIndices) -> ExtrapolationModel:
    """Measures the validation nodes' neighborhoods, and each number's variation between regions.

    If regions differ, the known values are few independent samples of them, so an unknown region
    can lie outside their range. The regions are the Voronoi cells of some known nodes.

    Args:
        task: An encoded table.
        nodes: Validation nodes, in random order.

    Returns:
        The model.
    """
    min_densities = np.zeros(len(task.group_slices), np.float32)
    region_scales = np.ones(task.column_count, np.float32)
    if len(nodes) < MIN_VALIDATION_COUNT:
        return ExtrapolationModel(min_densities, region_scales)
    *_, nearest_seeds = dijkstra(
        task.operators.graph.undirected_adjacency,
        indices=nodes[:_REGION_COUNT],
        return_predecessors=True,
        unweighted=True,
        min_only=True,
    )
    regions = np.unique(nearest_seeds[nodes], return_inverse=True)[1]
    for group, columns in enumerate(task.group_slices):
        rows = task.observed[nodes, group]
        densities = task.observed_densities[nodes[rows], group].astype(np.float32)
        if np.isfinite(densities).sum() >= MIN_VALIDATION_COUNT:
            min_densities[group] = np.nanquantile(densities, _DENSITY_QUANTILE)
            values = task.values[nodes[rows], columns.start]
            region_scales[columns] = _compute_region_scale(values, regions[rows])
    return ExtrapolationModel(min_densities, region_scales)
