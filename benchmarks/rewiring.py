"""Degree-preserving edge swaps, beside igraph's."""

from functools import partial

import numpy as np
lazy import igraph

from benchmarks.harness import Benchmark, Workload
from benchmarks.synthetic import build_social_graph
from jaxgraphgen.graph import Graph
lazy from jaxgraphgen.generation.rewiring.null_model import PROPOSALS_PER_EDGE, sample_null_model

# Equal to `PROPOSALS_PER_EDGE`, whose import would load Numba in igraph's worker.
_IGRAPH_PROPOSALS_PER_EDGE = 4


def _build_graph(quick: bool) -> Graph:
    return build_social_graph(1_000, 5_000) if quick else build_social_graph(10_000, 50_000)


def _prepare_swaps(quick: bool) -> Workload:
    graph, rng = _build_graph(quick), np.random.default_rng(0)
    node_classes, proposal_count = (
        np.zeros(graph.num_nodes, int),
        PROPOSALS_PER_EDGE * graph.num_edges,
    )
    return Workload(partial(sample_null_model, rng, graph, node_classes), proposal_count)


def _prepare_igraph_swaps(quick: bool) -> Workload:
    graph = igraph.Graph(_build_graph(quick).edges.tolist())
    proposal_count = _IGRAPH_PROPOSALS_PER_EDGE * graph.ecount()
    return Workload(partial(graph.rewire, proposal_count), proposal_count)


BENCHMARKS = [Benchmark("rewiring", "proposal", _prepare_swaps, {"igraph": _prepare_igraph_swaps})]
