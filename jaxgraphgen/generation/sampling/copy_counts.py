"""How many copies of each node and edge of a layout a graph of another size has."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxgraphgen.generation.microaggregation import Indices, compute_ranks_within_strata
from jaxgraphgen.generation.sampling.layout import Layout
from jaxgraphgen.generation.summary.block_model import (
    ISOLATED,
    compute_edge_mixing,
    count_edges,
)
from jaxgraphgen.generation.summary.blocks import MIN_BLOCK_SIZE
from jaxgraphgen.metrics.mixing import MixingMatrix

# A component is resized if it has `MIN_BLOCK_SIZE` nodes, or this fraction of the linked nodes.
_MIN_RESIZED_FRACTION = 0.25


class CopyCounts(NamedTuple):
    """The multiplicities of a layout's items. Components are numbered from 1; 0 is isolated nodes.

    Attributes:
        factors: The factor on each group's size.
        is_small: The components that are repeated whole. The others are resized.
        repeats: The number of copies of each small component.
        nodes: The number of copies of each node.
        edges: The number of copies of each edge.
        missing_nodes: The number of new isolated nodes that each group needs besides.
    """

    factors: Float[np.ndarray, " groups"]
    is_small: Bool[np.ndarray, " components"]
    repeats: Int[np.ndarray, " components"]
    nodes: Int[np.ndarray, " nodes"]
    edges: Int[np.ndarray, " edges"]
    missing_nodes: Int[np.ndarray, " groups"]


def count_copies(
    rng: np.random.Generator,
    layout: Layout,
    sizes: Int[np.ndarray, " groups"],
    mixing: MixingMatrix,
    directed: bool,
) -> CopyCounts:
    """Choose the multiplicities that give the required sizes and mixing.

    Args:
        rng, layout, sizes, mixing, directed: As for `resize_layout`.

    Returns:
        Counts that are as even as possible within each group, and each pair of groups.
    """
    node_groups = layout.groups[layout.node_strata]
    factors = sizes / np.bincount(node_groups, minlength=len(sizes))
    block_components = layout.components[layout.block_strata] - ISOLATED
    node_components = block_components[layout.node_blocks]
    component_sizes = np.bincount(node_components)
    min_size = min(MIN_BLOCK_SIZE, _MIN_RESIZED_FRACTION * component_sizes[1:].sum())
    is_small = (component_sizes < min_size) & (np.arange(len(component_sizes)) > 0)
    repeats = _count_repeats(rng, node_components, node_groups, is_small, factors)

    # The other nodes fill up each group; where it has none, new isolated nodes do.
    is_resized = ~is_small[node_components]
    quotas = sizes - np.bincount(node_groups, repeats[node_components], len(sizes)).astype(np.int64)
    node_counts = repeats[node_components]
    node_counts[is_resized] = _apportion(rng, node_groups[is_resized], quotas)
    _fill_empty_strata(layout, node_counts, is_resized & (node_components > 0))
    missing_counts = sizes - np.bincount(node_groups, node_counts, len(sizes)).astype(np.int64)

    edge_components = block_components[layout.edges.ends[:, 0]]
    edge_counts = _count_edge_copies(
        rng, layout, repeats[edge_components], ~is_small[edge_components], mixing, directed
    )
    return CopyCounts(factors, is_small, repeats, node_counts, edge_counts, missing_counts)


def _count_repeats(
    rng: np.random.Generator,
    node_components: Indices,
    node_groups: Indices,
    is_small: Bool[np.ndarray, " components"],
    factors: Float[np.ndarray, " groups"],
) -> Int[np.ndarray, " components"]:
    """Return how often each small component occurs, within its groups' shares; 0 for the others."""
    min_factors = np.full(len(is_small), np.inf)
    np.minimum.at(min_factors, node_components, factors[node_groups])
    repeats = np.where(is_small, min_factors + 1e-9, 0).astype(np.int64)
    shares = np.bincount(node_groups, is_small[node_components]) * factors
    slack = np.round(shares) - np.bincount(node_groups, repeats[node_components])
    bounds = np.searchsorted(node_components, np.arange(len(is_small) + 1))
    for component in rng.permutation(np.flatnonzero(is_small)) if slack.any() else ():
        groups, counts = np.unique_counts(node_groups[bounds[component] : bounds[component + 1]])
        if np.all(counts <= slack[groups]):
            slack[groups] -= counts
            repeats[component] += 1
    return repeats


def _fill_empty_strata(
    layout: Layout, node_counts: Int[np.ndarray, " nodes"], is_eligible: Bool[np.ndarray, " nodes"]
) -> None:
    """Give each vanished stratum a node from its group, in place. It may be a side of hubs."""
    strata = layout.node_strata
    sizes = np.bincount(strata, node_counts * is_eligible)
    for stratum in np.unique(strata[is_eligible & (sizes[strata] == 0)]):
        donor = np.argmax(sizes * (layout.groups == layout.groups[stratum]))
        if layout.groups[donor] == layout.groups[stratum] and sizes[donor] > 1:
            node_counts[np.argmax((strata == donor) & (node_counts > 0))] -= 1
            node_counts[np.argmax((strata == stratum) * (layout.node_bins + 1))] += 1
            sizes[donor] -= 1


def _apportion(rng: np.random.Generator, codes: Indices, totals: np.ndarray) -> Indices:
    """Spread each code's total evenly over its items, by systematic sampling in their order."""
    order = np.argsort(codes, kind="stable")
    sorted_codes, counts = codes[order], np.empty_like(order)
    sizes = np.bincount(codes, minlength=len(totals))
    phases = rng.integers(sizes.clip(1))[sorted_codes]
    totals, sizes = totals[sorted_codes].astype(np.int64), sizes[sorted_codes]
    starts = compute_ranks_within_strata(sorted_codes) * totals + phases
    counts[order] = (starts + totals) // sizes - starts // sizes
    return counts


def _count_edge_copies(
    rng: np.random.Generator,
    layout: Layout,
    repeats: Int[np.ndarray, " edges"],
    is_resized: Bool[np.ndarray, " edges"],
    mixing: MixingMatrix,
    directed: bool,
) -> Int[np.ndarray, " edges"]:
    """Repeat the resized components' edges to make up the mixing: first mutual, then one-way."""
    edges, counts = layout.edges.map_ends(layout.groups[layout.block_strata]), repeats.copy()
    for is_mutual in (1, 0):
        selected = is_resized & (edges.is_mutual == is_mutual)
        missing = (mixing - compute_edge_mixing(edges, counts, len(mixing), directed)).clip(0)
        available = is_resized & (edges.is_mutual <= is_mutual)
        ratios = missing / compute_edge_mixing(edges, available, len(mixing), directed).clip(1)
        rows, codes = count_edges(edges.take(selected))
        sources, targets, _, row_counts = rows.T
        row_ratios = ratios[sources, targets]
        if directed and is_mutual:
            row_ratios = np.minimum(row_ratios, ratios[targets, sources])
        counts[selected] = _apportion(rng, codes, np.floor(row_counts * row_ratios + 1e-6))
    return counts
