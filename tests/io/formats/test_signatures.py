import gzip

import pytest

from jaxgraphgen import InputError, read_graph


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("g.adjlist", "1 2 3", "NetworkX adjacency list"),
        ("g.XLS", "a,b", "Excel 97-2003"),
        ("g.ods", "a,b", "OpenDocument"),
        ("g.zip", "a,b", "ZIP"),
        ("g.tar.bz2", "a,b", "tar"),
        ("g.csv", b"PK\x03\x04\x14\0", r"ZIP or \.xlsx.*ends in \.xlsx"),
        ("g.csv", gzip.compress(b"a,b", mtime=0), r"gzip.*ends in \.gz"),
        ("g.graph", b"\x80\x02}q\0.", "pickle"),
        ("g.txt", '% trees\n*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n', r"Pajek.*ends in \.net"),
        ("g.txt", "*vertices 2\n*arcs\n1 2\n".encode("utf-16"), "Pajek"),
        ("g.tgf", "1 ash\n2 elm\n#\n1 2\n", "TGF"),
        ("g.txt", "nodedef>name VARCHAR\na\nedgedef>node1,node2\na,b\n", "GDF"),
        ("g.txt", "/* made by hand */\nstrict digraph G {\na -> b\n}\n", "DOT"),
        ("g.dat", "DL n=3\nformat = edgelist1\ndata:\n1 2\n2 3\n", "UCINET DL"),
        ("g.col", "c a path\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.txt", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 5\n", "Matrix Market"),
        ("g.txt", 'Creator "x"\ngraph\n[\nnode [ id 1 ]\n]\n', "GML"),
        ("g.xml", '<?xml version="1.0"?>\n<graphml xmlns="x"></graphml>', "GraphML"),
        ("g.xls.csv", "<html><table></table></html>", "XML or HTML"),
        ("g.txt", '[\n {"source": 1, "target": 2}\n]', "JSON"),
    ],
)
def test_read_graph_names_unsupported_format(file_factory, name, content, expected):
    with pytest.raises(InputError, match=f"its format is {expected}"):
        read_graph(file_factory(content, name))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# Nodes\n1 ash\n2 elm\n# Edges\n1 2\n", "a section of nodes and a section of edges"),
        ("[links]\n1,2\n[vertices]\n1,ash\n2,elm\n", "a section of nodes and a section of edges"),
        ("1 ash\n2 elm\n#\n1 2\n", "line 4.*edges follows a section of nodes, as in TGF"),
        ("1,ash\n2,elm\n3,oak\n\n1,2\n2,3\n", "line 5.*edges follows a section of nodes"),
        ("source,target\n1,2\n\nid,label\n1,ash\n2,elm\n", "line 4.*begins a second table"),
        ("source,target\n1,2\n\nFrom,To\n2,3\n", "line 4.*begins a second table"),
    ],
)
def test_read_graph_rejects_several_sections(file_factory, content, message):
    with pytest.raises(InputError, match=message):
        read_graph(file_factory(content))


@pytest.mark.parametrize(
    "content",
    [
        "graph b {}\nb graph {}\nb c {}\n",
        "dl n\nn c\n",
        "1 2\n#\n2 3\n",
        "1 2\n2 3\n\n2 1\n",
        "# Nodes\n# Edges\n1 2\n2 3\n",
        "source,target\n1,2\n\nsource,target\n2,3\n",
    ],
)
def test_read_graph_accepts_edge_list_resembling_other_format(file_factory, content):
    graph = read_graph(file_factory(content, "e.txt"))
    assert (graph.num_nodes, graph.num_edges) == (3, 2)
