"""Statistics of a graph that one edge changes by a bounded amount.

Two graphs are *neighboring* if one has one more edge. docs/privacy.md proves each sensitivity.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.graph import Graph
from jaxgraphgen.jit import njit
from jaxgraphgen.metrics.cycles import compute_clustering_per_triangle
from jaxgraphgen.metrics.mixing import get_label_codes

DEGREE_SENSITIVITY = 2
# The most that one edge may contribute to the sum of the local clustering coefficients. A higher
# cap loses less of the sum, and needs more noise.
_MAX_EDGE_LOAD = 2
# The sum is an integer in units of 1 / this. One more unit of sensitivity covers each of the
# rounding and the floating-point error.
CLUSTERING_SCALE = 100
CLUSTERING_SENSITIVITY = (_MAX_EDGE_LOAD + 2) * CLUSTERING_SCALE + 2
# Rows of the squared adjacency that are computed at once, which bounds memory.
_ROW_BATCH_SIZE = 64


def sort_degrees_by_group(graph: Graph) -> Int[np.ndarray, " nodes"]:
    """List the degrees, with L1 sensitivity `DEGREE_SENSITIVITY`.

    Args:
        graph: A graph in which every node is labeled. Direction is ignored.

    Returns:
        The degrees, sorted by group and then by value.
    """
    return graph.degrees[np.lexsort((graph.degrees, get_label_codes(graph)[0]))]


def count_mutual_pairs(graph: Graph) -> int:
    """Count the reciprocated pairs, with sensitivity 1.

    Args:
        graph: A directed graph.

    Returns:
        The number of pairs of nodes with an edge in each direction.
    """
    return graph.num_edges - graph.undirected_adjacency.nnz // 2


def count_max_common_neighbors(adjacency: sparse.csr_array) -> int:
    """Find the local sensitivity of the triangle count, which itself has sensitivity 1.

    Args:
        adjacency: A symmetric 0/1 matrix.

    Returns:
        The largest number of common neighbors of two distinct nodes, adjacent or not.
    """
    degrees, max_count = np.diff(adjacency.indptr), 0
    order = np.argsort(-degrees)
    rows = adjacency[order].astype(np.int32)
    columns = rows.T.tocsr()
    for start in range(0, len(order), _ROW_BATCH_SIZE):
        if degrees[order[start]] <= max_count:
            break
        counts = (rows[start : start + _ROW_BATCH_SIZE] @ columns).tocoo()
        max_count = max(max_count, counts.data[counts.row + start != counts.col].max(initial=0))
    return int(max_count)


def sum_capped_clustering(graph: Graph) -> int:
    """Sum the local clustering coefficients, with sensitivity `CLUSTERING_SENSITIVITY`.

    Each triangle's contribution to a node is charged to the opposite edge, and no edge counts for
    more than `_MAX_EDGE_LOAD`.

    Args:
        graph: Any graph. Direction is ignored.

    Returns:
        The sum, times `CLUSTERING_SCALE`.
    """
    adjacency, weights = graph.undirected_adjacency, compute_clustering_per_triangle(graph.degrees)
    loads = _compute_edge_loads(adjacency.indptr, adjacency.indices, weights)
    return round(np.minimum(loads, _MAX_EDGE_LOAD).sum() * CLUSTERING_SCALE)


@njit(nogil=True)
def _compute_edge_loads(
    indptr: Int[np.ndarray, " nodes+1"],
    indices: Int[np.ndarray, " half_edges"],
    weights: Float[np.ndarray, " nodes"],
) -> Float[np.ndarray, " half_edges"]:
    """Sum the weights of each edge's common neighbors, in the entry of its higher-degree end."""
    loads, marked_by = np.zeros(len(indices)), np.full(len(weights), -1)
    for node in range(len(weights)):
        for entry in range(indptr[node], indptr[node + 1]):
            marked_by[indices[entry]] = node
        rank = indptr[node + 1] - indptr[node], np.int64(node)
        for entry in range(indptr[node], indptr[node + 1]):
            other = np.int64(indices[entry])
            if (indptr[other + 1] - indptr[other], other) < rank:
                for third in indices[indptr[other] : indptr[other + 1]]:
                    loads[entry] += weights[third] * (marked_by[third] == node)
    return loads
