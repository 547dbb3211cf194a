"""The inputs of one training run: the paper's training graph, its labels and a seed."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray

from experiments.data import get_dataset_directory, load_graph
from experiments.shadowcast import published
from jaxgraphgen.generation.groups import measure_group_mixing
from jaxgraphgen.generation.scenario import MixingRequest, build_mixing_request
from jaxgraphgen.graph import Graph, encode_pairs
from jaxgraphgen.metrics.link_prediction import HeldOutLinks, sample_non_edges

_LABEL_FILES = {"right": "labels.csv", "misaligned": "labels_misaligned.csv", "none": "labels.csv"}
# The authors split the edges 85/10/5, so two thirds of the held-out edges validate.
_VALIDATION_FRACTION = 2 / 3


@dataclass(frozen=True)
class Trial:
    """The data and seed with which a method is fitted.

    Attributes:
        dataset: A key of `published.TABLE_1`.
        label_set: "right", the paper's "misaligned", or "none" for a single group.
        seed: Seeds training and sampling.
        quick: Run a smoke test, with few iterations and graphs.
        iteration_count: The number of adversarial iterations; 0 for the authors'.
    """

    dataset: str
    label_set: str = "right"
    seed: int = 0
    quick: bool = False
    iteration_count: int = 0

    @cached_property
    def train_graph(self) -> Graph:
        """The graph of the training edges, against which generated graphs are measured."""
        labels_file = _LABEL_FILES[self.label_set]
        graph = load_graph(self.dataset, edges="train_edges.csv", labels=labels_file)
        if self.label_set == "none":
            return replace(graph, labels=pd.Categorical(["all"] * graph.num_nodes))
        return graph

    @cached_property
    def full_graph(self) -> Graph:
        """The graph including the held-out edges."""
        return load_graph(self.dataset)

    @cached_property
    def validation_links(self) -> HeldOutLinks:
        """Held-out edges and as many non-edges; the same for every seed."""
        edges, rng = self.full_graph.edges, np.random.default_rng(0)
        held_out = edges[~np.isin(encode_pairs(edges), encode_pairs(self.train_graph.edges))]
        edge_count = round(_VALIDATION_FRACTION * len(held_out))
        validation_edges = rng.permutation(held_out)[:edge_count]
        return HeldOutLinks(validation_edges, sample_non_edges(rng, self.full_graph, edge_count))

    @property
    def digest(self) -> str:
        """A hash of the input files. It separates downloaded graphs, whose splits differ."""
        directory = get_dataset_directory(self.dataset)
        file_names = "edges.csv", "train_edges.csv", _LABEL_FILES[self.label_set]
        contents = b"".join((directory / name).read_bytes() for name in file_names)
        return hashlib.sha256(contents).hexdigest()[:8]

    @property
    def description(self) -> dict[str, Any]:
        """This trial's part of a `RunStore` key."""
        return {
            "dataset": self.dataset,
            "labels": self.label_set,
            "seed": self.seed,
            "quick": self.quick,
            "iterations": self.iteration_count,
            "files": self.digest,
        }

    def derive_graph_key(self, index: int) -> PRNGKeyArray:
        """Returns the PRNG key of the generated graph number `index`, counted from 0."""
        return jax.random.fold_in(jax.random.key(self.seed), index + 1)

    def resolve_scenario(self, scenario: str | None) -> MixingRequest:
        """Resolves a scenario on the training graph.

        Args:
            scenario: A key of `published.SCENARIOS`, or None for the observed mixing.

        Returns:
            The requested mixing, the nearest feasible one, and the label chain.
        """
        table = published.SCENARIOS[scenario] if scenario else None
        return build_mixing_request(measure_group_mixing(self.train_graph), table, nearest=True)
