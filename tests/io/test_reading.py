from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


def test_read_graph_takes_union_of_node_ids(file_factory):
    graph = read_graph(
        file_factory("source,target,weight\nb,d,2\n"),
        file_factory("node,label\nb,x\nc,y\n", "labels.csv"),
        file_factory("node,age\nd,3\ne,4\n", "attributes.csv"),
        file_factory("Ann Lee\nb\n", "nodes.csv"),
    )
    assert graph.ids.tolist() == ["Ann Lee", "b", "c", "d", "e"]
    assert snapshot_graph(graph)["edges"] == {frozenset("bd"): 2}


@pytest.mark.parametrize(
    ("role", "content", "message"),
    [
        ("labels", "node,label\na,x\nb,x\na,y", 'line 4.*node "a" has "y" here but "x" in line 2'),
        ("labels", "node,p,q\na,x,y", "Give --label"),
        ("labels", "node,label\na,\nb,", "has no label"),
        ("labels", "node,label\n", "no rows of data"),
        ("attributes", "node,age\na,1\nb,2\nc,old", 'line 4, column "age": "old" is not a number'),
        ("attributes", "node,age,size\na,1,1\na,2,1\nb,3,1", 'line 3.*node "a" has "2" here'),
        ("attributes", "node,age,age\na,1,2", 'two columns for "age"'),
        ("attributes", "node,attribute,value\na,red,much", 'line 2.*"much" is not a number'),
        ("attributes", "node,attribute,value\na,red,1\na,red,2", "line 3.*Keep one"),
        ("attributes", "node,tags\na,red\nb,red;big", "line 3.*several tags"),
        ("attributes", "node\na\nb", "no column of attributes"),
    ],
)
def test_read_graph_reports_invalid_node_table(node_file_reader, role, content, message):
    with pytest.raises(InputError, match=rf"{role}\.csv.*{message}"):
        node_file_reader(role, content)


def test_read_graph_describes_file_in_first_note(file_factory):
    path = file_factory("Contacts\n\nFrom;To;Note;Hours\nAna;Björn;x;1,5\n", encoding="cp1252")
    assert read_graph(path).notes == (
        f'Read 1 row from {path} (semicolon-separated, Windows-1252; source = "From", target = '
        '"To"; skipped 1 title row "Contacts"; not used: "Note", "Hours").',
        'If "Hours" holds weights, give it to --weight.',
    )


TEXT_FRAGMENTS = [
    *'ab12,,;\t "#.-\n\n\n',
    "source",
    "target",
    "weight",
    "node",
    "label",
    "attribute",
    "é",
]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    content=st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=30).map("".join),
    role=st.sampled_from(["edges", "labels", "attributes", "nodes"]),
)
def test_read_graph_returns_valid_graph_or_raises_input_error(file_factory, content, role):
    files = {
        "edges": file_factory("source,target\na,b\n1,2\n"),
        role: file_factory(content, "any.csv"),
    }
    with suppress(InputError):
        graph = read_graph(**files)
        assert graph.ids.is_unique and not graph.ids.hasnans
        assert (graph.adjacency != graph.adjacency.T).nnz == 0
        assert not graph.adjacency.diagonal().any() and (graph.weights > 0).all()


def test_reference_graphs_have_published_sizes(datasets):
    cora = read_graph(
        *(datasets / f"cora/{name}.csv" for name in ("edges", "labels", "attributes"))
    )
    assert (cora.num_nodes, cora.num_edges, len(cora.labels.categories)) == (2708, 5278, 7)
    eucore = read_graph(*sorted(datasets.glob("eucore-directed/*.csv")), directed=True)
    assert (eucore.num_nodes, eucore.num_edges, (eucore.degrees == 0).sum()) == (1005, 24929, 19)
