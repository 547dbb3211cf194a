import jax
import numpy as np

from jaxgraphgen.generation import generated_walks
from jaxgraphgen.generation.generated_walks import count_transitions, generate_walks
from jaxgraphgen.metrics.mixing import compute_mixing_matrix, compute_total_variation
from jaxgraphgen.shadowcast.random_walks import LabelChain

KEY = jax.random.key(0)


def test_generated_nodes_have_requested_labels(teams_model):
    round_robin = LabelChain(np.array([0.0, 1, 0]), np.roll(np.eye(3), 1, axis=1), 15)
    labels = teams_model.graph.labels.codes[generate_walks(KEY, teams_model, 50_000, round_robin)]
    assert np.all(labels == (1 + np.arange(16)) % 3)


def test_unsteered_walks_preserve_mixing(teams_model):
    labels = teams_model.graph.labels.codes[generate_walks(KEY, teams_model, 5000)]
    steps = np.sort([labels[:, :-1].ravel(), labels[:, 1:].ravel()], axis=0)
    actual = np.bincount(3 * steps[0] + steps[1], minlength=9).reshape(3, 3)
    assert compute_total_variation(actual, compute_mixing_matrix(teams_model.graph)) < 0.03


def test_walks_depend_on_key_but_not_count(teams_model):
    few, many = generate_walks(KEY, teams_model, 10), generate_walks(KEY, teams_model, 5000)
    np.testing.assert_array_equal(few, many[:10])
    assert len(np.unique(many, axis=0)) == 5000
    assert not np.array_equal(few, generate_walks(jax.random.key(1), teams_model, 10))
    assert generate_walks(KEY, teams_model, 0).shape == (0, 16)


def test_count_transitions_matches_dense_counts(teams_model, monkeypatch):
    monkeypatch.setattr(generated_walks, "_TRANSITIONS_PER_CHUNK", 40_000)
    walks, expected = generate_walks(KEY, teams_model, 5000), np.zeros((120, 120))
    np.add.at(expected, (walks[:, :-1], walks[:, 1:]), 1)
    np.fill_diagonal(expected, 0)
    actual = count_transitions(KEY, teams_model, walk_count=5000)
    np.testing.assert_array_equal(actual.toarray(), expected + expected.T)
