"""Loads the reference graphs, from the JAXGRAPHGEN_DATA directory or else from their publishers."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from jaxtyping import Bool

from jaxgraphgen import Graph, InputError, read_graph
lazy from experiments.download import download_dataset

Mask = Bool[np.ndarray, " nodes"]

_DEFAULT_LABELS_FILE = "labels.csv"


@dataclass(frozen=True)
class Split:
    """A partition of the nodes for attribute prediction.

    Attributes:
        train: The nodes whose attributes are trained on.
        validation: The nodes whose attributes select the best iteration.
        test: The nodes whose attributes are predicted and scored.
    """

    train: Mask
    validation: Mask
    test: Mask


def should_download() -> bool:
    """Returns whether JAXGRAPHGEN_DATA is unset, so that graphs come from their publishers."""
    return not os.environ.get("JAXGRAPHGEN_DATA")


def get_dataset_directory(name: str) -> Path:
    """Locates a dataset, and downloads it if JAXGRAPHGEN_DATA is unset.

    Args:
        name: The dataset's name, such as "cora".

    Returns:
        The directory with its edges.csv and any other tables.

    Raises:
        InputError: The dataset is not in JAXGRAPHGEN_DATA, or cannot be downloaded.
    """
    if should_download():
        return download_dataset(name)
    root = os.environ["JAXGRAPHGEN_DATA"]
    directory = Path(root, name).resolve()
    if not (directory / "edges.csv").exists():
        raise InputError(f"JAXGRAPHGEN_DATA is {root}, which has no {name}/edges.csv.")
    return directory


def load_graph(
    name: str,
    *,
    edges: str = "edges.csv",
    labels: str = _DEFAULT_LABELS_FILE,
    attributes: bool = False,
    directed: bool = False,
) -> Graph:
    """Reads a reference graph.

    Args:
        name: The dataset's name.
        edges: The name of the edge table in its directory.
        labels: The name of the label table. Only the default one may be absent.
        attributes: Whether to read the node attributes.
        directed: Whether the edges are directed.

    Returns:
        The graph, including the isolated nodes that split.csv or the label table lists.

    Raises:
        InputError: The dataset or one of the named tables is unavailable.
    """
    directory = get_dataset_directory(name)

    def find_file(pattern: str) -> Path | None:
        return min(directory.glob(pattern), default=None)

    return read_graph(
        directory / edges,
        labels=find_file(labels) if labels == _DEFAULT_LABELS_FILE else directory / labels,
        attributes=find_file("attributes.csv*") if attributes else None,
        nodes=find_file("split.csv"),
        directed=directed,
    )


def load_split(name: str, graph: Graph) -> Split:
    """Reads a dataset's split.csv: 40% training, 10% validation and 50% test nodes.

    Args:
        name: The dataset's name.
        graph: That dataset's graph, or a subgraph of it.

    Returns:
        Masks in the order of `graph.ids`.
    """
    table = pd.read_csv(get_dataset_directory(name) / "split.csv", dtype=str, keep_default_na=False)
    parts = table.set_index("node")["part"].loc[graph.ids].to_numpy()
    return Split(parts == "train", parts == "validation", parts == "test")
