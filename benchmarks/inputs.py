"""The graphs that several benchmarks share."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import sparse

from benchmarks.errors import UnavailableError
from benchmarks.synthetic import build_social_graph, sample_tags
from experiments.data import Mask, get_dataset_directory, load_graph, load_split, should_download
from jaxgraphgen.attributes import Tags
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.ranking import compute_recall_at_k

# The fraction of training nodes in the reference graphs' splits.
_TRAIN_FRACTION = 0.4


class TagTask(NamedTuple):
    """The inputs of tag prediction.

    Attributes:
        graph: The structure.
        values: Every node's true tags, as 0 or 1 in float32.
        train: The nodes whose tags a method may read.
    """

    graph: Graph
    values: sparse.csr_array
    train: Mask

    def describe_recall(self, scores: Float[np.ndarray, "nodes tags"]) -> str:
        """Returns a remark with the Recall@10 of `scores` on the nodes outside `train`."""
        recall = compute_recall_at_k(scores[~self.train], self.values[~self.train], 10)
        return f"Recall@10 {recall:.3f}"


def require_dataset(name: str) -> Path:
    """Locates a reference graph. A timing run never downloads one.

    Args:
        name: The dataset's name.

    Returns:
        Its directory.

    Raises:
        UnavailableError: JAXGRAPHGEN_DATA is unset.
        InputError: The dataset is not in that directory.
    """
    if should_download():
        raise UnavailableError("JAXGRAPHGEN_DATA does not name the directory of reference graphs")
    return get_dataset_directory(name)


def build_synthetic_tag_task(node_count: int, edge_count: int, tag_count: int) -> TagTask:
    """Builds a task from `build_social_graph` and `sample_tags`.

    Args:
        node_count: The number of nodes.
        edge_count: The number of edges.
        tag_count: The number of distinct tags.

    Returns:
        The task, with random training nodes.
    """
    rng = np.random.default_rng(0)
    values = sample_tags(rng, node_count, tag_count)
    train = rng.random(node_count) < _TRAIN_FRACTION
    return TagTask(build_social_graph(node_count, edge_count), values, train)


def load_cora_task(quick: bool) -> TagTask:
    """Loads Cora's words and training nodes.

    Args:
        quick: Build a small synthetic task instead.

    Returns:
        The task.
    """
    if quick:
        return build_synthetic_tag_task(node_count=200, edge_count=600, tag_count=100)
    require_dataset("cora")
    graph = load_graph("cora", attributes=True)
    assert isinstance(graph.attributes, Tags)
    values = graph.attributes.values.astype(np.float32)
    return TagTask(graph, values, load_split("cora", graph).train)


def load_cora_ml(quick: bool) -> Graph:
    """Loads Cora-ML.

    Args:
        quick: Build a small synthetic graph instead.

    Returns:
        A labeled graph without isolated nodes.
    """
    if quick:
        return build_social_graph(node_count=200, edge_count=3000)
    require_dataset("cora-ml")
    return load_graph("cora-ml")
