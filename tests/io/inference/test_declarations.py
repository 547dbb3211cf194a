import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Source,Target,Type\na,b,Directed\nb,c,directed\n", True),
        ("Source,Target,Type\na,b,Undirected\nb,c,Undirected\n", False),
        ("Source,Target,Type\na,b,directed\nb,c,produced\n", False),
        ("% asym unweighted\n% 2 3 3\na b\nb c\n", True),
        ("% asym\na b\nb c\n", True),
        ("% sym unweighted\na b\nb c\n", False),
    ],
)
def test_declared_direction_applies_unless_overridden(file_factory, content, expected):
    path = file_factory(content)
    for option, directed in (None, expected), (True, True), (False, False):
        graph = read_graph(path, directed=option)
        assert (graph.directed, graph.num_edges) == (directed, 2)


def test_undirected_row_of_mixed_table_runs_both_ways(file_factory):
    path = file_factory("Source,Target,Type,Weight\na,b,Directed,2\nb,c,Undirected,3\n")
    expected = {("a", "b"): 2, ("b", "c"): 3, ("c", "b"): 3}
    assert snapshot_graph(read_graph(path))["edges"] == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("% sym posweighted\n1 2\t1999\t7\n2 3\t2000\t8\n", [1999, 2000]),
        ("% sym unweighted\n1 2 1 7\n1 2 1 8\n2 3 1 9\n", [1, 1]),
    ],
)
def test_konect_declaration_decides_weights(file_factory, content, expected):
    graph = read_graph(file_factory(content, "out.trees"))
    assert (graph.ids.tolist(), graph.weights.tolist()) == (["1", "2", "3"], expected)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("% bip unweighted\n1 1\n2 1\n", ["left:1", "left:2", "right:1"]),
        ("% bip unweighted\n1 3\n2 3\n", ["1", "2", "3"]),
        (":START_ID(User),:END_ID(Film)\n1,1\n2,1\n", ["Film:1", "User:1", "User:2"]),
        (":START_ID(User),:END_ID(User)\n1,3\n3,2\n", ["1", "2", "3"]),
    ],
)
def test_separately_numbered_endpoints_stay_distinct(file_factory, content, expected):
    graph = read_graph(file_factory(content))
    assert (graph.ids.tolist(), graph.num_edges) == (expected, 2)


def test_read_graph_applies_neo4j_headers(file_factory):
    edges = file_factory(":TYPE,b:END_ID,weight:float,a:START_ID\nKNOWS,y,2.5,x\n")
    header = "name,key:ID(User),room:string,n:float,old:IGNORE,:LABEL"
    nodes = file_factory(f"{header}\ny,x,12,0,q,Staff\nx,y,14,1,q,Guest\n", "nodes.csv")
    snapshot = snapshot_graph(read_graph(edges, nodes, nodes, directed=True))
    assert snapshot["edges"] == {("x", "y"): 2.5}
    assert snapshot["labels"] == {"x": "Staff", "y": "Guest"}
    assert snapshot["room:string", "category"] == {"x": "12", "y": "14"}
    assert snapshot["n:float", "number"] == {"x": 0, "y": 1}
    assert ("old:IGNORE", "category") not in snapshot


@pytest.mark.parametrize(
    ("color", "expected"), [("#c0c0c0", ["age"]), ("red", ["age", "X", "Y", "Size", "Color"])]
)
def test_gephi_layout_is_not_attributes(node_file_reader, color, expected):
    content = f"Id,age,X,Y,Size,Color\na,30,-1.5,2.5,10.0,{color}\n"
    columns = node_file_reader("attributes", content).attributes.columns
    assert [column.name for column in columns] == expected


def test_gephi_captions_are_not_groups(node_file_reader):
    content = "Id,Label,faction\na,Ann,x\nb,Bo,x\n"
    with pytest.raises(InputError, match=r"caption.*--label"):
        node_file_reader("labels", content)
    graph = node_file_reader("labels", content, label="faction")
    assert snapshot_graph(graph)["labels"] == {"a": "x", "b": "x"}
