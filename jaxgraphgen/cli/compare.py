"""The `jaxgraphgen compare` command."""

import argparse

from jaxgraphgen.cli import console, inputs, options
from jaxgraphgen.cli.argument_types import parse_path
lazy from jaxgraphgen.api.comparing import compare
lazy from jaxgraphgen.report.json_formatting import format_json
lazy from jaxgraphgen.report.output_directory import OutputDirectory
lazy from jaxgraphgen.report.result_files import REPORT_FILE_NAMES, write_report_files
lazy from jaxgraphgen.report.summary import format_summary

SUMMARY = "compare two graphs' statistics, attributes and events"
USAGE = "EDGES OTHER_EDGES [--same-ids] [--out DIR] [options]"
EXAMPLES = """\
examples:
  jaxgraphgen compare edges.csv synthetic/edges.csv
  jaxgraphgen compare edges.csv what-if/edges.csv --same-ids --labels labels.csv --out comparison
  jaxgraphgen compare log.csv synthetic/events.csv --events
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The subparser of `compare`.
    """
    options.add_edges_argument(parser)
    parser.add_argument(
        "other_edges", type=parse_path, metavar="OTHER_EDGES", help="the graph to compare with"
    )
    options.add_labels_option(parser)
    options.add_labels_option(
        parser, "--other-labels", help_suffix=" in the other graph (with --same-ids: --labels)"
    )
    options.add_attribute_options(parser)
    parser.add_argument(
        "--other-attributes", type=parse_path, metavar="FILE", help="those of the other graph"
    )
    parser.add_argument(
        "--same-ids", action="store_true", help="equal ids are the same nodes: measure overlap"
    )
    options.add_output_options(
        parser, required=False, out_help="also write report.html and report.json there"
    )
    options.add_json_option(parser)
    options.add_reader_options(parser)


def run_command(args: argparse.Namespace) -> None:
    """Print the comparison of two graphs and, with --out, write its report files.

    Args:
        args: The options that `add_arguments` declares.

    Raises:
        InputError: An input file is invalid, the graphs cannot be compared, or --out cannot be
            written.
    """
    output_directory = None
    if args.out:
        output_directory = OutputDirectory(args.out, args.force, inputs.list_input_paths(args))
        output_directory.check_writable_directory(REPORT_FILE_NAMES)
    other_labels_path = args.other_labels or (args.labels if args.same_ids else None)
    first = inputs.read_input_graph(args, args.edges, args.labels)
    second = inputs.read_input_graph(args, args.other_edges, other_labels_path, is_other=True)
    if (first.labels is None) != (second.labels is None):
        console.print_stderr(
            "Groups are not compared: that needs both --labels and --other-labels."
        )
    if (first.attributes is None) != (second.attributes is None):
        console.print_stderr(
            "Attributes are not compared: that needs both --attributes and --other-attributes."
        )
    report = compare(first, second, same_ids=args.same_ids)
    report["files"] = [str(args.edges), str(args.other_edges)]
    if output_directory:
        with output_directory.stage_files() as staging_directory:
            write_report_files(staging_directory, report, [first, second])
    if args.json:
        console.print_stdout(format_json(report, ensure_ascii=True))
    else:
        console.print_stdout(format_summary(report, abridged=False))
    console.print_notes(report["notes"])
    if output_directory:
        console.print_output_location(args.out)
