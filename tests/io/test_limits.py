import gzip
import lzma

import networkx as nx
import pytest

from jaxgraphgen import InputError, as_graph, limits, read_graph, write_graph

EDGES = "source,target\na,b\nb,c\nc,d\n"


@pytest.mark.parametrize(
    ("unit", "limit", "role", "content"),
    [
        ("nodes", 4, "nodes", "node\na\n"),
        ("edges", 3, "nodes", "node\na\n"),
        ("groups", 3, "labels", "node,label\na,x\nb,y\nc,z\n"),
        ("tags", 2, "attributes", "node,attribute\na,x\na,y\n"),
        ("columns", 4, "attributes", "node,p,q,r\na,1,2,3\n"),
        ("bytes in a line", 14, "nodes", "node\na\n"),
        ("uncompressed bytes", len(EDGES), "nodes", "node\na\n"),
    ],
)
def test_read_graph_accepts_input_at_limit_and_rejects_larger(
    file_factory, monkeypatch, unit, limit, role, content
):
    files = {"edges": file_factory(EDGES), role: file_factory(content, "other.csv")}
    monkeypatch.setitem(limits.LIMITS, unit, limit)
    assert read_graph(**files).num_edges == 3
    monkeypatch.setitem(limits.LIMITS, unit, limit - 1)
    with pytest.raises(InputError, match=f"{limit} {unit}; the limit is {limit - 1}"):
        read_graph(**files)


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("xz", lzma.compress)])
def test_read_graph_limits_uncompressed_size(file_factory, monkeypatch, suffix, compress):
    monkeypatch.setitem(limits.LIMITS, "uncompressed bytes", 10_000)
    with pytest.raises(InputError, match="uncompressed bytes"):
        read_graph(file_factory(compress(b"a,b\n" * 10_000), f"e.csv.{suffix}"))


def test_read_graph_limits_declared_matrix_size(file_factory):
    header = "%%MatrixMarket matrix coordinate pattern general\n3000000000 3000000000 1\n1 2\n"
    with pytest.raises(InputError, match="3,000,000,000 nodes"):
        read_graph(file_factory(header, "g.mtx"))


def test_as_graph_enforces_edge_limit(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "edges", 5)
    with pytest.raises(InputError, match="6 edges"):
        as_graph(nx.complete_graph(4))


@pytest.mark.parametrize("file_format", ["xlsx", "graphml"])
def test_write_graph_rejects_insufficient_memory(tmp_path, monkeypatch, file_format):
    graph = as_graph(nx.complete_graph(4))
    monkeypatch.setattr(limits, "get_available_memory", lambda: 10)
    with pytest.raises(InputError, match=r"Writing .* would need"):
        write_graph(graph, tmp_path, file_format)


def test_memory_error_reports_required_size(file_factory, monkeypatch):
    with pytest.raises(InputError, match=r"This would need about 1,000,000\.0 GB"):
        limits.require_memory(1e15, "This")
    monkeypatch.setattr(limits, "get_available_memory", lambda: 10)
    with pytest.raises(InputError, match=r"Reading .*edges\.csv would need"):
        read_graph(file_factory(EDGES))
