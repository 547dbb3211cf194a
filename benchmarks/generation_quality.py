"""How closely generated graphs match the originals: `python -m benchmarks.generation_quality`.

Every cell is the worst value over the seeds, measured against the graph that was fitted.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy import sparse, stats

import jaxgraphgen as jgg
from experiments.data import load_graph
from experiments.hardware import describe_hardware
from experiments.markdown import Row, format_markdown_table
from jaxgraphgen.generation.paper_assembly import assemble_edges
from jaxgraphgen.generation.rewiring.null_model import sample_null_model
from jaxgraphgen.generation.rewiring.pipeline import rewire_graph
from jaxgraphgen.graph import Graph
from jaxgraphgen.metrics.mixing import (
    compute_mixing_matrix,
    get_label_codes,
)
from jaxgraphgen.metrics.statistics import compute_edge_overlap

# Measurements by column title.
Metrics = dict[str, float]

_DATASETS = ("cora-ml", "enron", "eucore-top", "football", "lastfm-asia")
_STATISTIC_TITLES = {
    "triangles": "TC",
    "claw_clustering": "CLUST",
    "gini": "GINI",
    "max_degree": "MD",
    "mean_clustering": "local clustering",
    "assortativity": "ASST",
    "path_length": "CPL",
    "largest_component": "largest component",
    "four_cycles": "4-cycles",
    "modularity": "modularity",
}
_RELATIVE_ERROR_FORMAT = "+z.1%"
# The columns that are not relative errors.
_COLUMN_FORMATS = {
    "overlap": ".3f",
    "cap": ".3f",
    "ASST": "+z.3f",
    "weight KS": ".3f",
    "mixing": ".3f",
}


def _fit_strength_exponent(graph: Graph) -> float:
    """Returns the slope of log strength on log degree, both summed over directions."""
    strengths, has_edges = (graph.adjacency + graph.adjacency.T).sum(axis=1), graph.degrees > 0
    return np.polyfit(np.log(graph.degrees[has_edges]), np.log(strengths[has_edges]), 1)[0]


def _compute_errors(original: Graph, generated: Graph) -> Metrics:
    """Returns each non-zero statistic's relative error; for assortativity, the difference."""
    expected: dict[str, Any] = dict(jgg.statistics(original))
    actual: dict[str, Any] = dict(jgg.statistics(generated))
    titles = _STATISTIC_TITLES | ({"reciprocity": "reciprocity"} if original.directed else {})
    errors = {}
    for name, title in titles.items():
        if expected[name]:
            difference = actual[name] - expected[name]
            errors[title] = difference if name == "assortativity" else difference / expected[name]
    return errors | (_compute_weight_errors(original, generated) if generated.weighted else {})


def _compute_weight_errors(original: Graph, generated: Graph) -> Metrics:
    original_totals = compute_mixing_matrix(original, weighted=True)
    generated_totals = compute_mixing_matrix(generated, weighted=True)
    exponent_ratio = _fit_strength_exponent(generated) / _fit_strength_exponent(original)
    return {
        "weight KS": stats.ks_2samp(original.weights, generated.weights).statistic,
        "weight totals": np.nanmax(np.abs(generated_totals / original_totals - 1)),
        "strength exponent": exponent_ratio - 1,
    }


def _evaluate_default_method(
    key: PRNGKeyArray, graph: Graph, model: jgg.GeneratorModel | jgg.GraphSummary
) -> Metrics:
    keep_ids = isinstance(model, jgg.GeneratorModel)
    result = jgg.generate(key, model, keep_ids=keep_ids)
    overlap = result.report["overlap"]
    metrics = {"overlap": overlap["reached"], "cap": overlap["cap"] or 0} if keep_ids else {}
    metrics |= _compute_errors(graph, result.graph)
    return metrics | {"mixing": result.report["mixing"]["distance"]}


def _generate_ablations(
    key: PRNGKeyArray, rng: np.random.Generator, model: jgg.GeneratorModel
) -> Iterator[tuple[str, Graph]]:
    """Yields the title and the graph of each simpler method."""
    graph = model.graph
    zero_counts, mixing = sparse.csr_array(graph.adjacency.shape), compute_mixing_matrix(graph)
    yield "without scores", rewire_graph(rng, graph, zero_counts, mixing).graph
    yield "block model", sample_null_model(rng, graph, get_label_codes(graph)[0])
    if not graph.directed:
        yield "paper's assembly", graph.with_edges(assemble_edges(key, model, graph.num_edges))


def _evaluate_seed(graph: Graph, seed: int, options: argparse.Namespace) -> dict[str, Metrics]:
    """Returns each method's metrics, from one fitted model."""
    fit_key, key = jax.random.split(jax.random.key(seed))
    results = {"new nodes": _evaluate_default_method(key, graph, jgg.fit_summary(fit_key, graph))}
    if options.new_nodes:
        return results
    model = jgg.fit_generator(fit_key, graph)
    results["`--keep-ids`"] = _evaluate_default_method(key, graph, model)
    if options.parts:
        for method, generated in _generate_ablations(key, np.random.default_rng(seed), model):
            overlap = compute_edge_overlap(model.graph, generated)
            results[method] = {"overlap": overlap, **_compute_errors(model.graph, generated)}
    return results


def _build_rows(dataset: str, options: argparse.Namespace) -> Iterator[Row]:
    graph = replace(load_graph(dataset, directed="directed" in dataset), attributes=None)
    results = [_evaluate_seed(graph, seed, options) for seed in range(options.seeds)]
    for method, metrics in results[0].items():
        row = {"graph": dataset, "method": method}
        for column in metrics:
            values = [result[method][column] for result in results]
            worst = min(values) if column == "cap" else max(values, key=abs)
            row[column] = format(worst, _COLUMN_FORMATS.get(column, _RELATIVE_ERROR_FORMAT))
        yield row


def main(arguments: list[str] | None = None) -> None:
    """Prints a row of errors for each graph and method.

    Args:
        arguments: The command-line arguments; by default the process's.
    """
    parser = argparse.ArgumentParser("python -m benchmarks.generation_quality", description=__doc__)
    parser.add_argument("graphs", nargs="*", default=_DATASETS, help="names of reference graphs")
    parser.add_argument("--seeds", type=int, default=3, help="the number of seeds")
    parser.add_argument("--parts", action="store_true", help="add rows for simpler methods")
    parser.add_argument("--new-nodes", action="store_true", help="omit the rows that need training")
    options = parser.parse_args(arguments)
    rows: list[Row] = []
    for dataset in options.graphs:
        print(dataset, file=sys.stderr)
        rows += _build_rows(dataset, options)
    print(format_markdown_table(rows), describe_hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
