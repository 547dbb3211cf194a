"""Correction of a table's graph-based estimates by the other cells of each row."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.completion.uncertainty.residual_factors import ResidualFactorModel

type GroupMask = Bool[np.ndarray, "rows column_groups"]

# A number's residuals are clipped at this multiple of the width of its marginal interval, so that
# one outlier does not determine the column's correlations.
_MAX_RESIDUAL_IN_INTERVAL_WIDTHS = 2
# Validation hides the column groups in this many folds. More folds leave more of each row visible,
# and each costs one conditioning.
_COLUMN_FOLD_COUNT = 8
_ROW_PART_COUNT = 4
_EPSILON = 1e-9


class ConditionalEstimate(NamedTuple):
    """Estimates given the graph and the visible cells of the row.

    Attributes:
        mean: The corrected estimate.
        variance_fraction: The fraction of the residual variance that the row does not explain.
        neighbor_count: The weighted number of neighbors at which the cell's column is observed.
    """

    mean: Block
    variance_fraction: Block
    neighbor_count: Block

    def select_cells(
        self, rows: np.ndarray | slice = slice(None), columns: slice = slice(None)
    ) -> ConditionalEstimate:
        """Indexes every field by `rows` and `columns`."""
        return ConditionalEstimate(*(field[rows, columns] for field in self))


class HeldOutRows(NamedTuple):
    """Validation nodes, whose column groups are hidden fold by fold.

    Attributes:
        column_folds: The fold in which each cell is hidden and estimated.
        visible: The cells that are visible in each fold.
    """

    nodes: NodeIndices
    column_folds: Int[np.ndarray, "rows column_groups"]
    visible: Bool[np.ndarray, "folds rows column_groups"]

    def take_rows(self, rows: np.ndarray) -> HeldOutRows:
        """Selects some of the nodes."""
        return HeldOutRows(self.nodes[rows], self.column_folds[rows], self.visible[:, rows])

    def get_visible_groups(self, group: int) -> GroupMask:
        """Returns the cells from which each node's cell in column group `group` is estimated."""
        return self.visible[self.column_folds[:, group], np.arange(len(self.nodes))]


def compute_residuals(task: CompletionTask, cells: Block, means: Block) -> Block:
    """Computes winsorized residuals.

    Args:
        task: An encoded table.
        cells: Some rows' values, NaN where not visible.
        means: An estimator's estimates for them.

    Returns:
        `cells` minus `means`, or 0 where not visible.
    """
    limits = _MAX_RESIDUAL_IN_INTERVAL_WIDTHS * np.ptp(task.marginal_intervals, axis=0)
    limits = np.where(task.binary, np.float32(np.inf), limits)
    return np.where(np.isnan(cells), 0, np.clip(cells - means, -limits, limits))


def condition_on_rows(
    task: CompletionTask,
    nodes: NodeIndices,
    means: Block,
    residual_model: ResidualFactorModel,
    cells: Block,
) -> ConditionalEstimate:
    """Corrects estimates by the residuals of the visible cells.

    Args:
        task: An encoded table.
        nodes: The rows.
        means: An estimator's estimates for them.
        residual_model: The correlations of that estimator's residuals.
        cells: The values to condition on, NaN where not visible.

    Returns:
        Estimates that are valid for the cells that are not visible.
    """
    corrections, variance_fractions = residual_model.predict_residuals(
        compute_residuals(task, cells, means), ~np.isnan(cells)
    )
    neighbor_counts = task.operators.neighbor_weights[0][nodes] @ task.observed_indicator
    return ConditionalEstimate(
        means + corrections, variance_fractions, neighbor_counts[:, task.group_indices]
    )


def _simulate_missingness(
    rng: np.random.Generator, observed: GroupMask, patterns: GroupMask
) -> GroupMask:
    """Hides what `patterns` lacks, but keeps enough cells to offset the rows' own missing ones."""
    has_observed = patterns.any(axis=1, keepdims=True)
    target_rates = patterns.sum(axis=0) / max(has_observed.sum(), 1)
    missing_odds = 1 / observed.mean(axis=0).clip(_EPSILON) - 1
    keep_rates = target_rates * missing_odds / (1 - target_rates).clip(_EPSILON)
    return observed & (patterns | (has_observed & (rng.random(patterns.shape) < keep_rates)))


def simulate_held_out_rows(task: CompletionTask, nodes: NodeIndices) -> HeldOutRows:
    """Shows each observed cell as much of its row as rows that lack that cell have.

    Args:
        task: An encoded table.
        nodes: Validation nodes.

    Returns:
        Their visible cells.
    """
    rng, group_count = np.random.default_rng(task.seed), len(task.group_slices)
    fold_count = min(group_count, _COLUMN_FOLD_COUNT)
    targets = np.arange(task.node_count) if task.target_nodes is None else task.target_nodes
    visible = np.zeros((fold_count, len(nodes), group_count), bool)
    column_folds = np.zeros((len(nodes), group_count), np.int8)
    # Each part of the rows has its own column folds, so no two groups are always hidden together.
    for rows in np.array_split(np.arange(len(nodes)), min(len(nodes), _ROW_PART_COUNT) or 1):
        column_folds[rows] = folds = rng.permutation(group_count) % fold_count
        for fold in range(fold_count if len(rows) else 0):
            hidden = folds == fold
            incomplete = targets[~task.observed[:, hidden].all(axis=1)[targets]]
            patterns = task.observed[
                rng.choice(incomplete if len(incomplete) else nodes, len(rows))
            ]
            observed = task.observed[nodes[rows]]
            visible[fold, rows] = _simulate_missingness(rng, observed, patterns) & ~hidden
    return HeldOutRows(nodes, column_folds, visible)


def condition_held_out_cells(
    task: CompletionTask, rows: HeldOutRows, means: Block, residual_model: ResidualFactorModel
) -> ConditionalEstimate:
    """Estimates each observed cell from the part of its row that is visible to it.

    Args:
        task: An encoded table.
        rows: Validation nodes.
        means: An estimator's held-out estimates for them.
        residual_model: Fitted on other nodes.

    Returns:
        Estimates that are distributed like those of missing cells.
    """
    no_cells = np.full_like(means, np.nan)
    estimate = condition_on_rows(task, rows.nodes, means, residual_model, no_cells)
    if not residual_model.loadings.size:
        return estimate
    for fold, visible in enumerate(rows.visible):
        cells = np.where(visible[:, task.group_indices], task.values[rows.nodes], np.nan)
        fold_estimate = condition_on_rows(task, rows.nodes, means, residual_model, cells)
        is_in_fold = (rows.column_folds == fold)[:, task.group_indices]
        for field, fold_field in zip(estimate, fold_estimate, strict=True):
            field[is_in_fold] = fold_field[is_in_fold]
    return estimate
