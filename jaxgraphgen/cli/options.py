"""Declarations of the options that several commands have in common."""

import argparse

from jaxgraphgen.cli.argument_types import make_integer_parser, parse_assignment, parse_path

# The bound of an integer option that has no natural one.
MAX_INTEGER = 10**9
# Without 64-bit mode, `jax.random.key` keeps only the low 32 bits of a seed.
_MAX_SEED = 2**32 - 1
# A shorter interval loses less training to an interruption, and spends more time writing.
_DEFAULT_CHECKPOINT_SECONDS = 30

# The metavar and the help of each reader option that takes text.
_TEXT_READER_OPTIONS = {
    "source": ("COLUMN", "the edges' sources"),
    "target": ("COLUMN", "the edges' targets"),
    "weight": ("COLUMN", "the edges' weights, or none to ignore them"),
    "node": ("COLUMN", "the ids in a file of labels, attributes or nodes"),
    "label": ("COLUMN", "the labels"),
    "attribute": ("COLUMN", "the tags in a list of attributes"),
    "value": ("COLUMN", "their values"),
    "separator": ("CHAR", "a character, tab or space"),
    "decimal": ("CHAR", "the decimal mark: . or ,"),
    "date_order": ("ORDER", "dmy or mdy, for dates such as 01/02/2024"),
    "encoding": ("NAME", "such as cp1251 or shift_jis"),
}
# The options that are passed to `read_graph` unchanged, under the same names.
READER_OPTION_NAMES = (*_TEXT_READER_OPTIONS, "header", "events", "time")


def add_edges_argument(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add the positional argument EDGES.

    Args:
        parser: A command's parser.
        required: If false, `args.edges` is None when it is omitted.
    """
    parser.add_argument(
        "edges",
        nargs=None if required else "?",
        type=parse_path,
        metavar="EDGES",
        help="source,target[,weight]",
    )


def add_reader_options(parser: argparse.ArgumentParser) -> None:
    """Add --nodes, --directed or --undirected, --missing and those in `READER_OPTION_NAMES`.

    Args:
        parser: A command's parser. Each option is None when it is omitted.
    """
    parser.add_argument(
        "--nodes", type=parse_path, metavar="FILE", help="a list of additional nodes"
    )
    direction_group = parser.add_mutually_exclusive_group()
    direction_group.add_argument(
        "--directed", action="store_true", default=None, help="edges go from source to target"
    )
    direction_group.add_argument(
        "--undirected",
        action="store_false",
        dest="directed",
        default=None,
        help="ignore a direction that the file declares",
    )
    parser.add_argument(
        "--events", action="store_true", default=None, help="each row is an event of a log"
    )
    parser.add_argument("--time", metavar="COLUMN", help="the events' times; implies --events")
    group = parser.add_argument_group(
        "reading, where a file is ambiguous (a COLUMN is a name, or a number from 1)"
    )
    for name, (metavar, help_text) in _TEXT_READER_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=help_text)
    group.add_argument(
        "--missing", action="append", metavar="TEXT", help="a cell that means unknown; repeatable"
    )
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether the first row is a header"
    )


def add_labels_option(
    parser: argparse.ArgumentParser, flag: str = "--labels", help_suffix: str = ""
) -> None:
    """Add an option that takes a file of labels.

    Args:
        parser: A command's parser.
        flag: The option's name, with its dashes.
        help_suffix: Appended to the option's help.
    """
    help_text = f"node,label: each node's group{help_suffix}"
    parser.add_argument(flag, type=parse_path, metavar="FILE", help=help_text)


def add_attribute_options(parser: argparse.ArgumentParser) -> None:
    """Add --attributes and --type.

    Args:
        parser: A command's parser.
    """
    group = parser.add_argument_group("attributes")
    group.add_argument(
        "--attributes",
        type=parse_path,
        metavar="FILE",
        help="node,attribute[,value] for tags, or a table with a row for each node",
    )
    group.add_argument(
        "--type",
        action="append",
        type=parse_assignment,
        metavar="COLUMN=KIND",
        help="number, integer, boolean, date, category or text, if not as inferred; repeatable",
    )


def add_output_options(parser: argparse.ArgumentParser, required: bool, out_help: str) -> None:
    """Add --out and --force.

    Args:
        parser: A command's parser.
        required: Whether --out is mandatory.
        out_help: The help of --out.
    """
    parser.add_argument("--out", type=parse_path, metavar="DIR", required=required, help=out_help)
    parser.add_argument(
        "--force", action="store_true", help="replace earlier results in DIR; other files stay"
    )


def add_training_options(parser: argparse.ArgumentParser, save_model_help: str) -> None:
    """Add --save-model or --model, --seed, --set and --checkpoint-every.

    Args:
        parser: A command's parser.
        save_model_help: The help of --save-model.
    """
    group = parser.add_argument_group("the model")
    exclusive_group = group.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--save-model", type=parse_path, metavar="PATH", help=save_model_help
    )
    exclusive_group.add_argument(
        "--model", type=parse_path, metavar="PATH", help="use a saved model; no training"
    )
    group.add_argument(
        "--seed", type=make_integer_parser(0, _MAX_SEED), default=0, metavar="N", help="default: 0"
    )
    group.add_argument(
        "--set",
        action="append",
        type=parse_assignment,
        metavar="NAME=VALUE",
        help="change a training setting; repeatable",
    )
    group.add_argument(
        "--checkpoint-every",
        type=make_integer_parser(0, MAX_INTEGER),
        default=_DEFAULT_CHECKPOINT_SECONDS,
        metavar="SECONDS",
        help="an interrupted run resumes from its last checkpoint (default: %(default)s)",
    )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add --json.

    Args:
        parser: A command's parser.
    """
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
