"""Synthetic tables and tags against real ones: `python -m benchmarks.attribute_quality`."""

import argparse
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import sparse, stats
from scipy.spatial import KDTree
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import QuantileTransformer, StandardScaler, normalize

import jaxgraphgen as jgg
from experiments.data import load_graph
from experiments.hardware import describe_hardware
from experiments.markdown import Row, format_markdown_table
from jaxgraphgen.attributes import Table, Tags
from jaxgraphgen.generation.attributes import sample_attributes
from jaxgraphgen.generation.attributes.tag_statistics import compute_edge_similarity
from jaxgraphgen.graph import Graph

_DATASETS = {"tables": ("twitch-es", "us-counties"), "tags": ("cora", "citeseer")}
_SEED_COUNT = 3
_FOLD_COUNT = 5
_LABELS_PER_CLASS = 20
_SPLIT_COUNT = 20
_PROPAGATION_STEP_COUNT = 2


def _generate_graph(graph: Graph, seed: int) -> Graph:
    key = jax.random.key(seed)
    return jgg.generate(key, jgg.fit_summary(key, graph)).graph


def _build_frame(graph: Graph) -> pd.DataFrame:
    assert isinstance(graph.attributes, Table)
    return pd.DataFrame({column.name: column.values for column in graph.attributes.columns})


def _compute_auc(real: pd.DataFrame, generated: pd.DataFrame) -> float:
    """Return the cross-validated AUC of scikit-learn's default boosted trees."""
    is_generated = np.repeat([0, 1], [len(real), len(generated)])
    folds = StratifiedKFold(_FOLD_COUNT, shuffle=True, random_state=0)
    classifier, rows = HistGradientBoostingClassifier(random_state=0), pd.concat([real, generated])
    return cross_val_score(classifier, rows, is_generated, cv=folds, scoring="roc_auc").mean()


def _compare_distances(graph: Graph, generated: Graph, seed: int) -> Row:
    """Divide generated rows' median distance to the nearest input row by held-out real rows'.

    Each fold of the real rows is held out once. The distances are pooled, and the ratio of the
    worst single fold follows in parentheses.
    """
    assert graph.attributes is not None
    real, key = _build_frame(graph), jax.random.key(seed)
    folds = np.random.default_rng(seed).permutation(graph.num_nodes) % _FOLD_COUNT
    scalers = {"standardized": StandardScaler(), "ranks": QuantileTransformer(random_state=0)}
    distances: dict[str, list[list[np.ndarray]]] = {name: [] for name in scalers}
    for fold in range(_FOLD_COUNT):
        partial_graph = replace(graph, attributes=graph.attributes.hide_rows(folds == fold))
        summary = jgg.fit_summary(key, partial_graph).attributes
        assert summary is not None
        table, _ = sample_attributes(jax.random.fold_in(key, fold), summary, generated)
        queries = _build_frame(replace(generated, attributes=table)), real[folds == fold]
        for name, scaler in scalers.items():
            tree = KDTree(scaler.fit_transform(real[folds != fold]))
            distances[name].append([tree.query(scaler.transform(rows))[0] for rows in queries])
    row = {}
    for name, pairs in distances.items():
        pooled_pair = [np.concatenate(side) for side in zip(*pairs, strict=True)]
        pooled, *ratios = (np.median(a) / np.median(b) for a, b in (pooled_pair, *pairs))
        row[f"distance, {name}"] = f"{pooled:.2f} ({min(ratios):.2f})"
    return row


def _compute_edge_correlations(graph: Graph) -> Float[np.ndarray, " columns"]:
    ends = np.vstack([graph.edges, graph.edges[:, ::-1]]).T
    return np.array([stats.spearmanr(*v[ends]).statistic for v in _build_frame(graph).T.to_numpy()])


def _measure_table(graph: Graph, seed: int) -> Row:
    generated = _generate_graph(graph, seed)
    frames = _build_frame(graph), _build_frame(generated)
    with_degrees = (_build_frame(g).assign(degree=g.degrees) for g in (graph, generated))
    errors = _compute_edge_correlations(generated) - _compute_edge_correlations(graph)
    partner_error = ""
    if "partner" in frames[0]:
        expected, actual = (frame.views[frame.partner == 1].median() for frame in frames)
        partner_error = f"{actual / expected - 1:+z.1%}"
    return {
        "AUC": f"{_compute_auc(*frames):.3f}",
        "AUC with degree": f"{_compute_auc(*with_degrees):.3f}",
        **_compare_distances(graph, generated, seed),
        "edge correlation error": f"{np.abs(errors).max():.3f}",
        "partners' median views": partner_error,
    }


def _compute_accuracy(graph: Graph, step_count: int) -> float:
    """Return the mean test accuracy of logistic regression on propagated tags (SGC)."""
    assert isinstance(graph.attributes, Tags) and graph.labels is not None
    scaling = sparse.diags_array((graph.degrees + 1.0) ** -0.5)
    operator = scaling @ (graph.undirected_adjacency + sparse.eye_array(graph.num_nodes)) @ scaling
    features, labels = normalize(graph.attributes.values), graph.labels.codes
    for _ in range(step_count):
        features = operator @ features
    nodes, rng, accuracies = np.flatnonzero(labels >= 0), np.random.default_rng(0), []
    for _ in range(_SPLIT_COUNT):
        shuffled = pd.Series(rng.permutation(nodes))
        is_train = shuffled.groupby(labels[shuffled]).cumcount() < _LABELS_PER_CLASS
        train, test = shuffled[is_train].to_numpy(), shuffled[~is_train].to_numpy()
        classifier = LogisticRegression(alpha=0.1).fit(features[train], labels[train])
        accuracies.append(classifier.score(features[test], labels[test]))
    return float(np.mean(accuracies))


def _list_tag_sets(tags: Tags, names: pd.Index) -> pd.Series:
    matrix = tags.values[:, tags.names.get_indexer(names)].sorted_indices()
    return pd.Series([tuple(row) for row in matrix.tolil().rows if row])


def _measure_tags(graph: Graph, seed: int) -> Row:
    generated = _generate_graph(graph, seed)
    real_tags, tags = graph.attributes, generated.attributes
    assert isinstance(real_tags, Tags) and isinstance(tags, Tags)
    real_sets, sets = (_list_tag_sets(t, tags.names) for t in (real_tags, tags))
    pairs = {
        "propagated": [_compute_accuracy(g, _PROPAGATION_STEP_COUNT) for g in (graph, generated)],
        "tags alone": [_compute_accuracy(g, 0) for g in (graph, generated)],
        "edge cosine": [
            compute_edge_similarity(t.values, g.edges)
            for t, g in ((real_tags, graph), (tags, generated))
        ],
    }
    row = {name: f"{real:.3f} → {actual:.3f}" for name, (real, actual) in pairs.items()}
    counts = real_sets.duplicated(keep=False).sum(), sets.isin(real_sets).sum()
    return {**row, "copied rows": f"{counts[0]} → {counts[1]}"}


def main(arguments: list[str] | None = None) -> None:
    """Prints a table with a row for each graph and seed.

    Args:
        arguments: The command-line arguments; by default the process's.
    """
    parser = argparse.ArgumentParser("python -m benchmarks.attribute_quality", description=__doc__)
    parser.add_argument("table", choices=list(_DATASETS))
    parser.add_argument("graphs", nargs="*", help="names of reference graphs")
    options = parser.parse_args(arguments)
    measure_fn = _measure_table if options.table == "tables" else _measure_tags
    rows: list[Row] = []
    for dataset in options.graphs or _DATASETS[options.table]:
        graph = load_graph(dataset, attributes=True)
        for seed in range(_SEED_COUNT):
            rows.append({"graph": dataset, "seed": str(seed), **measure_fn(graph, seed)})
    print(format_markdown_table(rows), describe_hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
