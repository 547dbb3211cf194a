"""The paper's control for scenarios: random deletions and insertions of edges."""

import numpy as np

from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import MixingMatrix, compute_group_pair_indices, get_label_codes


def rewire_random_edges(
    rng: np.random.Generator, graph: Graph, target_mixing: MixingMatrix
) -> Graph:
    """Reaches a mixing matrix with the minimum number of uniformly random edge changes.

    Args:
        rng: The source of randomness.
        graph: An undirected, labeled graph. Memory is quadratic in its number of nodes.
        target_mixing: A feasible edge count for each pair of groups.

    Returns:
        A graph on the same nodes.
    """
    groups, names = get_label_codes(graph)
    all_pairs = np.column_stack(np.triu_indices(graph.num_nodes, 1))
    non_edges = all_pairs[graph.undirected_adjacency[*all_pairs.T] == 0]
    candidates = np.concatenate([graph.edges, non_edges])
    group_pairs = np.concatenate(
        [compute_group_pair_indices(graph), np.sort(groups[non_edges], axis=1) @ [len(names), 1]]
    )
    is_non_edge = np.arange(len(candidates)) >= graph.num_edges
    order = np.lexsort([rng.random(len(candidates)), is_non_edge])
    selected = [
        order[group_pairs[order] == group_pair][: int(edge_count)]
        for group_pair, edge_count in enumerate(target_mixing.flat)
    ]
    return graph.with_edges(candidates[np.concatenate(selected)])
