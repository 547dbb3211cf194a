"""Times CELL, the fastest published peer of `generate`, from reading a graph to sampling one."""

import csv

import numpy as np
from scipy import sparse

from benchmarks.devices import select_torch_device
from benchmarks.harness import Workload
from benchmarks.inputs import require_dataset
from experiments.shadowcast.cell import fit_cell
from experiments.shadowcast.dense_assembly import sample_edges


def prepare_cell(quick: bool) -> Workload:
    """Prepares a run on Cora-ML's training graph. Its time includes importing PyTorch.

    Args:
        quick: Use Enron's training graph instead.

    Returns:
        A workload whose result is the generated graph's edge overlap.
    """
    path = require_dataset("enron" if quick else "cora-ml") / "train_edges.csv"

    def generate_graph() -> float:
        with path.open() as file:
            ids, edges = np.unique(list(csv.reader(file))[1:], return_inverse=True)
        one_way = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (len(ids), len(ids)))
        rng, adjacency = np.random.default_rng(0), one_way + one_way.T
        scores = fit_cell(rng, adjacency, device=select_torch_device())
        return adjacency[*sample_edges(rng, scores, len(edges)).T].mean()

    return Workload(generate_graph, repeat_count=0, describe_fn="overlap {:.2f}".format)
