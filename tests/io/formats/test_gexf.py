import networkx as nx
import pytest

from jaxgraphgen import InputError, as_graph, read_graph
from tests.io.snapshots import snapshot_graph

GEXF = """<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz">
<graph defaultedgetype="directed" mode="dynamic" timeformat="dateTime">
<attributes class="node" mode="dynamic">
  <attribute id="0" title="size" type="short"><default>5</default></attribute>
  <attribute id="1" title="label" type="string"/>
</attributes>
<nodes>
  <node id="0" label="Ann" start="2020-01-01T00:00:00"><viz:size value="9"/><viz:position x="1"/>
    <attvalues><attvalue for="0" value="3"/><attvalue for="1" value="Ops"/></attvalues></node>
  <node id="1" label="Bo"><attvalues><attvalue for="1" value="Ops"/></attvalues></node>
</nodes>
<edges>
  <edge id="0" source="0" target="1" weight="2.5"/><edge id="0" source="0" target="1"/>
</edges>
</graph></gexf>"""


@pytest.mark.parametrize(
    "namespace",
    ["http://gexf.net/1.3", "http://www.gexf.net/1.2draft", "http://www.gephi.org/gexf"],
)
def test_gexf_gives_captions_and_attributes_without_layout(file_factory, namespace):
    path = file_factory(GEXF.replace("http://gexf.net/1.3", namespace), "g.gexf")
    assert snapshot_graph(read_graph(path)) == {
        "ids": {"Ann", "Bo"},
        "kind": (True, True),
        "edges": {("Ann", "Bo"): 3.5},
        "labels": {"Ann": "Ops", "Bo": "Ops"},
        ("size", "integer"): {"Ann": 3, "Bo": 5},
    }


def test_gexf_keeps_ids_that_are_not_serial_numbers(file_factory):
    content = '<gexf><graph><nodes><node id="u7" label="Ann"/></nodes></graph></gexf>'
    graph = read_graph(file_factory(content, "g.gexf"))
    assert graph.labels is None and snapshot_graph(graph)["label", "category"] == {"u7": "Ann"}


@pytest.mark.parametrize("text", ["tea|jam", "[tea, jam]"])
def test_gexf_list_gives_tags(file_factory, text):
    content = f"""<gexf><graph><attributes class="node"><attribute id="0" type="liststring"/>
    </attributes><nodes><node id="a"><attvalues><attvalue for="0" value="{text}"/></attvalues>
    </node></nodes></graph></gexf>"""
    snapshot = snapshot_graph(read_graph(file_factory(content, "g.gexf")))
    assert snapshot["tags"] == {"a": {"tea": 1, "jam": 1}}


@pytest.mark.parametrize(
    ("replacement", "message"),
    [('"3"/><attvalue for="0" value="4"', "changes over time"), ('"big"', 'has the value "big"')],
)
def test_gexf_rejects_changing_or_mistyped_value(file_factory, replacement, message):
    with pytest.raises(InputError, match=f'"size" {message}'):
        read_graph(file_factory(GEXF.replace('"3"', replacement), "g.gexf"))


def test_networkx_graph_from_gexf_has_no_layout_or_caption_groups():
    source = nx.Graph()
    source.add_nodes_from((name, {"label": name, "viz": {"size": 2}}) for name in ("Ann", "Bo"))
    graph = as_graph(source)
    assert graph.labels is None and [column.name for column in graph.attributes.columns] == [
        "label"
    ]
    assert "viz" not in " ".join(graph.notes)
