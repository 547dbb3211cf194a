"""Sampling a log for a generated graph. Nothing here has access to the original."""

import numpy as np

from jaxgraphgen import limits
from jaxgraphgen.errors import InputError
from jaxgraphgen.events import Events
from jaxgraphgen.formatting import format_count
from jaxgraphgen.generation.events.columns import sample_columns
from jaxgraphgen.generation.events.directions import sample_timelines
from jaxgraphgen.generation.events.summary import EventSummary
from jaxgraphgen.generation.events.times import sample_times
from jaxgraphgen.generation.factorization import sort_randomly
from jaxgraphgen.generation.microaggregation import Indices, Values
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import MixingMatrix, compute_group_pair_indices

# A rough estimate of peak memory. A higher value rejects logs that would fit; a lower one lets the
# process be killed partway.
_BYTES_PER_EVENT = 250


def sample_events(
    rng: np.random.Generator, summary: EventSummary, generated: Graph, weight_factors: MixingMatrix
) -> tuple[Graph, list[str]]:
    """Expand the weights of a generated graph into a log.

    Args:
        rng: The source of randomness.
        summary: From `fit_event_summary`.
        generated: A weighted graph of any size in which every node is labeled, with the original's
            categories. A weight is the expected number of events.
        weight_factors: The scenario's factors on weights; NaN where it gives none. Only a pair of
            groups with a factor can have edges that get no event, and are dropped.

    Returns:
        The graph with its events, sorted by time; and sentences for the report.

    Raises:
        InputError: The factors leave no event, or the log would not fit in memory.
    """
    expected_count = round(generated.weights.sum() * (1 + summary.self_loop_ratio))
    subject = f"Generating a log of {format_count(expected_count, 'event')}"
    limits.require_memory(_BYTES_PER_EVENT * expected_count, subject)
    group_pairs = compute_group_pair_indices(generated)
    min_counts = np.isnan(weight_factors.flat[group_pairs])
    counts = _round_systematically(rng, np.maximum(generated.weights, min_counts), group_pairs)
    if not counts.any():
        raise InputError("[weight] leaves no events; use larger factors")
    graph, notes = (
        generated.with_edges(generated.edges[counts > 0], counts[counts > 0]),
        [*summary.notes],
    )
    if not counts.all():
        notes.append(
            "[weight] leaves fewer events than pairs, so the log lacks "
            f"{format_count(generated.num_edges - graph.num_edges, 'pair')}."
        )

    loop_counts = summary.self_loop_counts.sample(rng, graph.degrees)
    loop_counts *= summary.self_loop_ratio * counts.sum() / (loop_counts.sum() or 1)
    timelines = sample_timelines(
        rng, summary.directions, graph, _round_systematically(rng, loop_counts, graph.degrees)
    )
    times = None
    if summary.times is not None:
        timelines, times = sample_times(rng, summary.times, graph, timelines)
    table = None
    if summary.columns is not None:
        table = sample_columns(rng, summary.columns, graph, timelines, times)
    events = Events(timelines.pairs, times, table, summary.layout)
    # Events without times, or at one time, are interleaved at random, keeping each pair's order.
    owners, offsets = timelines.owners, rng.random(len(timelines.sizes))
    order = np.argsort((timelines.ranks + offsets[owners]) / timelines.sizes[owners])
    if times is not None:
        order = order[np.argsort(times.values[order], kind="stable")]
    return graph.with_events(events.take(order)), notes


def _round_systematically(rng: np.random.Generator, values: Values, strata: Indices) -> Indices:
    """Round each value up or down at random, keeping every stratum's total to within 1."""
    order = sort_randomly(rng, strata)
    counts = np.floor(values).astype(np.int64)
    counts[order] += np.diff(np.cumsum(values[order] % 1).round(), prepend=0).astype(np.int64)
    return counts
