import networkx as nx
import pytest

from jaxgraphgen.metrics.mixing import compute_mixing_matrix, compute_total_variation


def test_mixing_matrix_counts_each_edge_once(make_graph):
    arcs, labels = [(0, 1), (1, 2), (2, 1), (2, 3)], list("aabb")
    directed = make_graph(nx.DiGraph(arcs), labels, [1, 2, 4, 8])
    assert compute_mixing_matrix(directed).tolist() == [[1, 1], [1, 1]]
    assert compute_mixing_matrix(directed, weighted=True).tolist() == [[1, 2], [4, 8]]
    undirected = compute_mixing_matrix(make_graph(nx.Graph(arcs), labels))
    assert undirected.tolist() == [[1, 1], [0, 1]]
    distance = compute_total_variation(undirected, compute_mixing_matrix(directed))
    assert distance == pytest.approx(0.25)
