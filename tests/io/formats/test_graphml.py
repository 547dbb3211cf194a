import networkx as nx
import pytest

import jaxgraphgen as jgg
from tests.io.snapshots import snapshot_graph

GEPHI_LAYOUT = {"r": "int", "g": "int", "b": "int", "x": "float", "y": "float", "size": "float"}


def format_key(name, type_name, key_id=None):
    return f'<key id="{key_id or name}" for="node" attr.name="{name}" attr.type="{type_name}"/>'


def format_node(node_id, *pairs):
    data = "".join(f'<data key="{key}">{text}</data>' for key, text in pairs)
    return f'<node id="{node_id}">{data}</node>'


def format_yed_node(node_id, caption, *pairs):
    shape = f'<y:Geometry x="9" y="9"/><y:NodeLabel/><y:NodeLabel>{caption}</y:NodeLabel>'
    return format_node(node_id, *pairs, ("drawing", f"<y:ShapeNode>{shape}</y:ShapeNode>"))


@pytest.fixture
def read_snapshot(file_factory):
    def read_document(keys, elements, **options):
        namespaces = 'xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="urn:yworks"'
        content = f"<graphml {namespaces}>{keys}<graph>{elements}</graph></graphml>"
        return snapshot_graph(jgg.read_graph(file_factory(content, "g.graphml"), **options))

    return read_document


def get_attribute_names(snapshot):
    return {key[0] for key in snapshot if isinstance(key, tuple)}


@pytest.mark.parametrize("domain", ["", 'for="all"', 'for="edge"'])
def test_default_applies_to_its_domain(read_snapshot, domain):
    key = f'<key id="w" {domain} attr.name="weight" attr.type="double"><default>5</default></key>'
    edges = '<edge source="a" target="b"/><edge source="b" target="c"><data key="w">2</data></edge>'
    assert read_snapshot(key, edges)["edges"] == {frozenset("ab"): 5, frozenset("bc"): 2}


def test_empty_default_is_unknown(read_snapshot):
    key = '<key id="d" for="node" attr.name="team" attr.type="string"><default/></key>'
    snapshot = read_snapshot(key, format_node("a", ("d", "Ops")) + format_node("b"))
    assert snapshot["team", "category"] == {"a": "Ops"}


def test_values_may_be_indented_blank_or_undeclared(read_snapshot):
    keys = format_key("active", "boolean") + format_key("age", "int")
    nodes = format_node("a", ("active", "\n True\n"), ("age", " "), ("kind", "\n Shop\n"))
    snapshot = read_snapshot(keys, nodes + format_node("b", ("active", "0"), ("age", " 7")))
    assert snapshot["active", "boolean"] == {"a": True, "b": False}
    assert snapshot["age", "integer"] == {"b": 7}
    assert snapshot["kind", "category"] == {"a": "Shop"}


def test_parallel_edges_with_equal_ids_are_summed(read_snapshot):
    edge = '<edge id="e" source="a" target="b"><data key="weight">2</data></edge>'
    assert read_snapshot("", edge * 2)["edges"] == {frozenset("ab"): 4}


def test_names_of_type_double_give_integer_ids(read_snapshot):
    nodes = format_node("n0", ("name", "4410.0")) + format_node("n1", ("name", "1e+05"))
    assert read_snapshot(format_key("name", "double"), nodes)["ids"] == {"4410", "100000"}


def test_yed_captions_are_ids_and_attribute_x_survives(read_snapshot):
    members = format_yed_node("n1::n0", "Study", ("x", 2))
    group = f'<node id="n1" yfiles.foldertype="group"><graph>{members}</graph></node>'
    elements = (
        format_yed_node("n0", "Hall", ("x", 4)) + group + '<edge source="n0" target="n1::n0"/>'
    )
    assert read_snapshot(format_key("x", "int"), elements) == {
        "ids": {"Hall", "Study"},
        "kind": (False, False),
        "edges": {frozenset(("Hall", "Study")): 1},
        ("x", "integer"): {"Hall": 4, "Study": 2},
    }


def test_repeated_captions_are_groups_only_on_request(read_snapshot):
    nodes = format_yed_node("n0", "Pump") + format_yed_node("n1", "Pump")
    assert "labels" not in read_snapshot("", nodes)
    assert read_snapshot("", nodes, label="label")["labels"] == {"n0": "Pump", "n1": "Pump"}


@pytest.mark.parametrize("size_id", ["size", "0"])
def test_gephi_layout_is_dropped_and_attribute_size_survives(read_snapshot, size_id):
    keys = format_key("label", "string") + format_key("size", "long", size_id)
    keys += "".join(format_key(*pair) for pair in GEPHI_LAYOUT.items())
    layout = [(name, 9) for name in GEPHI_LAYOUT]
    nodes = format_node(0, ("label", "Ann"), (size_id, 3), *layout)
    nodes += format_node(1, ("label", "Bo"), *layout)
    snapshot = read_snapshot(keys, nodes)
    assert snapshot["ids"] == {"Ann", "Bo"} and get_attribute_names(snapshot) == {"size"}
    assert snapshot["size", "integer"] == {"Ann": 3}
    assert read_snapshot(keys, nodes, node="id")["ids"] == {"0", "1"}


@pytest.mark.parametrize(("edge_key_id", "expected"), [("edgelabel", set()), ("e", {"x", "y"})])
def test_coordinates_are_layout_only_in_gephi_export(read_snapshot, edge_key_id, expected):
    keys = (
        f'<key id="{edge_key_id}" for="edge"/>'
        + format_key("x", "float")
        + format_key("y", "float")
    )
    assert (
        get_attribute_names(read_snapshot(keys, format_node("a", ("x", 2), ("y", 3)))) == expected
    )


def test_written_graph_keeps_layout_names_and_long_distinct_labels(tmp_path):
    source = nx.path_graph(map(str, range(12)))
    for index in range(11):
        source.add_node(str(index), group=2**53 + index, **dict.fromkeys(GEPHI_LAYOUT, index))
    jgg.write_graph(jgg.from_networkx(source, label="group"), tmp_path, "graphml")
    snapshot = snapshot_graph(jgg.read_graph(tmp_path / "graph.graphml"))
    assert get_attribute_names(snapshot) == set(GEPHI_LAYOUT)
    assert snapshot["labels"] == {str(index): str(2**53 + index) for index in range(11)}


def test_graph_saved_through_igraph_keeps_ids_and_labels(tmp_path):
    graph = jgg.read_graph([("a", "b")], labels={"a": "x", "b": "y"})
    jgg.to_igraph(graph).save(str(tmp_path / "g.graphml"))
    assert snapshot_graph(jgg.read_graph(tmp_path / "g.graphml")) == snapshot_graph(graph)


@pytest.mark.parametrize(("declared", "option"), [("windows-1251", None), ("UTF-8", "cp1251")])
def test_encoding_is_declared_or_given(file_factory, declared, option):
    content = f'<?xml version="1.0" encoding="{declared}"?>'
    content += f"<graphml><graph>{format_node('Анна')}</graph></graphml>"
    graph = jgg.read_graph(file_factory(content, "g.graphml", "cp1251"), encoding=option)
    assert graph.ids.tolist() == ["Анна"]
