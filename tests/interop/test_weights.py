import igraph
import jax.numpy as jnp
import jraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxgraphgen as jgg

SOURCES, TARGETS = np.array([0, 1, 1, 2]), np.array([1, 0, 2, 1])

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def build_graphs_tuple(sources, targets, values, *, is_weight=False):
    edges = {"weight": values} if is_weight else values[:, None]
    counts = np.array([sources.max() + 1]), np.array([len(sources)])
    return jraph.GraphsTuple(None, edges, targets, sources, None, *counts)


def build_pyg_data(sources, targets, values, *, is_weight=False):
    pyg_data = pytest.importorskip("torch_geometric.data")
    import torch

    tensor = torch.tensor(values.tolist(), dtype=getattr(torch, values.dtype.name))
    fields = {"edge_weight": tensor} if is_weight else {"edge_attr": tensor[:, None]}
    edge_index = torch.tensor(np.stack([sources, targets]))
    return pyg_data.Data(edge_index=edge_index, num_nodes=int(sources.max()) + 1, **fields)


def build_normalized_adjacency(dtype):
    """Return D^-1/2 A D^-1/2 of the karate club, which rounding makes asymmetric."""
    matrix = nx.to_numpy_array(nx.karate_club_graph())
    scales = (matrix.sum(axis=1) ** -0.5).astype(dtype)
    normalized = scales[:, None] * matrix.astype(dtype) * scales
    assert (normalized != normalized.T).any()
    return normalized


each_builder = pytest.mark.parametrize("build", [build_graphs_tuple, build_pyg_data])


@pytest.mark.parametrize(
    "convert",
    [
        jgg.as_graph,
        lambda matrix: jgg.as_graph(matrix.astype(np.float64)),
        lambda matrix: jgg.as_graph(sparse.csr_array(matrix)),
        lambda matrix: jgg.from_scipy(matrix, directed=False),
        lambda matrix: jgg.as_graph(pd.DataFrame(matrix)),
        lambda matrix: jgg.as_graph(nx.to_pandas_edgelist(nx.DiGraph(matrix))),
        lambda matrix: jgg.as_graph(
            [(*pair, float(f"{matrix[*pair]:g}")) for pair in np.argwhere(matrix)]
        ),
    ],
)
def test_float32_symmetric_matrix_is_undirected_with_its_weights(convert):
    matrix = build_normalized_adjacency(np.float32)
    graph = convert(matrix)
    assert not graph.directed
    np.testing.assert_allclose(graph.adjacency.toarray(), matrix, rtol=1e-5)


@each_builder
@pytest.mark.parametrize("dtype", [np.float32, np.float16, jnp.bfloat16])
def test_symmetry_tolerance_follows_dtype(build, dtype):
    matrix = build_normalized_adjacency(dtype)
    for source in (matrix, build(*matrix.nonzero(), matrix[matrix.nonzero()])):
        graph = jgg.as_graph(source)
        assert not graph.directed
        np.testing.assert_allclose(graph.adjacency.toarray(), matrix.astype(float), rtol=0.02)


@pytest.mark.parametrize(
    ("weight", "reverse_weight", "dtype"),
    [(10**9, 10**9 + 1, np.int64), (0.5, 0.50001, np.float32), (1000, 1001, np.float16)],
)
def test_asymmetry_beyond_rounding_is_directed(weight, reverse_weight, dtype):
    assert jgg.as_graph(np.array([[0, weight], [reverse_weight, 0]], dtype)).directed


@each_builder
@pytest.mark.parametrize("edge_types", [[0, 0, 1, 1], [1, 1, 2, 2], [0.0, 0.0, 2.0, 2.0]])
def test_edge_types_are_not_weights(build, edge_types):
    graph = jgg.as_graph(build(SOURCES, TARGETS, np.array(edge_types)))
    assert (graph.num_edges, graph.weighted) == (2, False)
    assert "Did not use the edge features" in " ".join(graph.notes)


@each_builder
def test_declared_integer_weights_are_used(build):
    source = build(SOURCES, TARGETS, np.array([3, 3, 5, 5]), is_weight=True)
    assert jgg.as_graph(source).weights.tolist() == [3, 5]
    with pytest.raises(jgg.InputError, match="3 weights for 4 edges"):
        jgg.as_graph(build(SOURCES, TARGETS, np.array([3, 3, 5]), is_weight=True))


@pytest.mark.parametrize(
    "build",
    [
        lambda: nx.Graph([(0, 1, {"weight": np.nan}), (1, 2, {"weight": 2})]),
        lambda: nx.Graph([(0, 1, {"weight": pd.NA}), (1, 2, {"weight": 2})]),
        lambda: igraph.Graph([(0, 1), (1, 2)], edge_attrs={"weight": [np.nan, 2]}),
        lambda: np.array([[0, np.nan], [2, 0]]),
        lambda: [(0, 1, np.nan), (1, 2, 2)],
        lambda: build_graphs_tuple(SOURCES, TARGETS, np.array([np.nan, 1, 2, 2])),
        lambda: build_pyg_data(SOURCES, TARGETS, np.array([np.nan, 1, 2, 2])),
    ],
)
def test_nan_weight_is_rejected(build):
    with pytest.raises(jgg.InputError, match="weight"):
        jgg.as_graph(build())


def test_self_loop_is_dropped_whatever_its_weight():
    assert jgg.as_graph(np.array([[-4, 2], [2, np.nan]])).weights.tolist() == [2]
