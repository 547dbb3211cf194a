import networkx as nx
import numpy as np

import jaxgraphgen as jgg
from tests.io.snapshots import snapshot_graph

KARATE = nx.karate_club_graph()


def test_to_networkx_restores_node_and_edge_data():
    restored = jgg.to_networkx(jgg.as_graph(KARATE))
    assert dict(restored.nodes(data=True)) == dict(KARATE.nodes(data=True))
    assert nx.utils.edges_equal(restored.edges(data=True), KARATE.edges(data=True))


def test_from_networkx_builds_typed_columns():
    networkx_graph = nx.path_graph(3)
    networkx_graph.add_node(
        0, age=25, remote=True, pos=np.array([0.5, 2.5]), group=10, likes={"tea"}
    )
    networkx_graph.add_node(1, age=np.int64(30), remote=False, group=2, team="Ops")
    graph = jgg.as_graph(networkx_graph)
    snapshot = snapshot_graph(graph)
    assert graph.labels.categories.tolist() == [2, 10]
    assert snapshot["age", "integer"] == {0: 25, 1: 30}
    assert snapshot["remote", "boolean"] == {0: True, 1: False}
    assert snapshot["pos_1", "number"] == {0: 2.5}
    assert snapshot["team", "category"] == {1: "Ops"}
    assert 'Left out "likes"' in " ".join(graph.notes)
    assert snapshot_graph(jgg.from_networkx(networkx_graph, attributes=["likes"]))["tags"] == {
        0: {"tea": 1}
    }


def test_from_networkx_ignores_captions_and_accepts_community_sets():
    networkx_graph = nx.path_graph(12)
    nx.set_node_attributes(
        networkx_graph, {node: f"Person {node}" for node in networkx_graph}, "label"
    )
    assert jgg.as_graph(networkx_graph).labels is None
    communities = [set(range(6)), set(range(6, 12))]
    nx.set_node_attributes(
        networkx_graph, {node: communities[node // 6] for node in networkx_graph}, "community"
    )
    assert jgg.as_graph(networkx_graph).labels.codes.tolist() == [0] * 6 + [1] * 6


def test_from_networkx_sums_parallel_edges_with_default_weight():
    networkx_graph = nx.MultiDiGraph(
        [("a", "b", {"weight": 2}), ("a", "b"), ("b", "b"), ("b", "a")]
    )
    assert snapshot_graph(jgg.as_graph(networkx_graph))["edges"] == {("a", "b"): 3, ("b", "a"): 1}
    assert not jgg.from_networkx(networkx_graph, weight=None).weighted


def test_from_networkx_handles_missing_values_and_arrays():
    networkx_graph = nx.Graph([(1, 2.5)])
    networkx_graph.add_node(1, label="x", likes=np.array(["tea", "jam"]))
    networkx_graph.add_node(2.5, label="", likes=np.nan)
    graph = jgg.as_graph(networkx_graph)
    assert list(map(str, graph.ids)) == ["1", "2.5"]
    assert snapshot_graph(graph)["labels"] == {1: "x"}
    assert snapshot_graph(graph)["tags"] == {1: {"tea": 1, "jam": 1}}
