"""A layout at another size, in which nodes keep their degrees and blocks about their size.

A larger graph has several copies of each block, and a smaller one merges shrunken blocks. Small
components are repeated or omitted whole. Every node and edge is sampled afresh in any case.
"""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxgraphgen.generation.factorization import factorize_columns, sort_randomly
from jaxgraphgen.generation.microaggregation import Indices, compute_ranks_within_strata
from jaxgraphgen.generation.sampling.copy_counts import count_copies
from jaxgraphgen.generation.sampling.layout import Layout
from jaxgraphgen.generation.summary.block_model import (
    ISOLATED,
    EdgeList,
    concatenate_edges,
    count_edges,
)
from jaxgraphgen.metrics.mixing import MixingMatrix

# The fraction of edges, besides the pooled ones, whose ends lie in independently chosen copies.
# More make paths shorter and the copies less distinct, and break more triangles.
_CROSS_COPY_FRACTION = 0.03
# Random pairs for each node, which replace the edges that shrunken strata cannot hold.
_SPARE_PAIR_COUNT = 2


def resize_layout(
    rng: np.random.Generator,
    layout: Layout,
    sizes: Int[np.ndarray, " groups"],
    mixing: MixingMatrix,
    directed: bool,
) -> Layout:
    """Change the number of nodes in each group, and of edges between groups.

    Args:
        rng: The source of randomness.
        layout: A layout of the original's size.
        sizes: The required size of each group.
        mixing: The required mixing matrix.
        directed: Whether the graph is directed.

    Returns:
        A layout with exactly those sizes. Where strata are too small, edges go to other pairs.
    """
    counts = count_copies(rng, layout, sizes, mixing, directed)
    block_components = layout.components[layout.block_strata] - ISOLATED
    block_factors = counts.factors[layout.groups[layout.block_strata]]
    is_small_block = counts.is_small[block_components]
    copy_counts = np.where(
        is_small_block, counts.repeats[block_components], block_factors.round().clip(1).astype(int)
    )
    merged_blocks = _merge_blocks(layout, np.where(is_small_block, 1, block_factors.clip(max=1)))

    # The copies of a block take turns, so that each gets its share of every degree bin.
    nodes = np.repeat(np.arange(len(counts.nodes)), counts.nodes)
    nodes = nodes[np.lexsort((layout.node_bins[nodes], layout.node_blocks[nodes]))]
    node_blocks = layout.node_blocks[nodes]
    node_copies = compute_ranks_within_strata(node_blocks) % copy_counts[node_blocks]
    edges, end_copies = _copy_edges(rng, layout, counts.edges, copy_counts, is_small_block)

    # Number the new components, strata and blocks by the nodes, of which the last are the missing.
    missing_groups = np.repeat(np.arange(len(sizes)), counts.missing_nodes)

    def pad(values: np.ndarray, padding: np.ndarray | int = 0) -> np.ndarray:
        return np.concatenate([values, np.broadcast_to(padding, len(missing_groups))])

    strata = layout.block_strata[node_blocks]
    components = factorize_columns(
        np.append(0, pad(block_components[node_blocks])),
        np.append(0, pad(node_copies * is_small_block[node_blocks])),
    )[1:]
    groups = pad(layout.groups[strata], missing_groups)
    sides = pad(np.zeros_like(strata) if layout.sides is None else layout.sides[strata])
    new_strata = factorize_columns(components, groups, sides)
    copy_stride = node_copies.max() + 1
    node_keys = merged_blocks[node_blocks] * copy_stride + node_copies
    new_blocks = factorize_columns(new_strata, pad(node_keys + 1))

    # An end whose copy got no node moves to the nearest block that did, if that is in its stratum.
    keys, key_nodes, _, _ = np.unique_all(node_keys)
    end_keys = merged_blocks[edges.ends] * copy_stride + end_copies
    end_nodes = key_nodes[(np.searchsorted(keys, end_keys, side="right") - 1).clip(0)]
    is_kept = np.all(strata[end_nodes] == layout.block_strata[edges.ends], axis=1)
    node_edges = EdgeList(end_nodes, edges.is_mutual).take(is_kept)
    is_open = pad(~is_small_block[node_blocks]) > 0
    spare_edges = _sample_spare_edges(
        rng, node_edges, components * is_open, sides, layout.sides is not None
    )
    node_edges = _select_edges(rng, node_edges, spare_edges, new_strata, mixing.sum(), directed)

    stratum_nodes, block_nodes = (
        np.unique_all(codes).indices for codes in (new_strata, new_blocks)
    )
    order = np.argsort(new_blocks, kind="stable")
    clustering_sums = np.bincount(new_blocks, pad(layout.clustering_factors[node_blocks]))
    return Layout(
        components=components[stratum_nodes] + ISOLATED,
        groups=groups[stratum_nodes],
        sides=None if layout.sides is None else sides[stratum_nodes],
        block_strata=new_strata[block_nodes],
        clustering_factors=clustering_sums / np.bincount(new_blocks),
        node_blocks=new_blocks[order],
        node_bins=pad(layout.node_bins[nodes])[order],
        edges=node_edges.map_ends(new_blocks),
        is_pooled=np.zeros(len(node_edges.ends), bool),
        is_resized=True,
    )


def _copy_edges(
    rng: np.random.Generator,
    layout: Layout,
    edge_counts: Int[np.ndarray, " edges"],
    copy_counts: Int[np.ndarray, " blocks"],
    is_small_block: Bool[np.ndarray, " blocks"],
) -> tuple[EdgeList, Int[np.ndarray, "copies 2"]]:
    """Repeat the edges, and return the copy of its block in which each end lies too."""
    rows = np.repeat(np.arange(len(edge_counts)), edge_counts)
    edges = layout.edges.take(rows)
    is_resized = ~is_small_block[edges.ends[:, 0]]
    offsets = np.where(is_resized, rng.random(len(edge_counts))[rows], 0.5)
    fractions = (compute_ranks_within_strata(rows) + offsets) / edge_counts[rows]
    copies = (fractions[:, None] * copy_counts[edges.ends]).astype(np.int64)
    is_crossing = layout.is_pooled[rows] | (rng.random(len(rows)) < _CROSS_COPY_FRACTION)
    crossing = np.flatnonzero(is_crossing & is_resized)
    # Permuting the copies within each block keeps the volume of every copy.
    targets = edges.ends[crossing, 1]
    copies[crossing[np.argsort(targets)], 1] = copies[crossing[sort_randomly(rng, targets)], 1]
    return edges, copies


def _merge_blocks(layout: Layout, factors: Float[np.ndarray, " blocks"]) -> Indices:
    """Return the first block of each run of about 1 ÷ `factors` consecutive blocks of a stratum."""
    runs = (compute_ranks_within_strata(layout.block_strata) * factors).astype(np.int64)
    _, first_blocks, codes, _ = np.unique_all(factorize_columns(layout.block_strata, runs))
    return first_blocks[codes]


def _sample_spare_edges(
    rng: np.random.Generator, edges: EdgeList, components: Indices, sides: Indices, bipartite: bool
) -> EdgeList:
    """Sample edges that may replace lost ones: first copies of `edges`, then random pairs.

    Only the components with a positive code get any.
    """
    copies = edges.take(rng.permutation(np.flatnonzero(components[edges.ends[:, 0]])))
    first, second = pairs = rng.integers(
        len(components), size=(2, _SPARE_PAIR_COUNT * len(components))
    )
    is_allowed = (components[first] == components[second]) & (components[first] > 0)
    is_allowed &= (sides[first] != sides[second]) | (not bipartite)
    pair_count = is_allowed.sum() * bool(len(edges.ends))
    random_edges = EdgeList(
        pairs.T[is_allowed][:pair_count], rng.choice(edges.is_mutual, pair_count)
    )
    return concatenate_edges(copies, random_edges)


def _select_edges(
    rng: np.random.Generator,
    edges: EdgeList,
    spare_edges: EdgeList,
    strata: Indices,
    edge_count: float,
    directed: bool,
) -> EdgeList:
    """Take up to `edge_count` edges, and no more between two strata than they have node pairs."""
    edges = concatenate_edges(edges.take(rng.permutation(len(edges.ends))), spare_edges)
    rows, codes = count_edges(EdgeList(strata[edges.ends], np.ones_like(edges.is_mutual)))
    first, second = np.bincount(strata)[rows[:, :2]].T
    capacities = np.where(rows[:, 0] == rows[:, 1], first * (first - 1) // 2, first * second)
    order, is_kept = np.argsort(codes, kind="stable"), np.empty(len(codes), bool)
    is_kept[order] = compute_ranks_within_strata(codes[order]) < capacities[codes[order]]
    is_kept &= np.cumsum(is_kept * (1 + directed * edges.is_mutual)) <= edge_count
    return edges.take(is_kept)
