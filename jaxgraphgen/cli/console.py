"""Terminal output: tables and JSON go to standard output, notes and progress to standard error."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self, TextIO

lazy from tqdm import tqdm

from jaxgraphgen.monitor import Monitor
from jaxgraphgen.report.text_formatting import escape_control_characters

_BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar:24}| {elapsed}, {remaining} left"
# Often enough to show that a run is alive, without flooding a log file.
_LOG_INTERVAL_SECONDS = 30


def print_stderr(message: str) -> None:
    """Print a message for the user, and flush it. The run continues if it cannot be written.

    Args:
        message: May contain user data; control characters other than line feeds are escaped.
    """
    with suppress(OSError):
        write_and_flush(sys.stderr, escape_control_characters(message) + "\n")


def print_stdout(content: object) -> None:
    """Print a command's output, and flush it so that it stays in order with standard error.

    Args:
        content: A table or text, in which user data is already escaped.

    Raises:
        OSError: As `write_and_flush`.
    """
    write_and_flush(sys.stdout, f"{content}\n")


def write_and_flush(stream: TextIO, text: str) -> None:
    """Write to a standard stream without buffering.

    Args:
        stream: `sys.stdout` or `sys.stderr`.
        text: Written as it is.

    Raises:
        OSError: The stream is a broken pipe, or its disk is full. It is redirected to the null
            device, since Python would otherwise fail again when it flushes the stream at exit.
    """
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), stream.fileno())
        raise


def print_notes(notes: Iterable[str]) -> None:
    """Print notes to standard error, one on each line.

    Args:
        notes: From a graph or a report.
    """
    for note in notes:
        print_stderr(note)


def print_output_location(output_directory: Path) -> None:
    """Print the last line of a command that wrote files.

    Args:
        output_directory: As the user specified it.
    """
    print_stderr(f"Results are in {output_directory}")


class ProgressMonitor(Monitor):
    """Shows the running stage as a bar on a terminal, or else as periodic log lines.

    Use it as a context manager, which clears the last bar on exit.
    """

    def __init__(self) -> None:
        self._stage: str | None = None
        self._bar: tqdm | None = None
        self._last_log_time = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_stage()

    def progress(self, stage: str, done: int, total: int) -> None:
        if done >= total or stage != self._stage:
            self._end_stage()
        if done >= total:
            return
        title = stage[:1].upper() + stage[1:]
        if sys.stderr.isatty():
            self._update_bar(title, done, total)
        elif self._stage is None or time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
            print_stderr(f"{title}: {done / total:.0%}" if done else f"{title}...")
            self._last_log_time = time.monotonic()
        self._stage = stage

    def _update_bar(self, title: str, done: int, total: int) -> None:
        if self._bar is None:
            self._bar = tqdm(
                desc=title, initial=done, total=total, bar_format=_BAR_FORMAT, leave=False
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def _end_stage(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._stage = self._bar = None
