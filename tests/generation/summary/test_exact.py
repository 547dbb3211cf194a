"""What an exact summary holds, and what it must not."""

from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.generation.groups import assign_pooled_groups
from jaxgraphgen.generation.rewiring.null_model import estimate_null_model_overlap
from jaxgraphgen.generation.summary.blocks import find_blocks
from jaxgraphgen.generation.summary.exact import compute_edge_recovery
from jaxgraphgen.persistence.serialization import serialize_record
from tests.planted import sample_planted_partition

KEY = jax.random.key(0)


@pytest.mark.parametrize(
    ("sizes", "expected_codes", "has_pool"),
    [
        ([9, 5, 7], [0, 1, 2], False),
        ([9, 0, 7], [0, 1, 1], False),
        ([3, 9, 2], [1, 0, 1], True),
        ([9, 1, 7, 8], [0, 2, 2, 1], True),
        ([1, 2], [0, 0], True),
    ],
)
def test_small_groups_are_pooled_until_pool_has_five(sizes, expected_codes, has_pool):
    codes, actual_has_pool = assign_pooled_groups(np.array(sizes))
    assert (codes.tolist(), actual_has_pool) == (expected_codes, has_pool)


def test_blocks_follow_communities_and_have_fifty_nodes():
    graph, communities = sample_planted_partition(1200, 12, homophily=0.97)
    strata = (np.arange(1200) % 12 > 5).astype(int)
    strata[:7] = 2
    blocks = find_blocks(graph.undirected_adjacency, strata)
    table = pd.crosstab(blocks, communities)
    assert (pd.crosstab(blocks, strata) > 0).sum(axis=1).eq(1).all()
    assert table.sum(axis=1).tolist()[-1] == 7 and table.sum(axis=1)[:-1].min() >= 50
    assert table.max(axis=1).sum() > 0.9 * 1200


def test_summary_holds_no_id_and_no_array_per_node():
    graph, groups = sample_planted_partition(3000, 3)
    summary = jgg.fit_summary(KEY, replace(graph, labels=pd.Categorical(groups)))
    tree, arrays = serialize_record(summary)
    assert "n17" not in str(tree) and max(map(len, arrays)) < 3000 / 5
    assert summary.blocks.block_edges[:, 3].min() >= 3


def test_edge_recovery_approximates_overlap_of_block_model(departments):
    groups = departments.labels.codes.astype(int)
    overlap = estimate_null_model_overlap(np.random.default_rng(0), *[departments] * 2, groups)
    assert compute_edge_recovery(departments, groups) == pytest.approx(overlap, rel=0.1)


def test_isolated_nodes_do_not_dilute_edge_recovery(make_graph):
    network = nx.karate_club_graph()
    padded = nx.disjoint_union(network, nx.empty_graph(500))
    first, second = (
        jgg.fit_summary(KEY, make_graph(candidate, ["a"] * len(candidate))).edge_recovery
        for candidate in (network, padded)
    )
    assert first == pytest.approx(second) and first > 0.2


def test_groups_named_after_nodes_are_numbered(make_graph):
    graph = make_graph(nx.cycle_graph(15), np.repeat(["Ann Gray", "Legal", "Team Finn Fox"], 5))
    graph = replace(graph, ids=pd.Index(["Ann Gray", "Finn Fox", *graph.ids[2:]]))
    assert jgg.fit_summary(KEY, graph).group_names.tolist() == ["group 1", "Legal", "group 2"]
