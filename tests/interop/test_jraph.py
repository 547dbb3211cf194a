import jax
import jraph
import networkx as nx
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.graph import Graph
from tests.io.snapshots import snapshot_graph


def test_from_jraph_converts_batch_to_disjoint_union():
    graphs_tuple = jgg.to_jraph(jgg.as_graph([(0, 1, 2.5)]))._replace(globals=None)
    snapshot = snapshot_graph(jgg.as_graph(jraph.batch_np([graphs_tuple, graphs_tuple])))
    assert snapshot["edges"] == {frozenset((0, 1)): 2.5, frozenset((2, 3)): 2.5}


def test_from_jraph_accepts_graph_without_edges():
    graphs_tuple = jraph.GraphsTuple(None, None, None, None, None, np.array([2]), np.array([0]))
    assert jgg.as_graph(graphs_tuple).degrees.tolist() == [0, 0]


def test_to_jraph_metadata_passes_through_jit():
    graph = jgg.from_networkx(nx.karate_club_graph(), label="club")
    restored = jgg.as_graph(jax.jit(lambda value: value)(jgg.to_jraph(graph)))
    assert isinstance(restored, Graph)
    assert snapshot_graph(restored) == snapshot_graph(graph)


@pytest.mark.parametrize(("edge_count", "graph_count"), [(156, 2), (157, 2), (200, 4)])
def test_from_jraph_drops_padding(edge_count, graph_count):
    graph = jgg.from_networkx(nx.karate_club_graph(), label="club")
    padded = jraph.pad_with_graphs(jgg.to_jraph(graph), 40, edge_count, graph_count)
    assert snapshot_graph(jgg.as_graph(padded)) == snapshot_graph(graph)
    assert jgg.from_jraph(padded, padded=False).num_nodes == 40


def test_from_jraph_distinguishes_updated_padding_from_edgeless_graph():
    graphs_tuple = jgg.to_jraph(jgg.as_graph([(0, 1)]))._replace(globals=None)
    with_self_loops, edgeless = (
        jraph.pad_with_graphs(graphs_tuple, 5, edge_count)._replace(nodes=np.arange(5.0))
        for edge_count in (4, 2)
    )
    assert jgg.as_graph(with_self_loops).num_nodes == 2
    assert jgg.as_graph(edgeless).num_nodes == 5
    assert jgg.from_jraph(edgeless, padded=True).num_nodes == 2
