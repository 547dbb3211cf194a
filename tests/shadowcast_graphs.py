"""Small labeled graphs, and a small paper recipe, for the tests of ShadowCast."""

import networkx as nx
import numpy as np
import pandas as pd

from jaxgraphgen.graph import Graph, build_adjacency
from jaxgraphgen.shadowcast import ShadowCastConfig

# The paper's recipe, with narrow networks and a high learning rate.
SMALL_PAPER_CONFIG = ShadowCastConfig.paper(
    walk_length=4,
    batch_size=64,
    embedding_size=24,
    generator_units=16,
    critic_units=16,
    adversarial_rate=0.005,
    temperature=2,
    iterations=800,
    validate_every=200,
    validation_share=0,
    score_walks=5000,
)


def build_labeled_graph(edges, labels, weights=None, directed=False):
    adjacency = build_adjacency(len(labels), np.array(list(edges)), weights, directed)
    ids = pd.RangeIndex(len(labels)).astype(str)
    return Graph(ids, adjacency, directed, weights is not None, pd.Categorical(labels))


def compute_edge_step_fraction(graph, walks):
    """The fraction of the walks' steps that are edges of the graph."""
    walks = np.asarray(walks)
    return graph.undirected_adjacency[walks[:, :-1].ravel(), walks[:, 1:].ravel()].mean()


# Twelve teams of ten, four to a group, with a few links between teams.
TEAMS = build_labeled_graph(
    nx.planted_partition_graph(12, 10, 0.6, 0.01, seed=0).edges, np.repeat(["a", "b", "c"], 40)
)
# Four cliques of five, two to a group, so that labels alone do not give the edges.
CLIQUES = build_labeled_graph(nx.caveman_graph(4, 5).edges, np.repeat(["a", "b"], 10))
