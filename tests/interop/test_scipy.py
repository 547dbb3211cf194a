import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

import jaxgraphgen as jgg
from tests.io.snapshots import snapshot_graph


def test_scipy_conversion_copies_matrix():
    matrix = sparse.csr_array([[5.0, 2.0], [0.0, 0.0]])
    graph = jgg.as_graph(matrix)
    jgg.to_scipy(graph).data[:] = 9
    assert graph.directed and graph.weights.tolist() == [2] and matrix.data.tolist() == [5, 2]
    assert jgg.from_scipy(matrix, directed=False).adjacency[1, 0] == 2


def test_from_scipy_aligns_labels_by_id():
    graph = jgg.from_scipy(np.ones((3, 3)), ids=list("abc"), labels={"c": "x", "a": "y"})
    assert snapshot_graph(graph)["labels"] == {"a": "y", "c": "x"}


def test_from_scipy_aligns_attributes_by_node_column():
    table = pd.DataFrame({"node": ["b", "a"], "age": [5, 7]})
    graph = jgg.from_scipy(np.ones((2, 2)), ids=["a", "b"], attributes=table)
    assert snapshot_graph(graph)["age", "integer"] == {"a": 7, "b": 5}


def test_from_scipy_accepts_column_vector_labels():
    assert jgg.from_scipy(np.ones((2, 2)), labels=np.array([[4], [2]])).labels.tolist() == [4, 2]


def test_from_scipy_tolerates_rounding_asymmetry():
    graph = jgg.as_graph(np.array([[0, 0.1 + 0.2], [0.3, 0]]))
    assert not graph.directed and graph.adjacency[0, 1] == graph.adjacency[1, 0]


def test_from_scipy_infers_tags_or_table_from_features():
    adjacency, nan = nx.to_numpy_array(nx.cycle_graph(3)), np.nan
    with_tags = jgg.from_scipy(adjacency, attributes=[[1, 0], [nan, nan], [0, 0]])
    assert snapshot_graph(with_tags)["tags"] == {0: {0: 1}, 2: {}}
    with_table = jgg.from_scipy(adjacency, attributes=[[1.5, 7], [nan, 8], [2, nan]])
    assert snapshot_graph(with_table)["x0", "number"] == {0: 1.5, 2: 2}
