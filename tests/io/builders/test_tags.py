import pytest

from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize(
    "content",
    [
        "node,attribute\na,red\nb,red\nb,big\nc,\n",
        "Tag;Id\nred;a\nred;b\nbig;b\n;c\nbig;b\n",
        "a,red\nb,red\nb,big\nc\n",
        "c,\na,red\nb,red\nb,big\n",
        "user,likes\na,red\nb,red\nb,big\nc,\n",
    ],
)
def test_read_graph_distinguishes_unknown_from_untagged_nodes(node_file_reader, content):
    tags = snapshot_graph(node_file_reader("attributes", content))["tags"]
    assert tags == {"a": {"red": 1}, "b": {"red": 1, "big": 1}, "c": {}}


def test_read_graph_parses_tag_values(node_file_reader):
    snapshot = snapshot_graph(
        node_file_reader("attributes", "node;word;count\na;red;0,5\nb;red;0\nb;big;2\n")
    )
    assert snapshot["valued"] and snapshot["tags"] == {"a": {"red": 0.5}, "b": {"big": 2}}
