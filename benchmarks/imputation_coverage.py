"""The coverage of Rubin's rules after `complete`: `python -m benchmarks.imputation_coverage`.

Each replicate draws x with a component per community of one synthetic graph, and y = 1 + slope × x
+ noise. It hides values, draws 20 imputations, and pools the least-squares slopes of y on x.
"""

import argparse
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from scipy import stats
from scipy.special import expit

from benchmarks.synthetic import build_social_graph
from jaxgraphgen import Column, Graph, Table, complete

_NODE_COUNT, _EDGE_COUNT, _TEAM_SIZE = 400, 2000, 40
_SLOPE = 0.5
_IMPUTATION_COUNT = 20
_CONFIDENCE = 0.9
_HIDDEN_FRACTION = 0.3
# "cells" and "rows" are missing completely at random. In "by-x", y is missing more often where x is
# high, and in "by-y" the reverse, which biases an analysis of the complete rows.
_PATTERNS = "cells", "rows", "by-x", "by-y"


def pool_slopes(tables: list[Table]) -> tuple[float, float]:
    """Applies Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999).

    Args:
        tables: Completed tables of x and y. A single one gives the ordinary interval.

    Returns:
        The pooled slope, and the half-width of its confidence interval.
    """
    fits = [stats.linregress(*(column.values for column in table.columns)) for table in tables]
    slopes, count = np.array([fit.slope for fit in fits]), len(fits)
    variance, freedom = np.mean([fit.stderr**2 for fit in fits]), len(tables[0].known) - 2
    if count > 1:
        between = (1 + 1 / count) * slopes.var(ddof=1)
        variance += between
        fraction = between / variance
        observed_freedom = (freedom + 1) / (freedom + 3) * freedom * (1 - fraction)
        freedom = 1 / (fraction**2 / (count - 1) + 1 / observed_freedom)
    return slopes.mean(), stats.t.ppf((1 + _CONFIDENCE) / 2, freedom) * np.sqrt(variance)


def _select_hidden_cells(
    rng: np.random.Generator, values: Float[np.ndarray, "2 nodes"], pattern: str
) -> Bool[np.ndarray, "2 nodes"]:
    uniforms = rng.random(values.shape)
    if pattern in ("cells", "rows"):
        return (uniforms if pattern == "cells" else uniforms[[0, 0]]) < _HIDDEN_FRACTION
    hidden, cause = np.zeros(values.shape, bool), int(pattern == "by-y")
    hidden[1 - cause] = uniforms[0] < expit(stats.zscore(values[cause]) - 1)
    return hidden


def run_replicate(graph: Graph, pattern: str, seed: int) -> dict[str, float]:
    """Simulates one data set, and estimates its slope.

    Args:
        graph: From `build_social_graph`.
        pattern: One of `_PATTERNS`.
        seed: Seeds the data, the mask and `complete`.

    Returns:
        The pooled slope's error and interval, and whether the point estimates' interval covers.
    """
    rng, teams = np.random.default_rng(seed), np.arange(graph.num_nodes) // _TEAM_SIZE
    x = rng.normal(size=teams[-1] + 1)[teams] + rng.normal(size=len(teams))
    values = np.stack([x, 1 + _SLOPE * x + rng.normal(size=len(x))])
    cells = np.where(_select_hidden_cells(rng, values, pattern), np.nan, values)
    table = Table((Column("x", "number", cells[0]), Column("y", "number", cells[1])))
    graph = replace(graph, labels=None, attributes=table)
    result = complete(jax.random.key(seed), graph, imputations=_IMPUTATION_COUNT)
    (slope, radius), (point_slope, point_radius) = (
        pool_slopes([x.attributes for x in graphs if isinstance(x.attributes, Table)])
        for graphs in (result.imputations, [result.graph])
    )
    return {
        "bias": slope - _SLOPE,
        "width": 2 * radius,
        "coverage": abs(slope - _SLOPE) <= radius,
        "coverage of point estimates": abs(point_slope - _SLOPE) <= point_radius,
    }


def main() -> None:
    """Prints the means over the replicates, for each pattern of missing values."""
    parser = argparse.ArgumentParser(
        "python -m benchmarks.imputation_coverage", description=__doc__
    )
    parser.add_argument("patterns", nargs="*", choices=_PATTERNS)
    parser.add_argument("--replicates", type=int, default=100)
    options, graph = parser.parse_args(), build_social_graph(_NODE_COUNT, _EDGE_COUNT)
    rows = [
        {"missing": pattern}
        | run_replicate(graph, pattern, len(_PATTERNS) * replicate + _PATTERNS.index(pattern))
        for pattern in options.patterns or _PATTERNS
        for replicate in range(options.replicates)
    ]
    means = pd.DataFrame(rows).groupby("missing", sort=False).mean()
    print(means.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
