"""Random labeled graphs for property tests, and checks of generated graphs."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st


@st.composite
def draw_labeled_network(draw):
    """A NetworkX graph with at least one edge, and a label for each node."""
    node_count, seed = draw(st.integers(2, 40)), draw(st.integers(0, 99))
    directed, density = draw(st.booleans()), draw(st.sampled_from([0.03, 0.1, 0.3, 0.9]))
    if draw(st.booleans()):
        network = nx.gnp_random_graph(node_count, density, seed, directed)
    else:
        network = nx.bipartite.random_graph(
            node_count // 2, node_count - node_count // 2, density, seed, directed
        )
    network.add_edge(0, node_count - 1)
    group_names = list("abcd")[: draw(st.integers(1, 4))]
    return network, np.random.default_rng(seed).choice(group_names, node_count)


def to_undirected_network(graph):
    return nx.Graph(graph.undirected_adjacency)


def list_component_sizes(graph):
    return sorted(map(len, nx.connected_components(to_undirected_network(graph))))


def assert_simple_graph(graph):
    assert not graph.adjacency.diagonal().any()
    assert (graph.adjacency.data == 1).all()
