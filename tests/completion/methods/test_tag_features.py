"""The ranker's features."""

import numpy as np
from scipy import sparse

from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.completion.methods import tag_features
from jaxgraphgen.completion.task import CompletionTask
from jaxgraphgen.encoding import fit_encoders
from tests.planted import build_tags, sample_planted_partition


def test_sparse_and_dense_neighbor_sums_agree_and_exclude_own_row(monkeypatch):
    graph, tags, nodes = sample_planted_partition(120)[0], build_tags(np.eye(120)), np.arange(120)
    (encoder,) = fit_encoders(tags)
    task = CompletionTask(GraphOperators(graph), *encoder.encode(tags))
    dense_sums = tag_features._make_neighbor_sum_fn(task, task.values)(nodes)
    monkeypatch.setattr(tag_features, "_MAX_DENSE_CELLS", 0)
    sparse_sums = tag_features._make_neighbor_sum_fn(task, task.values)(nodes)
    for dense_sum, sparse_sum in zip(dense_sums, sparse_sums, strict=True):
        assert sparse.issparse(sparse_sum)
        np.testing.assert_allclose(dense_sum, sparse_sum.toarray(), atol=1e-6)
        np.testing.assert_allclose(dense_sum.diagonal(), 0, atol=1e-6)
