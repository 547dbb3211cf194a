"""`complete` beside boosted trees on real tables: `python -m benchmarks.table_quality`.

Random cells are hidden. The baseline fits scikit-learn's untuned `HistGradientBoosting` to each
column, on the row's known cells, the means of every column at one and two hops, and log degree.
"""

import argparse
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.sparse.csgraph import breadth_first_order
from scipy.stats import skew
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score

from experiments.data import load_graph
from jaxgraphgen import Column, Graph, Table, complete
from jaxgraphgen.metrics.calibration import compute_coverage

type Cells = Float[np.ndarray, "nodes columns"]
type Numbers = Float[np.ndarray, " cells"]

_DATASETS = "twitch-es", "us-counties"
_HIDDEN_FRACTION = 0.3
# A column of higher skewness is scored by median absolute error, and the baseline fits its logs.
_MIN_SKEWNESS = 3


def _select_measure(column: Column) -> str:
    if column.kind == "boolean":
        return "1 - AP"
    return "median error" if skew(column.values) > _MIN_SKEWNESS else "RMSE"


def _compute_error(measure: str, estimates: Numbers, targets: Numbers) -> float:
    if measure == "1 - AP":
        return 1 - float(average_precision_score(targets, estimates))
    errors = np.abs(estimates - targets)
    return float(np.sqrt(np.square(errors).mean()) if measure == "RMSE" else np.median(errors))


def predict_baseline(graph: Graph, cells: Cells, measures: list[str], seed: int) -> Cells:
    """Fills a table by the boosted-tree baseline.

    Args:
        graph: An undirected, unweighted graph.
        cells: The table, NaN where hidden.
        measures: Each column's measure, which selects a classifier or logarithms.
        seed: Seeds the trees.

    Returns:
        The table with an estimate in each hidden cell: a number, or the probability of yes.
    """
    is_skewed, adjacency = np.array(measures) == "median error", graph.undirected_adjacency
    cells, known, degrees = cells.copy(), ~np.isnan(cells), adjacency.sum(axis=1)[:, None]
    cells[:, is_skewed] = np.log1p(cells[:, is_skewed])
    terms = np.nan_to_num(cells), known.astype(float)
    one_hop = [adjacency @ x for x in terms]
    # Walks that return to the node would give a training row its own target.
    two_hops = [adjacency @ total - degrees * x for total, x in zip(one_hop, terms, strict=True)]
    means = [sums / np.where(counts > 0, counts, np.nan) for sums, counts in (one_hop, two_hops)]
    filled = cells.copy()
    for index, (measure, train) in enumerate(zip(measures, known.T, strict=True)):
        features = np.hstack([np.delete(cells, index, axis=1), *means, np.log1p(degrees)])
        inputs = features[train], cells[train, index]
        if measure == "1 - AP":
            classifier = HistGradientBoostingClassifier(random_state=seed).fit(*inputs)
            filled[~train, index] = classifier.predict_proba(features[~train])[:, 1]
        else:
            regressor = HistGradientBoostingRegressor(random_state=seed).fit(*inputs)
            filled[~train, index] = regressor.predict(features[~train])
    filled[:, is_skewed] = np.expm1(filled[:, is_skewed])
    return filled


def evaluate_mask(
    graph: Graph, method: str, seed: int, hide_region: bool
) -> list[dict[str, object]]:
    """Hides random cells, and scores `complete` and the baseline on them.

    Args:
        graph: Has a full table of numbers and yes/no columns.
        method: The `method` of `complete`.
        seed: Seeds the mask and both methods.
        hide_region: Whether to hide the rows of the nodes nearest to a random one instead.

    Returns:
        For each column, both errors, and the coverage of the intervals of `complete`.
    """
    assert isinstance(graph.attributes, Table)
    columns = graph.attributes.columns
    targets, measures = (
        np.column_stack([x.values for x in columns]),
        [*map(_select_measure, columns)],
    )
    rng = np.random.default_rng(seed)
    hidden = rng.random(targets.shape) < _HIDDEN_FRACTION
    if hide_region:
        order, _ = breadth_first_order(graph.undirected_adjacency, rng.integers(graph.num_nodes))
        hidden[:] = False
        hidden[order[: int(_HIDDEN_FRACTION * graph.num_nodes)]] = True
    cells = np.where(hidden, np.nan, targets)
    table = Table(tuple(replace(x, values=cells[:, index]) for index, x in enumerate(columns)))
    result = complete(jax.random.key(seed), replace(graph, attributes=table), method=method)
    baseline, scores = predict_baseline(graph, cells, measures, seed), []
    for index, (column, measure) in enumerate(zip(columns, measures, strict=True)):
        rows = result.predictions[result.predictions["attribute"] == column.name]
        expected, coverage = targets[hidden[:, index], index], np.nan
        if column.levels is None:
            estimates = rows["value"].to_numpy(float)
            coverage = compute_coverage(rows["low"].to_numpy(), rows["high"].to_numpy(), expected)
        else:
            probabilities = rows["probability"].to_numpy(float)
            estimates = np.where(
                rows["value"] == column.levels[1], probabilities, 1 - probabilities
            )
        scores.append(
            {
                "column": column.name,
                "measure": measure,
                "error": _compute_error(measure, estimates, expected),
                "baseline": _compute_error(measure, baseline[hidden[:, index], index], expected),
                "coverage": coverage,
            }
        )
    return scores


def main() -> None:
    """Prints each column's mean errors over the masks, their ratio, and its worst mask's ratio."""
    parser = argparse.ArgumentParser("python -m benchmarks.table_quality", description=__doc__)
    parser.add_argument("datasets", nargs="*", default=_DATASETS)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--masks", nargs="+", type=int, default=range(5))
    parser.add_argument("--region", action="store_true", help="hide a connected set of rows")
    options, rows = parser.parse_args(), []
    for name in options.datasets:
        graph = load_graph(name, attributes=True)
        rows += [
            row
            for seed in options.masks
            for row in evaluate_mask(graph, options.method, seed, options.region)
        ]
    scores = pd.DataFrame(rows).eval("worst = error / baseline")
    groups = scores.groupby(["column", "measure"], sort=False)
    table = groups.mean().assign(worst=groups["worst"].max()).eval("ratio = error / baseline")
    print(table.to_string(na_rep="", float_format="{:.4g}".format))
    print(f"Mean ratio: {table['ratio'].mean():.3f}")
    print(f"Mean coverage: {table['coverage'].mean():.3f}")


if __name__ == "__main__":
    main()
