"""The tree of a hierarchical softmax (Morin and Bengio, 2005) over the nodes of a graph.

A step's label selects a root. Each level then selects one of a row's children, and the last level's
children are nodes. Nodes that are close in the graph share rows. With one root and one level, this
is the paper's flat softmax.
"""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy import sparse

from jaxgraphgen.shadowcast.distributions import round_up_width
from jaxgraphgen.shadowcast.padding import pad_rows, round_up_size
lazy from jaxgraphgen.metrics.communities import find_communities  # a saved model has its tree

# Nodes are ordered by nested communities. The first have about `_FINEST_COMMUNITY_SIZE` nodes, and
# each later pass divides Louvain's resolution by `_COARSENING_FACTOR`, down to `_MIN_RESOLUTION`.
# More passes follow the graph more closely, and each costs a run of Louvain.
_FINEST_COMMUNITY_SIZE = 8
_COARSENING_FACTOR = 4
_MIN_RESOLUTION = 0.25
# The degree that an isolated node counts as: rarely drawn, unless its whole group is isolated.
_ISOLATED_NODE_DEGREE = 1e-4
# The smallest padded sizes. All graphs within them share one compiled program.
_MIN_GROUP_COUNT, _MIN_ROW_COUNT, _MIN_NODE_COUNT = 16, 64, 256


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SoftmaxTree:
    """The rows of all levels in one table, the roots first.

    A tree of several levels is padded with groups, rows and nodes that are never reached.

    Attributes:
        roots: Each label's row.
        children: Row indices, or node indices at the last level. A short row repeats its last one.
        prior_logits: The logits before training; -inf at the repeats.
        paths: Each node's path from its root, as flat indices into `children`.
    """

    roots: Int[Array, " groups"]
    children: Int[Array, "rows width"]
    prior_logits: Float[Array, "rows width"]
    paths: Int[Array, "nodes depth"]

    @property
    def node_count(self) -> int:
        """The number of nodes, padding included."""
        return self.paths.shape[0]

    @property
    def group_count(self) -> int:
        """The number of labels, padding included."""
        return self.roots.shape[0]

    @property
    def depth(self) -> int:
        """The number of choices that select a node."""
        return self.paths.shape[1]

    @property
    def width(self) -> int:
        """The number of options in each choice."""
        return self.children.shape[1]

    def average_subtrees(
        self, values: Float[Array, "nodes size"]
    ) -> Float[Array, "rows width size"]:
        """Returns the mean of `values` over the nodes under each child."""
        child_count = self.children.size
        counts = jnp.zeros(child_count, values.dtype).at[self.paths].add(1)
        sums = jnp.zeros((child_count, values.shape[1]), values.dtype)
        sums = sums.at[self.paths].add(values[:, None])
        return (sums / jnp.maximum(counts, 1)[:, None]).reshape(*self.children.shape, -1)


def build_softmax_tree(
    adjacency: sparse.csr_array,
    labels: Int[np.ndarray, " nodes"],
    group_count: int,
    branching: int,
    constrain_labels: bool,
) -> SoftmaxTree:
    """Builds the tree for a graph, on the host.

    Args:
        adjacency: The symmetric 0/1 adjacency.
        labels: Each node's group index.
        group_count: The number of groups.
        branching: The number of children per row, or 0 for one level.
        constrain_labels: Whether each group has a root of its own.

    Returns:
        A tree of NumPy arrays. Its prior is proportional to degree, or uniform with one level.
    """
    roots = np.arange(group_count) if constrain_labels else np.zeros(group_count, int)
    node_roots = roots[labels]
    root_sizes = np.bincount(node_roots, minlength=roots.max() + 1)
    depth, width = _choose_tree_shape(int(root_sizes.max()), branching)
    order = np.lexsort([*(_find_nested_communities(adjacency) if depth > 1 else []), node_roots])
    paths = np.empty((len(labels), depth), np.int32)
    paths[order] = _assign_paths(root_sizes, depth, width)
    row_count = max(int(paths.max()) // width + 1, len(root_sizes))
    degrees = np.maximum(np.diff(adjacency.indptr), _ISOLATED_NODE_DEGREE)
    node_masses = degrees if branching else np.ones(len(labels))
    flat_masses = np.bincount(paths.ravel(), np.repeat(node_masses, depth), row_count * width)
    masses = flat_masses.reshape(row_count, width)
    children, prior_logits = _build_children(paths, masses > 0), _compute_prior_logits(masses)
    arrays = roots.astype(np.int32), children, prior_logits, paths
    return SoftmaxTree(*(_pad_tree(*arrays) if branching else arrays))


def _pad_tree(
    roots: np.ndarray, children: np.ndarray, prior_logits: np.ndarray, paths: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Adds unreachable groups, rows and nodes. The added nodes' paths point into an added row."""
    row_count = round_up_size(len(children) + 1, _MIN_ROW_COUNT)
    return (
        pad_rows(roots, round_up_size(len(roots), _MIN_GROUP_COUNT)),
        pad_rows(children, row_count),
        pad_rows(prior_logits, row_count),
        pad_rows(paths, round_up_size(len(paths), _MIN_NODE_COUNT), children.size),
    )


def _choose_tree_shape(max_root_size: int, branching: int) -> tuple[int, int]:
    """Returns the depth and width that hold `max_root_size` nodes under one root."""
    if not branching:
        return 1, round_up_width(max_root_size)
    depth = 2
    while branching**depth < max_root_size:
        depth += 1
    return depth, branching


def _find_nested_communities(adjacency: sparse.csr_array) -> list[Int[np.ndarray, " nodes"]]:
    """Returns each node's community at ever coarser levels, each a union of the previous ones."""
    levels: list[np.ndarray] = []
    membership, coarsened = np.arange(adjacency.shape[0]), adjacency
    resolution = adjacency.shape[0] / _FINEST_COMMUNITY_SIZE / _COARSENING_FACTOR
    while not levels or resolution > _MIN_RESOLUTION:
        communities = find_communities(coarsened, resolution)
        membership = communities[membership]
        levels.append(membership)
        indicator = sparse.csr_array(
            (np.ones(len(communities), np.float32), (np.arange(len(communities)), communities))
        )
        coarsened = indicator.T @ coarsened @ indicator
        resolution /= _COARSENING_FACTOR
    return levels


def _assign_paths(
    root_sizes: Int[np.ndarray, " roots"], depth: int, width: int
) -> Int[np.ndarray, "nodes depth"]:
    """Returns the paths of nodes that are sorted by root."""
    node_roots = np.repeat(np.arange(len(root_sizes)), root_sizes)
    ranks = np.arange(len(node_roots)) - (np.cumsum(root_sizes) - root_sizes)[node_roots]
    levels, used_row_count = [], 0
    for level in range(depth):
        nodes_per_row = width ** (depth - level)
        row_counts = np.maximum(-(-root_sizes // nodes_per_row), 1)
        first_rows = used_row_count + np.cumsum(row_counts) - row_counts
        levels.append(first_rows[node_roots] * width + ranks // (nodes_per_row // width))
        used_row_count += row_counts.sum()
    return np.column_stack(levels)


def _build_children(
    paths: Int[np.ndarray, "nodes depth"], occupied: Bool[np.ndarray, "rows width"]
) -> Int[np.ndarray, "rows width"]:
    children = np.zeros(occupied.shape, np.int32)
    targets = np.column_stack([paths[:, 1:] // occupied.shape[1], np.arange(len(paths))])
    children.reshape(-1)[paths] = targets
    last_children = np.take_along_axis(children, occupied.sum(axis=1, keepdims=True) - 1, axis=1)
    return np.where(occupied, children, last_children)


def _compute_prior_logits(
    masses: Float[np.ndarray, "rows width"],
) -> Float[np.ndarray, "rows width"]:
    ratios = masses / np.maximum(masses.max(axis=1, keepdims=True), math.ulp(0))
    with np.errstate(divide="ignore"):
        return np.log(ratios).astype(np.float32)
