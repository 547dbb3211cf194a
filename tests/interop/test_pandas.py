import networkx as nx
import pandas as pd
import pytest

import jaxgraphgen as jgg
from tests.io.snapshots import snapshot_graph


def test_from_pandas_preserves_integer_ids_and_labels():
    edges = pd.DataFrame({"from": [10, 2], "to": [2, 3]})
    table = pd.DataFrame({"age": [25, None], "team": ["x", "y"]}, [3, 10])
    snapshot = snapshot_graph(jgg.from_pandas(edges, {2: 1, 3: 0}, table, directed=True))
    assert set(snapshot["edges"]) == {(10, 2), (2, 3)}
    assert snapshot["labels"] == {2: 1, 3: 0} and snapshot["age", "integer"] == {3: 25}


def test_from_pandas_matches_integer_column_names():
    frame = pd.DataFrame([[5, 6, 7, 8]])
    assert jgg.as_graph(frame).ids.tolist() == [5, 6]
    assert jgg.from_pandas(frame, source=1, target=2).ids.tolist() == [6, 7]


@pytest.mark.parametrize("nodes", ["abc", range(3)])
def test_from_pandas_detects_small_adjacency_frame(nodes):
    assert jgg.as_graph(nx.to_pandas_adjacency(nx.path_graph(nodes))).degrees.tolist() == [1, 2, 1]
