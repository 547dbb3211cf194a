from collections import Counter

import jax
import numpy as np
import pytest
from scipy import sparse

from jaxgraphgen.generation.paper_assembly import assemble_edges, sample_edges

KEY = jax.random.key(0)


def test_assemble_edges_gives_distinct_edges_covering_all_nodes(teams_model):
    edges = assemble_edges(KEY, teams_model, 300)
    assert len(np.unique(edges, axis=0)) == 300
    assert np.all(edges[:, 0] < edges[:, 1])
    assert len(np.unique(edges)) == 120


def test_first_edges_are_sampled_in_proportion_to_score():
    # Nodes 1 to 4 are two pairs of overwhelming score, so only node 0's first edge is open.
    upper = np.zeros((5, 5), np.float32)
    upper[[1, 3, 0, 0], [2, 4, 1, 3]] = 1e9, 1e9, 90, 30
    scores, rng = sparse.csr_array(upper + upper.T), np.random.default_rng(0)
    samples = Counter(tuple(sample_edges(rng, scores, 3, threshold=1)[0]) for _ in range(1000))
    assert set(samples) == {(0, 1), (0, 3)}
    assert samples[0, 1] / 1000 == pytest.approx(0.75, abs=0.04)


def test_excess_first_edges_are_subsampled_uniformly():
    matched_pairs = np.kron(np.diag([1, 9, 81]), [[0, 1], [1, 0]])
    scores, rng = sparse.csr_array(matched_pairs), np.random.default_rng(0)
    samples = np.concatenate([sample_edges(rng, scores, 1) for _ in range(900)])
    edges, counts = np.unique(samples, axis=0, return_counts=True)
    assert edges.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert counts == pytest.approx([300] * 3, abs=45)


def test_threshold_uses_mean_of_remaining_scored_pairs():
    # Fifty heavy pairs take all first edges. The rest have a mean of 30, which only two reach.
    upper = np.zeros((100, 100), np.float32)
    upper[np.arange(0, 100, 2), np.arange(1, 100, 2)] = 1e9
    upper[0, [2, 4, 6, 8, 10]] = 80, 40, 20, 5, 5
    scores, rng = sparse.csr_array(upper + upper.T), np.random.default_rng(0)

    def sample_partners(extra_count):
        edges = sample_edges(rng, scores, 50 + extra_count, threshold=1)
        return tuple(edges[edges[:, 0] == 0, 1][1:])

    samples = Counter(sample_partners(1) for _ in range(900))
    assert set(samples) == {(2,), (4,)}
    assert samples[2,] / 900 == pytest.approx(2 / 3, abs=0.05)
    assert sample_partners(9) == (2, 4, 6, 8, 10)
