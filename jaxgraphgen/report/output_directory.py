"""Validating an output directory, and staging the files that go into it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from jaxgraphgen.errors import InputError
from jaxgraphgen.io import atomic


@dataclass(frozen=True)
class OutputDirectory:
    """A directory for result files, with the rules for overwriting in it.

    Attributes:
        path: The directory, which need not exist.
        force: Whether it may already contain files.
        input_paths: Files that must not be overwritten, even with `force`.
    """

    path: Path
    force: bool = False
    input_paths: Sequence[Path] = ()

    def check_writable_directory(self, file_names: Iterable[str | Path] = ()) -> None:
        """Check that results can be written, before they are computed.

        Args:
            file_names: The files that will be written, relative to `path`.

        Raises:
            InputError: The directory is not writable, a file would replace an input or a
                directory, or the directory is not empty and `force` is false.
        """
        atomic.check_writable_directory(self.path)
        atomic.check_replaceable_files(self.path, file_names, self.input_paths)
        if not self.force and atomic.list_contents(self.path):
            raise InputError(
                f"{self.path} is not empty. Specify another output directory, or --force (in "
                "Python, force=True) to replace the results in it."
            )

    def stage_files(self) -> AbstractContextManager[Path]:
        """Start an atomic write.

        Returns:
            A context manager that yields an empty staging directory. Its files move to `path`
            together if the block exits without an exception.

        Raises:
            InputError: As `check_writable_directory`.
        """
        self.check_writable_directory()
        return atomic.stage_output(self.path, self.input_paths)
