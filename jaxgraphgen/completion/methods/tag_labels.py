"""A graph's known labels, as evidence for its tags."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from jaxgraphgen.completion.task import CompletionTask, NodeIndices

# Only the most frequent classes are evidence, since each takes a dense row of tag frequencies.
_MAX_CLASS_COUNT = 64


class LabelEvidence(NamedTuple):
    """The labels that the features of tags may use.

    Attributes:
        codes: Each node's class, or -1 where it is unknown or hidden.
        one_hot: The classes of all labeled nodes, including the hidden ones.
        neighbor_weights: The weights with which a node without a class averages its neighbors'.
    """

    codes: Int[np.ndarray, " nodes"]
    one_hot: sparse.csr_array
    neighbor_weights: sparse.csr_array

    def embed_nodes(self, nodes: NodeIndices) -> Float[np.ndarray, "rows classes"]:
        """Returns each node's one-hot class, or else the shrunken mean of its neighbors'."""
        sums = (self.neighbor_weights[nodes] @ self.one_hot).toarray()
        means = sums / (sums.sum(axis=1, keepdims=True) + 1)
        return np.where(self.codes[nodes, None] < 0, means, self.one_hot[nodes].toarray())


def find_labeled_nodes(task: CompletionTask) -> Bool[np.ndarray, " nodes"]:
    """Marks the nodes with a known label.

    Args:
        task: Encoded tags. Its graph need not have labels.

    Returns:
        The mask.
    """
    labels = task.operators.graph.labels
    return np.zeros(task.node_count, bool) if labels is None else labels.codes >= 0


def build_label_evidence(task: CompletionTask) -> LabelEvidence:
    """Hides labels until the nodes with known tags have them no more often than the others.

    A model that was trained on labeled nodes alone would rely on labels that it then lacks.

    Args:
        task: Encoded tags. Its graph need not have labels.

    Returns:
        The evidence.
    """
    labels = task.operators.graph.labels
    codes = np.full(task.node_count, -1) if labels is None else labels.codes.astype(int)
    classes = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MAX_CLASS_COUNT]
    indices = np.full(codes.max() + 2, -1)
    indices[classes] = np.arange(len(classes))
    codes = indices[codes]
    nodes = np.flatnonzero(codes >= 0)
    entries = np.ones(len(nodes), np.float32), (nodes, codes[nodes])
    one_hot = sparse.csr_array(entries, (task.node_count, len(classes)))
    if not task.known.all():
        labeled_count = round(np.mean(codes[~task.known] >= 0) * task.known.sum())
        # The folds follow the order of the known nodes, so the hidden ones need another order.
        candidates = np.random.default_rng([task.seed, 1]).permutation(nodes[task.known[nodes]])
        codes[candidates[labeled_count:]] = -1
    return LabelEvidence(codes, one_hot, task.operators.neighbor_weights[0])
