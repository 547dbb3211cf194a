"""How well both models rank held-out links: `python -m benchmarks.link_quality`."""

import argparse

import jax
import numpy as np

import jaxgraphgen as jgg
from experiments.data import load_graph
from experiments.hardware import describe_hardware
from experiments.markdown import format_markdown_table
from jaxgraphgen.graph import encode_pairs
from jaxgraphgen.metrics.link_prediction import compute_auc_and_average_precision, sample_non_edges

# More held-out nodes lower the variance of a score, and leave NANG less of the graph.
_HELD_OUT_NODE_FRACTION = 0.1


def _evaluate_generator(dataset: str, iteration_count: int, seed: int) -> tuple[float, float]:
    """Trains on train_edges.csv, and ranks the other edges against as many non-edges."""
    full_graph, train_graph = load_graph(dataset), load_graph(dataset, edges="train_edges.csv")
    is_train_edge = np.isin(encode_pairs(full_graph.edges), encode_pairs(train_graph.edges))
    edges = full_graph.edges[~is_train_edge]
    non_edges = sample_non_edges(np.random.default_rng(seed), full_graph, len(edges))
    model = jgg.fit_generator(jax.random.key(seed), train_graph, iterations=iteration_count)
    ids = full_graph.ids.to_numpy()
    return compute_auc_and_average_precision(
        jgg.link_scores(model, ids[edges]), jgg.link_scores(model, ids[non_edges])
    )


def _evaluate_nang(dataset: str, seed: int) -> tuple[float, float]:
    """Trains without some nodes, and ranks their edges against as many of their non-edges."""
    graph, rng = load_graph(dataset, attributes=True), np.random.default_rng(seed)
    is_held_out = rng.random(graph.num_nodes) < _HELD_OUT_NODE_FRACTION
    train_graph = graph.take(np.flatnonzero(~is_held_out))
    held_out_graph = graph.take(np.flatnonzero(is_held_out))
    model = jgg.complete(jax.random.key(seed), train_graph, method="nang").model
    links = jgg.likely_links(model, held_out_graph, top=train_graph.num_nodes)
    sources, targets = (graph.ids.get_indexer(links[column]) for column in ("node", "neighbour"))
    is_edge, scores = graph.undirected_adjacency[sources, targets] > 0, links["score"].to_numpy()
    return compute_auc_and_average_precision(
        scores[is_edge], rng.choice(scores[~is_edge], is_edge.sum())
    )


def main(arguments: list[str] | None = None) -> None:
    """Prints the AUC and the average precision for each graph and seed.

    Args:
        arguments: The command-line arguments; by default the process's.
    """
    parser = argparse.ArgumentParser("python -m benchmarks.link_quality", description=__doc__)
    parser.add_argument("model", choices=["generator", "nang"])
    parser.add_argument("graphs", nargs="+", help="names of reference graphs")
    parser.add_argument("--seeds", type=int, default=3, help="the number of seeds")
    parser.add_argument(
        "--iterations", type=int, default=0, help="the generator's adversarial iterations"
    )
    options, rows = parser.parse_args(arguments), []
    for dataset in options.graphs:
        for seed in range(options.seeds):
            if options.model == "generator":
                scores = _evaluate_generator(dataset, options.iterations, seed)
            else:
                scores = _evaluate_nang(dataset, seed)
            auc, average_precision = (f"{score:.3f}" for score in scores)
            rows.append({"graph": dataset, "seed": str(seed), "AUC": auc, "AP": average_precision})
    print(format_markdown_table(rows), describe_hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
