"""A list of NumPy arrays as an Orbax checkpoint."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import jax
lazy import orbax.checkpoint as ocp

from jaxgraphgen.io import atomic
from jaxgraphgen.persistence.serialization import Arrays


def write_arrays(arrays: Arrays, directory: Path) -> None:
    """Writes a checkpoint.

    Args:
        arrays: Numeric, non-empty arrays.
        directory: An absolute path that does not exist yet, in a directory that does.

    Raises:
        OSError: Writing failed, for example because the disk is full.
    """
    # Orbax rejects an empty tree, which the count prevents.
    tree = {"count": len(arrays), **{str(index): array for index, array in enumerate(arrays)}}
    with _create_checkpointer() as checkpointer:
        try:
            checkpointer.save(directory, tree)
        except ValueError as error:  # TensorStore reports every failure as a ValueError
            match = re.search(r"os_error_code='(\d+)'", str(error))
            if match is None:
                raise
            raise OSError(int(match[1]), os.strerror(int(match[1]))) from error
    # Orbax writes the absolute path into this file, which would disclose it.
    (directory / "commit_success.txt").write_bytes(b"")


def read_arrays(directory: Path) -> Arrays:
    """Reads a checkpoint.

    Args:
        directory: The checkpoint that `write_arrays` wrote. It may have been moved since.

    Returns:
        The arrays, in their original order.
    """
    with _create_checkpointer() as checkpointer:
        tree = checkpointer.restore(directory.resolve())
    return [tree[str(index)] for index in range(tree["count"])]


def _create_checkpointer() -> Any:
    """Returns a checkpointer for this process alone, which synchronizes with no other."""
    logging.getLogger("absl").addFilter(_should_emit_log_record)
    process = jax.process_index()
    options = ocp.options.MultiprocessingOptions(primary_host=process, active_processes={process})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=options)
    return ocp.Checkpointer(handler, multiprocessing_options=options)


def _should_emit_log_record(record: logging.LogRecord) -> bool:
    # Orbax's threads log long tracebacks of a failed save, even after the caller has the error.
    return atomic.TEMPORARY_PREFIX not in record.getMessage()
