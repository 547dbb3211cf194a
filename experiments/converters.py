"""Converts the publishers' files to the tables that `experiments.data` reads."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy import sparse
from scipy.sparse import csgraph

from experiments.restricted_pickle import build_validated_csr, load_restricted_pickle
from jaxgraphgen.graph import Edges

# Tables by the stem of their CSV file.
Tables = dict[str, pd.DataFrame]

# The NANG authors' seed, and the cumulative fractions of training and validation nodes.
_SPLIT_SEED = 72
_SPLIT_BOUNDARIES = (0.4, 0.5)
# The ShadowCast authors' fraction of training edges, and the departments of their EUcore-top.
_TRAIN_EDGE_FRACTION = 0.85
_EUCORE_TOP_DEPARTMENTS = [1, 4, 7, 14, 21]


def _build_edge_table(pairs: Edges) -> pd.DataFrame:
    """Drops directions, duplicates and self-loops."""
    edges = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    return pd.DataFrame(edges, columns=["source", "target"])


def _build_attribute_table(
    nodes: Int[np.ndarray, " rows"], values: sparse.csr_array, names: Any
) -> pd.DataFrame:
    entries = values.tocoo()
    table = pd.DataFrame({"node": nodes[entries.row], "attribute": np.asarray(names)[entries.col]})
    return table if (entries.data == 1).all() else table.assign(value=entries.data)


def _build_split_table(node_count: int) -> pd.DataFrame:
    """Reproduces the NANG authors' split, which is scikit-learn's `shuffle` with their seed."""
    ranks = np.argsort(np.random.RandomState(_SPLIT_SEED).permutation(node_count))
    parts = np.digitize(ranks, [int(fraction * node_count) for fraction in _SPLIT_BOUNDARIES])
    names = np.array(["train", "validation", "test"])
    return pd.DataFrame({"node": np.arange(node_count), "part": names[parts]})


def _sample_train_edges(edges: pd.DataFrame) -> pd.DataFrame:
    """Samples edges that include a spanning forest. The authors' own sample is not published."""
    order = np.random.default_rng(0).permutation(len(edges))
    sources, targets = edges.to_numpy(np.int32)[order].T
    shape = (targets.max() + 1,) * 2
    ranks = sparse.coo_array((np.arange(len(edges)) + 1.0, (sources, targets)), shape=shape)
    is_forest_edge = np.isin(ranks.data, csgraph.minimum_spanning_tree(ranks).data)
    train_count = round(_TRAIN_EDGE_FRACTION * len(edges))
    return edges.iloc[np.sort(order[np.argsort(~is_forest_edge, kind="stable")[:train_count]])]


def convert_planetoid(name: str, directory: Path) -> Tables:
    """Converts a citation graph in the Planetoid format (Yang et al., 2016).

    Args:
        name: "cora", "citeseer" or "pubmed".
        directory: Holds the `ind.<name>.*` files.

    Returns:
        "edges", "labels", "attributes" and "split". A node that only the adjacency list mentions
        has no attributes and no label.
    """

    def load_file(suffix: str) -> Any:
        with (directory / f"ind.{name}.{suffix}").open("rb") as file:
            return load_restricted_pickle(file)

    adjacency_lists, train_features = load_file("graph"), load_file("allx")
    test_nodes = np.loadtxt(directory / f"ind.{name}.test.index", dtype=int)
    nodes = np.arange(len(adjacency_lists))
    row_nodes = np.concatenate([np.arange(train_features.shape[0]), test_nodes])
    features = sparse.vstack([train_features, load_file("tx")], format="csr")
    words = [f"w{column}" for column in range(features.shape[1])]
    attributes = _build_attribute_table(row_nodes, features, words)
    featureless_nodes = pd.DataFrame({"node": np.setdiff1d(nodes, row_nodes)})
    classes = np.vstack([load_file("ally"), load_file("ty")]).argmax(axis=1)
    labels = pd.Series(classes, row_nodes).map("c{}".format)
    pairs = [(node, other) for node, neighbors in adjacency_lists.items() for other in neighbors]
    return {
        "edges": _build_edge_table(np.array(pairs)),
        "labels": pd.DataFrame({"node": nodes, "label": labels.reindex(nodes)}),
        "attributes": pd.concat([attributes, featureless_nodes]),
        "split": _build_split_table(len(nodes)),
    }


def convert_cora_ml(directory: Path) -> Tables:
    """Converts the largest connected component of Cora-ML, and renumbers its nodes from 0.

    Args:
        directory: Holds NetGAN's cora_ml.npz.

    Returns:
        "edges", "train_edges", "labels" and "attributes".
    """
    with zipfile.ZipFile(directory / "cora_ml.npz") as archive, archive.open("arr_0.npy") as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        fields = load_restricted_pickle(file).item()
    csr_fields = ("data", "indices", "indptr", "shape")
    adjacency, features = (
        build_validated_csr(*(fields[f"{prefix}_{field}"] for field in csr_fields))
        for prefix in ("adj", "attr")
    )
    words, class_paths = (
        pd.Series(fields[key].item()).sort_index() for key in ("idx_to_attr", "idx_to_class")
    )
    components = csgraph.connected_components(adjacency, directed=False)[1]
    members = np.flatnonzero(components == np.bincount(components).argmax())
    nodes = np.arange(len(members))
    labels = [class_paths[code].split("/")[-1] for code in fields["labels"][members]]
    edges = _build_edge_table(np.column_stack(adjacency[members][:, members].nonzero()))
    return {
        "edges": edges,
        "train_edges": _sample_train_edges(edges),
        "labels": pd.DataFrame({"node": nodes, "label": labels}),
        "attributes": _build_attribute_table(nodes, features[members], words),
    }


def _build_email_tables(messages: Edges, departments: pd.Series) -> Tables:
    """Builds an email graph's tables from (sender, receiver) pairs and each id's department."""
    messages = messages[messages[:, 0] != messages[:, 1]]
    nodes, edges = pd.unique(messages.ravel()), _build_edge_table(messages)
    # The ShadowCast authors number nodes by first appearance, but leave the labels in id order.
    misaligned_labels = departments.to_numpy()[: len(nodes)]
    return {
        "edges": edges,
        "train_edges": _sample_train_edges(edges),
        "labels": pd.DataFrame({"node": nodes, "label": departments[nodes].to_numpy()}),
        "labels_misaligned": pd.DataFrame({"node": nodes, "label": misaligned_labels}),
    }


def convert_enron(directory: Path) -> Tables:
    """Converts the Enron email graph.

    Args:
        directory: Holds ShadowCast's Enron_messages.csv and Enron_DeptList.csv.

    Returns:
        "edges", "train_edges", "labels", and the paper's "labels_misaligned".
    """
    codes = pd.read_csv(directory / "Enron_DeptList.csv", index_col=0).iloc[:, 0]
    messages = pd.read_csv(directory / "Enron_messages.csv").to_numpy()
    return _build_email_tables(messages, codes.map({0: "Trading", 1: "Legal", 2: "Other"}))


def convert_eucore_top(directory: Path) -> Tables:
    """Converts the subgraph of email-Eu-core's five largest departments.

    Args:
        directory: Holds ShadowCast's EU-core-join.csv.

    Returns:
        The same tables as `convert_enron`.
    """
    table = pd.read_csv(directory / "EU-core-join.csv")
    messages = table[["SENDER", "RECEIVER"]].to_numpy()
    codes = table[["SENDER DEPT", "RECEIVER DEPT"]].to_numpy()
    is_included = np.isin(codes, _EUCORE_TOP_DEPARTMENTS).all(axis=1)
    is_included &= messages[:, 0] != messages[:, 1]
    messages, codes = messages[is_included], codes[is_included]
    node_codes = pd.Series(codes.ravel(), messages.ravel()).groupby(level=0).first()
    return _build_email_tables(messages, node_codes.map("dept{}".format))
