"""Synonyms for the column names of each role, and the matching of a header against them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import permutations

from jaxgraphgen.io.options import ColumnName
from jaxgraphgen.io.raw_table import SAMPLE_COLUMN_COUNT

# Each tuple is in order of preference. A name is its words in lower case, without separators.
_SOURCE_NAMES = (
    *("source", "src", "from", "sender", "origin", "caller", "citing", "follower", "parent"),
)
_TARGET_NAMES = (
    *("target", "dst", "dest", "destination", "tgt", "trg", "to", "receiver", "recipient"),
    *("callee", "cited", "followee", "followed", "child"),
)
_ENDPOINT_NAME_PAIRS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("sender", "recipient")),
)
# Words that distinguish two endpoint columns, as in `node1,node2`. The weak ones may also be ids,
# so they do not show that a row is a header.
ENDPOINT_AFFIXES = (("0", "1"), ("1", "2"), ("u", "v"), ("i", "j"), ("start", "end"))
WEAK_ENDPOINT_AFFIXES = (("a", "b"),)
# Words that do not change the role of a column: `FromNodeId` is `from`.
_STOP_WORDS = ("node", "id", "vertex", "name", "edge", "index")

# Weights whatever the cells hold; names that show a header; weights if the cells are numbers.
CERTAIN_WEIGHT_NAMES = ("weight", "weights")
LIKELY_WEIGHT_NAMES = (*CERTAIN_WEIGHT_NAMES, "gewicht", "poids", "peso", "w", "strength")
WEIGHT_NAMES = (*LIKELY_WEIGHT_NAMES, "value", "count", "frequency", "freq", "n")
# The times of a log if the cells are numbers.
TIME_STEP_NAMES = ("step", "timestep", "tick", "seconds", "day", "week", "year")
EDGE_ID_NAMES = ("id", "index", "edgeid")
# The cells between the endpoints in a list written as `a -> b`.
ARROWS = ("->", "-->", "=>", "→", "<->", "--", "-")

NODE_NAMES = ("node", "nodeid", "nodes", "vertex", "vertexid", "id", "nodename", "name")
POSSIBLE_NODE_NAMES = (
    *("person", "people", "user", "member", "employee", "student", "customer", "account"),
    *("author", "paper", "gene", "protein", "item", "entity", "email", "names", "ids"),
)
LABEL_NAMES = (
    *("label", "labels", "group", "class", "community", "cluster", "category", "department"),
    *("modularityclass", "dept", "team", "type", "target"),
)
TAG_NAMES = ("attribute", "tag", "word", "keyword", "term", "token")
POSSIBLE_TAG_NAMES = ("attributes", "attr", "tags", "words", "keywords", "feature", "features")
TAG_VALUE_NAMES = ("value", "values", "weight", "count", "score", "tfidf", "frequency")

# Neo4j appends a role or a type to a name, as in `movie:END_ID(Movie)` and `weight:float`.
_NEO4J_ROLE_SUFFIX = re.compile(r":(ID|START_ID|END_ID|LABEL)(?:\(.*\))?(?:\{.*\})?$")
_WORD_BY_NEO4J_ROLE = {"ID": "node", "START_ID": "source", "END_ID": "target", "LABEL": "label"}
NEO4J_TYPE_SUFFIX = re.compile(r"(?i):(int|long|short|byte|float|double|boolean|string|char)$")


def split_words(name: str) -> list[str]:
    """Split a column name into words.

    Args:
        name: The name. Text in brackets, such as a unit, is ignored unless there is no other.

    Returns:
        Its words and numbers in lower case: `FromNodeId` gives from, node, id. A Neo4j type is
        dropped, and a Neo4j role replaces the name.
    """
    if role := _NEO4J_ROLE_SUFFIX.search(name):
        return [_WORD_BY_NEO4J_ROLE[role[1]]]
    name = NEO4J_TYPE_SUFFIX.sub("", name)
    name = re.sub(r"\([^()]*\)|\[[^][]*\]", "", unicodedata.normalize("NFKC", name)) or name
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def match_synonyms(
    header: Sequence[str] | None, synonyms: Iterable[str], *excluded: int | None
) -> list[int]:
    """Find the columns that have one of the names of a role.

    Args:
        header: The column names, which are compared with and without their stop words.
        synonyms: The names of the role, in order of preference.
        excluded: Columns to ignore.

    Returns:
        The matching columns, best first.
    """
    keys_by_column = [
        ("".join(words), "".join(word for word in words if word not in _STOP_WORDS))
        for words in map(split_words, header or ())
    ]
    matches = (
        column
        for synonym in synonyms
        for column, keys in enumerate(keys_by_column)
        if synonym in keys and column not in excluded
    )
    return list(dict.fromkeys(matches))


def match_name(header: Sequence[str] | None, name: ColumnName) -> list[int]:
    """Find the columns that have the name given in an option.

    Args:
        header: The column names.
        name: The option's value. A number is compared as a name too.

    Returns:
        The columns with exactly that name or, if there are none, those that differ from it only
        in letter case, spaces, underscores, hyphens and a Neo4j type.
    """
    if name is None or not header:
        return []
    if exact_matches := [column for column, other in enumerate(header) if other == str(name)]:
        return exact_matches
    names = (NEO4J_TYPE_SUFFIX.sub("", text) for text in (str(name), *header))
    key, *keys = (re.sub(r"[\s_-]", "", text).casefold() for text in names)
    return [column for column, other in enumerate(keys) if key and other == key]


def match_name_pair(
    header: Sequence[str], word_pairs: Iterable[tuple[str, str]]
) -> tuple[int, int] | None:
    """Find two columns whose names differ in one word, as `from_station` and `to_station` do.

    Args:
        header: The column names.
        word_pairs: The (source, target) words in which they may differ, in order of preference.

    Returns:
        The (source, target) columns, or None. Names that otherwise consist of stop words win.
    """
    words = [split_words(name) for name in header[:SAMPLE_COLUMN_COUNT]]
    matches = []
    for rank, (source_word, target_word) in enumerate(word_pairs):
        candidates = [
            column
            for column, name_words in enumerate(words)
            if source_word in name_words or target_word in name_words
        ]
        for source, target in permutations(candidates, 2):
            source_stem = [word for word in words[source] if word != source_word]
            target_stem = [word for word in words[target] if word != target_word]
            if source_word in words[source] and source_stem == target_stem:
                has_content_word = any(word not in _STOP_WORDS for word in source_stem)
                matches.append((has_content_word, rank, source, target))
    return min(matches)[2:] if matches else None


def match_endpoint_names(header: Sequence[str]) -> tuple[int, int] | None:
    """Find the columns that are named as the source and the target of an edge.

    Args:
        header: The column names. Conventional pairs win: beside `from` and `to`, a column named
            `source` is not an endpoint.

    Returns:
        The (source, target) columns, or None.
    """
    conventional_pairs = [((source,), (target,)) for source, target in _ENDPOINT_NAME_PAIRS]
    for source_names, target_names in [*conventional_pairs, (_SOURCE_NAMES, _TARGET_NAMES)]:
        sources = match_synonyms(header, source_names)
        if sources and (targets := match_synonyms(header, target_names)):
            return sources[0], targets[0]
    return match_name_pair(header, _ENDPOINT_NAME_PAIRS)


def is_pandas_default_header(header: Iterable[str]) -> bool:
    """Test for the header of a data frame that was built from a list of edges.

    Args:
        header: The column names. The empty name of an index column is ignored.

    Returns:
        Whether the names are `0,1` or `0,1,2`.
    """
    return list(filter(None, header)) in (["0", "1"], ["0", "1", "2"])
