import json

import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph

SIMULATION = {"index": 0, "x": 1.5, "y": 2.5, "vx": 0, "vy": 0}
SIGMA_LAYOUT = {"x": 1.5, "y": 2.5, "size": 4, "color": "red"}


@pytest.fixture
def read_snapshot(file_factory):
    return lambda data: snapshot_graph(read_graph(file_factory(json.dumps(data), "g.json")))


@pytest.mark.parametrize("links_name", ["links", "edges"])
@pytest.mark.parametrize(
    ("nodes", "source", "target"),
    [
        ([{"id": "2"}, {"id": "1"}], "2", "1"),
        ([{"id": 2}, {"id": 1.0}], "2", 1),
        ([{"id": 2}, {"id": 1}], 0, 1),
        ([{"name": "2"}, {"name": "1"}], 0, 1),
        ([{"name": "2"}, {"name": "1"}], "2", "1"),
        (["2", "1"], "2", "1"),
        ([{"id": "2", **SIMULATION}, {"id": "1", **SIMULATION}], {"id": "2"}, {"id": "1"}),
    ],
)
def test_endpoints_are_ids_indices_or_nodes(read_snapshot, links_name, nodes, source, target):
    links = [{"source": source, "target": target, "value": 2, "key": 0}] * 2
    data = {"directed": True, "multigraph": False, "nodes": nodes, links_name: links}
    assert read_snapshot(data) == {
        "ids": {"1", "2"},
        "kind": (True, True),
        "edges": {("2", "1"): 4},
    }


def test_integer_ids_take_precedence_over_indices(read_snapshot):
    data = {"nodes": [{"id": 2}, {"id": 0}, {"id": 1}], "links": [{"source": 0, "target": 1}]}
    assert read_snapshot(data)["edges"] == {frozenset("01"): 1}


def test_sigma_layout_is_dropped_and_attribute_size_survives(read_snapshot):
    node = {"id": "0", "label": "Ann", "attributes": {"size": "7"}, **SIGMA_LAYOUT}
    snapshot = read_snapshot({"nodes": [node], "edges": []})
    assert snapshot.keys() == {"ids", "kind", "edges", ("size", "integer")}
    assert snapshot["size", "integer"] == {"Ann": 7}
    assert read_snapshot({"nodes": [{"x": 3}], "edges": []})["x", "integer"] == {"0": 3}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"source": "a", "target": "b"}], "expected node-link JSON"),
        ({"nodes": [], "links": [], "edges": []}, "one list"),
        ({"nodes": [], "links": []}, "no nodes"),
        ({"nodes": ["a"], "links": [], "directed": "false"}, "true or false"),
        ({"nodes": ["a", "a"], "links": []}, '"id" of its own'),
        ({"nodes": [0, 1], "links": [{"source": 0, "target": 1, "weight": None}]}, "not a number"),
        ({"nodes": ["a"], "links": [{"from": "a", "to": "a"}]}, 'link 1 has no "source"'),
        ({"nodes": ["a"], "links": [{"source": "a", "target": "b"}]}, 'the node "b"'),
    ],
)
def test_invalid_node_link_file_is_rejected(read_snapshot, data, message):
    with pytest.raises(InputError, match=f"g.json.*{message}"):
        read_snapshot(data)


def test_graphology_type_declares_direction(read_snapshot):
    edges = [{"source": "a", "target": "b"}, {"source": "b", "target": "c", "undirected": True}]
    data = {"options": {"type": "mixed"}, "nodes": [{"key": key} for key in "abc"], "edges": edges}
    assert read_snapshot(data)["edges"].keys() == {("a", "b"), ("b", "c"), ("c", "b")}
