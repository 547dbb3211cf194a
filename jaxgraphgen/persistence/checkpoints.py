"""Checkpoints of training on disk, from which an interrupted run resumes."""

import shutil
import time
from collections import Counter
from functools import cached_property
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxgraphgen.errors import InputError
from jaxgraphgen.monitor import NULL_MONITOR, Monitor
from jaxgraphgen.persistence import model_store, serialization

# Hexadecimal digits of a fingerprint in a directory name: collisions are negligible, and paths
# stay short.
_RUN_NAME_LENGTH = 32
_STAGE_NAME_LENGTH = 16


class Checkpoints(Monitor):
    """A monitor that saves the training state periodically, and resumes an interrupted run.

    Use it as a context manager, for one run: the checkpoints are deleted when the block ends
    without an exception. A run shorter than `seconds` writes nothing.

    Args:
        folder: The directory for checkpoints. Different runs can share it.
        run: Everything that determines the result, such as `(key, graph, settings)`. A checkpoint
            is resumed only for an equal `run`, and equal versions of this package and of JAX.
        seconds: The minimum interval between checkpoints.
        monitor: Receives the progress callbacks.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        run: object,
        seconds: float = 30,
        monitor: Monitor = NULL_MONITOR,
    ) -> None:
        self._root_directory, self._run, self._monitor = Path(folder), run, monitor
        self._interval_seconds, self._last_save_time = seconds, time.monotonic()
        self._start_counts: Counter[str] = Counter()

    def __enter__(self) -> Checkpoints:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and self._has_any_checkpoint():
            shutil.rmtree(self._run_directory, ignore_errors=True)

    def progress(self, stage: str, done: int, total: int) -> None:
        """Forwards the callback to `monitor`. See `Monitor.progress`."""
        self._monitor.progress(stage, done, total)

    def checkpoint(self, stage: str, done: int, state: object) -> None:
        """Saves the state in process 0, if `seconds` have passed since the last save.

        A failure to write goes to `notify`, and training continues.

        Args:
            stage: The name of the running stage.
            done: Its completed units of work.
            state: A pytree of arrays, with the structure, shapes and dtypes of the initial state.
        """
        is_due = time.monotonic() - self._last_save_time >= self._interval_seconds
        if not is_due or jax.process_index() > 0:
            return
        try:
            self._root_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            record = done, _describe_layout(state), jax.tree.leaves(state)
            model_store.write_record(record, self._get_stage_directory(stage))
        except OSError as error:
            self.notify(
                f"No checkpoint could be written in {self._root_directory}: {error.strerror}."
            )
        except InputError as error:  # the directory is read-only
            self.notify(f"No checkpoint could be written. {error}")
        self._last_save_time = time.monotonic()

    def resume[State](self, stage: str, initial: State) -> tuple[int, State]:
        """Loads the checkpoint of a stage that is starting.

        A checkpoint that is damaged, or whose layout differs from that of `initial`, is deleted.

        Args:
            stage: The name of the stage.
            initial: Its initial state.

        Returns:
            The checkpoint's `done` and `state`, or 0 and `initial` if no checkpoint is usable.
        """
        self._start_counts[stage] += 1
        if not (self._has_any_checkpoint() and self._get_stage_directory(stage).exists()):
            return 0, initial
        directory = self._get_stage_directory(stage)
        try:
            match model_store.read_record(directory):
                case (done, layout, leaves) if layout == _describe_layout(initial):
                    self.notify(f"Resuming '{stage}' from the checkpoint of an interrupted run.")
                    return done, jax.tree.unflatten(jax.tree.structure(initial), leaves)
            cause = "does not match the training state"
        except InputError:
            cause = "is damaged"
        self.notify(f"The checkpoint of '{stage}' {cause}, so that stage restarts.")
        shutil.rmtree(directory, ignore_errors=True)
        return 0, initial

    def notify(self, message: str) -> None:
        """Does nothing. Override it to show the messages.

        Args:
            message: Says that a checkpoint was resumed, or could not be written or used.
        """

    def _has_any_checkpoint(self) -> bool:
        # Tested before `_run_directory` is used, so that a short run never hashes its input.
        return any(self._root_directory.glob("*"))

    @cached_property
    def _run_directory(self) -> Path:
        versions = metadata.version("jaxgraphgen"), jax.__version__, jax.default_backend()
        fingerprint = serialization.compute_fingerprint((self._run, versions))
        return self._root_directory / fingerprint[:_RUN_NAME_LENGTH]

    def _get_stage_directory(self, stage: str) -> Path:
        # A job may run the same stage several times, on different data.
        fingerprint = serialization.compute_fingerprint((stage, self._start_counts[stage]))
        return self._run_directory / fingerprint[:_STAGE_NAME_LENGTH]


def _describe_layout(state: Any) -> list[tuple[str, tuple[int, ...], str]]:
    """Returns the path, shape and dtype of each leaf of a pytree."""
    return [
        (jax.tree_util.keystr(path), np.shape(leaf), str(jax.numpy.result_type(leaf)))
        for path, leaf in jax.tree.leaves_with_path(state)
    ]
