import tempfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.io import mmwrite

import jaxgraphgen as jgg
from jaxgraphgen.persistence.serialization import compute_fingerprint
from tests.io.snapshots import snapshot_graph
from tests.io.strategies import generate_graphs


def read_written_graph(paths, graph):
    files = {path.stem: path for path in paths[1:]}
    return jgg.read_graph(paths[0], **files, directed=graph.directed)


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx", "graphml"])
@given(graph=generate_graphs())
def test_write_graph_round_trips(file_format, graph):
    assume(file_format != "xlsx" or "# 1" not in graph.ids)  # Alone in a row, it is a comment.
    with tempfile.TemporaryDirectory() as directory:
        restored = read_written_graph(jgg.write_graph(graph, directory, file_format), graph)
    assert snapshot_graph(restored, 14) == snapshot_graph(graph, 14)


@given(graph=generate_graphs(), random=st.randoms(use_true_random=False))
def test_read_graph_is_invariant_to_row_order(graph, random):
    with tempfile.TemporaryDirectory() as directory:
        paths = jgg.write_graph(graph, directory)
        original = read_written_graph(paths, graph)
        for path in paths:
            header, *rows = path.read_bytes().splitlines(keepends=True)
            random.shuffle(rows)
            path.write_bytes(b"".join([header, *rows]))
        shuffled = read_written_graph(paths, graph)
    assert compute_fingerprint(replace(shuffled, notes=())) == compute_fingerprint(
        replace(original, notes=())
    )


@given(graph=generate_graphs())
def test_read_graph_round_trips_networkx_gml(graph):
    graph = replace(graph, attributes=None)
    networkx_graph = jgg.to_networkx(graph)
    for _, values in networkx_graph.nodes(data=True):
        values.update({"group": values.pop("label")} if "label" in values else {})
    with tempfile.TemporaryDirectory() as directory:
        nx.write_gml(networkx_graph, path := Path(directory, "graph.gml"))
        assert snapshot_graph(jgg.read_graph(path)) == snapshot_graph(graph)


@given(graph=generate_graphs())
def test_read_graph_round_trips_scipy_matrix_market(graph):
    with tempfile.TemporaryDirectory() as directory:
        field = "real" if graph.weighted else "pattern"
        mmwrite(path := Path(directory, "graph.mtx"), graph.adjacency, field=field)
        restored = jgg.read_graph(path, directed=graph.directed)
    assert restored.ids.tolist() == [str(index + 1) for index in range(graph.num_nodes)]
    assert restored.weighted == graph.weighted
    np.testing.assert_array_equal(restored.adjacency.toarray(), graph.adjacency.toarray())
