import networkx as nx
import numpy as np
import pandas as pd
import pytest

from jaxgraphgen import read_graph


@pytest.mark.parametrize(
    ("rows", "weights", "note"),
    [
        ("a,b,2\nb,a,2\nb,c,1\nc,b,1\nc,c,5", [2, 1], "the list mirrors every edge"),
        ("a,b,2\nb,a,2\nb,c,1", [4, 1], "give --directed"),
        ("a,b,2\nb,a,3", [5], "give --directed"),
        ("a,b,2\na,b,3", [5], "Merged 1 repeated pair"),
        ("a,b,2\nb,b,1", [2], "Dropped 1 self-loop"),
        ("a,b,2\nb,c,0", [2], "1 edge of weight 0"),
    ],
)
def test_read_graph_reports_merged_and_dropped_edges(file_factory, rows, weights, note):
    graph = read_graph(file_factory("source,target,weight\n" + rows))
    assert graph.weights.tolist() == weights
    assert note in " ".join(graph.notes)


def test_summed_weights_match_networkx_in_any_row_order(file_factory):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 20, (900, 2)), columns=["source", "target"])
    frame = frame.assign(weight=rng.random(900)).query("source != target")
    expected = nx.from_pandas_edgelist(frame, edge_attr=True, create_using=nx.MultiDiGraph)
    graph = read_graph(file_factory(frame.to_csv(index=False)), directed=True)
    np.testing.assert_allclose(graph.adjacency.toarray(), nx.to_numpy_array(expected, range(20)))
    reversed_graph = read_graph(file_factory(frame[::-1].to_csv(index=False)), directed=True)
    np.testing.assert_array_equal(reversed_graph.weights, graph.weights)
