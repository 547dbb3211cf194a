import pandas as pd
import pytest

from jaxgraphgen import InputError, read_graph


@pytest.mark.parametrize(
    "content",
    [
        ",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n",
        "0 1 1 0\n1 0 0 1\n1 0 0 1\n0 1 1 0\n",
        '"","V1","V2","V3"\n"1",0,2,5\n"2",1,0,0\n"3",7,0,0\n',
        "V1,V2,V3\nNA,2,5\n1,NA,3\n7,4,NA\n",
        "0,1,2\n0,2,5\n1,0,3\n7,4,0\n",
        "1 4 5\n4 1 6\n5 6 1\n",
        "9 4 5 2\n4 8 6 2\n5 6 7 3\n2 2 3 6\n",
        "X1,X2,X3,X4,X5\n" + "1,2,3,4,5\n" * 5,
        "V1,V2,V3\n1,0,1\n0,1,1\n1,1,0\n0,0,1\n1,0,0\n",
    ],
)
def test_read_graph_rejects_matrix(file_factory, content):
    with pytest.raises(InputError, match="not a matrix"):
        read_graph(file_factory(content))


def test_read_graph_rejects_matrix_in_data_frame():
    with pytest.raises(InputError, match="not a matrix"):
        read_graph(pd.DataFrame([[0, 2, 5], [2, 0, 3], [5, 3, 0]]))


@pytest.mark.parametrize(
    "content", ["1 2 3\n2 3 1\n3 1 2\n", '"","V1","V2"\n"1",1,2\n"2",2,3\n"3",3,1\n']
)
def test_read_graph_accepts_square_edge_list(file_factory, content):
    graph = read_graph(file_factory(content))
    assert (graph.ids.tolist(), graph.num_edges) == (["1", "2", "3"], 3)
