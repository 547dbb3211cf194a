"""The release of a graph's statistics under edge-level differential privacy.

Nothing else reads the edges of a graph that is summarized with an ε. The noise comes from OpenDP's
exact discrete Laplace sampler, which the operating system seeds. docs/privacy.md has the proofs.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from opendp import domains, measurements, metrics, mod

from jaxgraphgen.generation.summary import private_queries as queries
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import compute_mixing_matrix
from jaxgraphgen.metrics.statistics import GraphStatistics

# The fraction of ε for each query. They sum to 1, so the release is ε-private by basic composition.
BUDGET_FRACTIONS = {
    "edge_count": 0.03,
    "mutual_pair_count": 0.02,
    "mixing": 0.15,
    "degrees": 0.25,
    "clustering_sum": 0.15,
    "common_neighbor_bound": 0.12,
    "triangle_count": 0.28,
}
# δ is 1 / nodes², which is far below 1 / edges, and at most this.
_MAX_DELTA = 1e-6


class NoisyStatistics(NamedTuple):
    """The released values, any of which may be negative.

    Attributes:
        edge_count: The number of edges.
        mutual_pair_count: The number of reciprocated pairs; 0 for an undirected graph.
        mixing: The mixing matrix.
        degrees: The degrees, sorted by group and value before the noise was added.
        degree_noise_scale: The scale of that noise.
        clustering_sum: The sum of the local clustering coefficients.
        triangle_count: The number of triangles.
        delta: The δ of the release.
    """

    edge_count: int
    mutual_pair_count: int
    mixing: Int[np.ndarray, "groups groups"]
    degrees: Int[np.ndarray, " nodes"]
    degree_noise_scale: float
    clustering_sum: float
    triangle_count: int
    delta: float


def release_statistics(graph: Graph, epsilon: float) -> NoisyStatistics:
    """Answer every query, with (`epsilon`, δ)-differential privacy in all.

    Args:
        graph: A graph whose nodes, labels and direction are public. Every node is labeled.
        epsilon: The positive privacy budget.

    Returns:
        New noisy answers on every call.
    """
    budgets = {name: fraction * epsilon for name, fraction in BUDGET_FRACTIONS.items()}

    def release_count(name: str, count: int, sensitivity: int = 1) -> int:
        return int(add_laplace_noise(np.array([count]), sensitivity, budgets[name])[0])

    mixing = compute_mixing_matrix(graph)
    is_used = (
        np.ones(mixing.shape, bool) if graph.directed else np.triu(np.ones(mixing.shape, bool))
    )
    mixing[is_used] = add_laplace_noise(mixing[is_used], 1, budgets["mixing"])
    degrees = queries.sort_degrees_by_group(graph)
    clustering_sum = queries.sum_capped_clustering(graph)
    mutual_pair_count = 0
    if graph.directed:
        mutual_pair_count = release_count("mutual_pair_count", queries.count_mutual_pairs(graph))

    # With probability 1 - δ or more, `bound` is at least the triangle count's local sensitivity.
    delta = min(graph.num_nodes**-2, _MAX_DELTA)
    common_count = queries.count_max_common_neighbors(graph.undirected_adjacency)
    margin = math.ceil(-math.log(delta) / budgets["common_neighbor_bound"])
    bound = release_count("common_neighbor_bound", common_count) + margin
    bound = max(min(bound, graph.num_nodes - 2), 1)
    triangle_count = int(GraphStatistics(graph).triangle_counts.sum()) // 3
    return NoisyStatistics(
        edge_count=release_count("edge_count", graph.num_edges),
        mutual_pair_count=mutual_pair_count,
        mixing=mixing,
        degrees=add_laplace_noise(degrees, queries.DEGREE_SENSITIVITY, budgets["degrees"]),
        degree_noise_scale=queries.DEGREE_SENSITIVITY / budgets["degrees"],
        clustering_sum=release_count(
            "clustering_sum", clustering_sum, queries.CLUSTERING_SENSITIVITY
        )
        / queries.CLUSTERING_SCALE,
        triangle_count=release_count("triangle_count", triangle_count, bound),
        delta=delta,
    )


def add_laplace_noise(
    counts: Int[np.ndarray, " counts"], sensitivity: int, epsilon: float
) -> Int[np.ndarray, " counts"]:
    """Apply the discrete Laplace mechanism (Ghosh, Roughgarden and Sundararajan, 2009).

    Args:
        counts: The exact answers.
        sensitivity: The most that one edge changes them, in L1 distance.
        epsilon: The privacy loss.

    Returns:
        The answers plus independent noise of scale `sensitivity / epsilon`.
    """
    mod.enable_features("contrib")
    mechanism = measurements.make_laplace(
        domains.vector_domain(domains.atom_domain(T="i64")),
        metrics.l1_distance(T="i64"),
        scale=math.nextafter(sensitivity / epsilon, math.inf),
    )
    return np.asarray(mechanism(counts.tolist()), np.int64)
