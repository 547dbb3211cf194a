"""Loading of a table from any source: a file in one of the tabular formats, or a pandas object."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.io.coercion import coerce_nullable_dtypes
from jaxgraphgen.io.formats.compression import get_format_suffix
from jaxgraphgen.io.formats.delimited import read_delimited_text
from jaxgraphgen.io.formats.signatures import check_suffix_supported
from jaxgraphgen.io.inference.headers import is_edge_header, is_node_header
from jaxgraphgen.io.inference.table_bounds import locate_table
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
lazy from jaxgraphgen.io.formats.parquet import read_parquet
lazy from jaxgraphgen.io.formats.workbooks import read_workbook

# The argument of `read_graph` that a table was given as.
TableRole = Literal["edges", "labels", "attributes", "nodes"]
type Source = str | os.PathLike[str] | pd.DataFrame | pd.Series | pd.Index | Mapping | list


def load_table(
    source: Source, role: TableRole, known_ids: pd.Index, options: ReadOptions
) -> RawTable:
    """Load a table, selecting the format of a file by its suffix.

    Args:
        source: A path, optionally as `book.xlsx#Sheet`, or an in-memory object.
        role: What the table holds. It selects the header names and the default worksheet.
        known_ids: The node ids in the files read so far.
        options: The user's options.

    Returns:
        The table. If its `header` is None, the first row may still be a header of unknown names.

    Raises:
        InputError: If the source is unreadable, of an unsupported format, or has no table.
    """
    if not isinstance(source, str | os.PathLike):
        return RawTable.from_frame(_coerce_frame(source, role), f"the {role} frame")
    path, sheet_title = _split_sheet_reference(source)
    suffix = get_format_suffix(path)
    check_suffix_supported(path)
    if suffix in (".parquet", ".pq"):
        return RawTable.from_frame(_coerce_frame(read_parquet(path), role), str(path), "Parquet")
    is_header = partial(is_edge_header if role == "edges" else is_node_header, options=options)
    if suffix in (".xlsx", ".xlsm"):
        rows = read_workbook(path, sheet_title, role, options.decimal or ".")
    else:
        rows = read_delimited_text(path, options, is_header, known_ids if role == "nodes" else None)
    return locate_table(rows, is_header, known_ids)


def _split_sheet_reference(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Split `book.xlsx#Sheet` into the path and the sheet title."""
    reference = os.path.expanduser(source)
    match = re.fullmatch(r"(.*\.xls[xm])#(.*)", reference, re.IGNORECASE)
    return (Path(match[1]), match[2]) if match else (Path(reference), None)


def _coerce_frame(source: object, role: TableRole) -> pd.DataFrame:
    """Convert an object to a data frame, moving any ids in its index to the first column."""
    if isinstance(source, pd.DataFrame):
        has_named_index = any(name is not None for name in source.index.names)
        if not has_named_index and (role == "edges" or "node" in source.columns):
            return source
        index_names = [name or "" for name in source.index.names]
        return source.reset_index(names=index_names, allow_duplicates=True)
    if role == "edges" and isinstance(source, list):
        return pd.DataFrame(source)
    if role == "nodes" and isinstance(source, pd.Series | pd.Index | list):
        return pd.DataFrame({"node": pd.Series(source).array})
    if role == "labels" and isinstance(source, pd.Series | Mapping):
        labels = coerce_nullable_dtypes(source) if isinstance(source, Mapping) else source
        return pd.DataFrame({"node": labels.index, "label": labels.array})
    raise InputError(f"The {role} must be a path or a DataFrame, not a {type(source).__name__}.")
