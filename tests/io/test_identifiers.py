from jaxgraphgen import read_graph


def test_read_graph_sorts_text_ids_in_natural_order(file_factory):
    graph = read_graph(file_factory('source,target\n007,7\n7,NA\nNA,1e3\n1000,"Lee, K"\nn10,n2\n'))
    assert graph.ids.tolist() == ["7", "007", "1000", "1e3", "Lee, K", "NA", "n2", "n10"]
    assert read_graph(file_factory("10 9\n9 0\n")).ids.tolist() == ["0", "9", "10"]


def test_read_graph_merges_unicode_normalization_forms(file_factory):
    graph = read_graph(file_factory("source,target\nZo\u00e9,a\nZoe\u0301,b\n"))
    assert sorted(graph.degrees) == [1, 1, 2]


def test_read_graph_ignores_zero_width_space_in_ids(file_factory):
    assert read_graph(file_factory("source,target\na,b\nb\u200b,c\n")).ids.tolist() == [
        "a",
        "b",
        "c",
    ]
