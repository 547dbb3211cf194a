import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize("fraction_digits", ["", "000", ".25"])
def test_read_graph_does_not_use_timestamps_as_weights(file_factory, fraction_digits):
    assert not read_graph(
        file_factory(f"1 2 1082040961{fraction_digits}\n2 3 1082155839{fraction_digits}\n")
    ).weighted


def test_read_graph_rejects_weight_split_at_decimal_comma(file_factory):
    path = file_factory("a,b,1,5\nb,c,2,25\nc,d,3\n")
    with pytest.raises(InputError, match=r"1,5.*decimal comma"):
        read_graph(path)
    assert read_graph(path, weight=3).weights.tolist() == [1, 2, 3]
    assert read_graph(file_factory("a,b,4,1082040961\nb,c,2,1082155839\n")).weights.tolist() == [
        4,
        2,
    ]


@pytest.mark.parametrize(
    ("content", "message", "options", "edges"),
    [
        ('from,to,weight\na,b,"1,234"', "could be 1234 or 1.234", {"decimal": ","}, {"ab": 1.234}),
        ("p,q\na,b\nb,c", "a header or an edge", {"header": True}, {"ab": 1, "bc": 1}),
        ("p,q\na,b", "a header or an edge", {"header": False}, {"pq": 1, "ab": 1}),
        (
            "day,who,whom,hours\nx,a,b,2",
            "Give --source and --target",
            {"source": "Who", "target": 3, "weight": "hours"},
            {"ab": 2},
        ),
        ("3 2\n1 2\n2 3", "a header or an edge", {"header": True}, {"12": 1, "23": 1}),
        ("a knows b\nb knows c", "Give --source", {"source": 1, "target": 3}, {"ab": 1, "bc": 1}),
        (
            "0,a,b\n1,b,c",
            "Give --source",
            {"source": 2, "target": 3, "weight": "none"},
            {"ab": 1, "bc": 1},
        ),
        ("1082040961 1 2", "Give --source", {"source": 2, "target": 3}, {"12": 1}),
        ("source:target\na:b", "give --separator", {"separator": ":"}, {"ab": 1}),
        ("source,target,weight\na,b,?", "--weight none", {"weight": "none"}, {"ab": 1}),
    ],
)
def test_option_named_in_error_resolves_ambiguity(file_factory, content, message, options, edges):
    with pytest.raises(InputError, match=message):
        read_graph(file_factory(content))
    expected = {frozenset(pair): weight for pair, weight in edges.items()}
    assert snapshot_graph(read_graph(file_factory(content), **options))["edges"] == expected


def test_read_graph_ignores_unnamed_pandas_index(node_file_reader):
    table = node_file_reader("attributes", "Unnamed: 0,node,age\n0,a,5\n1,b,6\n").attributes
    assert [column.name for column in table.columns] == ["age"]


def test_column_options_select_node_table_columns(node_file_reader):
    content = "floor,badge,unit,site\n1,a,x,p\n2,b,y,p\n"
    labeled = node_file_reader("labels", content, node="badge", label="site")
    assert snapshot_graph(labeled)["labels"] == {"a": "p", "b": "p"}
    tagged = node_file_reader("attributes", content, node=2, attribute="unit", value="floor")
    assert snapshot_graph(tagged)["tags"] == {"a": {"x": 1}, "b": {"y": 2}}
    with pytest.raises(InputError, match='no column "size" for --type'):
        node_file_reader("attributes", content, types={"size": "number"})
