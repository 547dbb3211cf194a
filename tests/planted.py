"""Planted-partition graphs, and attributes that depend on the groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from jaxgraphgen.attributes import Column, Table, Tags
from jaxgraphgen.graph import Graph, build_adjacency


def build_simple_graph(node_count, pairs, weights=None, directed=False):
    """Builds a `Graph` from node pairs, without their duplicates and self-loops."""
    pairs = np.asarray(pairs, int).reshape(-1, 2)
    pairs = pairs if directed else np.sort(pairs, axis=1)
    indices = np.unique(pairs, axis=0, return_index=True)[1]
    indices = indices[pairs[indices, 0] != pairs[indices, 1]]
    weights = None if weights is None else np.asarray(weights, float)[indices]
    adjacency = build_adjacency(node_count, pairs[indices], weights, directed)
    ids = pd.Index([f"n{node}" for node in range(node_count)])
    return Graph(ids, adjacency, directed, weights is not None)


def sample_planted_partition(node_count=600, group_count=6, homophily=0.9, seed=0):
    """Draws four edges per node. Returns the graph and the groups: index mod `group_count`."""
    rng = np.random.default_rng(seed)
    sources = np.arange(node_count).repeat(4)
    offsets = rng.integers(node_count // group_count, size=len(sources)) * group_count
    uniform_targets = rng.integers(node_count, size=len(sources))
    is_within_group = rng.random(len(sources)) < homophily
    targets = np.where(is_within_group, offsets + sources % group_count, uniform_targets)
    graph = build_simple_graph(node_count, np.column_stack([sources, targets]))
    return graph, np.arange(node_count) % group_count


def build_tags(matrix, valued=False):
    names = pd.Index([f"t{tag}" for tag in range(matrix.shape[1])])
    known = np.ones(matrix.shape[0], bool)
    return Tags(names, sparse.csr_array(matrix, dtype=float), known, valued)


def compute_tag_probabilities(groups):
    """Returns each node's probability of 60 tags. Tag j is frequent in group j mod the count."""
    return np.where(np.arange(60) % (groups.max() + 1) == groups[:, None], 0.5, 0.04)


def build_category_column(name, codes):
    levels = pd.Index([f"level {code}" for code in range(int(np.nanmax(codes)) + 1)])
    return Column(name, "category", np.asarray(codes, float), levels)


def hide_rows(graph, attributes, fraction=0.5, seed=1):
    """Returns the graph with `attributes`, of which random rows are hidden, and their mask."""
    hidden = np.random.default_rng(seed).random(graph.num_nodes) < fraction
    return replace(graph, attributes=attributes.hide_rows(hidden)), hidden


def hide_cells(graph, table, fraction=0.3, seed=1):
    """Returns the graph with `table`, of which random cells are hidden."""
    rng = np.random.default_rng(seed)
    masks = rng.random((len(table.columns), graph.num_nodes)) < fraction
    columns = [
        replace(column, values=np.where(hidden, np.nan, column.values))
        for column, hidden in zip(table.columns, masks, strict=True)
    ]
    return replace(graph, attributes=Table(tuple(columns)))


def pivot_predictions(result, column, names):
    """Returns one column of the predictions as nodes × attributes, with 0 for missing pairs."""
    rows = result.predictions
    matrix = np.zeros((result.graph.num_nodes, len(names)))
    nodes = result.graph.ids.get_indexer(rows["node"])
    matrix[nodes, pd.Index(names).get_indexer(rows["attribute"])] = rows[column]
    return matrix
