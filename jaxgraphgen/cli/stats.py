"""The `jaxgraphgen stats` command."""

import argparse

from jaxgraphgen.cli import console, inputs, options
lazy from jaxgraphgen.api.comparing import statistics
lazy from jaxgraphgen.report.json_formatting import format_json
lazy from jaxgraphgen.report.statistics_report import build_group_counts
lazy from jaxgraphgen.report.tables import build_group_table, build_statistics_table

SUMMARY = "print a graph's statistics"
USAGE = "EDGES [--labels FILE] [--json] [options]"
EXAMPLES = """\
examples:
  jaxgraphgen stats edges.csv
  jaxgraphgen stats edges.csv --labels labels.csv --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The subparser of `stats`.
    """
    options.add_edges_argument(parser)
    options.add_labels_option(parser, help_suffix="; adds the edges between groups")
    options.add_json_option(parser)
    options.add_reader_options(parser)


def run_command(args: argparse.Namespace) -> None:
    """Print a graph's statistics and, if it has labels, the counts for its groups.

    Args:
        args: The options that `add_arguments` declares.

    Raises:
        InputError: An input file is invalid.
    """
    graph = inputs.read_input_graph(args, args.edges, args.labels)
    report = statistics(graph)
    if group_counts := build_group_counts(graph):
        report["mixing"] = group_counts
    if args.json:
        console.print_stdout(format_json(report, ensure_ascii=True))
        return
    console.print_stdout(build_statistics_table(report))
    if group_counts:
        console.print_stdout(f"\n{build_group_table(group_counts, graph.directed)}")
