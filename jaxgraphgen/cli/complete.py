"""The `jaxgraphgen complete` command."""

import argparse

lazy import jax

from jaxgraphgen.cli import inputs, options
from jaxgraphgen.cli.argument_types import make_integer_parser
from jaxgraphgen.errors import InputError
lazy from jaxgraphgen.api.completing import complete
lazy from jaxgraphgen.api.saving import load
lazy from jaxgraphgen.cli import training
lazy from jaxgraphgen.report.result_files import (
    REPORT_FILE_NAMES,
    list_completion_files,
    list_imputation_files,
    write_completion_files,
)

SUMMARY = "fill in missing node attributes and labels from the graph"
USAGE = "EDGES [--attributes FILE] [--labels FILE] --out DIR [options]"
EXAMPLES = """\
examples:
  fill every missing value, by the method that is best on held-out nodes:
    jaxgraphgen complete edges.csv --attributes attributes.csv --out filled
  fill unknown labels too, and use the known ones as evidence:
    jaxgraphgen complete edges.csv --attributes attributes.csv --labels labels.csv --out both
  treat "?" as unknown, and a column of numbers as categories:
    jaxgraphgen complete edges.csv --attributes attributes.csv --out typed \\
        --missing "?" --type years=category
  NANG as published, but for fewer iterations:
    jaxgraphgen complete edges.csv --attributes attributes.csv --out nang \\
        --method nang --set iterations=100
"""
# The default of `complete(top=)` and the limit of `complete(imputations=)`, repeated here because
# --help must not import the API.
_DEFAULT_TOP_TAG_COUNT = 50
_MAX_IMPUTATION_COUNT = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options.

    Args:
        parser: The subparser of `complete`.
    """
    options.add_edges_argument(parser)
    options.add_output_options(
        parser, required=True, out_help="the directory for the attributes, predictions and report"
    )
    parser.add_argument(
        "--format", choices=["csv", "parquet", "xlsx"], default="csv", help="default: csv"
    )
    parser.add_argument(
        "--method",
        metavar="NAME",
        help="auto (the default), field, boosting, nang, neighbours or mean",
    )
    parser.add_argument(
        "--top",
        type=make_integer_parser(1, options.MAX_INTEGER),
        default=_DEFAULT_TOP_TAG_COUNT,
        metavar="K",
        help="how many tags to predict for each unknown node (default: %(default)s)",
    )
    parser.add_argument(
        "--imputations",
        type=make_integer_parser(1, _MAX_IMPUTATION_COUNT),
        default=0,
        metavar="M",
        help="also draw M random completions, for multiple imputation",
    )
    options.add_labels_option(parser, help_suffix="; known ones are evidence, others are filled")
    options.add_attribute_options(parser)
    options.add_training_options(parser, save_model_help="save the fitted model")
    options.add_reader_options(parser)


def run_command(args: argparse.Namespace) -> None:
    """Fit or load a completion model, and write the filled attributes and their report.

    Args:
        args: The options that `add_arguments` declares.

    Raises:
        InputError: An option, an input file or an output path is invalid.
    """
    inputs.check_model_conflicts(args, ["method", "set"])
    method, settings = args.method or "auto", inputs.parse_settings(args, complete)
    model = load(args.model, job="complete") if args.model else None
    graph = inputs.read_input_graph(args, args.edges, args.labels)
    if graph.attributes is None and graph.labels is None:
        raise InputError("There is nothing to complete: specify --attributes, --labels or both.")
    file_names = [*list_completion_files(args.format, graph).values(), *REPORT_FILE_NAMES]
    for number in range(1, args.imputations + 1):
        file_names += list_imputation_files(args.format, graph, number).values()
    output_directory = training.validate_output_paths(args, file_names)

    with training.open_monitor(args, (graph, method, settings, model)) as monitor:
        result = complete(
            jax.random.key(args.seed),
            graph,
            method=method,
            top=args.top,
            imputations=args.imputations,
            model=model,
            monitor=monitor,
            **settings,
        )
        with output_directory.stage_files() as staging_directory:
            write_completion_files(
                staging_directory,
                result.graph,
                result.predictions,
                result.report,
                args.format,
                result.imputations,
            )
        training.save_model_if_requested(args, result.model)
    training.print_run_summary(args, result.report, file_names)
