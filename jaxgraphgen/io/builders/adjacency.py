"""Construction of a simple graph from listed edges, which may repeat or be self-loops."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from numpy.typing import DTypeLike
from scipy import sparse

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.graph import Graph
from jaxgraphgen.limits import check_limit

Endpoints = Int[np.ndarray, " edges"]
Weights = Float[np.ndarray, " edges"]

# The relative difference up to which an undirected list mirrors an edge, so that the two weights
# are not summed. It allows for float32 results that were printed with six digits.
_MIRROR_TOLERANCE = 2e-5
# The relative asymmetry of a few float32 operations. It applies to float64 too, since libraries
# widen float32 results. A larger value would take more directed graphs for undirected ones.
_FLOAT32_TOLERANCE = 8 * float(np.finfo(np.float32).eps)
# The same for 16-bit floats, in machine epsilons: two roundings in each direction.
_HALF_PRECISION_EPSILONS = 2


def build_simple_graph(
    ids: pd.Index, sources: Endpoints, targets: Endpoints, weights: Weights | None, directed: bool
) -> Graph:
    """Build a graph without parallel edges, self-loops or edges of weight 0.

    Parallel edges become one edge with the sum of their weights, unless an undirected list gives
    every edge once in each direction with equal weights.

    Args:
        ids: The node ids.
        sources, targets: The endpoints of each listed edge, as indices into `ids`.
        weights: The weight of each listed edge, or None for an unweighted graph.
        directed: Whether (a, b) and (b, a) are different edges.

    Returns:
        A graph on all of `ids`, whose notes count the merged and dropped edges. It does not depend
        on the order of the edges.

    Raises:
        InputError: If a retained weight is negative or not finite, or there are too many nodes.
    """
    check_limit(len(ids), "nodes", "The graph")
    notes = []
    is_retained = sources != targets
    if self_loop_count := (~is_retained).sum():
        notes.append(f"Dropped {format_count(self_loop_count, 'self-loop')}.")
    if weights is not None:
        weights = weights.astype(np.float64, copy=False)
        _check_weights(ids, sources, targets, np.where(is_retained, weights, 0))
        if zero_count := (is_retained & (weights == 0)).sum():
            notes.append(f"Dropped {format_count(zero_count, 'edge')} of weight 0; the nodes stay.")
        is_retained &= weights > 0
    adjacency = _sum_parallel_edges(
        len(ids),
        sources[is_retained].astype(np.int32),
        targets[is_retained].astype(np.int32),
        np.ones(is_retained.sum()) if weights is None else weights[is_retained],
    )
    merge_rule = "each counts once" if weights is None else "their weights are summed"
    if repeat_count := is_retained.sum() - adjacency.nnz:
        notes.append(f"Merged {format_count(repeat_count, 'repeated pair')}; {merge_rule}.")
    if weights is None:
        adjacency.data[:] = 1
    if not directed:
        adjacency, direction_notes = _merge_directions(adjacency, merge_rule)
        notes += direction_notes
    if weights is None:
        adjacency.data[:] = 1
    elif not np.isfinite(adjacency.data).all():
        raise InputError("The sum of the weights overflows. Divide them by a common factor.")
    return Graph(ids, adjacency, directed, weights is not None, notes=tuple(notes))


def symmetrize_close_weights(
    adjacency: sparse.csr_array,
    dtype: DTypeLike = np.float64,
    tolerance: float = _FLOAT32_TOLERANCE,
) -> sparse.csr_array | None:
    """Make a matrix exactly symmetric, if it is symmetric within rounding.

    Args:
        adjacency: A square matrix with sorted indices and positive entries.
        dtype: The type in which the entries were given. Integers that it holds exactly are counts,
            which must be equal.
        tolerance: The largest relative difference of other entries, unless `dtype` needs more.

    Returns:
        The elementwise maximum of the matrix and its transpose, or None if they differ by more.
    """
    epsilon = float(np.spacing(np.ones((), float if np.dtype(dtype).kind in "biu" else dtype)))
    are_counts = ((adjacency.data % 1 == 0) & (adjacency.data < 1 / epsilon)).all()
    tolerance = 0 if are_counts else max(tolerance, _HALF_PRECISION_EPSILONS * epsilon)
    transpose = adjacency.T.tocsr()
    symmetric = adjacency.maximum(transpose)
    is_close = symmetric.nnz == adjacency.nnz and np.allclose(
        adjacency.data, transpose.data, rtol=tolerance, atol=0
    )
    return symmetric if is_close else None


def _check_weights(ids: pd.Index, sources: Endpoints, targets: Endpoints, weights: Weights) -> None:
    if len(invalid := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        edge = invalid[0]
        source, target = format_value(ids[sources[edge]]), format_value(ids[targets[edge]])
        raise InputError(
            f"The edge from {source} to {target} has the weight {weights[edge]:g}. Give every edge "
            "a finite weight of 0 or more, or ignore the weights: --weight none for a file, "
            "weight=None for NetworkX or igraph."
        )


def _sum_parallel_edges(
    node_count: int, sources: Endpoints, targets: Endpoints, weights: Weights
) -> sparse.csr_array:
    """Return the total weight of each ordered pair, independently of the order of the edges."""
    shape = (node_count, node_count)
    matrix = sparse.coo_array((weights, (sources, targets)), shape).tocsr()
    if matrix.nnz == len(weights) or (weights % 1 == 0).all():
        return matrix
    # Rounding depends on the order of summation, and `bincount` adds in the order given.
    order = np.argsort(weights)
    pair_keys = sources[order] * np.int64(node_count) + targets[order]
    pair_indices = np.unique(pair_keys, return_inverse=True)[1]
    totals = np.bincount(pair_indices, weights[order])
    return sparse.csr_array((totals, matrix.indices, matrix.indptr), shape)


def _merge_directions(
    adjacency: sparse.csr_array, merge_rule: str
) -> tuple[sparse.csr_array, list[str]]:
    """Return the undirected matrix, and a note on the pairs listed in both directions."""
    total = adjacency + adjacency.T.tocsr()
    reciprocal_count = adjacency.nnz - total.nnz // 2
    if reciprocal_count == 0:
        return total, []
    note = f"Merged {format_count(reciprocal_count, 'pair')} listed in both directions"
    if (symmetric := symmetrize_close_weights(adjacency, tolerance=_MIRROR_TOLERANCE)) is not None:
        return symmetric, [f"{note}; the list mirrors every edge."]
    return total, [f"{note}; {merge_rule}. If direction matters, give --directed."]
