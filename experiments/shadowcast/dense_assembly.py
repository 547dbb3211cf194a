"""NetGAN's graph assembly (Bojchevski et al., 2018), for baselines that score all pairs."""

import numpy as np
from jaxtyping import Float, Int

DenseScores = Float[np.ndarray, "nodes nodes"]

# A float32 exponential sample can be exactly 0.
_MIN_DIVISOR = 1e-20


def sample_edges(
    rng: np.random.Generator, scores: DenseScores, edge_count: int
) -> Int[np.ndarray, "edges 2"]:
    """Samples one edge for each node, then the rest without replacement, in proportion to score.

    Args:
        rng: The source of randomness.
        scores: Symmetric and non-negative. The diagonal is ignored.
        edge_count: The number of edges.

    Returns:
        Distinct edges with the lower index first.
    """

    def sample_priorities() -> DenseScores:
        return scores / (rng.standard_exponential(scores.shape, np.float32) + _MIN_DIVISOR)

    nodes, priorities = np.arange(len(scores)), sample_priorities()
    np.fill_diagonal(priorities, 0)
    neighbors = priorities.argmax(axis=1)
    priorities = np.triu(sample_priorities(), 1)
    priorities[np.minimum(nodes, neighbors), np.maximum(nodes, neighbors)] = np.inf
    flat_indices = np.argpartition(priorities, -edge_count, axis=None)[-edge_count:]
    return np.column_stack(np.divmod(flat_indices, len(scores)))
