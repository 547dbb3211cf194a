"""The summary of a graph under differential privacy: post-processing of its noisy statistics."""

from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Float, Int, Real
from scipy.optimize import isotonic_regression

from jaxgraphgen.errors import InputError
from jaxgraphgen.generation.attributes import fit_attribute_summary
from jaxgraphgen.generation.file_layouts import anonymize_node_layout
from jaxgraphgen.generation.group_scaling import round_by_largest_remainder
from jaxgraphgen.generation.groups import anonymize_groups, get_label_notes
from jaxgraphgen.generation.microaggregation import compute_means
from jaxgraphgen.generation.summary.block_model import (
    DIRECTION_COUNT,
    DIRECTION_STEP_COUNT,
    ISOLATED,
    BlockModel,
    EdgeCounts,
    compute_degree_bins,
    count_cells,
    summarize_degrees,
)
from jaxgraphgen.generation.summary.model import GraphSummary
from jaxgraphgen.generation.summary.private_release import NoisyStatistics, release_statistics
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import MixingMatrix, compute_mixing_capacity, get_label_codes

_UNLABELED_NAME = "unlabeled"
# Nodes count as isolated if their mean degree is this many standard errors below 1.
_ISOLATION_Z_SCORE = 4
# Local clustering is modeled as a power of the degree, with one of these exponents. Their range
# also bounds the triangle count, which has much more noise than the mean clustering.
_CLUSTERING_EXPONENTS = np.linspace(0, -1.25, 26)


def summarize_privately(original: Graph, epsilon: float) -> GraphSummary:
    """Summarize a graph so that the result hardly depends on any one edge.

    Args:
        original: A graph whose nodes, labels and attributes are public. Nodes without a label form
            one more group.
        epsilon: The positive privacy budget.

    Returns:
        A summary that differs on every call.

    Raises:
        InputError: The graph has events, weights, or labels that were derived from its edges; or
            the noisy graph has no edges.
    """
    if original.events is not None:
        raise InputError(
            "--epsilon cannot cover events, of which a pair may have any number. Without --events "
            "and --time, and with --weight none, it covers the graph of pairs"
        )
    if original.weighted:
        raise InputError(
            "--epsilon cannot cover weights, which have no bound. Ignore them with --weight none"
        )
    if get_label_notes(original):
        raise InputError(
            "epsilon needs public labels, but these were detected or imputed from the edges. Pass "
            "the graph as it was read, not the result of check_request or a model's graph"
        )
    graph, notes = anonymize_groups(_label_remaining_nodes(original))
    noisy = release_statistics(graph, epsilon)
    # NetworkX orders nodes by their first edge, and sums of attributes round by the node order.
    nodes = graph.with_edges(np.zeros((0, 2), int)).take(graph.ids.map(str).argsort())
    return _build_summary(nodes, noisy, epsilon, notes)


def _label_remaining_nodes(graph: Graph) -> Graph:
    labels = graph.labels
    if labels is None:
        labels = pd.Categorical.from_codes(np.full(graph.num_nodes, -1), pd.Index([], dtype="str"))
    if labels.isna().any():
        labels = labels.rename_categories(str)
        labels = labels.set_categories(labels.categories.union([_UNLABELED_NAME], sort=False))
        labels = labels.fillna(_UNLABELED_NAME)
    return replace(graph, labels=labels)


def _build_summary(
    nodes: Graph, noisy: NoisyStatistics, epsilon: float, notes: list[str]
) -> GraphSummary:
    """Make the noisy statistics consistent. `nodes` is the original without its edges."""
    assert nodes.labels is not None
    groups = np.sort(get_label_codes(nodes)[0])
    group_count = len(nodes.labels.categories)
    sequences = np.split(noisy.degrees, np.cumsum(np.bincount(groups))[:-1])
    degrees = np.concatenate([_denoise_degrees(row, noisy.degree_noise_scale) for row in sequences])
    degrees = degrees.clip(max=nodes.num_nodes - 1)
    sizes = np.bincount(groups[degrees > 0], minlength=group_count)
    capacity = compute_mixing_capacity(np.outer(sizes, sizes), sizes, nodes.directed)
    mixing = np.minimum(
        _project_to_total(noisy.mixing * (capacity > 0), noisy.edge_count), capacity
    )
    if not mixing.any():
        raise InputError(f"at epsilon {epsilon:g} the noise leaves no edges; use a larger epsilon")
    rows = _split_directions(mixing, capacity, noisy.mutual_pair_count, nodes.directed)
    pair_count, mutual_count = rows[:, 3].sum(), rows[:, 3] @ rows[:, 2]
    degrees = np.where(degrees > 0, degrees * 2 * pair_count / degrees.sum(), 0)

    # There is a stratum, and so a block, for the linked and for the isolated nodes of each group.
    codes, blocks = np.unique_inverse(groups + group_count * (degrees == 0))
    rows[:, :2] = np.searchsorted(codes, rows[:, :2])
    rounded_degrees = np.where(degrees > 0, degrees.round().clip(1), 0).astype(np.int64)
    bin_count = int(rounded_degrees.max()).bit_length() + 1
    bins = compute_degree_bins(rounded_degrees, bin_count)
    clustering, triangle_count = _fit_clustering(rounded_degrees, noisy)
    direction_counts = np.zeros((bin_count, *[DIRECTION_STEP_COUNT + 1] * 2), np.int64)
    step = round(DIRECTION_STEP_COUNT * (1 - mutual_count / pair_count) / 2)
    direction_counts[:, step, step] = np.bincount(bins)
    statistics = {
        "nodes": nodes.num_nodes,
        "edges": int(mixing.sum()),
        "max_degree": int(rounded_degrees.max()),
        "triangles": round(triangle_count),
        "mean_clustering": float(clustering.mean()),
    }
    if nodes.directed:
        statistics["reciprocity"] = float(2 * mutual_count / mixing.sum())
    return GraphSummary(
        directed=nodes.directed,
        acyclic=False,
        group_names=nodes.labels.categories,
        blocks=BlockModel(
            components=np.where(codes < group_count, 0, ISOLATED),
            groups=codes % group_count,
            sides=None,
            block_strata=np.arange(len(codes)),
            degree_counts=count_cells((blocks, bins), (len(codes), bin_count)),
            block_edges=rows,
            pooled_edges=rows[:0],
            pooled_half_edges=np.zeros((len(codes), DIRECTION_COUNT), np.int64),
            degrees=summarize_degrees(degrees),
            direction_counts=direction_counts,
            clustering_by_degree=compute_means(bins, clustering),
            clustering_factors=np.ones(len(codes)),
        ),
        statistics=dict(statistics),
        estimated_names=tuple(name for name in statistics if name != "nodes"),
        clustering_histogram=None,
        weights=None,
        attributes=None if nodes.attributes is None else fit_attribute_summary(nodes),
        events=None,
        edge_recovery=None,
        epsilon=epsilon,
        delta=noisy.delta,
        node_layout=anonymize_node_layout(nodes),
        notes=tuple(notes),
    )


def _denoise_degrees(
    noisy_degrees: Int[np.ndarray, " nodes"], noise_scale: float
) -> Float[np.ndarray, " nodes"]:
    """Restore the order by isotonic regression (Hay et al., 2009). Each is 0, or at least 1."""
    degrees = isotonic_regression(noisy_degrees).x
    low = degrees[degrees < 0.5]
    is_isolated = (1 - low).sum() > _ISOLATION_Z_SCORE * noise_scale * np.sqrt(2 * len(low))
    return np.where((degrees < 0.5) & is_isolated, 0, degrees.clip(1))


def _project_to_total(counts: Real[np.ndarray, "groups groups"], total: int) -> MixingMatrix:
    """Subtract one threshold from the positive counts, so that those left sum to `total`."""
    descending = np.sort(counts[counts > 0])[::-1]
    if total <= 0 or not len(descending):
        return np.zeros(counts.shape)
    threshold = np.max((np.cumsum(descending) - total) / np.arange(1, len(descending) + 1))
    return round_by_largest_remainder(np.where(counts > 0, counts - max(threshold, 0), 0.0).clip(0))


def _split_directions(
    mixing: MixingMatrix, capacity: MixingMatrix, mutual_pair_count: int, directed: bool
) -> EdgeCounts:
    """Divide the edges into mutual and one-way ones, with one rate for all pairs of groups."""
    mutual, one_way = mixing, np.zeros_like(mixing)
    if directed:
        halved_diagonal = np.triu(np.ones(mixing.shape)) - np.eye(len(mixing)) / 2
        max_counts = np.floor(np.minimum(mixing, mixing.T) * halved_diagonal)
        min_counts = np.ceil((mixing + mixing.T - capacity) * halved_diagonal).clip(0)
        rate = np.clip(mutual_pair_count / max(max_counts.sum(), 1), 0, 1)
        mutual = np.maximum(round_by_largest_remainder(rate * max_counts), min_counts)
        one_way = mixing - mutual - mutual.T
    counts = np.stack([one_way, mutual], axis=-1).astype(np.int64)
    return np.column_stack([np.argwhere(counts), counts[counts > 0]])


def _fit_clustering(
    degrees: Int[np.ndarray, " nodes"], noisy: NoisyStatistics
) -> tuple[Float[np.ndarray, " nodes"], float]:
    """Return local clustering with the noisy sum, and the triangle count nearest the noisy one."""
    values, inverse, counts = np.unique(degrees, return_inverse=True, return_counts=True)
    shapes = (values > 1) * values.clip(1) ** _CLUSTERING_EXPONENTS[:, None]
    scales = max(noisy.clustering_sum, 0) / (shapes @ counts).clip(1e-9)
    clustering = np.minimum(shapes * scales[:, None], 1)
    triangle_counts = clustering @ (counts * values * (values - 1.0) / 6)
    best = np.argmin(np.abs(triangle_counts - noisy.triangle_count))
    return clustering[best, inverse], float(triangle_counts[best])
