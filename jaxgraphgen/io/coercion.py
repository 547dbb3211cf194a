"""Coercion of Python and pandas values to ids, labels and text, without loss of digits."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.identifiers import factorize_names

INT64_BOUND = 2**63  # The smallest positive integer that int64 cannot hold.


def coerce_ids(values: Iterable[Any]) -> pd.Index:
    """Convert the node ids of an in-memory graph to an index.

    Args:
        values: One hashable id per node. A tuple is one id.

    Returns:
        The ids in their given order and types.

    Raises:
        InputError: If there are no ids, or one is missing or equals another as text, in which
            case the graph could not be written to a file.
    """
    values = values if isinstance(values, range) else list(values)
    is_mixed = not isinstance(values, range) and infer_dtype(values) == "mixed-integer-float"
    ids = pd.Index(values, dtype=object if is_mixed else None, tupleize_cols=False)
    if ids.empty:
        raise InputError("The graph has no nodes.")
    texts = ids.map(str) if ids.dtype == object else ids
    if ids.hasnans or texts.has_duplicates:
        invalid_id = format_value(ids[texts.duplicated() | ids.isna()][0])
        raise InputError(
            f"Every node needs an id of its own, and {invalid_id} is repeated or missing."
        )
    return ids


def coerce_nullable_dtypes(values: Any) -> pd.Series:
    """Convert values to a dtype that allows missing values.

    pandas' own inference converts integers beside a missing value to floats, which rounds them.

    Args:
        values: Anything that `pd.Series` accepts. The keys of a mapping become the index.

    Returns:
        A series of a nullable dtype, or of objects if the values have no common type.
    """
    cells = pd.Series(values, dtype=object if isinstance(values, list | Mapping) else None)
    is_mixed = cells.dtype == object and infer_dtype(cells) == "mixed-integer-float"
    if is_mixed and all(cell % 1 == 0 for cell in cells.dropna()):
        cells = pd.Series(
            [None if pd.isna(cell) else int(cell) for cell in cells], cells.index, object
        )
    if cells.dtype == object and infer_dtype(cells) == "integer":
        return cells.astype("Int64") if cells.dropna().abs().max() < INT64_BOUND else cells
    return cells.convert_dtypes()


def coerce_labels(values: Any) -> pd.Categorical | None:
    """Convert the labels of an in-memory graph to a categorical.

    Args:
        values: One label per node, of shape (nodes,) or (nodes, 1). None, NaN and "" are unknown.

    Returns:
        The labels in their given types, or None if all are unknown. The categories are in natural
        order, unless `values` is categorical already.

    Raises:
        InputError: If `values` has another shape.
    """
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"Labels are one value a node, but these have the shape {shape}.")
        values = np.ravel(values)
    cells = coerce_nullable_dtypes(values)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.array.remove_unused_categories() if cells.notna().any() else None
    if cells.dtype == object:
        cells = coerce_nullable_dtypes(list(map(_make_hashable, cells)))
    codes, groups = pd.factorize(cells.mask(cells.isin([""])))
    if groups.empty:
        return None
    groups = pd.Index(groups.tolist(), tupleize_cols=False)
    order = np.argsort(factorize_names(groups.map(str))[0], kind="stable")
    return pd.Categorical.from_codes(codes, groups).reorder_categories(groups[order])


def _make_hashable(label: Any) -> Any:
    """NetworkX's communities are sets, which cannot be categories."""
    return label if isinstance(label, Hashable) else str(sorted(label, key=str))


def coerce_text(values: pd.Series) -> pd.Series:
    """Convert a column to text.

    Args:
        values: A column of any dtype.

    Returns:
        A `str` series with the same index and missing values. If all floats are integral they
        lose the `.0`, since pandas stores integers with missing values as floats.
    """
    if values.dtype == "str":
        return values
    is_integral = values.dtype.kind == "f" and (values.dropna() % 1 == 0).all()
    if is_integral and values.abs().max() < INT64_BOUND:
        values = values.astype("Int64")
    if values.dtype.kind in "iu":
        values = values.astype("uint64[pyarrow]" if values.dtype.kind == "u" else "int64[pyarrow]")
        return values.astype("string[pyarrow]").astype("str")
    return values.astype("str")


def mask_missing_cells(cells: pd.Series, markers: tuple[str, ...]) -> pd.Series:
    """Apply the `missing` option to a column.

    Args:
        cells: A column of any dtype.
        markers: The texts that mean unknown. A numeric column is compared with their values.

    Returns:
        `cells`, missing where a cell equals a marker.
    """
    if not markers:
        return cells
    if cells.dtype.kind in "iuf":
        numbers = pd.Series([pd.to_numeric(marker, "coerce") for marker in markers], dtype=object)
        if cells.dtype.kind != "f":  # A comparison as floats would also match nearby integers.
            numbers = numbers[[float(number).is_integer() for number in numbers]].map(int)
        return cells.mask(cells.isin(numbers.dropna().tolist()))
    return cells.mask(coerce_text(cells).isin(markers))


def mask_empty_strings(cells: pd.Series) -> pd.Series:
    """Treat empty cells as missing.

    Args:
        cells: A column of text.

    Returns:
        `cells`, missing where a cell is "". It is copied only if there is such a cell.
    """
    is_empty = cells == ""
    return cells.mask(is_empty) if is_empty.any() else cells
