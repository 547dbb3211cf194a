"""Graph assembly as in the ShadowCast paper, which follows NetGAN (Bojchevski et al., 2018).

Edges are sampled from the score matrix independently of each other, with no target statistics.
"""

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy import sparse

from jaxgraphgen.generation.generated_walks import count_transitions
from jaxgraphgen.generation.model import GeneratorModel
from jaxgraphgen.graph import Edges
from jaxgraphgen.prng import make_host_rng
from jaxgraphgen.shadowcast.random_walks import LabelChain


def assemble_edges(
    key: PRNGKeyArray, model: GeneratorModel, edge_count: int, chain: LabelChain | None = None
) -> Edges:
    """Generate walks, and sample a graph from their transition counts.

    Args:
        key: The PRNG key for both the walks and the edges.
        model: A trained generator. Its `score_threshold` setting is passed to `sample_edges`.
        edge_count: The number of edges to sample.
        chain: A Markov chain that conditions the walks' labels, for a scenario.

    Returns:
        Distinct undirected edges, as from `sample_edges`.
    """
    scores = count_transitions(key, model, chain)
    return sample_edges(make_host_rng(key, 1), scores, edge_count, model.config.score_threshold)


def sample_edges(
    rng: np.random.Generator, scores: sparse.csr_array, edge_count: int, threshold: float = 0.0
) -> Edges:
    """Sample one edge for each node, then the rest without replacement, in proportion to score.

    Args:
        rng: The source of randomness.
        scores: A symmetric matrix of positive scores. Pairs without an entry are never sampled.
        edge_count: The number of edges to sample.
        threshold: In the second phase, pairs that score below this multiple of the remaining
            pairs' mean score are sampled only after all others.

    Returns:
        Sorted, distinct edges with the lower index first; fewer than `edge_count` if there are
        too few scored pairs.
    """
    node_count, entries = scores.shape[0], scores.tocoo()
    sources, targets = (indices.astype(np.int64) for indices in entries.coords)
    codes = np.minimum(sources, targets) * node_count + np.maximum(sources, targets)

    order = np.argsort(_sample_exponential_keys(rng, entries.data))
    first_codes = np.unique(codes[order[np.unique(sources[order], return_index=True)[1]]])
    is_remaining = (sources < targets) & ~np.isin(codes, first_codes)
    weights = entries.data[is_remaining]
    is_below_threshold = weights * len(weights) < threshold * weights.sum()

    first_codes = rng.permutation(first_codes)
    remaining_order = np.lexsort([_sample_exponential_keys(rng, weights), is_below_threshold])
    sampled_codes = np.concatenate([first_codes, codes[is_remaining][remaining_order]])[:edge_count]
    return np.column_stack(np.divmod(np.sort(sampled_codes), node_count)).astype(np.int32)


def _sample_exponential_keys(
    rng: np.random.Generator, weights: Float[np.ndarray, " items"]
) -> Float[np.ndarray, " items"]:
    """Sorting by these is weighted sampling without replacement (Efraimidis and Spirakis, 2006)."""
    return rng.exponential(size=len(weights)) / weights
