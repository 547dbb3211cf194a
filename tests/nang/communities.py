"""A graph of four communities, each with tags of its own, for the tests of NANG."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from jaxgraphgen import Graph, Tags, nang, read_graph

SMALL_SETTINGS = {"hidden": 32, "latent": 16, "iterations": 200}
CONFIG = nang.NangConfig(**SMALL_SETTINGS)
NODE_COMMUNITIES, TAG_COMMUNITIES = np.arange(160) // 40, np.arange(100) // 25
_TAG_PROBABILITIES = 0.002 + 0.25 * (NODE_COMMUNITIES[:, None] == TAG_COMMUNITIES)
TRUE_TAGS = sparse.csr_array(np.random.default_rng(0).random((160, 100)) < _TAG_PROBABILITIES) * 1.0
TRAIN_MASK, VALIDATION_MASK = np.arange(160) % 8 < 4, np.arange(160) % 8 == 4
KNOWN_MASK = TRAIN_MASK | VALIDATION_MASK
TEST_NODES = np.flatnonzero(~KNOWN_MASK)
GRAPH = Graph(
    pd.Index([f"n{node:03}" for node in range(160)]),
    nx.to_scipy_sparse_array(nx.planted_partition_graph(4, 40, 0.2, 0.004, seed=0), dtype=float),
    attributes=Tags(pd.Index(range(100)).astype(str), TRUE_TAGS, KNOWN_MASK).hide_rows(~KNOWN_MASK),
)


def build_table_graph():
    """Returns the graph with a table that has unknown rows and unknown cells."""
    heights = (150 + 10 * NODE_COMMUNITIES + np.random.default_rng(1).normal(size=160)).round(1)
    teams = np.array([*"abcd"])[NODE_COMMUNITIES]
    table = pd.DataFrame({"node": GRAPH.ids, "height": heights, "team": teams})
    table.loc[::8, "height"] = np.nan
    edges = pd.DataFrame(GRAPH.ids.to_numpy()[GRAPH.edges], columns=["source", "target"])
    return read_graph(edges, attributes=table[KNOWN_MASK])
