"""Parquet files, through Arrow."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from jaxgraphgen.errors import InputError
from jaxgraphgen.io.formats.compression import check_uncompressed_size, read_bytes
from jaxgraphgen.limits import require_memory

# Estimates of peak memory, which docs/limits.md quotes. The one per cell covers dictionary and
# run-length encoding, whose uncompressed size can be far below that of the decoded columns.
_MEMORY_PER_BYTE = 3
_MEMORY_PER_CELL = 24

_NULLABLE_DTYPES = {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for name in (
        "Int8",
        "Int16",
        "Int32",
        "Int64",
        "UInt8",
        "UInt16",
        "UInt32",
        "UInt64",
        "boolean",
    )
}


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file, after checking the size that its metadata declares.

    Args:
        path: The file, which may be compressed.

    Returns:
        The table. Integers and booleans are nullable, so a missing value changes no type or digit.

    Raises:
        InputError: If the file is unreadable or too large.
    """
    try:
        file = parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        metadata = file.metadata
        row_groups = map(metadata.row_group, range(metadata.num_row_groups))
        byte_count = sum(row_group.total_byte_size for row_group in row_groups)
        check_uncompressed_size(byte_count, str(path), _MEMORY_PER_BYTE)
        cell_count = metadata.num_rows * metadata.num_columns
        require_memory(_MEMORY_PER_CELL * cell_count, f"Reading {path}")
        return file.read().to_pandas(types_mapper=_NULLABLE_DTYPES.get)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def write_parquet(table: pa.Table, path: Path) -> None:
    """Write a table as Parquet.

    Args:
        table: The table, whose column types are preserved.
        path: The file to create or replace.
    """
    parquet.write_table(table, path)
