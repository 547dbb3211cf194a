"""Synthetic social graphs of any size, with nested communities, skewed degrees and hubs."""

import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy import sparse

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.graph import Edges, Graph, build_adjacency, encode_pairs

# Communities are ranges of consecutive nodes: teams, divisions and labeled groups. The values are
# arbitrary, but changing one changes the input of every timing on a synthetic graph.
_TEAM_SIZE = 40
_DIVISION_SIZE = 25 * _TEAM_SIZE
_GROUP_COUNT = 10
# The probabilities that an edge is sampled within its team, division, group or the whole graph.
_SCOPE_PROBABILITIES = (0.65, 0.2, 0.1, 0.05)
# The standard deviation of the logarithm of a node's expected degree.
_LOG_DEGREE_STD = 0.8
# Duplicates and self-loops are dropped, so more edges are sampled than were requested.
_OVERSAMPLING_FACTOR = 2
_HUB_COUNT = 3
_NODES_PER_HUB_NEIGHBOR = 20
# A numeric attribute is its team's standard normal value plus this much noise.
_ATTRIBUTE_NOISE_STD = 0.5
_KNOWN_FRACTION = 0.5
# A tag is its team's first tag plus a geometric offset, so adjacent teams share many tags.
_TAGS_PER_NODE, _TAG_STRIDE_PER_TEAM, _TAG_OFFSET_PROBABILITY = 20, 7, 0.03


def build_social_graph(
    node_count: int,
    edge_count: int,
    column_count: int = 0,
    seed: int = 0,
    hub_degree: int | None = None,
) -> Graph:
    """Samples a graph whose edges mostly stay within nested communities.

    Args:
        node_count: The number of nodes; at least 10.
        edge_count: The number of edges. A very dense graph gets fewer.
        column_count: The number of numeric attributes, which about half of the nodes have.
        seed: Determines the graph.
        hub_degree: The number of neighbors added to each of three hubs; by default 5% of the nodes.

    Returns:
        An undirected, unweighted graph with ten equal groups and shuffled ids.
    """
    rng = np.random.default_rng(seed)
    pairs = [_sample_community_pairs(rng, node_count, _OVERSAMPLING_FACTOR * edge_count)]
    hub_degree = hub_degree or node_count // _NODES_PER_HUB_NEIGHBOR
    for hub in rng.choice(node_count, _HUB_COUNT, replace=False):
        neighbors = rng.choice(node_count, hub_degree, replace=False)
        # First in the list, so that the truncation below spares them.
        pairs.insert(0, np.column_stack([np.full(hub_degree, hub), neighbors]))
    edges = np.sort(np.concatenate(pairs), axis=1)
    edges = edges[edges[:, 0] != edges[:, 1]]
    edges = edges[np.sort(np.unique(encode_pairs(edges), return_index=True)[1])[:edge_count]]
    columns = _sample_columns(rng, np.arange(node_count) // _TEAM_SIZE, column_count)
    groups = np.arange(node_count) * _GROUP_COUNT // node_count
    return Graph(
        pd.Index(rng.permutation(node_count)).astype(str),
        build_adjacency(node_count, edges),
        labels=pd.Categorical(np.char.add("group ", groups.astype(str))),
        attributes=Table(columns) if columns else None,
    )


def _sample_community_pairs(rng: np.random.Generator, node_count: int, pair_count: int) -> Edges:
    """Samples both ends by inverse CDF of node weight, the target within the source's community."""
    cumulative_weights = np.cumsum(rng.lognormal(0, _LOG_DEGREE_STD, node_count))
    sources = np.searchsorted(cumulative_weights, rng.random(pair_count) * cumulative_weights[-1])
    scope_sizes = [_TEAM_SIZE, _DIVISION_SIZE, node_count // _GROUP_COUNT, node_count]
    sizes = rng.choice(scope_sizes, pair_count, p=_SCOPE_PROBABILITIES)
    starts = sources // sizes * sizes
    low, high = np.append(0, cumulative_weights)[[starts, np.minimum(starts + sizes, node_count)]]
    return np.column_stack([sources, np.searchsorted(cumulative_weights, rng.uniform(low, high))])


def _sample_columns(
    rng: np.random.Generator, teams: Int[np.ndarray, " nodes"], column_count: int
) -> tuple[Column, ...]:
    is_known, columns = rng.random(len(teams)) < _KNOWN_FRACTION, []
    for index in range(column_count):
        team_means = rng.normal(size=teams[-1] + 1)
        values = team_means[teams] + rng.normal(0, _ATTRIBUTE_NOISE_STD, len(teams))
        columns.append(Column(f"x{index}", "number", np.where(is_known, values.round(2), np.nan)))
    return tuple(columns)


def sample_tags(rng: np.random.Generator, node_count: int, tag_count: int) -> sparse.csr_array:
    """Samples up to 20 tags per node, correlated within the teams of `build_social_graph`.

    Args:
        rng: The source of randomness.
        node_count: The number of rows.
        tag_count: The number of columns.

    Returns:
        A 0/1 matrix in float32.
    """
    nodes = np.arange(node_count).repeat(_TAGS_PER_NODE)
    offsets = rng.geometric(_TAG_OFFSET_PROBABILITY, len(nodes))
    tags = (nodes // _TEAM_SIZE * _TAG_STRIDE_PER_TEAM + offsets) % tag_count
    present = sparse.csr_array((np.ones(len(tags), bool), (nodes, tags)), (node_count, tag_count))
    return present.astype(np.float32)
