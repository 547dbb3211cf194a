import time

import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("header_line", ["", "node,label\n"])
def test_header_option_does_not_affect_unambiguous_file(node_file_reader, header, header_line):
    graph = node_file_reader("labels", header_line + "a,x\nb,y\n", header=header)
    assert snapshot_graph(graph)["labels"] == {"a": "x", "b": "y"} and graph.num_nodes == 4


def test_read_graph_rejects_ambiguous_first_row_of_node_list(node_file_reader):
    with pytest.raises(InputError, match=r"line 1.*a header or a node's row"):
        node_file_reader("nodes", "z,red\ny,blue\n")
    assert node_file_reader("nodes", "z,red\ny,blue\n", header=False).ids.tolist() == list("abcdyz")


def test_read_graph_recognizes_entity_noun_as_header(node_file_reader):
    assert node_file_reader("nodes", "Person\nz\n").ids.tolist() == list("abcdz")
    assert snapshot_graph(node_file_reader("attributes", "user,2019\na,5\n"))[
        "2019", "integer"
    ] == {"a": 5}


def test_header_matching_is_fast_on_long_name(file_factory):
    start = time.process_time()
    assert read_graph(file_factory("(" * 100_000 + ",b\n1,2\n")).num_edges == 1
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    "content",
    [
        "#node1\tnode2\tnode1_id\tnode2_id\tscore\na\tb\tP1\tP2\t0.9\nb\tc\tP2\tP3\t0.5\n",
        "# exported in May\n# t i j\n7 a b\n3 b c\n",
        "#bait,prey,year\na,b,3\nb,c,4\n",
        "#exported\tin May\tby Ann\nuser1\tuser2\tweight\na\tb\t1\nb\tc\t1\n",
    ],
)
def test_read_graph_applies_commented_header(file_factory, content):
    edges = snapshot_graph(read_graph(file_factory(content)))["edges"]
    assert edges == {frozenset("ab"): 1, frozenset("bc"): 1}


@pytest.mark.parametrize(
    "content",
    [
        "# My small graph\na b 2\nb c 3\n",
        "# Calls, May, by Ann\na,b,2\nb,c,3\n",
        "#x,y,1\na,b,2\nb,c,3",
    ],
)
def test_read_graph_does_not_take_sentence_for_header(file_factory, content):
    assert read_graph(file_factory(content)).weights.tolist() == [2, 3]


def test_commented_header_names_attributes(node_file_reader):
    graph = node_file_reader("attributes", "#badge\tteam\nz\tx\na\ty\n")
    assert snapshot_graph(graph)["team", "category"] == {"z": "x", "a": "y"}


def test_first_label_row_of_unknown_node_needs_header_option(node_file_reader):
    content = "z,Legal\na,Sales\nb,Sales\nc,Ops\n"
    with pytest.raises(InputError, match=r"line 1.*--header or --no-header"):
        node_file_reader("labels", content)
    assert (
        snapshot_graph(node_file_reader("labels", content, header=False))["labels"]["z"] == "Legal"
    )
    assert node_file_reader("labels", content, header=True).num_nodes == 4


def test_first_label_row_is_data_if_its_label_recurs(node_file_reader):
    graph = node_file_reader("labels", "z,Community\na,Community\nb,Sales\n")
    assert snapshot_graph(graph)["labels"]["z"] == "Community"


def test_missing_marker_above_numbers_is_no_header(node_file_reader):
    with pytest.raises(InputError, match="a header or a node's row"):
        node_file_reader("attributes", "z,N/A\na,30\nb,41\n")


def test_stem_of_numbered_ids_is_no_id(file_factory):
    with pytest.raises(InputError, match="a header or an edge"):
        read_graph(file_factory("user,item\nuser1,item1\nuser2,item1\n"))


def test_title_above_list_of_nodes_is_skipped(node_file_reader):
    assert node_file_reader("nodes", "All staff\n\na\nz\n").ids.tolist() == list("abcdz")


@pytest.mark.parametrize(
    ("role", "content"),
    [("nodes", "Team members\na\nb\n"), ("nodes", "Staff\n\na\nb\n"), ("labels", "z,\na,x\nb,y\n")],
)
def test_first_row_that_may_be_title_or_node_needs_header_option(node_file_reader, role, content):
    with pytest.raises(InputError, match=r"line 1.*--header or --no-header"):
        node_file_reader(role, content)
    assert node_file_reader(role, content, header=True).num_nodes == 4
    assert node_file_reader(role, content, header=False).num_nodes == 5


@pytest.mark.parametrize(("first_row", "node_count"), [("0,", 3), ("Labels,", 2), ("My teams,", 2)])
def test_first_row_without_label_is_node_if_it_resembles_ids(
    node_file_reader, first_row, node_count
):
    graph = node_file_reader("labels", first_row + "\n1,x\n2,y\n", edges="1,2")
    assert graph.num_nodes == node_count
    assert snapshot_graph(graph)["labels"] == {"1": "x", "2": "y"}
