"""Fitting a graph and generating a larger one, beside NetworKit's ReCoN (Staudt et al., 2017)."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
lazy import jax
lazy import networkit

from benchmarks.harness import Benchmark, Workload
from benchmarks.inputs import require_dataset
from benchmarks.synthetic import build_social_graph
from experiments.data import load_graph
from jaxgraphgen.graph import Graph, build_adjacency
lazy from jaxgraphgen import fit_summary, generate
lazy from jaxgraphgen.metrics.statistics import GraphStatistics, compute_assortativity

_DATASET = "facebook-pages"


def _load_original(quick: bool) -> Graph:
    if quick:
        return build_social_graph(500, 2_000)
    require_dataset(_DATASET)
    return replace(load_graph(_DATASET), attributes=None)


def _describe_fidelity(original: Graph, generated: Graph) -> str:
    """Compares three statistics that do not depend on the size."""

    def measure(graph: Graph) -> np.ndarray:
        statistics = GraphStatistics(graph)
        assortativity = compute_assortativity(graph.undirected_adjacency)
        return np.array(
            [statistics.triangle_counts.mean(), statistics.clustering.mean(), assortativity]
        )

    expected, actual = measure(original), measure(generated)
    triangles, clustering, _ = actual / expected - 1
    return (
        f"triangles {triangles:+z.1%}, local clustering {clustering:+z.1%}, "
        f"assortativity {actual[2] - expected[2]:+z.3f}"
    )


def _prepare_new_nodes(scale: int, quick: bool) -> Workload:
    original, key = _load_original(quick), jax.random.key(0)

    def replicate_graph() -> Graph:
        summary = fit_summary(key, original)
        return generate(key, summary, num_nodes=scale * original.num_nodes).graph

    describe_fn = partial(_describe_fidelity, original)
    return Workload(replicate_graph, scale * original.num_edges, 1, describe_fn=describe_fn)


def _prepare_recon(scale: int, quick: bool) -> Workload:
    original = _load_original(quick)
    upper = sparse.triu(original.adjacency, format="csr")
    network = networkit.graph.GraphFromCsr(upper, directed=False, weighted=False)

    def replicate_graph() -> networkit.Graph:
        return networkit.generators.LFRGenerator.fit(network, scale=scale).generate()

    def describe_fidelity(replica: networkit.Graph) -> str:
        node_count, edges = replica.numberOfNodes(), np.array(list(replica.iterEdges()))
        generated = Graph(pd.RangeIndex(node_count), build_adjacency(node_count, edges))
        return _describe_fidelity(original, generated)

    return Workload(replicate_graph, scale * original.num_edges, 1, describe_fn=describe_fidelity)


BENCHMARKS = [
    Benchmark(
        f"replication-x{scale}",
        "edge",
        partial(_prepare_new_nodes, scale),
        {"ReCoN": partial(_prepare_recon, scale)},
        slow=scale > 1,
    )
    for scale in (1, 10)
]
