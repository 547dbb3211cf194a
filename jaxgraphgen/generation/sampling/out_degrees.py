"""Out-degrees of an acyclic graph, estimated from the summary's rounded fractions.

Citations and dependencies have out-degrees that are nearly independent of the in-degrees, and much
less dispersed. A rounded fraction of the total degree would reproduce neither property.
"""

import numpy as np
from jaxtyping import Int

from jaxgraphgen.generation.factorization import sort_randomly
from jaxgraphgen.generation.microaggregation import compute_ranks_within_strata
from jaxgraphgen.generation.summary.block_model import (
    DIRECTION_STEP_COUNT,
    BlockModel,
    compute_degree_bins,
)

# More iterations recover a constant out-degree more closely, and overfit a dispersed one.
_ITERATION_COUNT = 20
_SCALING_STEP_COUNT = 5
# Keeps every split of a degree possible, since sampled degrees differ from the original's.
_PSEUDOCOUNT = 1e-6


def sample_out_degrees(
    rng: np.random.Generator, model: BlockModel, degrees: Int[np.ndarray, " nodes"]
) -> Int[np.ndarray, " nodes"]:
    """Split each degree into an in-degree and an out-degree.

    The joint distribution is fitted by expectation maximization, as the one nearest to independence
    that has the given degrees, the model's `direction_counts`, and equal means.

    Args:
        rng: The source of randomness.
        model: The model of a directed graph without reciprocated edges.
        degrees: Each node's total degree.

    Returns:
        Each node's out-degree. Their sum is only close to the number of edges.
    """
    values, _, node_rows, node_counts = np.unique_all(degrees)
    # There is one entry for each split of each distinct degree, so at most one per half-edge.
    rows = np.repeat(np.arange(len(values)), values + 1)
    out_degrees, totals = compute_ranks_within_strata(rows), values[rows]
    in_degrees = totals - out_degrees
    step_counts = model.direction_counts.sum(axis=1) + _PSEUDOCOUNT
    bins = compute_degree_bins(totals, len(step_counts))
    steps = np.round(DIRECTION_STEP_COUNT * out_degrees / totals.clip(1)).astype(np.int64)
    cells = np.ravel_multi_index((bins, steps), step_counts.shape)

    counts = np.ones(len(rows))
    for _ in range(_ITERATION_COUNT):
        counts = _sum_by_code(out_degrees, counts) * _sum_by_code(in_degrees, counts) + _PSEUDOCOUNT
        for _ in range(_SCALING_STEP_COUNT):
            counts *= step_counts[bins, steps] / _sum_by_code(cells, counts)
            counts *= node_counts[rows] / _sum_by_code(rows, counts)
            # Rounding hides a shift from out- to in-degrees, but their sums must be equal.
            deviations = out_degrees - _sum_by_code(rows, counts * out_degrees) / node_counts[rows]
            slope = (degrees.sum() / 2 - counts @ out_degrees) / (counts @ np.abs(deviations) + 1)
            counts *= np.exp(np.clip(slope, -1, 1) * np.sign(deviations))
            counts *= node_counts[rows] / _sum_by_code(rows, counts)

    # Stratified sampling: the counts of each degree sum to its number of nodes.
    quantiles = np.empty(len(degrees))
    quantiles[sort_randomly(rng, node_rows)] = np.arange(len(degrees)) + rng.random(len(degrees))
    entries = np.searchsorted(np.cumsum(counts)[:-1], quantiles, side="right")
    return np.minimum(out_degrees[entries], degrees)


def _sum_by_code(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return, for each entry, the sum of `counts` over the entries with its code."""
    return np.bincount(codes, counts)[codes]
