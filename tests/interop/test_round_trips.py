import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxgraphgen as jgg
from tests.io.snapshots import snapshot_graph
from tests.io.strategies import generate_graphs

GRAPHS_WITH_ANY_IDS = (
    generate_graphs()
    | generate_graphs(st.integers(-5, 10**12))
    | generate_graphs(st.tuples(*[st.integers(0, 3)] * 2))
)


@pytest.mark.parametrize("library", ["networkx", "igraph", "jraph"])
@given(graph=GRAPHS_WITH_ANY_IDS)
def test_library_object_round_trips(library, graph):
    restored = jgg.as_graph(getattr(jgg, f"to_{library}")(graph))
    assert snapshot_graph(restored) == snapshot_graph(graph)
    assert restored.ids.equals(graph.ids)


@given(graph=generate_graphs() | generate_graphs(st.integers(-5, 10**12)))
def test_pandas_frames_round_trip(graph):
    assert snapshot_graph(jgg.as_graph(jgg.to_pandas(graph))) == snapshot_graph(graph)


@given(graph=GRAPHS_WITH_ANY_IDS)
def test_scipy_matrix_round_trips(graph):
    arguments = {name: getattr(graph, name) for name in ("ids", "labels", "attributes", "directed")}
    assert snapshot_graph(jgg.from_scipy(jgg.to_scipy(graph), **arguments)) == snapshot_graph(graph)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pyg_data_round_trips():
    pytest.importorskip("torch_geometric")
    import torch

    @given(graph=GRAPHS_WITH_ANY_IDS)
    def assert_round_trip(graph):
        data = jgg.to_pyg(graph, torch.float64)
        assert data.validate()
        assert snapshot_graph(jgg.as_graph(data.clone())) == snapshot_graph(graph)

    assert_round_trip()
