"""Completion across long gaps: `python -m benchmarks.long_gaps`.

Node i of a ring has the value sin(i / 50), which is known at every tenth node.
"""

import argparse

import jax
import numpy as np
import pandas as pd

from jaxgraphgen import Graph, Table, complete
from jaxgraphgen.attributes import Column
from jaxgraphgen.graph import build_adjacency

_NODES_PER_RADIAN = 50


def main() -> None:
    """Prints the mean and the maximum absolute error of the filled values."""
    parser = argparse.ArgumentParser("python -m benchmarks.long_gaps", description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--spacing", type=int, default=10, help="the hops between known nodes")
    options = parser.parse_args()
    indices = np.arange(options.nodes)
    values, is_unknown = np.sin(indices / _NODES_PER_RADIAN), indices % options.spacing > 0
    adjacency = build_adjacency(options.nodes, np.column_stack([indices, np.roll(indices, 1)]))
    table = Table((Column("value", "number", np.where(is_unknown, np.nan, values)),))
    result = complete(jax.random.key(0), Graph(pd.Index(indices), adjacency, attributes=table))
    errors = np.abs(result.predictions["value"] - values[is_unknown])
    print(f"mean error {errors.mean():.4f}, maximum error {errors.max():.4f}")


if __name__ == "__main__":
    main()
