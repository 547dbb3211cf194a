"""A low-rank random-walk model after CELL (Rendsburg, Heidrich and von Luxburg, 2020), in PyTorch.

Its transition logits over all pairs of nodes are a product of two thin matrices, which are fitted
to the edges by cross-entropy.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigs

from experiments.shadowcast.dense_assembly import DenseScores, sample_edges

# CELL's settings for Cora-ML.
_RANK = 9
_LEARNING_RATE, _WEIGHT_DECAY = 0.1, 1e-7
_MAX_STEP_COUNT = 200
_TARGET_OVERLAP = 0.5
# Each check assembles a graph, so a shorter interval costs time and a longer one overshoots.
_STEPS_PER_OVERLAP_CHECK = 10
# Far below the noise of sampling edges from the scores.
_EIGENVECTOR_TOLERANCE = 1e-4


def fit_cell(
    rng: np.random.Generator,
    adjacency: sparse.csr_array,
    target_overlap: float = _TARGET_OVERLAP,
    device: str = "cpu",
) -> DenseScores:
    """Fits the model, with early stopping on edge overlap.

    Args:
        rng: Samples the initial factors, and the graphs whose overlap is checked.
        adjacency: A symmetric 0/1 adjacency.
        target_overlap: Stop when this fraction of a sampled graph's edges are in `adjacency`.
        device: The PyTorch device that trains. Graphs are assembled on the host.

    Returns:
        Symmetric scores, proportional to the chain's stationary rate of steps between two nodes.
    """
    import torch  # optional: the other methods run without it

    node_count = adjacency.shape[0]
    glorot_scale = np.sqrt(2 / (node_count + _RANK))
    factors = rng.normal(0, glorot_scale, (2, node_count, _RANK)).astype(np.float32)
    left, right = (torch.tensor(factor, device=device, requires_grad=True) for factor in factors)
    optimizer = torch.optim.Adam([left, right], lr=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    sources, targets = torch.tensor(np.array(adjacency.nonzero()), dtype=torch.long, device=device)
    for step in range(1, _MAX_STEP_COUNT + 1):
        logits = left @ right.T
        loss = (logits.logsumexp(dim=1)[sources] - logits[sources, targets]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % _STEPS_PER_OVERLAP_CHECK == 0:
            transition_matrix = (left @ right.T).softmax(dim=1).detach().cpu().numpy()
            scores = _compute_stationary_flows(transition_matrix)
            if adjacency[*sample_edges(rng, scores, adjacency.nnz // 2).T].mean() >= target_overlap:
                break
    return scores


def _compute_stationary_flows(transition_matrix: DenseScores) -> DenseScores:
    initial = np.ones(len(transition_matrix), np.float32)
    _, stationary = eigs(transition_matrix.T, k=1, v0=initial, tol=_EIGENVECTOR_TOLERANCE)
    flows = np.abs(stationary.real) * transition_matrix
    return np.maximum(flows, flows.T)
