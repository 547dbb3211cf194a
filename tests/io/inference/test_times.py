import pytest

from jaxgraphgen import InputError, read_graph

PAIRS = [(source, target) for source in range(500, 503) for target in range(503, 507)]


def format_rows(template, values):
    rows = zip(PAIRS, values, strict=True)
    return "".join(template.format(*pair, value) + "\n" for pair, value in rows)


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("{2} {0} {1}", range(20, 260, 20)),
        ("{2} {0} {1}", range(12)),
        ("{2}.5 {0} {1}", range(500, 512)),
        ("{2} u{0} v{1}", range(12)),
        ("2024-01-{2} {0} {1}", range(10, 22)),
    ],
)
def test_leading_time_is_neither_endpoint_nor_weight(file_factory, template, values):
    path = file_factory(format_rows(template, values))
    with pytest.raises(InputError, match="Give --source and --target"):
        read_graph(path)
    graph = read_graph(path, source=2, target=3)
    assert (graph.num_nodes, graph.num_edges, graph.weighted) == (7, 12, False)


def test_named_leading_date_is_not_endpoint(file_factory):
    with pytest.raises(InputError, match="Give --source and --target"):
        read_graph(file_factory("day,who,whom\n2024-01-05,ann,7\n2024-01-06,bo,8\n"))


@pytest.mark.parametrize(
    "values", [range(0, 1200, 100), [1] * 4 + [2] * 4 + [3] * 4, [2019, 1999] * 6]
)
def test_third_column_that_may_be_time_needs_weight_option(file_factory, values):
    path = file_factory(format_rows("{} {} {}", values))
    with pytest.raises(InputError, match=r"times or weights.*--weight none.*--weight 3"):
        read_graph(path)
    assert read_graph(path, weight="none").num_edges == 12
    assert read_graph(path, weight=3).weights.sum() == sum(values)


@pytest.mark.parametrize("time", [20240131, 1082040961000000, 2100000000])
def test_third_column_of_certain_times_is_ignored(file_factory, time):
    assert not read_graph(file_factory(format_rows("{} {} {}", [time] * 12))).weighted


@pytest.mark.parametrize("values", [range(12, 0, -1), [1] * 12, [503, 500, 506] * 4])
def test_third_column_of_other_numbers_holds_weights(file_factory, values):
    graph = read_graph(file_factory(format_rows("{} {} {}", values)))
    assert graph.weights.tolist() == list(values)


def test_date_serials_are_dates_unless_declared(node_file_reader):
    content = "node,salary,Hire date\na,44259,44259\nb,43480,43480\n"
    table = node_file_reader("attributes", content).attributes
    assert [column.kind for column in table.columns] == ["integer", "date"]
    table = node_file_reader("attributes", content, types={"Hire date": "number"}).attributes
    assert [column.kind for column in table.columns] == ["integer", "number"]


def test_quantity_with_verb_in_its_name_is_not_date(node_file_reader):
    content = "node,registered_voters,miles since service\na,44259,44259\nb,43480,43480\n"
    columns = node_file_reader("attributes", content).attributes.columns
    assert [column.kind for column in columns] == ["integer", "integer"]


@pytest.mark.parametrize("start", [0, 28_820])
def test_short_log_needs_weight_option(file_factory, start):
    content = f"a b {start}\nb c {start + 20}\na c {start + 40}\n"
    with pytest.raises(InputError, match="times or weights"):
        read_graph(file_factory(content))


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([(node, node + 1, node % 5 + 1) for node in range(12)], id="path"),
        pytest.param([(900 + node * 7, node % 3, 1) for node in range(12)], id="bipartite"),
        pytest.param([(*pair, index / 16) for index, pair in enumerate(PAIRS, 1)], id="sorted"),
    ],
)
def test_regular_weighted_list_is_not_log(file_factory, rows):
    graph = read_graph(file_factory("".join("{} {} {}\n".format(*row) for row in rows)))
    assert sorted(graph.weights) == sorted(weight for *_, weight in rows)
