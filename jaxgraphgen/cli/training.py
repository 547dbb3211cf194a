"""The steps that `generate` and `complete`, the commands that train a model, have in common."""

import argparse
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import permutations

from jaxgraphgen.api.saving import save
from jaxgraphgen.cli import cache, console, inputs
from jaxgraphgen.errors import InputError
from jaxgraphgen.io import atomic
from jaxgraphgen.monitor import Monitor
from jaxgraphgen.persistence import model_store
from jaxgraphgen.persistence.checkpoints import Checkpoints
from jaxgraphgen.report.output_directory import OutputDirectory
from jaxgraphgen.report.schemas import Report
from jaxgraphgen.report.summary import format_summary
lazy from jaxgraphgen.completion.model import CompletionModel
lazy from jaxgraphgen.generation.model import GeneratorModel
lazy from jaxgraphgen.generation.summary.model import GraphSummary

_RESULT_FILE_STEMS = ("edges", "labels", "attributes", "nodes", "events", "predictions", "graph")


class _ConsoleCheckpoints(Checkpoints):
    """Checkpoints whose notifications go to standard error."""

    def notify(self, message: str) -> None:
        console.print_stderr(message)


def validate_output_paths(args: argparse.Namespace, file_names: Collection[str]) -> OutputDirectory:
    """Check, before any training, that the results and the model can be written.

    Args:
        args: The parsed options of `generate` or `complete`.
        file_names: The result files, relative to --out.

    Returns:
        The output directory, which protects the command's input files.

    Raises:
        InputError: --out, --save-model or --save-summary cannot be written, or a result file would
            be inside a model's directory.
    """
    summary_path = getattr(args, "save_summary", None)
    model_paths = [path.resolve() for path in (args.model, args.save_model, summary_path) if path]
    for model_path in model_paths:
        if any((args.out / name).resolve().is_relative_to(model_path) for name in file_names):
            raise InputError(
                f"The results in {args.out} would be written into the model's directory, "
                f"{model_path}."
            )
    if any(first.is_relative_to(second) for first, second in permutations(model_paths, 2)):
        raise InputError("--save-summary needs a directory of its own, apart from the model's.")
    for path in filter(None, (args.save_model, summary_path)):
        model_store.check_destination(path)
    output_directory = OutputDirectory(args.out, args.force, inputs.list_input_paths(args))
    output_directory.check_writable_directory(file_names)
    return output_directory


@contextmanager
def open_monitor(args: argparse.Namespace, run_inputs: object) -> Iterator[Monitor]:
    """Show progress and write checkpoints during a block.

    Args:
        args: Supplies --seed and --checkpoint-every.
        run_inputs: Everything but the seed that determines the training. Only a checkpoint with
            equal inputs is resumed.

    Yields:
        The monitor to pass to the API. Its checkpoints are deleted if the block succeeds.
    """
    directory, interval = cache.get_checkpoint_directory(), args.checkpoint_every
    with (
        console.ProgressMonitor() as progress,
        _ConsoleCheckpoints(directory, (args.seed, run_inputs), interval, progress) as monitor,
    ):
        yield monitor


def save_model_if_requested(
    args: argparse.Namespace, model: GeneratorModel | GraphSummary | CompletionModel
) -> None:
    """Save a model, and warn that it contains private data.

    Args:
        args: Supplies --save-model, without which nothing is done, and --out.
        model: The fitted model.
    """
    if not args.save_model:
        return
    save(model, args.save_model)
    console.print_stderr(
        f"The model is in {args.save_model}. It contains your data, so keep it private."
    )
    if args.save_model.resolve().is_relative_to(args.out.resolve()):
        console.print_stderr(f"Move it out of {args.out} before you distribute that directory.")


def print_run_summary(
    args: argparse.Namespace, report: Report, file_names: Collection[str]
) -> None:
    """Print the abridged report, its notes, any stale result files, and the output directory.

    Args:
        args: Supplies --out.
        report: The report that was written there.
        file_names: The files that this run wrote, relative to --out.
    """
    console.print_stdout(f"\n{format_summary(report)}\n")
    console.print_notes(report["notes"])
    written_names = {name.partition("/")[0] for name in file_names}
    stale_names = [
        path.name
        for path in atomic.list_contents(args.out)
        if path.name not in written_names
        and (path.stem in _RESULT_FILE_STEMS or path.name.isdecimal())
    ]
    stale_names += [
        name
        for path in atomic.list_contents(args.out / "imputations")
        if (name := f"imputations/{path.name}") not in file_names
    ]
    if stale_names:
        console.print_stderr(
            f"Also in {args.out}, but not from this run: {', '.join(stale_names)}."
        )
    console.print_output_location(args.out)
