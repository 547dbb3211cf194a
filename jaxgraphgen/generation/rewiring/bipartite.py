"""Detecting a bipartition, and checking that a mixing matrix is compatible with it."""

import numpy as np
from jaxtyping import Int
from scipy import sparse

from jaxgraphgen.generation.rewiring.components import label_components
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import MixingMatrix, compute_mixing_capacity, get_label_codes

Sides = Int[np.ndarray, " nodes"]


def find_bipartition(graph: Graph) -> Sides | None:
    """Find a 2-coloring, ignoring direction.

    Args:
        graph: A graph in which every node is labeled. Each component is colored so that its groups
            lie on the same sides as in the largest component, where possible.

    Returns:
        Each node's side, 0 or 1; None if the graph has an odd cycle.
    """
    adjacency, node_count = graph.undirected_adjacency, graph.num_nodes
    # In the bipartite double cover, a node's two copies are connected exactly when its component
    # has an odd cycle.
    double_cover = sparse.block_array([[None, adjacency], [adjacency, None]], format="csr")
    cover_components = label_components(double_cover)
    if np.any(cover_components[:node_count] == cover_components[node_count:]):
        return None
    components = label_components(adjacency)
    roots = np.unique(components, return_index=True)[1][components]
    signs = np.where(cover_components[:node_count] == cover_components[roots], 1, -1)

    groups = get_label_codes(graph)[0]
    is_in_largest = components == np.bincount(components).argmax()
    group_signs = np.sign(np.bincount(groups, signs * is_in_largest))
    is_aligned = np.bincount(components, signs * group_signs[groups]) >= 0
    return (np.where(is_aligned[components], signs, -signs) < 0).astype(np.int64)


def is_bipartite_feasible(graph: Graph, sides: Sides, target_mixing: MixingMatrix) -> bool:
    """Check whether a bipartite graph can have a given mixing matrix.

    Args:
        graph: Provides the labels, and whether edges are directed.
        sides: The result of `find_bipartition`.
        target_mixing: The required edge count for each pair of groups.

    Returns:
        Whether every pair of groups has enough node pairs with opposite sides.
    """
    groups, names = get_label_codes(graph)
    right_sizes = np.bincount(groups, sides, len(names))
    left_sizes = np.bincount(groups, minlength=len(names)) - right_sizes
    pair_counts = np.outer(left_sizes, right_sizes)
    capacity = compute_mixing_capacity(pair_counts + pair_counts.T, 0, graph.directed)
    return bool(np.all(target_mixing <= capacity))
