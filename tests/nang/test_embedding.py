"""NANG through `complete`, `embed` and `likely_links`."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from tests.nang.communities import (
    GRAPH,
    NODE_COMMUNITIES,
    SMALL_SETTINGS,
    TEST_NODES,
    build_table_graph,
)

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def result():
    return jgg.complete(KEY, build_table_graph(), method="nang", **SMALL_SETTINGS)


def test_complete_fills_numbers_and_categories(result):
    height, team = result.graph.attributes.columns
    assert np.abs(height.values - 150 - 10 * NODE_COMMUNITIES)[TEST_NODES].mean() < 4
    assert np.mean(team.values[TEST_NODES] == NODE_COMMUNITIES[TEST_NODES]) > 0.9


def test_nearest_embedding_is_in_same_community(result):
    latents = jgg.embed(result.model).loc[GRAPH.ids].to_numpy()
    distances = np.linalg.norm(latents[:, None] - latents, axis=2) + 1e9 * np.eye(160)
    assert np.mean(NODE_COMMUNITIES[distances.argmin(axis=1)] == NODE_COMMUNITIES) > 0.9


def test_likely_links_point_to_nodes_with_similar_attributes(result):
    new_nodes = pd.DataFrame({"node": ["x", "y"], "height": [150.5, None], "team": ["a", "d"]})
    links = jgg.likely_links(result.model, new_nodes, top=10)
    assert links["node"].tolist() == ["x"] * 10 + ["y"] * 10
    communities = NODE_COMMUNITIES[GRAPH.ids.get_indexer(links["neighbour"])]
    assert np.mean(communities == np.repeat([0, 3], 10)) >= 0.9
    assert links["score"][:10].is_monotonic_decreasing
    assert len(jgg.likely_links(result.model, new_nodes[:1], top=500)) == 160


def test_embed_and_likely_links_reject_invalid_arguments(result):
    with pytest.raises(jgg.InputError, match='method="nang"'):
        jgg.embed(jgg.complete(KEY, GRAPH, method="mean").model)
    with pytest.raises(jgg.InputError, match="attributes of the new nodes"):
        jgg.likely_links(result.model, jgg.Graph(GRAPH.ids, GRAPH.adjacency))
    with pytest.raises(jgg.InputError, match="top"):
        jgg.likely_links(result.model, GRAPH, top=0)
