"""Sampling of tags: give nodes topics, assign tags within topics, and swap them to a similarity."""

import numpy as np
from scipy import sparse

from jaxgraphgen.attributes import Tags
from jaxgraphgen.generation.attributes.assignment import assign_rows, permute_within_cells
from jaxgraphgen.generation.attributes.marginals import sample_by_stratum, stratify_generated_nodes
from jaxgraphgen.generation.attributes.summary import TagSummary
from jaxgraphgen.generation.attributes.tag_statistics import (
    assign_degree_bins,
    compute_edge_similarity,
    sample_edges,
)
from jaxgraphgen.generation.attributes.tag_swaps import (
    TOKEN_BIT_COUNT,
    TagAssignment,
    place_tokens,
    run_tag_swaps,
)
from jaxgraphgen.generation.attributes.topics import build_topic_profiles
from jaxgraphgen.generation.microaggregation import Indices, Values
from jaxgraphgen.graph import Edges, Graph

# A sweep is one proposal per token. More random sweeps leave less of the initial assignment.
_SHUFFLE_SWEEP_COUNT = 3
# Bounds the time spent on a target similarity that cannot be reached, within topics and again
# within groups.
_MAX_SWEEP_COUNT = 8
# The sweeps between two measurements. Short steps avoid overshooting; long ones measure less often.
_INITIAL_STEP_SWEEPS = 0.05
_MIN_STEP_SWEEPS, _MAX_STEP_SWEEPS = 0.02, 4
_MAX_STEP_GROWTH = 3
# Swaps stop within the first relative error; the report has a note above the second. For the note,
# a target near 0 counts as _MIN_REPORTED_SIMILARITY, so that a tiny absolute error is not reported.
_SIMILARITY_TOLERANCE = 0.01
_MAX_UNREPORTED_ERROR = 0.15
_MIN_REPORTED_SIMILARITY = 0.1


def sample_tags(
    rng: np.random.Generator, summary: TagSummary, generated: Graph
) -> tuple[Tags, list[str]]:
    """Sample tags with the original's frequencies per topic and similarity along edges.

    Args:
        rng: The source of randomness.
        summary: From `fit_tag_summary`.
        generated: A graph in which every node is labeled, with the original's categories.

    Returns:
        Tags for every node, and a sentence for the report if the similarity target was missed.
    """
    bin_offsets = summary.degree_bin_offsets
    bin_bounds = np.append(0, np.cumsum(summary.topics.stratum_sizes))
    strata = stratify_generated_nodes(generated, np.diff(bin_bounds[bin_offsets]))
    # The union of all strata has one bin.
    bin_offsets = np.append(bin_offsets, bin_offsets[-1] + 1)
    bins = assign_degree_bins(rng, strata, generated.degrees, bin_offsets)
    topics = _sample_topics(rng, summary, bins, generated)
    token_topics, token_entries = _sample_tokens(rng, summary, topics)
    row_lengths = _sample_row_lengths(rng, summary, bins, topics, token_topics)
    token_tags = summary.frequencies.indices[token_entries].astype(np.int64)
    owners = _place_tokens(rng, token_topics, token_tags, topics, row_lengths)
    matrix = sparse.csr_array(
        (_sample_token_values(rng, summary, token_entries), (owners, token_tags)),
        shape=(generated.num_nodes, len(summary.names)),
    )
    swapper = _TagSwapper(rng, matrix, topics, generated)
    swapper.swap_tags(_SHUFFLE_SWEEP_COUNT, 0)
    matrix, notes = swapper.build_matrix(), []
    if summary.excess_similarity is not None and generated.num_edges and matrix.nnz:
        edges = sample_edges(rng, generated.edges, matrix.nnz / generated.num_nodes)
        # The target is what groups and degrees explain in the generated graph, plus the original's
        # excess over that. A scenario that mixes the groups therefore lowers it.
        baseline = compute_edge_similarity(matrix, permute_within_cells(rng, bins)[edges])
        target = baseline + summary.excess_similarity
        max_error = _MAX_UNREPORTED_ERROR * max(abs(target), _MIN_REPORTED_SIMILARITY)
        similarity = swapper.swap_until_target(target, edges)
        if abs(similarity - target) > max_error / 2:
            # Swaps between topics lose co-occurrence, so they are the second choice.
            swapper = _TagSwapper(rng, swapper.build_matrix(), strata, generated)
            similarity = swapper.swap_until_target(target, edges)
        matrix = swapper.build_matrix()
        if abs(similarity - target) > max_error:
            notes.append(
                f"The attributes of linked nodes have a mean cosine similarity of "
                f"{similarity:.2f}; the target derived from the original is {target:.2f}."
            )
    is_known = np.ones(generated.num_nodes, bool)
    return Tags(summary.names, matrix, is_known, summary.values is not None), notes


def _sample_topics(
    rng: np.random.Generator, summary: TagSummary, bins: Indices, generated: Graph
) -> Indices:
    """Sample each node's topic, such that adjacent nodes' are as similar as in the original."""
    order = rng.permutation(len(bins))
    topics = sample_by_stratum(rng, summary.topics.append_union(), bins, order).astype(np.int64)
    if summary.topic_similarities is None:
        return topics
    profiles = build_topic_profiles(summary.topic_scores, topics)
    return topics[assign_rows(rng, profiles, summary.topic_similarities, generated)[0]]


def _sample_tokens(
    rng: np.random.Generator, summary: TagSummary, topics: Indices
) -> tuple[Indices, Indices]:
    """Scale each topic's frequencies to its number of generated nodes, by systematic sampling.

    Returns each token's topic and its stored entry of `frequencies`, sorted by topic and tag.
    """
    frequencies, original_counts = summary.frequencies, summary.topic_row_lengths.stratum_sizes
    token_entries = []
    used_topics, node_counts = np.unique_counts(topics)
    for topic, node_count in zip(used_topics, node_counts, strict=True):
        entries, divisor = np.arange(*frequencies.indptr[topic : topic + 2]), original_counts[topic]
        scaled_sums = np.cumsum(frequencies.data[entries]) * node_count
        counts = np.diff((scaled_sums + rng.integers(divisor)) // divisor, prepend=0)
        token_entries.append(np.repeat(entries, counts))
    token_counts = [len(entries) for entries in token_entries]
    return np.repeat(used_topics, token_counts), np.concatenate(token_entries)


def _sample_row_lengths(
    rng: np.random.Generator,
    summary: TagSummary,
    bins: Indices,
    topics: Indices,
    token_topics: Indices,
) -> Indices:
    """Sample each node's number of tags. Each topic's sum is its token count.

    A topic's lengths are assigned to its nodes by rank of a length drawn given their degree bins.
    """
    shuffled = rng.permutation(len(bins))
    keys = sample_by_stratum(rng, summary.bin_row_lengths.append_union(), bins, shuffled)
    order = np.lexsort((rng.random(len(bins)), keys, topics))
    topics = topics[order]
    lengths, _ = summary.topic_row_lengths.average_quantiles(topics)
    # A length of 0 is raised slightly, since a topic's lengths may all be 0 while it has tokens.
    lengths += 1e-9
    token_counts = np.bincount(token_topics, minlength=topics.max() + 1)
    lengths *= token_counts[topics] / np.bincount(topics, lengths)[topics]
    row_lengths = np.empty_like(order)
    row_lengths[order] = np.diff(np.round(np.cumsum(lengths)), prepend=0)
    return row_lengths


def _sample_token_values(
    rng: np.random.Generator, summary: TagSummary, token_entries: Indices
) -> Values:
    if summary.values is None or summary.value_strata is None:
        return np.ones(len(token_entries))
    strata = summary.value_strata[token_entries]
    values = sample_by_stratum(rng, summary.values, strata, rng.permutation(len(strata)))
    return values if summary.decimals is None else values.round(summary.decimals)


def _place_tokens(
    rng: np.random.Generator,
    token_topics: Indices,
    token_tags: Indices,
    topics: Indices,
    row_lengths: Indices,
) -> Indices:
    """Return a node for each token, given tokens sorted by topic and tag."""
    nodes = np.lexsort((rng.random(len(topics)), row_lengths, topics))
    runs, run_lengths = np.unique_counts(token_topics << TOKEN_BIT_COUNT | token_tags)
    node_offsets = np.searchsorted(topics[nodes], np.arange(topics.max() + 2))
    return nodes[
        place_tokens(run_lengths, runs >> TOKEN_BIT_COUNT, row_lengths[nodes], node_offsets)
    ]


class _TagSwapper:
    """Swaps the tags of a matrix between nodes of the same stratum."""

    def __init__(
        self, rng: np.random.Generator, matrix: sparse.csr_array, strata: Indices, graph: Graph
    ) -> None:
        strata, entries = strata.astype(np.int64), matrix.tocoo()
        owners, tags = (axis.astype(np.int64) for axis in entries.coords)
        order = np.argsort(strata[owners] << TOKEN_BIT_COUNT | tags, kind="stable")
        tokens = np.empty_like(order)
        tokens[order] = np.arange(len(order))
        self._assignment = TagAssignment(
            tags=tags[order],
            owners=owners[order],
            entries=tags << TOKEN_BIT_COUNT | tokens,
            indptr=matrix.indptr.astype(np.int64),
            strata=strata,
            stratum_offsets=np.searchsorted(strata[owners[order]], np.arange(strata.max() + 2)),
        )
        self._rng, self._adjacency = rng, graph.undirected_adjacency
        self._values, self._shape = entries.data[order], matrix.shape

    def build_matrix(self) -> sparse.csr_array:
        """Return the current tags, with sorted indices."""
        tokens = self._assignment.entries & ((1 << TOKEN_BIT_COUNT) - 1)
        arrays = self._values[tokens], self._assignment.tags[tokens], self._assignment.indptr
        return sparse.csr_array(arrays, shape=self._shape)

    def swap_tags(self, sweep_count: float, direction: int) -> None:
        """Propose `sweep_count` swaps per token. `direction` is as in `run_tag_swaps`."""
        proposal_count = int(np.ceil(sweep_count * len(self._values)))
        indptr, indices = self._adjacency.indptr, self._adjacency.indices
        run_tag_swaps(self._rng, self._assignment, indptr, indices, proposal_count, direction)

    def swap_until_target(self, target: float, edges: Edges) -> float:
        """Swap until the similarity on `edges` reaches `target` or the sweep limit; return it."""
        similarity = compute_edge_similarity(self.build_matrix(), edges)
        step_sweeps, total_sweeps = _INITIAL_STEP_SWEEPS, 0.0
        direction = 1 if target > similarity else -1
        tolerance = _SIMILARITY_TOLERANCE * abs(target)
        while direction * (target - similarity) > tolerance and total_sweeps < _MAX_SWEEP_COUNT:
            self.swap_tags(step_sweeps, direction)
            total_sweeps += step_sweeps
            previous, similarity = similarity, compute_edge_similarity(self.build_matrix(), edges)
            # A secant step. Progress slows down, so extrapolating the last rate does not overshoot.
            rate = max(direction * (similarity - previous) / step_sweeps, 1e-9)
            remaining_sweeps = direction * (target - similarity) / rate
            max_sweeps = min(_MAX_STEP_GROWTH * step_sweeps, _MAX_STEP_SWEEPS)
            step_sweeps = float(np.clip(remaining_sweeps, _MIN_STEP_SWEEPS, max_sweeps))
        return similarity
