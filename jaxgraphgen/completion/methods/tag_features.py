"""The features of (node, tag) pairs that the ranker combines. None uses the node's own tags."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxgraphgen.completion.candidates import Block, CandidateColumns
from jaxgraphgen.completion.methods.ranker import RankerFeatures
from jaxgraphgen.completion.methods.tag_decoder import SampleWeight, TagDecoder
from jaxgraphgen.completion.methods.tag_labels import LabelEvidence
from jaxgraphgen.completion.task import CompletionTask, NodeIndices
from jaxgraphgen.encoding import Matrix
from jaxgraphgen.metrics.dense import convert_to_dense

# The mean and the standard deviation of each tag's value.
type ValueMoments = Float[np.ndarray, "2 columns"]
type FeatureFn = Callable[[NodeIndices, CandidateColumns], RankerFeatures]

# The index in `RankerFeatures.probabilities`, after the overall and the degree bin's frequencies.
LABEL_ESTIMATE_INDEX = 2
# Up to this many nodes × tags, neighbor sums use a dense matrix. That takes more memory, but can
# include the two-hop walks through hubs.
_MAX_DENSE_CELLS = 30_000_000
# A node's ranking weight is 1 / (its tag count + this fraction of the mean count).
_TAG_COUNT_OFFSET_FRACTION = 0.1
# A known node without tags has nothing to rank, but informs the probabilities: it gets this
# fraction of the mean ranking weight.
_UNTAGGED_WEIGHT_FRACTION = 0.1
# Local frequencies shrink towards the overall one, which counts as this many nodes: many for a
# degree bin or a label, and few for a neighborhood, whose size the ranker sees.
_BIN_PSEUDOCOUNT = 20
_NEIGHBOR_PSEUDOCOUNT = 0.05
# These bounds keep the logarithms of features finite.
_MAX_FREQUENCY = 1 - 1e-4
_LOG_WEIGHT_OFFSET = 0.02
_LOG_TAG_COUNT_OFFSET = 0.1
# A fraction of a tag's mean value, added to its standard deviation so that constants standardize.
_MIN_RELATIVE_DEVIATION = 1e-3
_EPSILON = 1e-30


def compute_sample_weight(task: CompletionTask) -> SampleWeight:
    """Weights known nodes as sources. Each tag of a node that has many is weaker evidence.

    Args:
        task: Encoded tags.

    Returns:
        Weights with mean 1 over the known nodes, and 0 at the others.
    """
    weights = task.known * (task.tag_counts + 1) ** -0.5
    return weights / weights[task.known].mean()


def compute_ranking_weight(task: CompletionTask) -> SampleWeight:
    """Weights known nodes as targets, so that each counts about equally, as in mean recall.

    Args:
        task: Encoded tags.

    Returns:
        The weight of one tag of each node, with mean 1 over the known nodes, and 0 at the others.
    """
    counts = task.tag_counts
    weights = (counts > 0) / (counts + _TAG_COUNT_OFFSET_FRACTION * counts[task.known].mean())
    weights[task.known & (counts == 0)] = _UNTAGGED_WEIGHT_FRACTION * weights[task.known].mean()
    return weights / weights[task.known].mean()


def compute_value_moments(task: CompletionTask) -> ValueMoments | None:
    """Computes the moments of each tag's value, over the nodes that have the tag.

    Args:
        task: Encoded tags.

    Returns:
        The means and positive standard deviations, or None unless the tags have values.
    """
    if task.tag_values is None:
        return None
    counts, values = np.maximum(task.column_sums, 1), task.tag_values.astype(np.float64)
    means = values.sum(axis=0) / counts
    variances = np.maximum(values.power(2).sum(axis=0) / counts - means**2, 0)
    deviations = np.sqrt(variances) + _MIN_RELATIVE_DEVIATION * np.abs(means) + _EPSILON
    return np.stack([means, deviations]).astype(np.float32)


def standardize_tag_values(task: CompletionTask, moments: ValueMoments) -> sparse.csr_array:
    """Converts tag values to z-scores.

    Args:
        task: Encoded tags with values.
        moments: From `compute_value_moments`, on this task or on the one that was fitted.

    Returns:
        The z-scores of the present tags. Absent tags stay 0.
    """
    means, deviations = moments
    centered = task.tag_values - task.values @ sparse.diags_array(means)
    return centered @ sparse.diags_array(1 / deviations)


def _make_neighbor_sum_fn(
    task: CompletionTask, values: Matrix
) -> Callable[[NodeIndices], list[Matrix]]:
    """Makes a function that sums `values` by each of `neighbor_weights`, by S, and by S²."""
    operators = task.operators
    adjacency = operators.normalized_adjacency
    one_hop_weights = *operators.neighbor_weights, adjacency

    def compute_sparse_sums(nodes: NodeIndices) -> list[Matrix]:
        rows = [weights[nodes] for weights in one_hop_weights]
        return [weights @ values for weights in (*rows, operators.compute_two_hop_weights(nodes))]

    cell_count = task.node_count * task.column_count
    if cell_count > _MAX_DENSE_CELLS or task.candidate_count < task.column_count:
        return compute_sparse_sums
    dense_values = convert_to_dense(values)
    propagated = operators.propagation_matrix @ dense_values
    closed_walk_weights = adjacency.power(2).sum(axis=1)[:, None]

    def compute_dense_sums(nodes: NodeIndices) -> list[Matrix]:
        two_hop = adjacency[nodes] @ propagated - closed_walk_weights[nodes] * dense_values[nodes]
        return [*(weights[nodes] @ dense_values for weights in one_hop_weights), two_hop]

    return compute_dense_sums


def _make_bin_frequency_fn(
    task: CompletionTask, bins: Int[np.ndarray, " nodes"], sample_weight: SampleWeight
) -> Callable[[NodeIndices, CandidateColumns, Block], Block]:
    """Makes a function for the tag frequencies in a node's bin, outside its block."""
    membership = sparse.csc_array((sample_weight, (bins, np.arange(len(bins)))))
    bin_sums, bin_weights = convert_to_dense(membership @ task.values), membership.sum(axis=1)

    def compute_frequencies(
        nodes: NodeIndices, candidates: CandidateColumns, overall_frequencies: Block
    ) -> Block:
        block_membership, rows = membership[:, nodes], bins[nodes]
        block_sums = (block_membership @ task.values[nodes]).tocsr()[rows]
        sums = bin_sums[rows[:, None], candidates.columns] - candidates.gather_entries(block_sums)
        weights = (bin_weights - block_membership.sum(axis=1))[rows, None]
        prior = _BIN_PSEUDOCOUNT * overall_frequencies
        return (sums + prior) / (weights + _BIN_PSEUDOCOUNT)

    return compute_frequencies


def make_feature_fn(
    task: CompletionTask,
    decode_tags: TagDecoder,
    sample_weight: SampleWeight,
    value_moments: ValueMoments | None,
    labels: LabelEvidence | None,
) -> FeatureFn:
    """Precomputes what the features of all nodes share.

    Frequencies exclude the whole block of nodes. Leave-one-out frequencies would leak the target:
    the ranker would learn that a slightly lower frequency means that the node has the tag.

    Args:
        task: Encoded tags.
        decode_tags: From `fit_tag_decoder`.
        sample_weight: From `compute_sample_weight`.
        value_moments: From `compute_value_moments`.
        labels: If given, the frequencies among the nodes with the same label are the estimate at
            `LABEL_ESTIMATE_INDEX`.

    Returns:
        A function of a block of unknown or validation nodes, and of their candidate columns.
    """
    weighting = sparse.diags_array(sample_weight, format="csr")
    weighted_tags = weighting @ task.values
    sum_tags = _make_neighbor_sum_fn(task, weighted_tags)
    sum_weights = _make_neighbor_sum_fn(task, sample_weight[:, None])
    sum_values = None
    if value_moments is not None:
        z_scores = standardize_tag_values(task, value_moments)
        sum_values = _make_neighbor_sum_fn(task, weighting @ z_scores)
    tag_totals, total_weight = weighted_tags.sum(axis=0), sample_weight.sum()
    degree_bins = np.frexp(task.operators.degrees)[1]
    bin_frequency_fns = [_make_bin_frequency_fn(task, degree_bins, compute_ranking_weight(task))]
    if labels is not None:
        known_weight = task.observed_indicator[:, 0]
        bin_frequency_fns.append(_make_bin_frequency_fn(task, labels.codes + 1, known_weight))

    def compute_features(nodes: NodeIndices, candidates: CandidateColumns) -> RankerFeatures:
        counts = candidates.broadcast_row(tag_totals - weighted_tags[nodes].sum(axis=0)).clip(0)
        # The posterior mean under the Jeffreys prior, Beta(½, ½).
        frequencies = (counts + 0.5) / (total_weight + 1 - sample_weight[nodes].sum())
        frequencies = frequencies.clip(max=_MAX_FREQUENCY)
        tag_sums = [candidates.gather_entries(sums) for sums in sum_tags(nodes)]
        weight_sums = np.stack(sum_weights(nodes)).clip(0)
        prior = _NEIGHBOR_PSEUDOCOUNT * frequencies
        local_frequencies = [
            (sums + prior) / (weights + _NEIGHBOR_PSEUDOCOUNT)
            for sums, weights in zip(tag_sums, weight_sums, strict=True)
        ]
        bin_frequencies = [compute(nodes, candidates, frequencies) for compute in bin_frequency_fns]
        # The last estimate is the decoder's, which covers only the common tags.
        probabilities = np.stack([frequencies, *bin_frequencies, *local_frequencies, frequencies])
        decoded = decode_tags(nodes)
        probabilities[-1, :, : task.common_count] = decoded.probabilities

        value_means = np.zeros((0, *frequencies.shape), np.float32)
        if sum_values is not None:
            value_means = np.stack(
                [
                    candidates.gather_entries(sums) / (weights.clip(0) + _NEIGHBOR_PSEUDOCOUNT)
                    for sums, weights in zip(sum_values(nodes)[-2:], tag_sums[-2:], strict=True)
                ]
            )

        expected_tag_counts = probabilities[-2:].sum(axis=2).clip(0)
        node_features = [
            task.operators.structural_features[nodes].T,
            np.log(weight_sums[..., 0] + _LOG_WEIGHT_OFFSET),
            decoded.auxiliary_means.T,
            np.log(expected_tag_counts + _LOG_TAG_COUNT_OFFSET),
        ]
        return RankerFeatures(probabilities, value_means, np.vstack(node_features))

    return compute_features
