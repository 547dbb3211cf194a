"""The accuracy of completed labels beside SGC's: `python -m benchmarks.label_quality`.

Each split labels 20 random nodes of each class. Every node's attributes are known. SGC also gets
500 further labels, to select its penalty. Both are scored on the test nodes of `split.csv`, from
which no label is drawn.
"""

import argparse
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from experiments.data import load_graph, load_split
from jaxgraphgen import Graph, Tags, complete
from jaxgraphgen.completion.graph_operators import GraphOperators

type Indices = Int[np.ndarray, " selected"]

_DATASETS = ("cora", "citeseer", "pubmed", "actor")
_LABELS_PER_CLASS = 20
# As in Wu et al. (2019), "Simplifying Graph Convolutional Networks".
_SGC_VALIDATION_COUNT = 500
_SGC_HOP_COUNT = 2
_SGC_PENALTIES = np.geomspace(1e-4, 100, 13)
_SGC_MAX_ITERATIONS = 1000


def compute_sgc_features(graph: Graph) -> Float[np.ndarray, "nodes tags"]:
    """Computes S² X, where each row of X sums to 1.

    Args:
        graph: A graph with tags.

    Returns:
        The features.
    """
    assert isinstance(graph.attributes, Tags)
    values, matrix = graph.attributes.values, GraphOperators(graph).propagation_matrix
    sums = values.sum(axis=1)
    features = (sparse.diags_array(1 / np.where(sums > 0, sums, 1)) @ values).toarray()
    for _ in range(_SGC_HOP_COUNT):
        features = matrix @ features
    return features


def predict_sgc(
    features: Float[np.ndarray, "nodes tags"],
    codes: Int[np.ndarray, " nodes"],
    train: Indices,
    validation: Indices,
) -> Int[np.ndarray, " nodes"]:
    """Fits SGC's logistic regression.

    Args:
        features: From `compute_sgc_features`.
        codes: The true classes. Only those of `train` and `validation` are read.
        train: The training nodes.
        validation: The nodes that select the penalty.

    Returns:
        Each node's predicted class.
    """
    # The solution is in the span of the training rows, which is far smaller than the vocabulary.
    rows = features @ np.linalg.qr(features[train].T)[0]
    models = (
        LogisticRegression(alpha=penalty, max_iter=_SGC_MAX_ITERATIONS).fit(
            rows[train], codes[train]
        )
        for penalty in _SGC_PENALTIES
    )
    best = max(models, key=lambda model: model.score(rows[validation], codes[validation]))
    return best.predict(rows)


def _score_dataset(name: str, split_count: int) -> list[dict[str, object]]:
    graph = load_graph(name, attributes=True)
    assert graph.labels is not None
    codes, is_test = graph.labels.codes, load_split(name, graph).test
    features, is_scored, rows = compute_sgc_features(graph), is_test & (codes >= 0), []
    for seed in range(split_count):
        nodes = np.random.default_rng(seed).permutation(np.flatnonzero(~is_test & (codes >= 0)))
        is_train = pd.Series(nodes).groupby(codes[nodes]).cumcount().to_numpy() < _LABELS_PER_CLASS
        train, validation = nodes[is_train], nodes[~is_train][:_SGC_VALIDATION_COUNT]
        labels = graph.labels.copy()
        labels[~np.isin(np.arange(graph.num_nodes), train)] = np.nan
        # The method applies only to the tags, and does not affect the labels.
        result = complete(jax.random.key(seed), replace(graph, labels=labels), method="mean")
        assert result.graph.labels is not None
        ours, sgc = (
            100 * np.mean((predicted == codes)[is_scored])
            for predicted in (
                result.graph.labels.codes,
                predict_sgc(features, codes, train, validation),
            )
        )
        rows.append({"graph": name, "complete": ours, "SGC": sgc, "lead": ours - sgc})
    return rows


def main() -> None:
    """Prints each dataset's mean, worst and best accuracy over the splits, in percent."""
    parser = argparse.ArgumentParser("python -m benchmarks.label_quality", description=__doc__)
    parser.add_argument("datasets", nargs="*", default=_DATASETS)
    parser.add_argument("--splits", type=int, default=10, help="the number of random splits")
    options = parser.parse_args()
    rows = [row for name in options.datasets for row in _score_dataset(name, options.splits)]
    summary = pd.DataFrame(rows).groupby("graph", sort=False).agg(["mean", "min", "max"])
    print(summary.to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
