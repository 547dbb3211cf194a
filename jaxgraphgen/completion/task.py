"""The input of every completion method: encoded attributes on a graph, and their statistics."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from jaxgraphgen.completion.candidates import Block, CandidateColumns, find_top_sparse_columns
from jaxgraphgen.completion.graph_operators import MAX_DISTANCE, GraphOperators
from jaxgraphgen.encoding import Matrix

type NodeIndices = Int[np.ndarray, " rows"]

# With fewer known values, a held-out score cannot separate a good method from sampling noise.
MIN_VALIDATION_COUNT = 10
# The lower and upper quantile of a 90% prediction interval.
INTERVAL_QUANTILES = 0.05, 0.95
_NORMAL_INTERVAL = -1.645, 1.645

# Dense work is done in blocks of about this many cells, which bounds the memory. The minimum
# keeps the overhead per block small for very wide rows.
_CELLS_PER_BLOCK = 1 << 19
_MIN_BLOCK_ROWS = 16
# Validation nodes × candidate columns stay under this budget, with the node count clipped to this
# range. More nodes give less noisy scores, and take more time.
_VALIDATION_CELL_BUDGET = 6_000_000
_VALIDATION_COUNT_RANGE = 500, 5000
# A table's validation nodes also train its boosted trees, so a narrow table gets more of them: up
# to this many cells, and to this many nodes for each column group.
_TABLE_TRAINING_CELL_BUDGET = 400_000
_MAX_TABLE_TRAINING_COUNT = 40_000
# Nodes × common tags stay under this budget, with the tag count clipped to these bounds. More
# tags raise recall, and the time of prediction in proportion.
_COMMON_CELL_BUDGET = 200_000_000
_MIN_COMMON_TAGS = 192
_MAX_COMMON_TAGS = 8192
# The further tags that are scored for each node: those most frequent within two hops.
_RARE_CANDIDATE_COUNT = 64
# To measure the distances that validation covers, one known node in this many is hidden. A
# distance is covered if this many hidden cells are at least that far from a visible one.
_DISTANCE_FOLD_COUNT = 5
_MIN_CELLS_AT_DISTANCE = 3
# A trend is fitted if this fraction of the nodes is beyond those distances, since it costs a
# breadth-first search. It counts if it explains this fraction of the column's variance.
_MIN_REGION_FRACTION = 0.02
_MIN_TREND_R_SQUARED = 0.25
# Densities are computed for this many column groups at a time, which bounds the memory.
_DENSITY_BLOCK_WIDTH = 16


def split_into_blocks(nodes: NodeIndices, column_count: int) -> list[NodeIndices]:
    """Splits nodes into blocks whose dense rows fit a memory budget.

    Args:
        nodes: Node indices.
        column_count: The width of a dense row.

    Returns:
        Consecutive slices of `nodes`; one empty slice if there are none.
    """
    row_count = max(_MIN_BLOCK_ROWS, _CELLS_PER_BLOCK // column_count)
    return np.split(nodes, range(row_count, len(nodes), row_count))


@dataclass(frozen=True, eq=False)
class CompletionTask:
    """One encoder's output on one graph.

    Methods estimate each node's *candidate* columns. Those are all columns, unless the tag
    vocabulary is large: then they are the most frequent tags, and the rarer ones near the node.

    Attributes:
        operators: The graph's operators.
        values, observed, group_indices, binary, tag_values: As in `EncodedAttributes`.
        seed: Determines the order of the known nodes, and so the cross-validation folds.
        target_nodes: The nodes whose patterns of missing cells validation imitates; all by default.
    """

    operators: GraphOperators
    values: Matrix
    observed: Bool[np.ndarray, "nodes column_groups"]
    group_indices: Int[np.ndarray, " columns"]
    binary: Bool[np.ndarray, " columns"]
    tag_values: sparse.csr_array | None = None
    seed: int = 0
    target_nodes: NodeIndices | None = None

    @property
    def is_tags(self) -> bool:
        """Whether `values` is a sparse matrix of tags, rather than a dense table."""
        return isinstance(self.values, sparse.csr_array)

    @property
    def node_count(self) -> int:
        return len(self.observed)

    @property
    def column_count(self) -> int:
        return len(self.group_indices)

    @property
    def common_count(self) -> int:
        """The number of leading columns that are candidates for every node."""
        limit = _COMMON_CELL_BUDGET // self.node_count
        limit = int(np.clip(limit, _MIN_COMMON_TAGS, _MAX_COMMON_TAGS))
        is_truncated = self.is_tags and self.column_count > limit + _RARE_CANDIDATE_COUNT
        return limit if is_truncated else self.column_count

    @property
    def candidate_count(self) -> int:
        """The number of candidate columns of each node."""
        return min(self.column_count, self.common_count + _RARE_CANDIDATE_COUNT)

    @property
    def candidate_groups(self) -> Int[np.ndarray, " candidates"]:
        """The column group of each candidate, which is the same for all nodes."""
        return self.group_indices[: self.candidate_count]

    @cached_property
    def group_slices(self) -> list[slice]:
        """The columns of each column group."""
        bounds = np.searchsorted(self.group_indices, np.arange(self.observed.shape[1] + 1))
        return [slice(start, stop) for start, stop in pairwise(bounds.tolist())]

    @cached_property
    def known(self) -> Bool[np.ndarray, " nodes"]:
        """Which nodes have at least one observed column group."""
        return np.asarray(self.observed.any(axis=1))

    @cached_property
    def reachable(self) -> Bool[np.ndarray, " nodes"]:
        """Which nodes have a known node in their component."""
        return self.operators.find_reachable_nodes(self.known)

    @cached_property
    def observed_indicator(self) -> Float[np.ndarray, "nodes column_groups"]:
        """`observed` as floats, for products with sparse matrices."""
        return self.observed.astype(np.float32)

    @cached_property
    def observed_counts(self) -> Int[np.ndarray, " column_groups"]:
        """The number of nodes at which each column group is observed."""
        return self.observed.sum(axis=0)

    @cached_property
    def column_sums(self) -> Float[np.ndarray, " columns"]:
        """The sum of each column, which for a tag is the number of nodes that have it."""
        return self.values.sum(axis=0, dtype=np.float64)

    @cached_property
    def column_means(self) -> Float[np.ndarray, " columns"]:
        """The mean of each column's observed values."""
        counts = np.maximum(self.observed_counts, 1)[self.group_indices]
        return (self.column_sums / counts).astype(np.float32)

    @cached_property
    def tag_counts(self) -> Float[np.ndarray, " nodes"]:
        """Each node's number of tags."""
        return self.values.sum(axis=1)

    @cached_property
    def shuffled_nodes(self) -> NodeIndices:
        """The known nodes in random order."""
        order = np.random.default_rng(self.seed).permutation(self.node_count)
        return order[self.known[order]]

    @cached_property
    def validation_nodes(self) -> NodeIndices:
        """The known nodes to cross-validate on: all, or a sample that covers every column group."""
        limit = np.clip(_VALIDATION_CELL_BUDGET // self.candidate_count, *_VALIDATION_COUNT_RANGE)
        if not self.is_tags:
            training_count = _TABLE_TRAINING_CELL_BUDGET // self.column_count
            limit = max(limit, min(training_count, _MAX_TABLE_TRAINING_COUNT))
        is_selected = np.zeros(len(self.shuffled_nodes), bool)
        for is_observed in self.observed.T:
            is_selected[np.flatnonzero(is_observed[self.shuffled_nodes])[:limit]] = True
        return self.shuffled_nodes[is_selected]

    @cached_property
    def excess_distances(self) -> Int[np.ndarray, "nodes column_groups"]:
        """The hops from a cell to the nearest observed one, beyond those that validation covers."""
        hidden, visible = self.shuffled_nodes[::_DISTANCE_FOLD_COUNT], self.observed.copy()
        visible[hidden] = False
        distances = self.operators.compute_distances(visible)[hidden] * self.observed[hidden]
        one_hop = np.ones((_MIN_CELLS_AT_DISTANCE, distances.shape[1]), np.int8)
        distances = np.vstack([distances * (distances < MAX_DISTANCE), one_hop])
        covered = np.sort(distances, axis=0)[-_MIN_CELLS_AT_DISTANCE]
        distances = self.operators.compute_distances(self.observed)
        return np.where(distances < MAX_DISTANCE, (distances - covered).clip(0), distances)

    @cached_property
    def observed_densities(self) -> Float[np.ndarray, "nodes column_groups"]:
        """The weighted fraction of other nodes within two hops that are observed; NaN if none."""
        adjacency = self.operators.normalized_adjacency
        return_weights = adjacency.power(2).sum(axis=1)[:, None]

        def sum_within_two_hops(indicator: np.ndarray) -> np.ndarray:
            return adjacency @ (indicator + adjacency @ indicator) - return_weights * indicator

        totals = sum_within_two_hops(np.ones_like(return_weights))
        totals[totals <= 0] = np.nan
        densities = np.empty(self.observed.shape, np.float16)
        for start in range(0, densities.shape[1], _DENSITY_BLOCK_WIDTH):
            groups = slice(start, start + _DENSITY_BLOCK_WIDTH)
            sums = sum_within_two_hops(self.observed_indicator[:, groups])
            densities[:, groups] = sums.clip(0) / totals
        return densities

    @cached_property
    def marginal_intervals(self) -> Float[np.ndarray, "2 columns"]:
        """The `INTERVAL_QUANTILES` of each centered column of a table, on the validation nodes."""
        centered = self.get_visible_cells(self.validation_nodes) - self.column_means
        # Two pseudo-observations give an interval to a column that has no value.
        centered = np.vstack([centered, np.outer(_NORMAL_INTERVAL, np.ones(self.column_count))])
        return np.nanquantile(centered, INTERVAL_QUANTILES, axis=0).astype(np.float32)

    @cached_property
    def remote_trends(self) -> Float[np.ndarray, "3 columns"]:
        """Each number's linear trend towards its cells with `excess_distances`; NaN if it has none.

        The rows are its value at an excess of 0, its change per hop, and its interval's radius.
        """
        trends = np.full((3, self.column_count), np.nan, np.float32)
        is_remote = (self.excess_distances > 0) & self.reachable[:, None]
        has_region = is_remote.mean(axis=0) >= _MIN_REGION_FRACTION
        columns = np.flatnonzero(has_region[self.group_indices] & ~self.binary)
        if not len(columns):
            return trends
        nodes, groups = self.validation_nodes, self.group_indices[columns]
        distances = self.operators.compute_distances(is_remote[:, groups])[nodes]
        is_usable = self.observed[nodes][:, groups] & (distances < MAX_DISTANCE)
        for column, depths, rows in zip(columns, distances.T, is_usable.T, strict=True):
            excesses, values = 1.0 - depths[rows], self.values[nodes[rows], column]
            if len(values) >= MIN_VALIDATION_COUNT and np.ptp(excesses) and np.ptp(values):
                slope, intercept = np.polyfit(excesses, values, 1)
                variance = np.var(values - slope * excesses)
                if variance <= (1 - _MIN_TREND_R_SQUARED) * values.var():
                    trends[:, column] = intercept, slope, _NORMAL_INTERVAL[1] * np.sqrt(variance)
        return trends

    @cached_property
    def _rare_values(self) -> sparse.csr_array:
        return self.values[:, self.common_count :]

    def select_candidates(self, nodes: NodeIndices) -> CandidateColumns:
        """Returns the candidate columns of `nodes`, which do not depend on their own tags."""
        if self.common_count == self.column_count:
            return CandidateColumns(self.column_count, np.zeros((len(nodes), 0), int))
        weights = self.operators.compute_two_hop_weights(nodes)
        weights = weights + self.operators.normalized_adjacency[nodes]
        rare_columns = find_top_sparse_columns(weights @ self._rare_values, _RARE_CANDIDATE_COUNT)
        return CandidateColumns(self.common_count, self.common_count + rare_columns)

    def get_targets(self, nodes: NodeIndices) -> Block:
        """Returns the values of `nodes` in their candidate columns; 0 where unobserved."""
        return self.select_candidates(nodes).gather_entries(self.values[nodes])

    def get_observed_cells(self, nodes: NodeIndices) -> Bool[np.ndarray, "rows candidates"]:
        """Returns which candidate columns of `nodes` are observed."""
        return self.observed[nodes][:, self.candidate_groups]

    def get_visible_cells(self, nodes: NodeIndices) -> Block:
        """Returns the rows of a table at `nodes`, with NaN where unobserved."""
        return np.where(self.get_observed_cells(nodes), self.values[nodes], np.float32(np.nan))

    def sum_by_group(self, cells: Block) -> Float[np.ndarray, "rows column_groups"]:
        """Sums each row of `cells` within each column group."""
        return np.add.reduceat(cells, [columns.start for columns in self.group_slices], axis=1)
