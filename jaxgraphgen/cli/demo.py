"""The `jaxgraphgen demo` command."""

import argparse
import itertools
import os
from dataclasses import replace
from pathlib import Path

lazy import jax

from jaxgraphgen.cli import console, options
from jaxgraphgen.monitor import Monitor
lazy import jaxgraphgen as jgg
lazy from jaxgraphgen.report.output_directory import OutputDirectory
lazy from jaxgraphgen.report.summary import format_summary

SUMMARY = "run both jobs on a small synthetic example"
USAGE = "[--out DIR] [--force]"
EXAMPLES = """\
examples:
  jaxgraphgen demo
  jaxgraphgen demo --out tour
"""
_DEFAULT_DIRECTORY = "jaxgraphgen-demo"
_NEXT_STEPS_MESSAGE = """\
Open report.html in generated, rewired or completed, under {directory}, in a browser.
To try a scenario of your own, edit scenario.toml there, and run:
  jaxgraphgen generate edges.csv --labels labels.csv --scenario scenario.toml --out mine"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The subparser of `demo`.
    """
    out_help = f"the directory for inputs and results (default: {_DEFAULT_DIRECTORY})"
    options.add_output_options(parser, required=False, out_help=out_help)


def run_command(args: argparse.Namespace) -> None:
    """Write the example data set, and the results of `generate` and `complete` on it.

    Args:
        args: The options that `add_arguments` declares.

    Raises:
        InputError: --out cannot be written, or is not empty and --force was not specified.
    """
    directory = args.out or (Path(_DEFAULT_DIRECTORY) if args.force else _find_unused_directory())
    with (
        OutputDirectory(directory, args.force).stage_files() as staging_directory,
        console.ProgressMonitor() as monitor,
    ):
        _run_jobs(staging_directory, monitor)
    console.print_stderr(_NEXT_STEPS_MESSAGE.format(directory=directory))
    console.print_output_location(directory)


def _find_unused_directory() -> Path:
    numbered_names = (f"{_DEFAULT_DIRECTORY}-{number}" for number in itertools.count(2))
    names = itertools.chain([_DEFAULT_DIRECTORY], numbered_names)
    return Path(next(name for name in names if not os.path.lexists(name)))


def _run_jobs(directory: Path, monitor: Monitor) -> None:
    edges_path, labels_path, attributes_path, scenario_path = jgg.write_example(directory)
    fit_key, generate_key, complete_key = jax.random.split(jax.random.key(0), 3)
    graph = jgg.read_graph(edges_path, labels_path)
    console.print_stderr(f"The example is a synthetic company of {graph.num_nodes} people.")

    def save_result(name: str, result: jgg.GenerationResult | jgg.CompletionResult) -> None:
        result.write(directory / name)
        console.print_stdout(f"\n{format_summary(result.report)}\n")

    console.print_stderr(
        "\n1. generate: new nodes to share, among which Legal has twice the links to Trading"
    )
    summary = jgg.fit_summary(fit_key, graph)
    save_result(
        "generated", jgg.generate(generate_key, summary, scenario=scenario_path, monitor=monitor)
    )

    console.print_stderr(
        "2. generate --keep-ids: ShadowCast rewires the real nodes in the same way"
    )
    model = jgg.fit_generator(fit_key, graph, monitor=monitor)
    save_result(
        "rewired",
        jgg.generate(generate_key, model, scenario=scenario_path, keep_ids=True, monitor=monitor),
    )

    console.print_stderr("3. complete: the empty cells of its table of people")
    # The reader's notes would put the staging directory's path into the report.
    attributed_graph = replace(jgg.read_graph(edges_path, attributes=attributes_path), notes=())
    save_result("completed", jgg.complete(complete_key, attributed_graph, monitor=monitor))
