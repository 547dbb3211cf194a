"""A representation of a graph that can be compared with `==`."""

import numpy as np
import pandas as pd

from jaxgraphgen.attributes import Tags


def snapshot_graph(graph, significant_digits=15):
    """Return the content of a graph as dicts keyed by id, independent of the order of nodes."""
    ids = graph.ids.tolist()
    key_type = tuple if graph.directed else frozenset

    def round_value(value):
        return float(f"{value:.{significant_digits}g}")

    edge_keys = [key_type((ids[source], ids[target])) for source, target in graph.edges]
    snapshot = {
        "ids": set(ids),
        "kind": (graph.directed, graph.weighted),
        "edges": dict(zip(edge_keys, map(round_value, graph.weights), strict=True)),
    }
    if graph.labels is not None:
        snapshot["labels"] = pd.Series(graph.labels, graph.ids).dropna().to_dict()
    if isinstance(tags := graph.attributes, Tags):
        snapshot["valued"] = tags.valued
        snapshot["tags"] = {
            node: {
                name: round_value(value)
                for name, value in zip(tags.names, row, strict=True)
                if value
            }
            for node, row, is_known in zip(ids, tags.values.toarray(), tags.known, strict=True)
            if is_known
        }
    for column in getattr(graph.attributes, "columns", ()):
        snapshot[column.name, column.kind] = {
            node: round_value(value) if column.levels is None else column.levels[int(value)]
            for node, value in zip(ids, column.values, strict=True)
            if not np.isnan(value)
        }
    return snapshot
