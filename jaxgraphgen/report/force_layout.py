"""A force-directed layout for graphs of a few hundred nodes.

The forces are those of ForceAtlas2 (Jacomy et al., 2014): linear attraction along edges, repulsion
proportional to the product of (degree + 1), and gravity. All repulsions are computed by two matrix
products. On 500 nodes that is over ten times as fast as NetworkX's `spring_layout` and
`forceatlas2_layout`, which would add a second or more to every `generate` command.
"""

import numpy as np
from jaxtyping import Float
from scipy import sparse
from threadpoolctl import threadpool_limits

Positions = Float[np.ndarray, "nodes 2"]

# More iterations converge further, at a cost of O(nodes²) each.
_ITERATION_COUNT = 120
# The cooling schedule: the bound on a node's displacement decays geometrically between these.
_INITIAL_MAX_DISPLACEMENT = 1
_FINAL_MAX_DISPLACEMENT = 0.02
# Below 1, so that a node does not overshoot its neighbours and oscillate.
_MAX_STEP_SIZE = 0.8
# Stronger gravity keeps small components closer, but compresses communities together.
_GRAVITY = 0.04
# Added to squared distances, which bounds the repulsion between nearly coincident nodes.
_REPULSION_SOFTENING = 0.01
# More smoothing starts a community closer together, until its whole component collapses to a point.
_SMOOTHING_ITERATION_COUNT = 20
# Unit noise, divided by this, separates the coincident nodes that smoothing leaves.
_JITTER_DIVISOR = 10
# These prevent division by zero.
_MIN_FORCE = 1e-9
_MIN_STANDARD_DEVIATION = 1e-6


def compute_force_layout(adjacency: sparse.csr_array) -> Positions:
    """Lay out a graph in the plane, deterministically.

    Args:
        adjacency: Symmetric, with all stored values 1. Time and memory are O(nodes²).

    Returns:
        Each node's position, at an arbitrary scale and rotation.
    """
    masses = np.diff(adjacency.indptr).astype(np.float32)[:, None] + 1
    repulsion_weights = masses * masses.T / masses.sum()
    np.fill_diagonal(repulsion_weights, 0)
    positions = _init_positions(adjacency, masses)
    schedule = np.geomspace(_INITIAL_MAX_DISPLACEMENT, _FINAL_MAX_DISPLACEMENT, _ITERATION_COUNT)
    # On a busy machine, BLAS threads make these small products far slower.
    with threadpool_limits(1):
        for max_displacement in schedule.tolist():
            attraction = adjacency @ positions - (masses - 1) * positions
            repulsion = _compute_repulsion(positions, repulsion_weights)
            forces = (attraction + repulsion) / masses - _GRAVITY * positions
            magnitudes = np.hypot(*forces.T)[:, None] + _MIN_FORCE
            positions += forces * np.minimum(_MAX_STEP_SIZE, max_displacement / magnitudes)
    return positions


def _init_positions(adjacency: sparse.csr_array, masses: Float[np.ndarray, "nodes 1"]) -> Positions:
    """Gaussian noise smoothed over the edges, so that each community starts as one cluster."""
    positions, jitter = np.random.default_rng(0).standard_normal((2, len(masses), 2), np.float32)
    for _ in range(_SMOOTHING_ITERATION_COUNT):
        positions = (adjacency @ positions + positions) / masses
        scale = positions.std(axis=0) + _MIN_STANDARD_DEVIATION
        positions = (positions - positions.mean(axis=0)) / scale
    return positions + jitter / _JITTER_DIVISOR


def _compute_repulsion(
    positions: Positions, weights: Float[np.ndarray, "nodes nodes"]
) -> Float[np.ndarray, "nodes 2"]:
    """The sum over j of weights_ij (x_i - x_j) / |x_i - x_j|², as two matrix products."""
    squared_norms = np.sum(positions**2, axis=1, keepdims=True)
    ones = np.ones_like(squared_norms)
    left = np.hstack([positions, squared_norms, ones])
    right = np.hstack([-2 * positions, ones, squared_norms + _REPULSION_SOFTENING])
    squared_distances = left @ right.T
    coefficients = np.divide(weights, squared_distances, out=squared_distances)
    sums = coefficients @ np.hstack([positions, ones])
    return positions * sums[:, 2:] - sums[:, :2]
