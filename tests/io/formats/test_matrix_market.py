import pytest

from jaxgraphgen import InputError, read_graph

HEADER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "real general\n4 4 2\n1 2 1500\n2 3 0.02\n",
        HEADER + "integer general\n4 4 2\n1 2 1500\n2 3 0.02\n",
        HEADER + "real symmetric\n4 4 2\n2 1 1.5D+03\n3 2 2.0d-02\n",
        HEADER + "real symmetric\n4 4 3\n2 2 -4\n2 1 1500\n3 2 .02\n",
        HEADER + "real symmetric\n4 4 4\n2 1 1500\n1 2 1500\n3 2 .02\n2 3 .02\n",
        HEADER + "real general\n% A title\n% 4 4 2\n1 2 1500\n2 3 0.02\n\n",
        HEADER[1:] + "real general\n% 4 4 2\n\n4 4 2\n 1\t2 1500 \n2 3 0.02",
        "%%MatrixMarket matrix array real symmetric\n4 4\n0\n1500\n0\n0\n0\n0.02\n0\n0\n0\n0\n",
    ],
)
def test_matrix_variants_give_same_graph(file_factory, content):
    graph = read_graph(file_factory(content, "g.mtx"))
    assert graph.weights.tolist() == [1500, 0.02] and graph.degrees.tolist() == [1, 2, 1, 0]


@pytest.mark.parametrize(("symmetry", "edge_count"), [("general", 1), ("symmetric", 2)])
def test_directed_symmetric_matrix_has_both_directions(file_factory, symmetry, edge_count):
    path = file_factory(f"{HEADER}pattern {symmetry}\n2 2 1\n2 1\n", "g.mtx")
    graph = read_graph(path, directed=True)
    assert (graph.directed, graph.weighted, graph.num_edges) == (True, False, edge_count)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("real general\n2 3 1\n1 2 1\n", "2 by 3"),
        ("real general\n2 2 1\n1 5 1\n", "Line 3"),
        ("real general\n2 2 2\n1 2 1\n", "Truncated"),
        ("real general\n2 2 1\n1 2 1,5\n", "line 3"),
        ("real general\n2 2 1\n1 2 1.5+03\n", "line 3"),
        ("real general\n2 2 1\n1 2 1 500\n", "line 3"),
        ("pattern general\n2 2 1\n1 2 5\n", "line 3 must have only a row and a column"),
        ("real general\n2 2 1\n1 2 -1\n", "the weight -1"),
    ],
)
def test_invalid_matrix_is_rejected(file_factory, content, message):
    with pytest.raises(InputError, match=f"g.mtx.*{message}"):
        read_graph(file_factory(HEADER + content, "g.mtx"))
