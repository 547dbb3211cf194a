"""The sparse operators and node features that completion derives from a graph's edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from jaxgraphgen.completion.linear_algebra import orthonormalize_columns
from jaxgraphgen.graph import Graph

type NodeMask = Bool[np.ndarray, " nodes"]

# Breadth-first search stops here, which bounds its time on path-like graphs.
MAX_DISTANCE = 32
# Two-hop walks skip intermediate nodes above this degree, which would make their rows dense.
_MAX_INTERMEDIATE_DEGREE = 100
# In a neighborhood vector, a node's weight is (degree + 1) to this power: sharing a hub is weaker
# evidence of similarity than sharing another neighbor.
_HUB_DISCOUNT_EXPONENT = -0.25
# The spectral embedding's width and its subspace iterations. Time is linear in both.
_SPECTRAL_RANK = 48
_SPECTRAL_ITERATIONS = 4
# The degree at which a node's spectral embedding has length ½.
_SPECTRAL_SHRINKAGE_DEGREE = 5
# A weight is at least this fraction of the largest, so that its reciprocal cannot overflow.
_MIN_RELATIVE_WEIGHT = 1e-200
# Dividing by a smaller entry of the leading eigenvector would amplify a solver's error.
_EIGENVECTOR_RANGE = 0.1, 10
_EPSILON = 1e-9


def _scale_matrix(
    matrix: sparse.csr_array,
    row_scales: Float[np.ndarray, " nodes"],
    column_scales: Float[np.ndarray, " nodes"],
) -> sparse.csr_array:
    """Returns diag(`row_scales`) · `matrix` · diag(`column_scales`), in float32 and int32."""
    data = matrix.data * np.repeat(row_scales, np.diff(matrix.indptr))
    data = (data * column_scales[matrix.indices]).astype(np.float32)
    indices, indptr = (x.astype(np.int32, copy=False) for x in (matrix.indices, matrix.indptr))
    return sparse.csr_array((data, indices, indptr), shape=matrix.shape)


def _compute_mean_weights(matrix: sparse.csr_array) -> Float[np.ndarray, " nodes"]:
    """Returns the mean of each row's stored entries; 1 for an empty row."""
    counts = np.diff(matrix.indptr)
    return np.where(counts > 0, matrix.sum(axis=1) / np.maximum(counts, 1), 1.0)


def _normalize_mean_weights(matrix: sparse.csr_array) -> sparse.csr_array:
    return _scale_matrix(matrix, 1 / _compute_mean_weights(matrix), np.ones(matrix.shape[0]))


@dataclass(frozen=True, eq=False)
class GraphOperators:
    """A graph's operators, each built on first use. None depends on the unit of the weights."""

    graph: Graph

    @cached_property
    def _scaled_adjacency(self) -> sparse.csr_array:
        adjacency = self.graph.adjacency.astype(np.float64, copy=False)
        if not (self.graph.weighted and adjacency.nnz):
            return adjacency
        # SciPy's own division multiplies by the reciprocal, which overflows for a subnormal.
        weights = (adjacency.data / adjacency.data.max()).clip(_MIN_RELATIVE_WEIGHT)
        return sparse.csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape)

    @cached_property
    def _symmetric_adjacency(self) -> sparse.csr_array:
        adjacency = self._scaled_adjacency
        return (adjacency + adjacency.T).tocsr() if self.graph.directed else adjacency

    @cached_property
    def degrees(self) -> Int[np.ndarray, " nodes"]:
        """Each node's number of neighbors, in either direction."""
        return np.diff(self._symmetric_adjacency.indptr)

    @cached_property
    def self_loop_weights(self) -> Float[np.ndarray, " nodes"]:
        """The diagonal of S. Before normalization, a self-loop has its node's mean edge weight."""
        return (1 / (self.degrees + 1)).astype(np.float32)

    @cached_property
    def _strengths(self) -> Float[np.ndarray, " nodes"]:
        """The row sums of A + I."""
        return _compute_mean_weights(self._symmetric_adjacency) * (self.degrees + 1)

    @cached_property
    def leading_eigenvector(self) -> Float[np.ndarray, " nodes"]:
        """The eigenvector D^½ 1 of S, divided by its median, with extreme entries clipped."""
        roots = np.sqrt(self._strengths)
        return (roots / np.median(roots)).clip(*_EIGENVECTOR_RANGE).astype(np.float32)

    @cached_property
    def normalized_adjacency(self) -> sparse.csr_array:
        """S without its diagonal."""
        scales = self._strengths**-0.5
        return _scale_matrix(self._symmetric_adjacency, scales, scales)

    @cached_property
    def propagation_matrix(self) -> sparse.csr_array:
        """S = D^-½ (A + I) D^-½ (Kipf and Welling, 2017), where A ignores direction."""
        return self.normalized_adjacency + sparse.diags_array(self.self_loop_weights)

    @cached_property
    def _non_hub_propagation_matrix(self) -> sparse.csr_array:
        is_included = self.degrees <= _MAX_INTERMEDIATE_DEGREE
        matrix = _scale_matrix(self.propagation_matrix, is_included, np.ones(len(self.degrees)))
        matrix.eliminate_zeros()
        return matrix

    def compute_two_hop_weights(self, nodes: Int[np.ndarray, " rows"]) -> sparse.csr_array:
        """Computes rows of S² that do not depend on a node's own attributes.

        Args:
            nodes: The indices of the rows.

        Returns:
            The rows, without walks that start with a self-loop, are closed, or pass through a hub.
        """
        weights = self.normalized_adjacency[nodes] @ self._non_hub_propagation_matrix
        weights.data[weights.indices == nodes.repeat(np.diff(weights.indptr))] = 0
        weights.eliminate_zeros()
        return weights

    @cached_property
    def neighbor_weights(self) -> tuple[sparse.csr_array, ...]:
        """Variants of the adjacency, in each of which a row's entries have mean 1.

        The first is the symmetric, weighted one. A weighted graph adds the unweighted one, and a
        directed graph those of out-neighbors and of in-neighbors.
        """
        variants = [self._symmetric_adjacency]
        if self.graph.weighted:
            variants.append(self.graph.undirected_adjacency)
        if self.graph.directed:
            variants += [self._scaled_adjacency, self._scaled_adjacency.T.tocsr()]
        return tuple(map(_normalize_mean_weights, variants))

    @cached_property
    def neighborhood_vectors(self) -> sparse.csr_array:
        """Each node's closed neighborhood as a unit row, so that inner products are cosines."""
        weights = (self.degrees + 1.0) ** _HUB_DISCOUNT_EXPONENT
        matrix = self.neighbor_weights[0] + sparse.eye_array(len(weights), dtype=np.float32)
        return _scale_matrix(matrix, (matrix.power(2) @ weights**2) ** -0.5, weights)

    @cached_property
    def spectral_embedding(self) -> Float[np.ndarray, "nodes rank"]:
        """Each node's direction in the adjacency's leading eigenspace, by subspace iteration.

        It separates the nodes of a dense core, which propagation makes alike. The direction of a
        low-degree node is noisy, so its vector is shorter.
        """
        node_count, adjacency = len(self.degrees), self.graph.undirected_adjacency
        shape = node_count, min(_SPECTRAL_RANK, node_count)
        basis = np.random.default_rng(0).standard_normal(shape, np.float32)
        for _ in range(_SPECTRAL_ITERATIONS):
            basis = orthonormalize_columns(adjacency @ (adjacency @ basis))
        lengths = self.degrees / (self.degrees + _SPECTRAL_SHRINKAGE_DEGREE)
        scales = lengths / (np.linalg.norm(basis, axis=1) + _EPSILON)
        return basis * scales.astype(np.float32)[:, None]

    @cached_property
    def structural_features(self) -> Float[np.ndarray, "nodes features"]:
        """Log degree, whether a node is isolated, and the log mean degree of its neighbors.

        A weighted graph adds log strength, and a directed one the fraction of out-neighbors.
        """
        degrees, adjacency = self.degrees, self.graph.adjacency
        neighbor_degrees = self.neighbor_weights[0] @ degrees / np.maximum(degrees, 1)
        features = [np.log1p(degrees), degrees == 0, np.log1p(neighbor_degrees)]
        if self.graph.weighted:
            median_weight = np.median(self._symmetric_adjacency.data) if adjacency.nnz else 1.0
            features.append(np.log1p(self._symmetric_adjacency.sum(axis=1) / median_weight))
        if self.graph.directed:
            features.append(np.diff(adjacency.indptr) / np.maximum(degrees, 1))
        return np.column_stack(features).astype(np.float32)

    @cached_property
    def _component_indices(self) -> Int[np.ndarray, " nodes"]:
        # In a symmetric matrix the strong components are the components, and SciPy finds them
        # without a transpose.
        return connected_components(self._symmetric_adjacency, connection="strong")[1]

    def _count_sources_in_component(self, sources: NodeMask) -> Float[np.ndarray, " nodes"]:
        return np.bincount(self._component_indices, sources)[self._component_indices]

    def find_reachable_nodes(self, sources: NodeMask) -> NodeMask:
        """Returns the mask of nodes whose component contains one of `sources`."""
        return self._count_sources_in_component(sources) > 0

    def find_isolated_sources(self, sources: NodeMask) -> NodeMask:
        """Returns the mask of those `sources` whose component contains no other."""
        return sources & (self._count_sources_in_component(sources) == 1)

    def compute_distances(
        self, sources: Bool[np.ndarray, "nodes sets"]
    ) -> Int[np.ndarray, "nodes sets"]:
        """Runs a multi-source breadth-first search from several sets of nodes at once.

        Args:
            sources: A mask for each set.

        Returns:
            The hops from each node to the nearest member of each set, at most `MAX_DISTANCE`.
        """
        visited, adjacency = sources.copy(), self.graph.undirected_adjacency.astype(bool)
        distances = np.where(sources, np.int8(0), np.int8(MAX_DISTANCE))
        for distance in range(1, MAX_DISTANCE):
            rows = np.flatnonzero(~visited.all(axis=1))
            frontier = (adjacency[rows] @ visited) & ~visited[rows]
            if not frontier.any():
                break
            distances[rows] = np.where(frontier, distance, distances[rows])
            visited[rows] |= frontier
        return distances
