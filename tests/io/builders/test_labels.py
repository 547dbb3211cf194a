import pytest

from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize(
    "content",
    [
        "node,label\na,Legal\nb,Human Resources\nc,Legal\n",
        "a,Legal\nb,Human Resources\nc,Legal\nd,\n",
        "Department;ID\r\nLegal;a\r\nHuman Resources;b\r\nLegal;c\r\n",
        "Staff list\n\nPerson\tUnit\na\tLegal\nb\tHuman Resources\nc\tLegal\n",
        "Id,Label,Group\na,Ann,Legal\nb,Bo,Human Resources\nc,Cy,Legal\n",
        "Id,Label,modularity_class\na,a,Legal\nb,b,Human Resources\nc,c,Legal\n",
        "Kennung;Team\na;Legal\nb;Human Resources\nc;Legal\n",
        ",node,label\n0,a,Legal\n1,b,Human Resources\n2,c,Legal\n",
        "node,label\na,Legal\na,Legal\nb,Human Resources\nc,LEGAL\n",
        '# groups\na Legal\nb "Human Resources"\nc Legal\n',
    ],
)
def test_read_graph_parses_label_file_variant(node_file_reader, content):
    graph = node_file_reader("labels", content)
    assert snapshot_graph(graph)["labels"] == {"a": "Legal", "b": "Human Resources", "c": "Legal"}
    assert graph.num_nodes == 4
    assert "leaves 1 node without a label" in " ".join(graph.notes)
