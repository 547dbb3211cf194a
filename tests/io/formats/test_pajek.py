import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


@pytest.fixture
def read_snapshot(file_factory):
    return lambda content: snapshot_graph(read_graph(file_factory(content, "g.paj")))


@pytest.mark.parametrize(
    "sections",
    [
        "*Arcs\n1 2\n1 3\n3 1\n*Edges\n",
        '*Arcs :1 "likes"\n1 2 c Blue\n% A comment\n\n*Edges :2 "knows"\n1 3 l "Ann\'s"',
        "*ARCSLIST\n1 2 3\n2\n3 1",
        "*Edgeslist\n3 1\n*Arcs\n1: 1 2 [1-5]",
        "*Matrix\n0 1 1 0\n0 0 0 0\n1.0 0 0 0\n0 0 0 0",
    ],
)
def test_every_section_gives_its_edges(read_snapshot, sections):
    snapshot = read_snapshot(f"*Network Demo\n*Vertices 4\n{sections}")
    assert snapshot["ids"] == set("1234")
    assert snapshot["edges"] == {("1", "2"): 1, ("1", "3"): 1, ("3", "1"): 1}


def test_two_mode_matrix_is_undirected(read_snapshot):
    expected = {frozenset("13"): 0.5, frozenset("23"): 2}
    assert read_snapshot("*Vertices 3 2\n*Matrix\n0.5\n2")["edges"] == expected


def test_empty_arcs_section_does_not_declare_direction(read_snapshot):
    assert read_snapshot("*Vertices 2\n*Arcs\n*Edges\n1 2")["kind"] == (False, False)


def test_captions_are_ids_and_drawing_parameters_are_dropped(read_snapshot):
    vertices = '2 O\'Neil 0.1 0.2 0.5 box ic Red\n1 "Ann Lee" 0.1 0.2 0.5 x_fact 2 [1-*]'
    assert read_snapshot(f"*Vertices 3\n{vertices}\n*Edges\n1 2") == {
        "ids": {"Ann Lee", "O'Neil", "3"},
        "kind": (False, False),
        "edges": {frozenset(("Ann Lee", "O'Neil")): 1},
    }


def test_vertices_with_equal_captions_stay_apart(read_snapshot):
    snapshot = read_snapshot('*Vertices 2\n0 "Lee"\n1 "Lee"\n*Edges\n0 1')
    assert snapshot["edges"] == {frozenset("01"): 1} and "labels" not in snapshot


def test_project_gives_labels_and_attributes(read_snapshot):
    partition = "*Partition team.clu\n*Vertices 3\n1\n1\n2"
    vector = "*Vector height.vec\n*Vertices 3\n1.5\n2\n3"
    snapshot = read_snapshot(f"{partition}\n*Network N\n*Vertices 3\n*Edges\n1 2\n{vector}")
    assert snapshot["labels"] == {"1": "1", "2": "1", "3": "2"}
    assert snapshot["height", "number"] == {"1": 1.5, "2": 2, "3": 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n2 3", "rename it to .txt"),
        ("*Vertices 1\n*Network B\n*Vertices 1", "2 networks"),
        ("*Vertices many", "needs their number"),
        ("*Vertices 3000000000", "3,000,000,000 nodes"),
        ("*Vertices 2\n1 Ann Marie Lee", "line 2"),
        ('*Vertices 2\n1 "Ann', "line 2"),
        ("*Vertices 2\n1 a\n1 b", "line 3"),
        ("*Vertices 2\n5 a", "vertex 5 is not among"),
        ("*Vertices 2\n*Edges\n1 3", "line 3 names vertex 3"),
        ("*Vertices 2\n*Edges\n1 2 1,5", "line 3"),
        ("*Vertices 2\n*Edges\n1 2 heavy", "line 3"),
        ("*Vertices 2\n*Matrix\n0 1\n1", "3 entries, not 2 by 2"),
        ("*Vertices 2\n*Events", "unsupported section"),
        ("*Vertices 2\n*Vector v\n*Vertices 1\n5", "2 values; it has 1"),
    ],
)
def test_invalid_pajek_file_is_rejected(read_snapshot, content, message):
    with pytest.raises(InputError, match=f"g.paj.*{message}"):
        read_snapshot(content)
