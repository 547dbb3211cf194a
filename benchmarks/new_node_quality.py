"""New nodes at other sizes and with privacy noise: `python -m benchmarks.new_node_quality`."""

import argparse
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from scipy import stats

import jaxgraphgen as jgg
from experiments.data import load_graph
from experiments.hardware import describe_hardware
from experiments.markdown import Row, format_markdown_table
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import compute_mixing_matrix, compute_total_variation

_SIZE_DATASETS = ("cora-ml", "lastfm-asia", "facebook-pages")
_SIZE_FACTORS = (0.25, 10)
_PRIVACY_DATASETS = ("cora-ml", "lastfm-asia", "amazon-photo")
_EPSILON = 1.0
_PRIVACY_RUN_COUNT = 5
_PRIVACY_STATISTICS = {
    "triangles": "triangles",
    "mean_clustering": "local clustering",
    "modularity": "modularity",
}


def _measure_size(graph: Graph, factor: float) -> Row:
    key = jax.random.key(0)
    summary = jgg.fit_summary(key, graph)
    generated = jgg.generate(key, summary, num_nodes=round(factor * graph.num_nodes)).graph
    expected: dict[str, Any] = dict(jgg.statistics(graph))
    actual: dict[str, Any] = dict(jgg.statistics(generated))
    mixings = summary.compute_group_mixing().edge_counts, compute_mixing_matrix(generated)
    return {
        "size": f"× {factor:g}",
        "mean degree": f"{generated.degrees.mean() / graph.degrees.mean() - 1:+z.1%}",
        "local clustering": f"{actual['mean_clustering'] / expected['mean_clustering'] - 1:+z.1%}",
        "degree KS": f"{stats.ks_2samp(graph.degrees, generated.degrees).statistic:.3f}",
        "mixing": f"{compute_total_variation(*mixings):.3f}",
        "largest component": " → ".join(
            f"{values['largest_component'] / values['nodes']:.1%}" for values in (expected, actual)
        ),
    }


def _measure_privacy(graph: Graph) -> Row:
    """Returns the median and the largest absolute relative error of each statistic."""
    expected: dict[str, Any] = dict(jgg.statistics(graph))
    runs: list[dict[str, Any]] = [
        dict(jgg.statistics(jgg.generate(key, jgg.fit_summary(key, graph, epsilon=_EPSILON)).graph))
        for key in jax.random.split(jax.random.key(0), _PRIVACY_RUN_COUNT)
    ]
    row = {"labels": "no" if graph.labels is None else "yes"}
    for name, title in _PRIVACY_STATISTICS.items():
        errors = [abs(run[name] / expected[name] - 1) for run in runs]
        row[title] = f"{np.median(errors):.0%} ({max(errors):.0%})"
    return row


def main(arguments: list[str] | None = None) -> None:
    """Prints a table of errors.

    Args:
        arguments: The command-line arguments; by default the process's.
    """
    parser = argparse.ArgumentParser("python -m benchmarks.new_node_quality", description=__doc__)
    parser.add_argument("table", choices=["sizes", "privacy"])
    parser.add_argument("graphs", nargs="*", help="names of reference graphs")
    options = parser.parse_args(arguments)
    is_size_table = options.table == "sizes"
    rows: list[Row] = []
    for dataset in options.graphs or (_SIZE_DATASETS if is_size_table else _PRIVACY_DATASETS):
        graph = load_graph(dataset)
        if is_size_table:
            measurements = [_measure_size(graph, factor) for factor in _SIZE_FACTORS]
        else:
            measurements = [_measure_privacy(graph), _measure_privacy(replace(graph, labels=None))]
        rows += [{"graph": dataset, **row} for row in measurements]
    print(format_markdown_table(rows), describe_hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
