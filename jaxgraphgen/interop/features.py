"""Conversion between node attributes and a numeric feature matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy import sparse

from jaxgraphgen.attributes import Attributes, Column, Table, Tags
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.io.builders.attribute_table import build_attribute_table
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import require_memory

FeatureMatrix = Float[np.ndarray, "nodes attributes"]

# A non-binary matrix gives tags if at most this fraction of its entries is nonzero. That separates
# word counts and TF-IDF from measurements, in which 0 is a value like any other.
_MAX_TAG_DENSITY = 0.2
# Up to three float64 copies: the dense matrix, its masked copy and the other library's tensor.
_MEMORY_PER_ENTRY = 24


def encode_attributes(graph: Graph) -> FeatureMatrix | None:
    """Encode the attributes of a graph as a dense matrix.

    Args:
        graph: The graph.

    Returns:
        A column for each tag or table column, with NaN where unknown; None without attributes.
        A category is encoded as its index among the column's levels.

    Raises:
        InputError: If a dense matrix of the tags would not fit in memory.
    """
    attributes = graph.attributes
    if attributes is None:
        return None
    if isinstance(attributes, Tags):
        entry_count = graph.num_nodes * len(attributes.names)
        require_memory(_MEMORY_PER_ENTRY * entry_count, "A dense matrix of the tags")
        return np.where(attributes.known[:, None], attributes.values.toarray(), np.nan)
    return np.column_stack([column.values for column in attributes.columns])


def decode_attributes(
    features: Any, ids: pd.Index, schema: Attributes | None
) -> tuple[Attributes, list[str]]:
    """Interpret node features as tags or as a table.

    Args:
        features: A sparse matrix, a numeric array, a Series or a DataFrame with a row for each
            node, and NaN where unknown.
        ids: The node ids.
        schema: The attributes from which a dense matrix was encoded. They supply the names, kinds
            and levels if the matrix still fits them; otherwise these are inferred.

    Returns:
        The attributes, and notes on the inferred kinds.

    Raises:
        InputError: If an array is not numeric, or a column of a DataFrame is invalid.
    """
    if sparse.issparse(features):
        return _decode_tags(sparse.csr_array(features, dtype=np.float64), None), []
    if isinstance(features, pd.Series):
        features = features.to_frame(features.name or "x0")
    if not isinstance(features, pd.DataFrame):
        try:
            matrix = np.asarray(features, np.float64).reshape(len(ids), -1)
        except ValueError, TypeError:
            raise InputError("Attributes that are not all numbers go in a DataFrame.") from None
        if isinstance(schema, Table) and (decoded := _decode_table(matrix, schema)):
            return decoded, []
        if isinstance(schema, Tags) and len(schema.names) == matrix.shape[1]:
            return _decode_tags(sparse.csr_array(matrix), schema), []
        if _is_tag_matrix(matrix):
            return _decode_tags(sparse.csr_array(matrix), None), []
        features = pd.DataFrame(matrix).add_prefix("x")
    table = RawTable.from_frame(features, "the attributes")
    return build_attribute_table(table, None, np.arange(len(ids)), ids, ReadOptions())


def _decode_table(matrix: FeatureMatrix, schema: Table) -> Table | None:
    """Return the matrix as the columns of `schema`, or None if it is no valid encoding of them."""
    if len(schema.columns) != matrix.shape[1]:
        return None
    columns = tuple(
        replace(column, values=values, given=None)
        for column, values in zip(schema.columns, matrix.T.copy(), strict=True)
    )
    return Table(columns) if all(map(_has_valid_values, columns)) else None


def _has_valid_values(column: Column) -> bool:
    if column.levels is not None:
        return bool(np.isin(column.values[column.known], range(len(column.levels))).all())
    return column.kind in ("number", "date") or not (column.values % 1 > 0).any()


def _is_tag_matrix(matrix: FeatureMatrix) -> bool:
    """Return whether rows are known or unknown as a whole, and binary or mostly zeros."""
    known_rows = matrix[~np.isnan(matrix).all(axis=1)]
    if known_rows.shape[1] < 2 or not known_rows.size or not (known_rows >= 0).all():
        return False
    return bool((known_rows > 0).mean() <= _MAX_TAG_DENSITY or np.isin(known_rows, (0, 1)).all())


def _decode_tags(matrix: sparse.csr_array, schema: Tags | None) -> Tags:
    """Build tags from a matrix in which a row with a non-finite entry is unknown."""
    entries = matrix.tocoo()
    is_known = np.bincount(entries.row[~np.isfinite(entries.data)], minlength=matrix.shape[0]) == 0
    is_present = is_known[entries.row] & (entries.data != 0)
    coordinates = entries.row[is_present], entries.col[is_present]
    values = sparse.csr_array((entries.data[is_present], coordinates), matrix.shape)
    names = schema.names if schema else pd.RangeIndex(matrix.shape[1])
    has_values = bool((values.data != 1).any() or (schema and schema.valued))
    return Tags(names, values, is_known, has_values)
