import pytest

from jaxgraphgen import InputError, read_graph


def test_read_graph_merges_label_spellings_except_short_codes(node_file_reader):
    graph = node_file_reader("labels", "node,label\na,Ops\nb,ops.\nc,Ops\nd,A\ne,a\n")
    assert graph.labels.tolist() == ["Ops", "Ops", "Ops", "A", "a"]
    assert 'Among the labels, took "ops." for "Ops".' in graph.notes


@pytest.mark.parametrize("role", ["labels", "attributes"])
@pytest.mark.parametrize(
    ("edges", "ids", "example"),
    [
        ("1,2\n2,3", ["1.0", "2.0"], '"1.0" where .* has "1"'),
        ("01001,01003\n01003,12001", ["1001", "1003", "12001"], '"1001" where .* has "01001"'),
        ("ann,bo", ["Ann", "Bo"], '"Ann" where .* has "ann"'),
        ("1,2", ["Ann", "Bo"], 'share 0 ids: one has "Ann", "Bo" and the other "1", "2"'),
    ],
)
def test_read_graph_rejects_mismatched_ids_with_example(
    node_file_reader, role, edges, ids, example
):
    with pytest.raises(InputError, match=example):
        node_file_reader(role, "node,team\n" + "".join(f"{node},x\n" for node in ids), edges)


def test_read_graph_reports_id_that_lists_other_ids(file_factory):
    assert '"b; c"' in read_graph(file_factory("from,to\na,b; c\nb,c\n")).notes[-1]
