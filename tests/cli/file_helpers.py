"""Helpers that inspect the files that a command wrote."""

from pathlib import Path


def read_files(directory):
    """The bytes of every file under a directory, by relative POSIX path."""
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
