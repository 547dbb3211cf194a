"""Topics: clusters of a group's nodes with similar tags, which keep the tags' co-occurrence."""

import numpy as np
from jaxtyping import Float
from scipy import sparse
lazy from sklearn.preprocessing import normalize
lazy from sklearn.utils.extmath import randomized_svd

from jaxgraphgen.generation.attributes.assignment import RowProfiles
from jaxgraphgen.generation.microaggregation import Indices
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

# Smaller topics keep more of the co-occurrence, and their counts say more about single nodes.
_MIN_TOPIC_SIZE = 3 * MIN_ANONYMITY_SET_SIZE
# On large graphs the minimum size grows, which bounds the size of a summary.
_MAX_TOPIC_COUNT = 1_000
# Nodes are clustered in this many latent dimensions (latent semantic analysis).
_EMBEDDING_SIZE = 32
# Adjacent nodes' topics are compared on this many principal axes; time is proportional to it.
_PROFILE_SIZE = 12


def cluster_topics(rng: np.random.Generator, matrix: sparse.csr_array, strata: Indices) -> Indices:
    """Bisect each stratum recursively along its principal axis (Boley's PDDP).

    Args:
        rng: The source of randomness.
        matrix: A row of tag values for each node.
        strata: Each node's stratum.

    Returns:
        Each node's topic, numbered from 0. A topic lies within a stratum, and has at least
        `_MIN_TOPIC_SIZE` nodes unless it is a whole stratum.
    """
    unit_rows = normalize(matrix).astype(np.float32)
    left, singular_values, _ = randomized_svd(
        unit_rows, min(_EMBEDDING_SIZE, *matrix.shape), n_iter=2, random_state=0
    )
    embeddings = left * singular_values
    min_size = max(_MIN_TOPIC_SIZE, len(strata) // _MAX_TOPIC_COUNT)
    # Shuffled, so that no split of equal rows follows the order of the nodes.
    nodes = rng.permutation(len(strata))
    nodes = nodes[np.argsort(strata[nodes], kind="stable")]
    stack = np.split(nodes, np.flatnonzero(np.diff(strata[nodes])) + 1)
    topics, topic_count = np.empty_like(strata), 0
    while stack:
        nodes = stack.pop()
        if len(nodes) < 2 * min_size:
            topics[nodes], topic_count = topic_count, topic_count + 1
            continue
        centered = embeddings[nodes] - embeddings[nodes].mean(axis=0)
        scores = centered @ np.linalg.eigh(centered.T @ centered).eigenvectors[:, -1]
        split = np.clip(np.sum(scores < 0), min_size, len(nodes) - min_size)
        stack += np.split(nodes[np.argsort(scores, kind="stable")], [split])
    return topics


def compute_topic_scores(
    frequencies: sparse.csr_array, sizes: Indices
) -> Float[np.ndarray, "topics axes"]:
    """Project the topics' mean rows on their principal axes.

    Args:
        frequencies: The number of nodes of each topic that have each tag.
        sizes: The number of nodes of each topic.

    Returns:
        Scores with mean 0 and variance 1 over the nodes.
    """
    means, weights = normalize(frequencies.astype(float)), sizes / sizes.sum()
    gram = (means @ means.T).toarray()
    gram -= weights @ gram
    gram -= (gram @ weights)[:, None]
    variances, axes = np.linalg.eigh(gram * np.sqrt(np.outer(weights, weights)))
    scores = axes[:, variances > 1e-9][:, -_PROFILE_SIZE:] / np.sqrt(weights)[:, None]
    return scores.astype(np.float32)


def build_topic_profiles(scores: Float[np.ndarray, "topics axes"], topics: Indices) -> RowProfiles:
    """Represent nodes by their topic and its scores.

    Args:
        scores: From `compute_topic_scores`.
        topics: Each node's topic; -1 if it is unknown.

    Returns:
        A profile for each node.
    """
    values = np.column_stack([np.arange(len(scores)), scores]).astype(np.float32)[topics]
    values[topics < 0] = np.nan
    return RowProfiles(values, np.arange(values.shape[1]) == 0)
