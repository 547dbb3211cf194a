import jax
import numpy as np
import pytest
from scipy.sparse import csgraph
from sklearn.metrics import average_precision_score, roc_auc_score

from experiments.data import load_graph
from jaxgraphgen.generation.link_scores import compute_link_scores
from jaxgraphgen.generation.training import train_generator
from jaxgraphgen.graph import encode_pairs
from jaxgraphgen.metrics.link_prediction import (
    compute_auc_and_average_precision,
    hold_out_links,
    sample_non_edges,
)
from jaxgraphgen.shadowcast.config import ShadowCastConfig
from tests.shadowcast_graphs import TEAMS

KEY = jax.random.key(0)


def test_link_score_is_independent_of_other_pairs(teams_model):
    pairs = np.random.default_rng(0).integers(120, size=(700, 2))
    scores = compute_link_scores(teams_model, pairs)
    np.testing.assert_allclose(
        compute_link_scores(teams_model, pairs[:-4:-1, ::-1]), scores[:-4:-1], atol=1e-4
    )


def test_link_scores_rank_held_out_edges_first():
    rng = np.random.default_rng(0)
    train_graph, held_out = hold_out_links(rng, TEAMS, 0.15)
    assert train_graph.num_edges == TEAMS.num_edges - len(held_out.edges) < TEAMS.num_edges
    assert not train_graph.undirected_adjacency[*held_out.edges.T].any()
    assert not TEAMS.undirected_adjacency[*held_out.non_edges.T].any()
    assert csgraph.connected_components(train_graph.undirected_adjacency)[0] == 1
    model = train_generator(KEY, train_graph, ShadowCastConfig())
    assert (
        compute_auc_and_average_precision(
            *(compute_link_scores(model, pairs) for pairs in held_out)
        )[0]
        > 0.85
    )


def test_link_auc_on_cora_ml(datasets):
    full_graph, train_graph = load_graph("cora-ml"), load_graph("cora-ml", edges="train_edges.csv")
    edges = full_graph.edges[
        ~np.isin(encode_pairs(full_graph.edges), encode_pairs(train_graph.edges))
    ]
    non_edges = sample_non_edges(np.random.default_rng(0), full_graph, len(edges))
    scores = compute_link_scores(
        train_generator(KEY, train_graph, ShadowCastConfig()), np.concatenate([edges, non_edges])
    )
    assert roc_auc_score(np.arange(len(scores)) < len(edges), scores) > 0.94


def test_auc_and_average_precision_match_sklearn_with_ties():
    rng = np.random.default_rng(0)
    edges, non_edges = rng.integers(2, 9, size=50), rng.integers(6, size=70)
    truth, scores = np.arange(120) < 50, np.concatenate([edges, non_edges])
    expected = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    assert compute_auc_and_average_precision(edges, non_edges) == pytest.approx(expected)
