"""The steps that generation on new nodes and on the original's nodes have in common."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd

from jaxgraphgen import limits
from jaxgraphgen.formatting import format_count
from jaxgraphgen.generation.attributes import sample_attributes
from jaxgraphgen.generation.attributes.summary import AttributeSummary
from jaxgraphgen.generation.edge_weights import WeightSummary, sample_weights
from jaxgraphgen.generation.scenario import MixingRequest
from jaxgraphgen.graph import Graph
lazy from jaxgraphgen.generation.events.sampling import sample_events
lazy from jaxgraphgen.generation.events.summary import EventSummary

# Rough estimates of peak memory. Higher values reject graphs that would fit; lower ones let the
# process be killed partway.
_BYTES_PER_EDGE = 1_000
_BYTES_PER_NODE = 1_500
_BYTES_PER_GROUP_PAIR = 100


def check_generation_size(node_count: int, edge_count: int, group_count: int) -> None:
    """Check that generating a graph is within the edge limit and the available memory.

    Args:
        node_count: Its number of nodes.
        edge_count: Its number of edges.
        group_count: Its number of groups.

    Raises:
        InputError: It is over the edge limit, or the estimated peak exceeds the available memory.
    """
    limits.check_limit(edge_count, "edges", "The requested graph")
    byte_count = (
        _BYTES_PER_NODE * node_count
        + _BYTES_PER_EDGE * edge_count
        + _BYTES_PER_GROUP_PAIR * group_count**2
    )
    limits.require_memory(byte_count, f"Generating a graph of {format_count(edge_count, 'edge')}")


def sample_values(
    rng: np.random.Generator,
    structure: Graph,
    request: MixingRequest,
    weight_summary: WeightSummary | None,
    attribute_summary: AttributeSummary | None,
    event_summary: EventSummary | None,
) -> tuple[Graph, list[str]]:
    """Give a generated graph weights, events and attributes.

    Args:
        rng: The source of randomness.
        structure: An unweighted graph in which every node is labeled.
        request: Provides the scenario's factors on weights.
        weight_summary: None to leave the graph unweighted.
        attribute_summary: None to leave it without attributes.
        event_summary: None to leave it without events. Otherwise the weights count them.

    Returns:
        The graph, and sentences for the report about what was omitted.

    Raises:
        InputError: The request leaves no events, or more than fit in memory.
    """
    graph = replace(structure, attributes=None, notes=(), unused_columns=())
    if weight_summary is not None:
        weights = sample_weights(
            rng, weight_summary, graph, request.weight_factors, request.size_factors
        )
        graph = graph.with_edges(graph.edges, weights)
    notes: list[str] = []
    if event_summary is not None:
        graph, notes = sample_events(rng, event_summary, graph, request.weight_factors)
    if attribute_summary is None:
        return graph, notes
    key = jax.random.key(rng.integers(2**31))
    attributes, attribute_notes = sample_attributes(key, attribute_summary, graph)
    return replace(graph, attributes=attributes), notes + attribute_notes


def relabel_nodes(rng: np.random.Generator, graph: Graph, events: EventSummary | None) -> Graph:
    """Shuffle the nodes, and give them new ids.

    Args:
        rng: The source of the order.
        graph: Any graph.
        events: The summary of the original's events, if it is a log.

    Returns:
        The graph with ids that sort in the new order: integers for a log that has them, and
        otherwise zero-padded text.
    """
    numbers = pd.RangeIndex(1, graph.num_nodes + 1).astype(str)
    ids = "s" + numbers.str.zfill(len(numbers[-1]))
    if events is not None and events.first_id is not None:
        ids = pd.Index(events.first_id + np.arange(graph.num_nodes))
    return replace(graph.take(rng.permutation(graph.num_nodes)), ids=ids)
