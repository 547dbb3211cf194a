import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from jaxgraphgen.metrics.communities import compute_modularity, find_communities


def test_find_communities_numbers_by_size_then_first_node():
    cliques = nx.disjoint_union_all(nx.complete_graph(size) for size in (1, 3, 5, 3))
    communities = find_communities(nx.to_scipy_sparse_array(cliques))
    assert communities.tolist() == [3] + [1] * 3 + [0] * 5 + [2] * 3


def test_find_communities_returns_singletons_without_edges():
    assert find_communities(sparse.csr_array((3, 3))).tolist() == [0, 1, 2]


def test_find_communities_matches_modularity_of_networkx_louvain(departments):
    adjacency = departments.undirected_adjacency
    network = nx.Graph(adjacency)
    expected = nx.community.modularity(network, nx.community.louvain_communities(network, seed=0))
    actual = compute_modularity(adjacency, find_communities(adjacency))
    assert actual == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("diagonal", "weight"), [(0, 1), (6, 1), (6, 3), (0.5, 7)])
def test_find_communities_counts_diagonal_once_in_degree(diagonal, weight):
    adjacency = sparse.csr_array(np.array([[diagonal, weight], [weight, diagonal]]))
    # Merging the two nodes raises modularity when weight > resolution * degree² / volume.
    degree = diagonal + weight
    critical_resolution = weight * 2 * degree / degree**2
    assert find_communities(adjacency, 0.99 * critical_resolution).tolist() == [0, 0]
    assert find_communities(adjacency, 1.01 * critical_resolution).tolist() == [0, 1]
    assert adjacency.diagonal().tolist() == [diagonal, diagonal]
