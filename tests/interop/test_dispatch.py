import igraph
import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import jaxgraphgen as jgg

KARATE = nx.karate_club_graph()


@pytest.mark.parametrize(
    "convert",
    [
        lambda graph: graph,
        nx.MultiGraph,
        igraph.Graph.from_networkx,
        nx.to_scipy_sparse_array,
        lambda graph: sparse.lil_matrix(nx.to_numpy_array(graph)),
        nx.to_numpy_array,
        nx.to_pandas_edgelist,
        nx.to_pandas_adjacency,
        lambda graph: nx.to_pandas_adjacency(graph, nonedge=np.nan).iloc[:, ::-1],
        lambda graph: list(graph.edges(data="weight")),
    ],
)
def test_as_graph_gives_same_graph_for_every_type(convert):
    graph = jgg.as_graph(convert(KARATE))
    assert graph.ids.tolist() == list(KARATE) and not graph.directed
    np.testing.assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(KARATE))


@pytest.mark.parametrize("integer", [2**60, 2**63, 2**70])
def test_converters_preserve_long_integers_beside_missing_value(integer):
    networkx_graph, values = nx.path_graph(3), {0: integer, 1: integer + 1, 2: None}
    for name in ("label", "account"):
        nx.set_node_attributes(networkx_graph, values, name)
    graph = jgg.as_graph(networkx_graph)
    assert graph.labels.categories.tolist() == [integer, integer + 1]
    assert graph.attributes.columns[0].values[:2].tolist() == [0, 1]
    for labels in (values, list(values.values())):
        assert jgg.from_scipy(graph.adjacency, labels=labels).labels.codes.tolist() == [0, 1, -1]
    assert jgg.read_graph([(0, 1), (1, 2)], labels=values).labels.codes.tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda: jgg.as_graph(3.5), "Cannot take a float"),
        (lambda: jgg.as_graph(nx.Graph()), "no nodes"),
        (lambda: jgg.as_graph(nx.Graph([(1, "1")])), "an id of its own"),
        (lambda: jgg.as_graph(nx.Graph([(1, 2, {"weight": "heavy"})])), '"heavy"'),
        (lambda: jgg.as_graph(nx.Graph([(1, 2, {"weight": -1})])), "the weight -1"),
        (lambda: jgg.from_networkx(KARATE, label="team"), 'they have "club"'),
        (lambda: jgg.as_graph(np.ones((5, 2))), "is square"),
        (lambda: jgg.from_scipy(np.ones((2, 2)), labels=["x"]), "1 labels for 2 nodes"),
        (lambda: jgg.from_scipy(np.ones((2, 2)), labels={1: "x", 7: "y"}), 'a row for "7"'),
        (lambda: jgg.from_scipy(np.ones((1, 1)), ids=["1"], labels={1: "x"}), 'a row for "1"'),
        (lambda: jgg.from_scipy(np.ones((2, 2)), labels=np.eye(2)), "one value a node"),
        (lambda: jgg.from_scipy(np.ones((2, 2)), attributes=["x", "y"]), "go in a DataFrame"),
        (lambda: jgg.from_scipy(np.ones((2, 2)), ids=["a", "a"]), "an id of its own"),
    ],
)
def test_converters_reject_invalid_input(convert, message):
    with pytest.raises(jgg.InputError, match=message):
        convert()
