"""`complete` gives the same predictions under `jax_enable_x64`, and for any sparse dtypes."""

from dataclasses import replace

import jax
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table, Tags
from jaxgraphgen.completion import task
from tests.assertions import assert_predictions_close
from tests.planted import (
    build_category_column,
    build_simple_graph,
    build_tags,
    compute_tag_probabilities,
    hide_cells,
    hide_rows,
    sample_planted_partition,
)

KEY = jax.random.key(0)
NODE_COUNT = 240
# Every tag is predicted, so that a near tie cannot change the set of rows.
TOP = 60


@pytest.fixture(params=["tags", "valued tags", "rare tags", "table"])
def graph(request, monkeypatch):
    """Undirected and unweighted with plain tags; otherwise directed, with integer weights."""
    rng, (graph, groups) = np.random.default_rng(0), sample_planted_partition(NODE_COUNT)
    probabilities = compute_tag_probabilities(groups)
    presence = rng.random(probabilities.shape) < probabilities
    if request.param == "tags":
        return hide_rows(graph, build_tags(presence))[0]
    weights = rng.integers(1, 100, graph.num_edges)
    graph = build_simple_graph(NODE_COUNT, graph.edges, weights, directed=True)
    if request.param == "table":
        number = Column("number", "number", groups + rng.normal(size=NODE_COUNT))
        return hide_cells(graph, Table((number, build_category_column("group", groups))))
    if request.param == "rare tags":
        monkeypatch.setattr(task, "_MAX_COMMON_TAGS", 16)
        monkeypatch.setattr(task, "_RARE_CANDIDATE_COUNT", 8)
        return hide_rows(graph, build_tags(presence))[0]
    ratings = presence * rng.integers(1, 6, presence.shape)
    return hide_rows(graph, build_tags(ratings, valued=True))[0]


def cast_to_int64(matrix):
    matrix = matrix.astype(np.int64)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def test_complete_gives_same_predictions_with_and_without_x64(graph):
    expected = jgg.complete(KEY, graph, top=TOP)
    assert "field" in expected.model.method
    with jax.enable_x64(not jax.config.jax_enable_x64):
        refitted = jgg.complete(KEY, graph, top=TOP)
        reused = jgg.complete(KEY, graph, top=TOP, model=expected.model)
    for result in (refitted, reused):
        assert_predictions_close(result.predictions, expected.predictions)
        assert result.predictions.dtypes.equals(expected.predictions.dtypes)


def test_complete_gives_same_predictions_with_int64_matrices(graph):
    assert graph.adjacency.indices.dtype == np.int32
    attributes = graph.attributes
    if isinstance(attributes, Tags):
        attributes = replace(attributes, values=cast_to_int64(attributes.values))
    int64_graph = replace(graph, adjacency=cast_to_int64(graph.adjacency), attributes=attributes)
    expected, actual = (jgg.complete(KEY, x, top=TOP) for x in (graph, int64_graph))
    assert_predictions_close(actual.predictions, expected.predictions)
