"""The null model: uniformly random simple graphs with given degrees and mixing."""

import numpy as np
from jaxtyping import Int

from jaxgraphgen.generation.rewiring.acyclic import find_topological_ranks
from jaxgraphgen.generation.rewiring.components import build_bfs_workspace, label_components
from jaxgraphgen.generation.rewiring.half_edges import build_half_edges, extract_edges
from jaxgraphgen.generation.rewiring.swaps import run_uniform_swaps
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.statistics import compute_edge_overlap

# The chain's length, which trades time against dependence on the initial graph.
PROPOSALS_PER_EDGE = 4
# The overlap of a small graph is noisy, so it is averaged over samples with about this many edges
# in total, up to a number of samples that bounds the fixed cost of each.
_TARGET_TOTAL_EDGE_COUNT = 20_000
_MAX_EXTRA_SAMPLE_COUNT = 16
# The first 1/n of the samples are burn-in: in dense groups most proposals are rejected, so the
# early samples are still biased towards the initial graph.
_BURN_IN_DIVISOR = 3


def sample_null_model(
    rng: np.random.Generator, graph: Graph, node_classes: Int[np.ndarray, " nodes"]
) -> Graph:
    """Randomize a graph by double-edge swaps (Maslov and Sneppen, 2002).

    Args:
        rng: The source of randomness.
        graph: The initial graph.
        node_classes: Non-negative codes; all 0 for the configuration model, or the label codes
            for a degree-corrected block model.

    Returns:
        An unweighted graph with the same degrees, reciprocity and edge counts between classes.
        Its components may differ. An acyclic graph stays so.
    """
    half_edges = build_half_edges(graph, node_classes, find_topological_ranks(graph))
    workspace = build_bfs_workspace(label_components(graph.undirected_adjacency))
    run_uniform_swaps(rng, half_edges, workspace, PROPOSALS_PER_EDGE * graph.num_edges, 0)
    return graph.with_edges(extract_edges(half_edges, graph.directed))


def estimate_null_model_overlap(
    rng: np.random.Generator,
    original: Graph,
    graph: Graph,
    node_classes: Int[np.ndarray, " nodes"],
) -> float:
    """Estimate the edge overlap that degrees and mixing alone explain.

    Args:
        rng: The source of randomness.
        original: The graph whose edges are counted.
        graph: Provides the degrees and mixing, on the same nodes.
        node_classes: As for `sample_null_model`.

    Returns:
        The expected fraction of a null-model sample's edges that are edges of `original`.
    """
    extra_count = min(_TARGET_TOTAL_EDGE_COUNT // max(graph.num_edges, 1), _MAX_EXTRA_SAMPLE_COUNT)
    overlaps = []
    for _ in range(1 + extra_count):
        graph = sample_null_model(rng, graph, node_classes)
        overlaps.append(compute_edge_overlap(original, graph))
    return float(np.mean(overlaps[len(overlaps) // _BURN_IN_DIVISOR :]))
