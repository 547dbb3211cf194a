"""Adding and removing edges until a graph has a target mixing matrix."""

import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy import sparse

from jaxgraphgen.generation.rewiring.acyclic import find_topological_ranks
from jaxgraphgen.generation.rewiring.bipartite import Sides, find_bipartition, is_bipartite_feasible
from jaxgraphgen.generation.rewiring.components import sample_spanning_forest
from jaxgraphgen.graph import Edges, Graph, encode_pairs
from jaxgraphgen.metrics.mixing import (
    MixingMatrix,
    compute_group_pair_indices,
    compute_mixing_matrix,
    get_label_codes,
)
from jaxgraphgen.metrics.statistics import compute_reciprocity

# Added to every transition count, so that a pair that no generated walk visited can be sampled.
_PSEUDOCOUNT = 0.1
# The relative sampling weight of an isolated node, which gets an edge only as a last resort.
_ISOLATED_NODE_WEIGHT = 1e-6
# Scales the fraction of a group pair's edges that must be removed into a spanning-forest cost.
# Random weights span 1, so the forest avoids pairs that lose a quarter of their edges or more.
_REMOVAL_COST_SCALE = 4
# Each attempt doubles the number of candidates, so all pairs are enumerated before this limit.
_MAX_SAMPLING_ATTEMPTS = 64
# Only this many look for edges that follow an acyclic graph's order, which bounds memory.
_MAX_ORDERED_ATTEMPTS = 6
# Where there are at most this many node pairs per requested candidate, sampling would repeat many,
# so all are enumerated.
_MAX_ENUMERATION_RATIO = 4


def apply_mixing(
    rng: np.random.Generator,
    graph: Graph,
    target_mixing: MixingMatrix,
    transition_counts: sparse.csr_array,
) -> Graph:
    """Reach a mixing matrix with the minimum number of edge insertions and deletions.

    Args:
        rng: The source of randomness.
        graph: A graph in which every node is labeled. Edges of a spanning forest are removed last.
        target_mixing: The exact edge count for each pair of groups; it must be feasible.
        transition_counts: New edges are sampled in proportion to these counts.

    Returns:
        `graph` itself if it has the target mixing, or else an unweighted graph. A bipartite or
        acyclic graph stays so, if each pair of groups has room for that.
    """
    differences = (target_mixing - compute_mixing_matrix(graph)).astype(np.int64)
    if not differences.any():
        return graph
    sides = find_bipartition(graph)
    if sides is not None and not is_bipartite_feasible(graph, sides, target_mixing):
        sides = None
    new_edges = _sample_new_edges(rng, graph, differences, transition_counts, sides)
    extended = graph.with_edges(np.concatenate([graph.edges, *new_edges]))
    return _remove_edges(rng, extended, np.maximum(-differences, 0).ravel())


def _remove_edges(
    rng: np.random.Generator, graph: Graph, removal_counts: Int[np.ndarray, " group_pairs"]
) -> Graph:
    """Remove `removal_counts` random edges from each pair of groups, indexed by flat index."""
    pair_indices = compute_group_pair_indices(graph)
    edge_counts = np.bincount(pair_indices, minlength=len(removal_counts))
    costs = _REMOVAL_COST_SCALE * removal_counts[pair_indices] / edge_counts[pair_indices]
    is_forest_edge = sample_spanning_forest(rng, graph.edges, graph.num_nodes, costs)
    # Reciprocal edges get the same priority, so they tend to be removed together.
    dyads = np.unique(encode_pairs(np.sort(graph.edges, axis=1)), return_inverse=True)[1]
    order = np.lexsort((rng.random(graph.num_edges)[dyads], is_forest_edge, pair_indices))
    offsets = np.cumsum(edge_counts) - edge_counts
    ranks = np.arange(graph.num_edges) - offsets[pair_indices[order]]
    return graph.with_edges(graph.edges[order[ranks >= removal_counts[pair_indices[order]]]])


def _sample_new_edges(
    rng: np.random.Generator,
    graph: Graph,
    differences: MixingMatrix,
    transition_counts: sparse.csr_array,
    sides: Sides | None,
) -> list[Edges]:
    """Sample the missing edges of each pair of groups, approximately preserving reciprocity."""
    groups, pair_indices = get_label_codes(graph)[0], compute_group_pair_indices(graph)
    reciprocity = compute_reciprocity(graph) if graph.directed else 0.0
    ranks = find_topological_ranks(graph)
    new_edges: dict[tuple[int, int], Edges] = {}
    nodes_by_group = pd.Series(groups).groupby(groups).indices
    edges_by_pair = pd.Series(pair_indices).groupby(pair_indices).indices
    for source_group, target_group in np.argwhere(differences > 0):
        sources, targets = nodes_by_group[source_group], nodes_by_group[target_group]
        existing = graph.edges[
            edges_by_pair.get(source_group * len(differences) + target_group, [])
        ]
        missing_count = differences[source_group, target_group]

        scored = transition_counts[sources][:, targets].tocoo()
        pairs = np.column_stack([sources[scored.row], targets[scored.col]])
        for attempt in range(_MAX_SAMPLING_ATTEMPTS):
            sample_size = (len(existing) + missing_count) << attempt
            sampled = _sample_node_pairs(rng, graph, sources, targets, sample_size, attempt)
            pairs = _filter_candidates(graph, np.concatenate([pairs, sampled]), existing, sides)
            is_forward = np.ones(len(pairs), bool) if ranks is None else np.less(*ranks[pairs].T)
            is_exhaustive = len(sources) * len(targets) <= _MAX_ENUMERATION_RATIO * sample_size
            if is_forward.sum() >= missing_count or is_exhaustive:
                break
            if len(pairs) >= missing_count and attempt >= _MAX_ORDERED_ATTEMPTS:
                break

        # Sorting by exponential keys is weighted sampling without replacement.
        weights = transition_counts[pairs[:, 0], pairs[:, 1]] + _PSEUDOCOUNT
        weights *= np.where(graph.degrees[pairs].min(axis=1), 1, _ISOLATED_NODE_WEIGHT)
        pairs = pairs[np.lexsort((rng.exponential(size=len(pairs)) / weights, ~is_forward))]

        if reciprocity and source_group == target_group:
            is_mutual = rng.random(len(pairs)) < reciprocity / (2 - reciprocity)
            pairs = np.stack([pairs, np.where(is_mutual[:, None], pairs[:, ::-1], pairs)], axis=1)
        elif (opposite := new_edges.get((target_group, source_group))) is not None:
            is_mutual = rng.random(len(opposite)) < reciprocity
            pairs = np.concatenate([opposite[is_mutual, ::-1], pairs])
        pairs = _filter_candidates(graph, pairs.reshape(-1, 2), existing, sides)
        new_edges[source_group, target_group] = pairs[:missing_count]
    return list(new_edges.values())


def _sample_node_pairs(
    rng: np.random.Generator,
    graph: Graph,
    sources: Int[np.ndarray, " sources"],
    targets: Int[np.ndarray, " targets"],
    sample_size: int,
    degree_offset: int,
) -> Edges:
    """Sample endpoints in proportion to degree + `degree_offset`, or list all pairs if few."""
    if len(sources) * len(targets) <= _MAX_ENUMERATION_RATIO * sample_size:
        return np.stack(np.meshgrid(sources, targets), axis=-1).reshape(-1, 2)

    def sample_endpoints(nodes: Int[np.ndarray, " members"]) -> Int[np.ndarray, " samples"]:
        weights = graph.degrees[nodes] + degree_offset + _ISOLATED_NODE_WEIGHT
        return rng.choice(nodes, sample_size, p=weights / weights.sum())

    return np.column_stack([sample_endpoints(sources), sample_endpoints(targets)])


def _filter_candidates(graph: Graph, pairs: Edges, existing: Edges, sides: Sides | None) -> Edges:
    """Drop self-loops, same-side pairs, existing edges and duplicates, keeping the order."""
    pairs = pairs if graph.directed else np.sort(pairs, axis=1)
    endpoint_keys = pairs if sides is None else sides[pairs]
    is_existing = np.isin(encode_pairs(pairs), encode_pairs(existing))
    pairs = pairs[(endpoint_keys[:, 0] != endpoint_keys[:, 1]) & ~is_existing]
    return pairs[np.sort(np.unique(encode_pairs(pairs), return_index=True)[1])]
