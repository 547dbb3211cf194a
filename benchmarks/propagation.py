"""Completing Cora's words, beside PyTorch Geometric's FeaturePropagation, which trains nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
lazy import jax

from benchmarks.devices import select_torch_device
from benchmarks.harness import Benchmark, Workload
from benchmarks.inputs import load_cora_task
from jaxgraphgen.attributes import Tags
lazy from jaxgraphgen import complete


def _prepare_completion(quick: bool) -> Workload:
    graph, values, train = task = load_cora_task(quick)
    tags = Tags(pd.RangeIndex(values.shape[1]).astype(str), values, train).hide_rows(~train)
    graph = replace(graph, labels=None, attributes=tags)

    def predict_tags() -> pd.DataFrame:
        return complete(jax.random.key(0), graph).predictions

    def describe_recall(table: pd.DataFrame) -> str:
        indices = graph.ids.get_indexer(table["node"]), tags.names.get_indexer(table["attribute"])
        scores = sparse.coo_array((table["probability"].to_numpy(float), indices), values.shape)
        return task.describe_recall(scores.toarray())

    return Workload(predict_tags, describe_fn=describe_recall)


def _prepare_feature_propagation(quick: bool) -> Workload:
    import torch
    from torch_geometric.data import Data
    from torch_geometric.transforms import FeaturePropagation

    graph, values, train = task = load_cora_task(quick)
    device = select_torch_device()
    edges = torch.tensor(np.array(graph.undirected_adjacency.nonzero()), dtype=torch.long)
    data = Data(torch.tensor(values.toarray() * train[:, None]).to(device), edges.to(device))
    is_missing = torch.tensor(~train, device=device)[:, None].expand(values.shape)
    transform = FeaturePropagation(is_missing)
    return Workload(lambda: transform(data).x.cpu().numpy(), describe_fn=task.describe_recall)


BENCHMARKS = [
    Benchmark(
        "completion-cora",
        "graph",
        _prepare_completion,
        {"FeaturePropagation": _prepare_feature_propagation},
    )
]
