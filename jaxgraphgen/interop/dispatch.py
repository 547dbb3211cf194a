"""Selection of the converter for an object of any supported type."""

import os
import sys
from typing import Any

import pandas as pd
from scipy import sparse

from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.igraph import from_igraph
from jaxgraphgen.interop.jraph import from_jraph
from jaxgraphgen.interop.networkx import from_networkx
from jaxgraphgen.interop.pandas import Frames, from_pandas
from jaxgraphgen.interop.pyg import from_pyg
from jaxgraphgen.interop.scipy import from_scipy
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.reading import build_graph_from_sources

# (module name, class name, converter). The classes are named so that no library is imported.
_CONVERTERS = (
    ("networkx", "Graph", from_networkx),
    ("igraph", "Graph", from_igraph),
    ("jraph", "GraphsTuple", from_jraph),
    ("torch_geometric.data.data", "BaseData", from_pyg),
)


def as_graph(graph: Any) -> Graph:
    """Convert any supported object or file, with the defaults of its `from_` function.

    Args:
        graph: A `Graph`; the path of an edge list or a graph file; a list of `(source, target)` or
            `(source, target, weight)`; a DataFrame or the result of `to_pandas`; a square sparse
            or dense matrix; or a graph of NetworkX, igraph, jraph or PyTorch Geometric.

    Returns:
        `graph` itself if it is a `Graph`, and otherwise a new one.

    Raises:
        InputError: If the type is not supported, or the content is not a valid graph.
    """
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, Frames):
        return from_pandas(*graph)
    if isinstance(graph, pd.DataFrame | list):
        return from_pandas(pd.DataFrame(graph) if isinstance(graph, list) else graph)
    if isinstance(graph, str | os.PathLike):
        return build_graph_from_sources(graph, {}, ReadOptions())
    for module_name, class_name, convert in _CONVERTERS:
        # A library that has not been imported has no instances.
        if isinstance(graph, getattr(sys.modules.get(module_name), class_name, ())):
            return convert(graph)
    if sparse.issparse(graph) or hasattr(graph, "__array__"):
        return from_scipy(graph)
    raise InputError(
        f"Cannot take a {type(graph).__name__} as a graph. Give a Graph, a file, or an object "
        "of NetworkX, igraph, SciPy, pandas, jraph or PyTorch Geometric."
    )
