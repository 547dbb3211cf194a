"""Which end of a pair opens its timeline, and how the events then alternate in direction.

An undirected log has directions too: the order in which each row lists its two nodes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxgraphgen.generation.events.distributions import (
    ConditionalDistribution,
    fit_conditional_distribution,
)
from jaxgraphgen.generation.events.timelines import Timelines
from jaxgraphgen.generation.microaggregation import Indices, Mask
from jaxgraphgen.generation.rewiring.bipartite import find_bipartition
from jaxgraphgen.generation.rewiring.components import label_components
from jaxgraphgen.graph import Edges, Graph
from jaxgraphgen.jit import njit
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE
from jaxgraphgen.metrics.mixing import get_label_codes

# Whether one end has a lower, equal or higher degree than the other, and the same for its events.
_COMPARISON_COUNT = 3 * 3
# More rounds bring the total number of replies closer to its target.
_RESCALING_ROUND_COUNT = 8


@dataclass(frozen=True, eq=False)
class DirectionModel:
    """The distributions of directions.

    Attributes:
        context_keys: The contexts that have enough pairs. A context is how a pair's ends compare,
            together with their groups or, as a fallback, without.
        opening_rates: For each context, the fraction of pairs that the first end opens.
        has_disjoint_roles: Whether no node is both a source and a target, as for buyers and goods.
        reversed_fractions: The fraction of the later events that run against the first, by the
            timeline's size. A directed graph's weights determine it instead.
        reply_fractions: The fraction of the later events that are replies, by the size of a
            timeline that has any.
    """

    context_keys: Int[np.ndarray, " contexts"]
    opening_rates: Float[np.ndarray, " contexts"]
    has_disjoint_roles: bool
    reversed_fractions: ConditionalDistribution
    reply_fractions: ConditionalDistribution


def fit_direction_model(original: Graph, timelines: Timelines) -> DirectionModel:
    """Summarize the directions of a log.

    Args:
        original: A graph in which every node is labeled.
        timelines: Its events.

    Returns:
        The model.
    """
    is_edge = timelines.ends[:, 0] != timelines.ends[:, 1]
    ends, sizes = timelines.ends[is_edge], timelines.sizes[is_edge]
    reversed_counts = timelines.count_events(timelines.is_reversed)[is_edge]
    reply_counts = timelines.count_events(timelines.is_reply)[is_edge]
    counts = np.column_stack([sizes - reversed_counts, reversed_counts])

    openers = _encode_contexts(original, ends, counts)
    others = _encode_contexts(original, ends[:, ::-1], counts[:, ::-1])
    keys, contexts, totals = np.unique([openers, others], return_inverse=True, return_counts=True)
    rates = np.bincount(contexts[0].ravel(), minlength=len(keys)) / totals
    is_kept = totals >= MIN_ANONYMITY_SET_SIZE

    is_mutual = reply_counts > 0
    return DirectionModel(
        context_keys=keys[is_kept],
        opening_rates=rates[is_kept],
        has_disjoint_roles=not (reversed_counts.any() or np.isin(*ends.T).any()),
        reversed_fractions=fit_conditional_distribution(
            sizes[sizes > 1], reversed_counts[sizes > 1] / (sizes[sizes > 1] - 1), default=0
        ),
        reply_fractions=fit_conditional_distribution(
            sizes[is_mutual], reply_counts[is_mutual] / (sizes[is_mutual] - 1), default=0.5
        ),
    )


def sample_timelines(
    rng: np.random.Generator, model: DirectionModel, generated: Graph, self_loop_counts: Indices
) -> Timelines:
    """Expand the weights of a graph into events with an order and directions.

    Args:
        rng: The source of randomness.
        model: From `fit_direction_model`.
        generated: A labeled graph whose weights are positive integers.
        self_loop_counts: Each node's number of events with itself.

    Returns:
        The timelines, whose events sum to the weights.
    """
    ends = generated.with_edges(generated.edges).undirected_adjacency.tocoo().coords
    ends = np.column_stack(ends)[ends[0] < ends[1]]
    counts = np.column_stack([generated.adjacency[*pair.T] for pair in (ends, ends[:, ::-1])])
    is_swapped = _sample_swaps(rng, model, generated, ends, counts)[:, None]
    ends = np.where(is_swapped, ends[:, ::-1], ends)
    counts = np.where(is_swapped, counts[:, ::-1], counts).astype(np.int64)
    if not generated.directed:
        sizes = counts[:, 0]
        fractions = np.zeros(len(sizes))
        fractions[sizes > 1] = model.reversed_fractions.sample(rng, sizes[sizes > 1])
        counts[:, 1] = np.round(fractions * (sizes - 1))
        counts[:, 0] -= counts[:, 1]

    nodes = np.flatnonzero(self_loop_counts)
    ends = np.vstack([ends, np.column_stack([nodes, nodes])]).astype(np.int32)
    counts = np.vstack([counts, np.outer(self_loop_counts[nodes], [1, 0])])
    reply_counts = _sample_reply_counts(rng, model, counts)
    is_reversed = _arrange_runs(counts, reply_counts, rng.random(counts.sum()))
    return Timelines(ends, counts.sum(axis=1), is_reversed)


def _encode_contexts(
    graph: Graph, ends: Edges, counts: Int[np.ndarray, "pairs 2"]
) -> Int[np.ndarray, "2 pairs"]:
    """Return each pair's context without its groups, and with them."""
    groups, names = get_label_codes(graph)
    degree_signs = np.sign(graph.degrees[ends[:, 0]] - graph.degrees[ends[:, 1]])
    count_signs = np.sign(counts[:, 0] - counts[:, 1]) * graph.directed
    comparisons = (3 * (degree_signs + 1) + count_signs + 1).astype(np.int64)
    group_pairs = groups[ends[:, 0]] * len(names) + groups[ends[:, 1]]
    return np.stack([comparisons, comparisons + _COMPARISON_COUNT * (1 + group_pairs)])


def _sample_swaps(
    rng: np.random.Generator,
    model: DirectionModel,
    generated: Graph,
    ends: Edges,
    counts: Int[np.ndarray, "pairs 2"],
) -> Mask:
    """Sample the pairs whose second end opens the timeline."""
    rates = np.full(len(ends), 0.5)
    for keys in _encode_contexts(generated, ends, counts):
        contexts = pd.Index(model.context_keys).get_indexer(keys)
        rates[contexts >= 0] = model.opening_rates[contexts[contexts >= 0]]
    is_swapped = rng.random(len(ends)) >= rates
    if generated.directed:
        return np.where(counts.all(axis=1), is_swapped, counts[:, 0] == 0)
    sides = find_bipartition(generated) if model.has_disjoint_roles else None
    if sides is None:
        return is_swapped
    # The pairs of each component vote on which of its sides holds the sources.
    first_sides = sides[ends[:, 0]]
    components = label_components(generated.undirected_adjacency)[ends[:, 0]]
    votes = np.bincount(components, (first_sides ^ is_swapped) - 0.5)
    return first_sides != (votes > 0)[components]


def _sample_reply_counts(
    rng: np.random.Generator, model: DirectionModel, counts: Int[np.ndarray, "pairs 2"]
) -> Indices:
    """Give the most replies to the pairs whose opener and other end have the most equal counts."""
    reply_counts = np.minimum(2 * counts[:, 0] - 1, 2 * counts[:, 1])
    is_mutual = reply_counts > 0
    sizes, max_counts = counts[is_mutual].sum(axis=1), reply_counts[is_mutual]
    scores = (max_counts + rng.random(len(sizes)) / 2) / (sizes - 1)
    targets, factor = model.reply_fractions.match_ranks(rng, sizes, scores) * (sizes - 1), 1.0
    # Pairs with room for more replies make up for those whose counts are too unequal.
    for _ in range(_RESCALING_ROUND_COUNT):
        reply_counts[is_mutual] = np.round(factor * targets).clip(1, max_counts)
        factor *= targets.sum() / max(reply_counts.sum(), 1)
    return reply_counts


@njit()
def _arrange_runs(
    counts: Int[np.ndarray, "pairs 2"],
    reply_counts: Indices,
    uniforms: Float[np.ndarray, " events"],
) -> Mask:
    """Split each direction's events into runs at random, by selection sampling, and alternate."""
    is_reversed = np.zeros(len(uniforms), np.bool_)
    event = 0
    for pair in range(len(counts)):
        own_count, other_count = counts[pair, 0], counts[pair, 1]
        reply_count, direction = reply_counts[pair], False
        while own_count:
            is_reversed[event] = direction
            own_count -= 1
            # Of the remaining replies, every second one starts another run in this direction.
            if own_count == 0 or uniforms[event] * own_count < reply_count // 2:
                own_count, other_count = other_count, own_count
                reply_count, direction = reply_count - 1, not direction
            event += 1
    return is_reversed
