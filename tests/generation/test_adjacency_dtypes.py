"""A user-built `Graph` gives the same results whatever the dtypes of its sparse arrays."""

from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Tags

KEY = jax.random.key(0)
NODE_COUNT = 210  # enough for the sparse eigensolver
SCENARIO = {"scale": {"0": {"0": 0.5, "1": 2}}}  # both removes and adds edges

for_each_dtype = pytest.mark.parametrize(
    ("index_dtype", "weight_dtype"),
    [(np.int64, np.float64), (np.int32, np.float32), (np.int64, np.int64)],
)


@pytest.fixture(scope="module", params=[False, True], ids=["undirected", "directed"])
def graph(request, make_graph):
    rng = np.random.default_rng(0)
    network = nx.planted_partition_graph(3, NODE_COUNT // 3, 0.08, 0.01, 0, request.param)
    weights = rng.integers(1, 100_000, network.number_of_edges())
    values = sparse.csr_array(rng.random((NODE_COUNT, 20)) < 0.2, dtype=float)
    tags = Tags(pd.RangeIndex(20).astype(str), values, np.ones(NODE_COUNT, bool))
    graph = make_graph(network, np.arange(NODE_COUNT) * 3 // NODE_COUNT, weights)
    assert graph.adjacency.indices.dtype == np.int32
    return replace(graph, attributes=tags)


@pytest.fixture(scope="module")
def model(graph):
    """Trained with int64 indices, and shared: training is not bitwise reproducible on a GPU."""
    return jgg.fit_generator(KEY, cast_graph(graph, np.int64, np.float32), passes=1)


def generate_graph(model, graph):
    return jgg.generate(KEY, replace(model, graph=graph), scenario=SCENARIO).graph


def cast_matrix(matrix, index_dtype, value_dtype):
    matrix = matrix.astype(value_dtype)
    matrix.indices, matrix.indptr = (a.astype(index_dtype) for a in (matrix.indices, matrix.indptr))
    return matrix


def cast_graph(graph, index_dtype, weight_dtype):
    values = cast_matrix(graph.attributes.values, index_dtype, weight_dtype)
    return replace(
        graph,
        adjacency=cast_matrix(graph.adjacency, index_dtype, weight_dtype),
        attributes=replace(graph.attributes, values=values),
    )


@for_each_dtype
def test_statistics_are_independent_of_dtypes(graph, index_dtype, weight_dtype):
    actual = jgg.statistics(cast_graph(graph, index_dtype, weight_dtype))
    expected = jgg.statistics(graph)
    assert actual.pop("estimated") == expected.pop("estimated")
    assert actual == pytest.approx(expected, rel=1e-12)


@for_each_dtype
def test_compare_is_independent_of_dtypes(graph, index_dtype, weight_dtype):
    report = jgg.compare(graph, cast_graph(graph, index_dtype, weight_dtype), same_ids=True)
    assert report["overlap"]["reached"] == 1
    assert report["mixing"]["delivered"] == report["mixing"]["observed"]
    for name, row in report["statistics"].items():
        assert row["generated"] == pytest.approx(row["original"], rel=1e-12), name


@for_each_dtype
def test_generate_is_independent_of_dtypes(graph, model, index_dtype, weight_dtype):
    actual = generate_graph(model, cast_graph(graph, index_dtype, weight_dtype))
    expected = generate_graph(model, graph)
    np.testing.assert_array_equal(actual.edges, expected.edges)
    np.testing.assert_allclose(actual.weights, expected.weights, rtol=1e-12)
    assert (actual.attributes.values != expected.attributes.values).nnz == 0
