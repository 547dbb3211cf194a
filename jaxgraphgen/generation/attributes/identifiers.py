"""Detection of attribute values that identify someone: node ids, names and e-mail addresses."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from jaxgraphgen.attributes import Column, Tags
from jaxgraphgen.generation.attributes.personal_names import (
    COMMON_NAMES,
    is_personal_header,
    is_thing_header,
    resembles_full_name,
    split_normalized_words,
)
from jaxgraphgen.generation.microaggregation import Indices, Mask, Values, compute_means
from jaxgraphgen.graph import Graph

_EMAIL_PATTERN = re.compile(r"[^@\s]@[\w-]+\.\w")
# Separates the items of a list, or a key from its value, within one cell or tag.
_ITEM_SEPARATOR = re.compile(r"[;|/=:&()]| and | - ")
# Ids of more words are found only as a whole value, which bounds the time on long values.
_MAX_EMBEDDED_ID_WORD_COUNT = 4
# An id such as `555-0123` is compared by its digits, if there are too many to match by chance.
_MIN_ID_DIGIT_COUNT = 5

# The lists of names are incomplete, so a column is omitted whole if this fraction of its levels are
# recognized as full names. Lower values would omit honest columns that have a few such levels.
_MIN_FULL_NAME_FRACTION = 1 / 3
# The same for full names, single names and ids together; and for full names under `brand`.
_MIN_IDENTIFYING_FRACTION = 0.5
_MIN_THING_NAME_FRACTION = 0.8

# With ids from 0 to n, every age or count is an id too. Numbers therefore count as ids only on
# evidence: either most are ids although few integers of their range are,
_MIN_MATCHING_FRACTION = 0.5
_MAX_ID_DENSITY = 0.25
_MAX_CHANCE_PROBABILITY = 1e-3
# or many are the id of their own node or of a neighbor, far more often than by chance.
_MIN_ADJACENT_FRACTION = 0.25
_MIN_ADJACENT_LIFT = 2
_MIN_ADJACENT_Z_SCORE = 4


class IdentifierDetector:
    """Finds the columns, levels and tags that identify the nodes of a graph, or other people."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._id_numbers = _parse_numbers(graph.ids)

    def contains_node_id(self, text: str) -> bool:
        """Test a text for a node id, in any letter case, spacing or punctuation.

        Args:
            text: A header, a level or a tag.

        Returns:
            Whether it is an id or has one among its words. Ids that are numbers or single letters
            are ignored, since honest values often equal them.
        """
        surname, _, given_names = text.partition(",")
        if "".join(split_normalized_words(f"{given_names} {surname}")) in self._id_keys:
            return True
        words = split_normalized_words(text)
        phrases = (
            "".join(words[start : start + length])
            for start in range(len(words))
            for length in range(1, _MAX_EMBEDDED_ID_WORD_COUNT + 1)
        )
        # Two letters within a phrase are more likely a word, such as "in", than an id.
        return "".join(words) in self._id_keys or any(
            phrase in self._id_keys and (len(phrase) > 2 or not phrase.isalpha())
            for phrase in phrases
        )

    def find_identifying_cells(self, column: Column, row_nodes: Indices) -> Mask:
        """Find the cells of a column that must not be disclosed.

        Args:
            column: A column that has a known cell.
            row_nodes: The node that each of its rows describes.

        Returns:
            A mask over the rows. It equals `column.known` if the whole column is identifying.
        """
        is_identifying, rows = np.zeros_like(column.known), np.flatnonzero(column.known)
        if column.kind == "boolean":
            return is_identifying
        if column.levels is None:
            numbers = column.values[rows]
            if (numbers % 1).any():
                return is_identifying
        else:
            used_codes, codes = np.unique(column.values[rows].astype(int), return_inverse=True)
            levels = column.levels[used_codes]
            is_identifying[rows] = self._find_identifying_levels(column.name, levels)[codes]
            numbers = _parse_numbers(levels)[codes]
        if is_personal_header(column.name, is_numeric=column.levels is None):
            return column.known
        nodes = row_nodes[rows]
        is_reference = self._find_numeric_references(nodes, np.zeros_like(rows), numbers)[0]
        return column.known if is_reference else is_identifying

    def find_identifying_tags(self, tags: Tags) -> Bool[np.ndarray, " tags"]:
        """Find the tags that must not be disclosed, for their names or for their values.

        Args:
            tags: The graph's attributes, or some of their tags. Every tag must occur.

        Returns:
            A mask over `tags.names`.
        """
        names, tokens = tags.names.astype(str), tags.values.tocoo()
        is_identifying = self._find_identifying_levels("", names)
        is_identifying |= [_has_personal_key(name) for name in names]
        numbers = _parse_numbers(names)
        is_numeric = ~np.isnan(numbers)
        if is_numeric.any():
            nodes, columns = (axis[is_numeric[tokens.col]] for axis in tokens.coords)
            references = self._find_numeric_references(nodes, 0 * nodes, numbers[columns])
            is_identifying |= is_numeric & references[0]
        if tags.valued:
            is_integral = np.bincount(tokens.col, tokens.data % 1 != 0) == 0
            # A bag of words may have the word `author`, whose count is mostly 1.
            is_count = compute_means(tokens.col, tokens.data == 1) > _MIN_MATCHING_FRACTION
            is_reference = self._find_numeric_references(tokens.row, tokens.col, tokens.data)
            is_reference |= [is_personal_header(name, is_numeric=True) for name in names]
            is_identifying |= is_reference & is_integral & ~is_count
        return is_identifying

    @cached_property
    def _text_ids(self) -> list[str]:
        """The ids that are not numbers, and the local parts such as `ann.gray` of e-mail ids."""
        ids = [str(node_id) for node_id in self._graph.ids[np.isnan(self._id_numbers)]]
        local_parts = (node_id.partition("@")[0] for node_id in ids if "@" in node_id)
        return ids + [part for part in local_parts if not part.isalpha()]

    @cached_property
    def _id_keys(self) -> set[str]:
        """The normalized text ids. `Gray, Ann` is also entered as `Ann Gray`."""
        reordered = [" ".join(text.split(",")[::-1]) for text in self._text_ids if "," in text]
        keys = ("".join(split_normalized_words(text)) for text in self._text_ids + reordered)
        return {key for key in keys if len(key) >= (_MIN_ID_DIGIT_COUNT if key.isdigit() else 2)}

    @cached_property
    def _single_names(self) -> frozenset[str]:
        """Common names, and the words of the ids that are full names."""
        full_names = (text for text in self._text_ids if resembles_full_name(text))
        return COMMON_NAMES.union(*map(split_normalized_words, full_names))

    def _find_identifying_levels(self, header: str, levels: pd.Index) -> Mask:
        """Return the identifying levels, or all of them if so many are that the others may be."""
        texts = [str(level) for level in levels]
        is_email = np.array([bool(_EMAIL_PATTERN.search(text)) for text in texts])
        is_id = np.array([self.contains_node_id(text) for text in texts])
        is_full_name = np.array(
            [any(map(resembles_full_name, _ITEM_SEPARATOR.split(text))) for text in texts]
        )
        if is_thing_header(header):
            is_name_list = is_full_name.mean() >= _MIN_THING_NAME_FRACTION
            return is_email | is_id | is_name_list
        is_single_name = np.array(
            [" ".join(split_normalized_words(text)) in self._single_names for text in texts]
        )
        is_identifying = is_id | is_full_name
        is_name_list = (
            is_full_name.mean() >= _MIN_FULL_NAME_FRACTION
            or (is_identifying | is_single_name).mean() >= _MIN_IDENTIFYING_FRACTION
        )
        return is_email | is_identifying | is_name_list

    def _find_numeric_references(
        self, nodes: Indices, columns: Indices, numbers: Values
    ) -> Bool[np.ndarray, " columns"]:
        """Return which columns hold numeric node ids, given each cell's node, column and number."""
        cell_counts = np.bincount(columns)
        node_shares = np.bincount(nodes, minlength=self._graph.num_nodes) / max(len(nodes), 1)
        id_numbers, id_nodes = np.unique(self._id_numbers, return_index=True)
        id_indices = pd.Index(id_numbers[~np.isnan(id_numbers)]).get_indexer(numbers)
        is_match = id_indices >= 0
        nodes, columns, id_indices = nodes[is_match], columns[is_match], id_indices[is_match]
        if not len(nodes):
            return np.zeros(len(cell_counts), bool)

        def sum_by_column(values: Values | Mask) -> Float[np.ndarray, " columns"]:
            return np.bincount(columns, values, len(cell_counts))

        # Each distinct match has a chance of about the fraction of integers up to it that are ids.
        densities = (id_indices + 1) / (np.abs(id_numbers[id_indices]) + 1)
        is_first = ~pd.Index(columns.astype(np.int64) * len(id_numbers) + id_indices).duplicated()
        is_sparse_match = (
            sum_by_column(densities <= _MAX_ID_DENSITY) > _MIN_MATCHING_FRACTION * cell_counts
        ) & (sum_by_column(is_first * np.log(densities)) < np.log(_MAX_CHANCE_PROBABILITY))

        targets, graph = id_nodes[id_indices], self._graph
        hits = sum_by_column((nodes == targets) | (graph.undirected_adjacency[nodes, targets] > 0))
        # Most rows of a log belong to hubs, which are adjacent to many ids by chance.
        hit_rates = node_shares + graph.undirected_adjacency @ node_shares
        expected_hits = sum_by_column(hit_rates[targets])
        return is_sparse_match | (
            (hits >= _MIN_ADJACENT_FRACTION * cell_counts)
            & (hits >= _MIN_ADJACENT_LIFT * expected_hits)
            & (hits >= expected_hits + _MIN_ADJACENT_Z_SCORE * np.sqrt(expected_hits + 1))
        )


def _has_personal_key(tag: str) -> bool:
    """Return whether a tag has the form `manager=jdoe` or `author:jdoe`."""
    key, *value = re.split("[=:]", tag, maxsplit=1)
    return bool(value) and is_personal_header(key, is_numeric=False)


def _parse_numbers(texts: pd.Index) -> Values:
    """Return each text as a number; NaN if it is not a finite one."""
    numbers = np.asarray(pd.to_numeric(pd.Index(texts.map(str)), errors="coerce"), np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)
