"""Building the report of `compare`, and the sections that the report of `generate` reuses."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Real

from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph, encode_pairs
from jaxgraphgen.metrics.mixing import (
    MixingMatrix,
    compute_mixing_matrix,
    compute_total_variation,
    get_label_codes,
)
from jaxgraphgen.metrics.statistics import CLUSTERING_BIN_EDGES, STATISTIC_TITLES
from jaxgraphgen.report.column_report import build_column_sections
from jaxgraphgen.report.matrix_encoding import encode_matrix
from jaxgraphgen.report.schemas.comparison import (
    ComparisonOverlap,
    ComparisonReport,
    GraphComparison,
    HistogramPair,
    MixingComparison,
    StatisticComparison,
)
from jaxgraphgen.report.statistics_report import GraphMeasurements, measure_graph

# The largest deviation at which a verdict says that a statistic agrees.
AGREEMENT_TOLERANCE = 0.05
# Correlations are compared by absolute difference: they are often near 0, where a ratio is noise.
CORRELATION_STATISTICS = frozenset({"assortativity"})

# More log-spaced bins resolve the tail better, but leave fewer nodes in each.
_MAX_DEGREE_BINS = 16
# Keeps the verdict to one line.
_MAX_VERDICT_STATISTICS = 3
# Gives a finite, very large deviation where the original's value is 0.
_MIN_DENOMINATOR = 1e-9
# These keep a value that is exactly on a bin edge, or on the tolerance, from being rounded past it.
_BIN_EDGE_EPSILON = 1e-9
_TOLERANCE_EPSILON = 1e-12


def build_comparison_report(first: Graph, second: Graph, same_ids: bool) -> ComparisonReport:
    """Build the report of `compare`.

    Args:
        first: The graph that the report calls "original".
        second: The graph that it calls "generated"; directed if and only if `first` is.
        same_ids: Whether equal ids denote the same node, so that overlap can be measured.

    Returns:
        The report, without the optional "files" key.

    Raises:
        InputError: `same_ids` is true, but the graphs have no id in common.
    """
    comparison = build_graph_comparison(measure_graph(first), second, first.weighted)
    return {
        "job": "compare",
        "verdict": _format_verdict(comparison["statistics"]),
        "notes": [],
        **comparison,
        "overlap": _compute_overlap_by_id(first, second) if same_ids else None,
        "mixing": _compare_mixing(first, second),
        **build_column_sections(first, second),
    }


def build_graph_comparison(
    first: GraphMeasurements, generated: Graph, weighted: bool, held_names: Collection[str] = ()
) -> GraphComparison:
    """Pair the statistics and distributions of two graphs.

    Args:
        first: The measurements of the reference graph.
        generated: The graph to compare with it; their nodes need not correspond.
        weighted: Whether the reference graph has weights.
        held_names: The statistics to mark as targets of generation.

    Returns:
        Every statistic that applies to either graph, and histograms on common bins.
    """
    second = measure_graph(generated)
    max_degree = max(first.degrees.max(initial=0), second.degrees.max(initial=0))
    # Log-spaced in degree + 1, so that the first bin holds degree 0.
    shifted_edges = np.geomspace(1, max_degree + 2, _MAX_DEGREE_BINS + 1)
    degree_bin_edges = np.unique(np.ceil(shifted_edges - _BIN_EDGE_EPSILON) - 1)
    degree_histograms = (
        np.histogram(degrees, degree_bin_edges)[0] / max(len(degrees), 1)
        for degrees in (first.degrees, second.degrees)
    )
    return {
        "directed": generated.directed,
        "weighted": weighted,
        "statistics": {
            name: {
                "original": first.statistics.get(name),
                "generated": second.statistics.get(name),
                "held": name in held_names,
                "estimated": name in first.estimated_names + second.estimated_names,
            }
            for name in STATISTIC_TITLES
            if name in first.statistics or name in second.statistics
        },
        "distributions": {
            "degree": _pair_histograms(degree_bin_edges, *degree_histograms),
            "clustering": _pair_histograms(
                CLUSTERING_BIN_EDGES, first.clustering_histogram, second.clustering_histogram
            ),
        },
    }


def build_mixing_comparison(
    group_names: list[str], observed: MixingMatrix, requested: MixingMatrix, delivered: MixingMatrix
) -> MixingComparison:
    """Build the "mixing" section of a report.

    Args:
        group_names: The names that index the rows and columns of the matrices.
        observed: The original's edge counts.
        requested: The edge counts from which the distance is measured.
        delivered: The generated graph's edge counts.

    Returns:
        The section, without the optional weight matrices.
    """
    return {
        "labels": group_names,
        "observed": encode_matrix(observed.astype(np.int64)),
        "requested": encode_matrix(requested.astype(np.int64)),
        "delivered": encode_matrix(delivered.astype(np.int64)),
        "distance": compute_total_variation(requested, delivered),
    }


def compute_deviations(statistics: Mapping[str, StatisticComparison]) -> dict[str, float]:
    """Compute how far each generated statistic is from the original's.

    Args:
        statistics: The "statistics" section of a report.

    Returns:
        The relative error of each statistic that both graphs define, or for a correlation its
        absolute error.
    """
    deviations = {}
    for name, row in statistics.items():
        original, generated = row["original"], row["generated"]
        if original is not None and generated is not None:
            scale = 1 if name in CORRELATION_STATISTICS else max(abs(original), _MIN_DENOMINATOR)
            deviations[name] = abs(generated - original) / scale
    return deviations


def find_deviating_statistics(deviations: Mapping[str, float]) -> list[str]:
    """Find the statistics that deviate by more than `AGREEMENT_TOLERANCE`.

    Args:
        deviations: From `compute_deviations`.

    Returns:
        Their names, by descending deviation.
    """
    threshold = AGREEMENT_TOLERANCE + _TOLERANCE_EPSILON
    names = [name for name, deviation in deviations.items() if deviation > threshold]
    return sorted(names, key=lambda name: -deviations[name])


def _format_verdict(statistics: Mapping[str, StatisticComparison]) -> str:
    deviations = compute_deviations(statistics)
    deviating = find_deviating_statistics(deviations)
    verdict = (
        f"{len(deviations) - len(deviating)} of {len(deviations)} statistics agree within "
        f"{AGREEMENT_TOLERANCE:.0%}."
    )
    if not deviating:
        return verdict
    titles = [STATISTIC_TITLES[name] for name in deviating[:_MAX_VERDICT_STATISTICS]]
    return f"{verdict} Furthest apart: {', '.join(titles)}."


def _pair_histograms(
    bin_edges: Real[np.ndarray, " bins+1"], *histograms: Real[np.ndarray, " bins"] | None
) -> HistogramPair:
    original, generated = (np.array(() if row is None else row).tolist() for row in histograms)
    return {"bins": bin_edges.tolist(), "original": original, "generated": generated}


def _compute_overlap_by_id(first: Graph, second: Graph) -> ComparisonOverlap:
    indices_in_first = first.ids.get_indexer(second.ids)
    if (indices_in_first < 0).all():
        raise InputError(
            f"The graphs have no id in common: one has {first.ids[:1].tolist()[0]!r} and the "
            f"other {second.ids[:1].tolist()[0]!r}. Overlap cannot be measured, so omit "
            "--same-ids (in Python, same_ids)."
        )
    edges = indices_in_first[second.edges]
    edges = edges[(edges >= 0).all(axis=1)]
    edges = edges if first.directed else np.sort(edges, axis=1)
    common_edge_count = int(np.isin(encode_pairs(edges), encode_pairs(first.edges)).sum())
    return {"chance": None, "cap": None, "reached": common_edge_count / max(second.num_edges, 1)}


def _compare_mixing(first: Graph, second: Graph) -> MixingComparison | None:
    if first.labels is None or second.labels is None:
        return None
    group_names = list(dict.fromkeys(get_label_codes(first)[1] + get_label_codes(second)[1]))
    observed, delivered = (_compute_aligned_mixing(graph, group_names) for graph in (first, second))
    return build_mixing_comparison(group_names, observed, observed, delivered)


def _compute_aligned_mixing(graph: Graph, group_names: list[str]) -> MixingMatrix:
    """The mixing matrix indexed by `group_names`, a superset of the graph's own groups."""
    labels = pd.Categorical.from_codes(*get_label_codes(graph)).set_categories(group_names)
    return compute_mixing_matrix(replace(graph, labels=labels))
