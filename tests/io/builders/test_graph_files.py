import gzip
import json

import igraph
import networkx as nx
import pytest

from jaxgraphgen import InputError, as_graph, limits, read_graph
from tests.io.snapshots import snapshot_graph

GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="t" for="node" attr.name="team" attr.type="string"><default>Ops</default></key>
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>2</default></key>
<graph edgedefault="directed">
<node id="n1"><data key="n">Ann</data><data key="t">Sales</data></node>
<node id="n0"><data key="n">Bo</data></node>
<edge source="n1" target="n0"/><edge source="n0" target="n1"><data key="w">0.5</data></edge>
</graph></graphml>"""
GML = """Creator "someone"
graph [
  node [ id 0 label "Zoé" value 7 graphics [ x 1.5 ] ]
  node [ id 1 label "Bo" value 7 ]
  edge [ source 0 target 1 value 2 ]
  edge [ source 1 target 0 value 3 ]
]"""
NESTED_GRAPH_NODE = '<node id="team"><graph><node id="inner"/></graph></node>'


def test_read_graph_applies_graphml_direction_and_defaults(file_factory):
    snapshot = snapshot_graph(
        read_graph(file_factory(GRAPHML, "g.graphml"), node="name", label="team")
    )
    assert snapshot["edges"] == {("Ann", "Bo"): 2, ("Bo", "Ann"): 0.5}
    assert snapshot["labels"] == {"Ann": "Sales", "Bo": "Ops"}


def test_read_graph_uses_gml_labels_as_ids_and_sums_parallel_edges(file_factory):
    snapshot = snapshot_graph(read_graph(file_factory(GML, "g.gml"), label="value"))
    assert snapshot["edges"] == {frozenset(("Zoé", "Bo")): 5}
    assert snapshot["labels"] == {"Zoé": "7", "Bo": "7"}


@pytest.mark.parametrize("name", ["g.gml", "g.graphml"])
def test_read_graph_preserves_igraph_names_and_small_weights(tmp_path, name):
    igraph.Graph.TupleList([("a 1e5", "graph [b]", 1e-9)], weights=True).save(str(tmp_path / name))
    graph = read_graph(tmp_path / name)
    assert snapshot_graph(graph)["edges"] == {frozenset(("a 1e5", "graph [b]")): 1e-9}
    assert graph.attributes is None


def test_read_graph_joins_label_table_with_graph_file(file_factory):
    labels = file_factory("node,unit,site\nn0,x,p\nn1,y,p\nm,y,q\n", "labels.csv")
    snapshot = snapshot_graph(read_graph(file_factory(GRAPHML, "g.graphml"), labels, label="unit"))
    assert snapshot["labels"] == {"n0": "x", "n1": "y", "m": "y"}
    assert snapshot["team", "category"] == {"n0": "Ops", "n1": "Sales"}


def test_read_graph_accepts_graph_file_as_attributes(file_factory):
    path = file_factory(GRAPHML, "g.graphml")
    assert snapshot_graph(read_graph(path, attributes=path)) == snapshot_graph(read_graph(path))


WRITERS = {
    "g.graphml": nx.write_graphml,
    "g.gml": nx.write_gml,
    "g.gexf": nx.write_gexf,
    "g.net": nx.write_pajek,
    "g.json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
}
each_format = pytest.mark.parametrize("name", WRITERS)


def write_file(networkx_graph, path):
    WRITERS[path.name](networkx_graph, path)
    return path


@each_format
@pytest.mark.parametrize("directed", [False, True])
def test_every_format_keeps_weights_labels_attributes_and_parallel_edges(tmp_path, name, directed):
    source = (nx.MultiDiGraph if directed else nx.MultiGraph)()
    source.add_node("Ann Lee", group="x", team="Ops", size="big")
    source.add_node("Zoé", group="y")
    source.add_node("007", group="x", team="R & D")
    source.add_node("isolated")
    source.add_weighted_edges_from([("Ann Lee", "Zoé", 2), ("Ann Lee", "Zoé", 0.5)])
    source.add_weighted_edges_from([("007", "Zoé", 1e-7), ("007", "007", 1)])
    path = write_file(source, tmp_path / name)
    compressed_path = tmp_path / f"{name}.gz"
    compressed_path.write_bytes(gzip.compress(path.read_bytes()))
    assert snapshot_graph(read_graph(compressed_path)) == snapshot_graph(as_graph(source))


@each_format
def test_directed_option_overrides_declared_direction(tmp_path, name):
    edges = [("a", "b", {"weight": 2}), ("b", "c", {"weight": 3})]
    path = write_file(nx.Graph(edges), tmp_path / name)
    assert snapshot_graph(read_graph(path, directed=True))["edges"] == {
        ("a", "b"): 2,
        ("b", "c"): 3,
    }
    path = write_file(nx.DiGraph([*edges, ("b", "a", {"weight": 4})]), path)
    assert snapshot_graph(read_graph(path, directed=False))["edges"] == {
        frozenset("ab"): 6,
        frozenset("bc"): 3,
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.net", "*Vertices 3\n*Arcs\n1 2 5\n*Edges\n3 2 7\n"),
        (
            "g.gml",
            "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] "
            "edge [ source 1 target 2 value 5 directed 1 ] edge [ source 3 target 2 value 7 ] ]",
        ),
        (
            "g.gexf",
            '<gexf><graph><edges><edge source="1" target="2" weight="5" type="directed"/>'
            '<edge source="3" target="2" weight="7" type="mutual"/></edges></graph></gexf>',
        ),
        (
            "g.graphml",
            '<graphml><graph edgedefault="directed">'
            '<edge source="1" target="2"><data key="weight">5</data></edge>'
            '<edge source="3" target="2" directed="false"><data key="weight">7</data></edge>'
            "</graph></graphml>",
        ),
    ],
)
def test_mixed_graph_lists_undirected_edges_in_both_directions(file_factory, name, content):
    path = file_factory(content, name)
    expected = {("1", "2"): 5, ("2", "3"): 7, ("3", "2"): 7}
    assert snapshot_graph(read_graph(path))["edges"] == expected
    assert read_graph(path, directed=False).weights.tolist() == [5, 7]


@each_format
def test_every_format_preserves_long_integers_beside_missing_value(tmp_path, name):
    source, texts = nx.path_graph("abc"), {"a": str(2**53), "b": str(2**53 + 1)}
    for attribute in ("group", "account"):
        values = texts if name == "g.net" else {node: int(text) for node, text in texts.items()}
        nx.set_node_attributes(source, values, attribute)
    snapshot = snapshot_graph(read_graph(write_file(source, tmp_path / name)))
    assert snapshot["labels"] == snapshot["account", "category"] == texts


@each_format
def test_every_format_enforces_edge_limit(tmp_path, monkeypatch, name):
    monkeypatch.setitem(limits.LIMITS, "edges", 5)
    with pytest.raises(InputError, match="6 edges; the limit is 5"):
        read_graph(write_file(nx.complete_graph(4), tmp_path / name))


@each_format
def test_every_format_rejects_nan_weight(tmp_path, name):
    source = nx.Graph([("a", "b", {"weight": float("nan")}), ("b", "c", {"weight": 2.0})])
    with pytest.raises(InputError, match=r"(?i)weight.*nan"):
        read_graph(write_file(source, tmp_path / name))


@pytest.mark.parametrize(
    ("name", "prefix", "opening", "closing", "suffix", "message"),
    [
        ("g.gml", "graph [", " a [", "]", "]", "nested too deeply"),
        ("g.json", '{"nodes": [', "[", "]", '], "links": []}', "nested too deeply"),
        (
            "g.graphml",
            "<graphml><graph>",
            "<node><graph>",
            "</graph></node>",
            "</graph></graphml>",
            "nested graph",
        ),
        (
            "g.gexf",
            "<gexf><graph>",
            "<nodes><node>",
            "</node></nodes>",
            "</graph></gexf>",
            "node id",
        ),
    ],
)
def test_deep_nesting_is_rejected(file_factory, name, prefix, opening, closing, suffix, message):
    depth = 200_000 if name == "g.json" else 5000
    with pytest.raises(InputError, match=message):
        read_graph(file_factory(prefix + opening * depth + closing * depth + suffix, name))


def test_gml_accepts_nan_comments_and_multiline_strings(file_factory):
    content = """# a "graph [
    graph [ node [ id 0 name "ash" age 3 note "first

    # line" ] node [ id 1 name "elm" age NaN note "NaN x" ] ]"""
    snapshot = snapshot_graph(read_graph(file_factory(content, "g.gml")))
    assert snapshot["age", "integer"] == {"ash": 3}
    assert snapshot["note", "category"] == {"ash": "first\n\n    # line", "elm": "NaN x"}


def test_long_integers_stay_exact_beside_floats_and_missing_markers(file_factory):
    values = [2**53, 2**53 + 1, "1e5", "NaN"]
    nodes = "".join(f"node [ id {index} group {value} ]" for index, value in enumerate(values))
    graph = read_graph(file_factory(f"graph [ {nodes} ]", "g.gml"), missing=[2**53, "NA", 0.5])
    assert snapshot_graph(graph)["labels"] == {"1": str(2**53 + 1), "2": "100000"}


def test_gml_drops_layout_and_groups_of_yed(file_factory):
    content = """graph [
      node [ id 0 label "Pump" x 4 gid 2 graphics [ x 1.5 ] LabelGraphics [ text "Pump" ] ]
      node [ id 1 label "Pump" x 6 gid 2 graphics [ x 2.5 ] ]
      node [ id 2 label "Group" isGroup 1 graphics [ x 0.5 ] ] ]"""
    graph = read_graph(file_factory(content, "g.gml"))
    assert graph.labels is None and graph.ids.tolist() == ["0", "1"]
    assert [column.name for column in graph.attributes.columns] == ["label", "x"]
    assert snapshot_graph(graph)["x", "integer"] == {"0": 4, "1": 6}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("g.graphml", GRAPHML[:300], {}, "line 5"),
        ("g.graphml", GRAPHML.replace("0.5", "heavy"), {}, "heavy"),
        ("g.graphml", GRAPHML, {"label": "unit"}, 'No node has the attribute "unit"'),
        ("g.graphml", GRAPHML, {"types": {"age": "number"}}, 'no column "age"'),
        (
            "g.graphml",
            GRAPHML.replace("<edge ", NESTED_GRAPH_NODE + "<edge ", 1),
            {},
            '"team" has a nested graph',
        ),
        ("g.graphml", '<graphml><graph><edge source="a"/></graph></graphml>', {}, "or target"),
        ("g.gml", "graph [ node 3 ]", {}, "not a readable GML file"),
        ("g.gml", GML[:-1], {}, "not a readable GML file"),
        ("g.gml", GML, {"node": "value"}, "an id of its own"),
        ("g.gml", 'graph [ attribute_kinds "[" node [ id 0 ] ]', {}, "not a JSON object"),
        ("g.graphml", GRAPHML.replace('"n1"', '"n0"'), {}, '"n0" is empty or repeated'),
        ("g.graphml", "<graphml><graph/><graph/></graphml>", {}, "2 graphs"),
        ("g.gexf", GRAPHML, {}, 'root element is "graphml"'),
    ],
)
def test_read_graph_reports_invalid_graph_file(file_factory, name, content, options, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_graph(file_factory(content, name), **options)


def test_node_option_keeps_file_ids_beside_label_table(file_factory):
    content = 'graph [ node [ id 1 label "Ann" ] node [ id 2 label "Bo" ] ]'
    labels = file_factory("node,label\n1,x\n2,y\n", "labels.csv")
    graph = read_graph(file_factory(content, "g.gml"), labels, node="id")
    assert snapshot_graph(graph)["labels"] == {"1": "x", "2": "y"} and graph.num_nodes == 2
