"""Reading of a file's bytes, with transparent decompression, within the size and memory limits."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.limits import check_limit, require_memory

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# The limits are checked after each chunk, so this is how far decompression can overshoot them.
_CHUNK_BYTES = 2**25
# Estimated peak memory of reading a table, per uncompressed byte. docs/limits.md quotes it.
_MEMORY_PER_BYTE = 12
# A gzip file ends with its uncompressed size, modulo 2**32 (RFC 1952).
_GZIP_SIZE_FIELD_BYTES = 4
_MAX_DEFLATE_RATIO = 1032


def get_format_suffix(path: Path) -> str:
    """Return the suffix that identifies the format of a file.

    Args:
        path: The file, which need not exist.

    Returns:
        The last suffix apart from a compression suffix, in lower case: `.csv` for `Edges.CSV.gz`.
    """
    uncompressed_path = path.with_suffix("") if path.suffix.lower() in _OPENERS else path
    return uncompressed_path.suffix.lower()


def check_uncompressed_size(
    byte_count: int, file_name: str, memory_per_byte: int = _MEMORY_PER_BYTE
) -> None:
    """Check that content of a given size may be parsed.

    Args:
        byte_count: The uncompressed size.
        file_name: The name to use in messages.
        memory_per_byte: The bytes of memory that the parser needs for each byte of content.

    Raises:
        InputError: If the size exceeds the limit, or parsing would not fit in memory.
    """
    check_limit(byte_count, "uncompressed bytes", file_name)
    require_memory(byte_count * memory_per_byte, f"Reading {file_name}")


def read_bytes(path: Path) -> bytes:
    """Read a whole file or pipe.

    Args:
        path: The file. It is decompressed if its name ends in .gz, .bz2 or .xz.

    Returns:
        The uncompressed content.

    Raises:
        InputError: If the file is unreadable, corrupt or too large.
    """
    suffix = path.suffix.lower()
    chunks: list[bytes] = []
    try:
        caveat = " (unless it is truncated)" if suffix == ".gz" else ""
        check_uncompressed_size(_read_declared_size(path), f"{path}{caveat}")
        with _OPENERS.get(suffix, open)(path, "rb") as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                chunks.append(chunk)
                check_uncompressed_size(sum(map(len, chunks)), str(path))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}.") from None
    return b"".join(chunks)


def _read_declared_size(path: Path) -> int:
    """Return a lower bound on the uncompressed size, without decompressing."""
    file_size = path.stat().st_size
    if path.suffix.lower() != ".gz" or file_size < _GZIP_SIZE_FIELD_BYTES:
        return file_size
    with path.open("rb") as file:
        file.seek(-_GZIP_SIZE_FIELD_BYTES, os.SEEK_END)
        declared_size = int.from_bytes(file.read(), "little")
    # The last bytes of a truncated file are arbitrary, so an impossible size is ignored.
    return declared_size if declared_size <= _MAX_DEFLATE_RATIO * file_size else file_size
