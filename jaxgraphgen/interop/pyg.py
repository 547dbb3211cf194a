"""Conversion from and to PyTorch Geometric."""

from typing import Any

import numpy as np
lazy import jax.numpy as jnp
lazy import torch
lazy from torch_geometric.data import Data

from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.interop.arrays import (
    GraphMetadata,
    build_graph_from_arrays,
    check_row_count,
    encode_labels,
    extract_metadata,
)
from jaxgraphgen.interop.features import encode_attributes
from jaxgraphgen.io.coercion import coerce_ids


def from_pyg(data: Any, *, directed: bool | None = None) -> Graph:
    """Convert a PyTorch Geometric graph.

    Args:
        data: A homogeneous `Data` or `Batch`, on any device. `edge_index` gives the edges, and
            `edge_weight` their weights, or else `edge_attr` if it has one positive float per edge.
            `y` gives labels, negative where unknown; `x` attributes, NaN where unknown; `node_ids`
            the ids. The padding that `pad_node_mask` marks is dropped.
        directed: By default what `to_pyg` recorded, or else whether some edge lacks a reverse edge
            of the same weight.

    Returns:
        A graph with the names that `to_pyg` stored in `legend`. A batch becomes the disjoint union
        of its graphs. Its nodes, like those of data without `node_ids`, are numbered from 0.

    Raises:
        InputError: If `edge_index` is missing or invalid, a weight is invalid, or `x` or `node_ids`
            does not have one row per node.
    """
    if getattr(data, "edge_index", None) is None:
        raise InputError("The data has no edge_index. Make HeteroData homogeneous first.")
    is_batch = "ptr" in data  # The ids of its graphs may repeat.
    if "pad_node_mask" in data:
        data = data.subgraph(data.pad_node_mask)
    names = range(data.num_nodes) if is_batch else data.get("node_ids", range(data.num_nodes))
    names = names.tolist() if hasattr(names, "tolist") else names
    # Cloning data, or moving it to a device, turns tuples into lists.
    ids = coerce_ids(tuple(name) if isinstance(name, list) else name for name in names)
    check_row_count(ids, data.num_nodes, "node_ids")
    if len(edge_index := _get_array(data, "edge_index")) != 2:
        raise InputError(f"edge_index has two rows, but this one has the shape {edge_index.shape}.")
    metadata = data.get("legend", None)
    return build_graph_from_arrays(
        ids,
        sources=edge_index[0],
        targets=edge_index[1],
        edge_weights=_get_array(data, "edge_weight"),
        edge_features=_get_array(data, "edge_attr"),
        label_codes=_get_array(data, "y"),
        node_features=_get_array(data, "x"),
        metadata=metadata if isinstance(metadata, GraphMetadata) else GraphMetadata(),
        directed=directed,
    )


def _get_array(data: Any, key: str) -> Any:
    """Return a field as a dense NumPy array of the same dtype, or None."""
    values = data.get(key, None)
    if not hasattr(values, "detach"):
        return None if values is None else np.asarray(values)
    tensor = values.detach().cpu().to_dense()
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type of its own.
        return tensor.float().numpy().astype(jnp.bfloat16)
    return tensor.numpy()


def to_pyg(graph: Graph, dtype: Any = None) -> Any:
    """Convert a graph to PyTorch Geometric, which must be installed separately.

    Args:
        graph: The graph to convert. An undirected edge is listed in both directions.
        dtype: The torch dtype of `x` and `edge_weight`; by default `torch.get_default_dtype()`.

    Returns:
        A `Data` object with `edge_index` and, where the graph has them, `edge_weight` of shape
        (edges,), `y` of shape (nodes,) and -1 where unknown, and `x` of shape (nodes, attributes)
        and NaN where unknown. `node_ids` and `legend` hold the ids and names for `from_pyg`.

    Raises:
        InputError: If a dense matrix of the tags would not fit in memory.
    """
    dtype = dtype or torch.get_default_dtype()
    entries = graph.adjacency.tocoo()
    return Data(
        x=_make_tensor(encode_attributes(graph), dtype),
        y=_make_tensor(encode_labels(graph), torch.long),
        edge_index=_make_tensor(np.stack(entries.coords), torch.long),
        edge_weight=_make_tensor(entries.data if graph.weighted else None, dtype),
        num_nodes=graph.num_nodes,
        node_ids=graph.ids.tolist(),
        legend=extract_metadata(graph),
    )


def _make_tensor(values: np.ndarray | None, dtype: Any) -> Any:
    return None if values is None else torch.tensor(values, dtype=dtype)
