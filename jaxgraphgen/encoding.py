"""Encoders from a user's attributes to the matrices that models train on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy import sparse

from jaxgraphgen.attributes import Attributes, Column, Kind, Table, Tags
from jaxgraphgen.dates import SECONDS_PER_DAY, DateFormat
from jaxgraphgen.errors import InputError
from jaxgraphgen.limits import MIN_TAG_SCALE
from jaxgraphgen.transforms import AsinhTransform, Numbers, fit_asinh_transform

type Matrix = sparse.csr_array | Float[np.ndarray, "nodes columns"]

# A category is one-hot encoded in a dense matrix while nodes × levels stays under
# `_ONE_HOT_CELL_BUDGET`, with that level count clipped to this range. Dense columns inform each
# other, but their memory grows with the levels.
_ONE_HOT_LEVEL_RANGE = 8, 64
_ONE_HOT_CELL_BUDGET = 32_000_000
# Smaller tag values are raised to this magnitude, since a float32 of 0 would mean an absent tag.
_MIN_TAG_MAGNITUDE = 1e-30
# The scale of a column whose known dates are all equal. A number's is its own magnitude.
_DEFAULT_DATE_SCALE = 365.0 * SECONDS_PER_DAY
# Kinds with the same description are interchangeable in a fitted model's input.
_KIND_DESCRIPTIONS = {
    **dict.fromkeys(("number", "integer"), "numbers"),
    **dict.fromkeys(("boolean", "category", "text"), "categories or yes/no"),
    "date": "dates",
}


class EncodedAttributes(NamedTuple):
    """Attributes as a matrix. The columns of one *column group* are observed together.

    Tags are a single column group. A table has one for each of the user's columns.

    Attributes:
        values: Sparse 0/1 columns for tags, dense columns for a table. 0 where unobserved.
        observed: Which column groups each node has.
        group_indices: Each column's group, in increasing order.
        binary: Which columns hold 0 or 1.
        tag_values: The values of valued tags, with the sparsity of `values`.
    """

    values: Matrix
    observed: Bool[np.ndarray, "nodes column_groups"]
    group_indices: Int[np.ndarray, " columns"]
    binary: Bool[np.ndarray, " columns"]
    tag_values: sparse.csr_array | None = None


def _wrap_tag_matrix(
    presence: sparse.csr_array,
    known: Bool[np.ndarray, " nodes"],
    tag_values: sparse.csr_array | None = None,
) -> EncodedAttributes:
    width = presence.shape[1]
    return EncodedAttributes(
        presence, known[:, None], np.zeros(width, int), np.ones(width, bool), tag_values
    )


@dataclass(frozen=True, eq=False)
class TagEncoder:
    """Encodes tags as a sparse matrix.

    Attributes:
        names: The tag of each column.
        valued: Whether the tags have values.
    """

    names: pd.Index
    valued: bool

    @property
    def columns(self) -> tuple[ColumnEncoder, ...]:
        """Empty: tags belong to no table column."""
        return ()

    def select_tags(self, tags: Tags) -> sparse.csr_array:
        """Returns the known nodes' values of `names`, matched by name. Other tags are dropped."""
        indices = self.names.get_indexer(tags.names)
        matched = np.flatnonzero(indices >= 0)
        ones, shape = np.ones(len(matched), np.float32), (len(tags.names), len(self.names))
        selection = sparse.csr_array((ones, (matched, indices[matched])), shape)
        values = (tags.hide_rows(~tags.known).values @ selection).sorted_indices()
        values.data = np.copysign(np.abs(values.data).clip(_MIN_TAG_MAGNITUDE), values.data)
        return values.astype(np.float32)

    def encode(self, attributes: Attributes) -> EncodedAttributes:
        """Encodes `attributes`, which must be tags of the fitted kind."""
        if not isinstance(attributes, Tags) or attributes.valued != self.valued:
            kind = "with" if self.valued else "without"
            raise InputError(f"The model was fitted on a list of tags {kind} values.")
        tag_values = self.select_tags(attributes)
        if not tag_values.nnz:
            raise InputError("No node has any of the tags that the model was fitted on.")
        presence = (tag_values != 0).astype(np.float32)
        return _wrap_tag_matrix(presence, attributes.known, tag_values if self.valued else None)


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    """Encodes one table column: one-hot over `levels`, or else as (value − mean) ÷ scale.

    Attributes:
        transform: Applied first to a heavy-tailed column. `mean` and `scale` are of its output.
        date_format: The spelling of a column of dates.
    """

    name: str
    kind: Kind
    levels: pd.Index | None = None
    mean: float = 0.0
    scale: float = 1.0
    transform: AsinhTransform | None = None
    date_format: DateFormat | None = None

    @property
    def width(self) -> int:
        """The number of matrix columns."""
        return 1 if self.levels is None else len(self.levels)

    def find_column(self, table: Attributes) -> Column:
        """Returns the column of `table` that has this name. Its kind must be compatible."""
        if not isinstance(table, Table):
            raise InputError("The model was fitted on a table, not on a list of tags.")
        column = next((column for column in table.columns if column.name == self.name), None)
        if column is None:
            raise InputError(f"The model was fitted on a column {self.name!r}, which is missing.")
        expected = _KIND_DESCRIPTIONS[self.kind]
        if column.known.any() and _KIND_DESCRIPTIONS[column.kind] != expected:
            raise InputError(f"Column {self.name!r} held {expected} when the model was fitted.")
        return column

    def match_levels(self, column: Column) -> Int[np.ndarray, " levels"]:
        """Returns the index in `levels` of each of `column.levels`, or -1."""
        assert self.levels is not None
        if self.kind == column.kind == "boolean":
            return np.arange(2)
        return self.levels.get_indexer(column.levels)

    def encode_column(self, column: Column) -> Float[np.ndarray, " nodes"]:
        """Returns standardised numbers or level indices; NaN if unknown or an unseen level."""
        if self.levels is None or not column.known.any():
            transform = self.transform
            values = transform.transform_values(column.values) if transform else column.values
            return (values - self.mean) / self.scale
        indices = np.append(self.match_levels(column), -1)
        indices = indices[np.where(column.known, column.values, -1).astype(int)]
        return np.where(indices < 0, np.nan, indices)

    def decode_numbers(self, z_scores: Numbers) -> Numbers:
        """Inverts `encode_column` for a column without levels, in float64."""
        values = z_scores.astype(np.float64) * self.scale + self.mean
        return self.transform.invert_values(values) if self.transform else values


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Encodes several table columns side by side, in a dense matrix."""

    columns: tuple[ColumnEncoder, ...]

    def encode(self, attributes: Attributes) -> EncodedAttributes:
        """Encodes `attributes`, which must be a table with all of `columns`."""
        widths, node_count = [encoder.width for encoder in self.columns], len(attributes.known)
        values = np.zeros((sum(widths), node_count), np.float32)
        observed = np.zeros((len(widths), node_count), bool)
        for group, (encoder, end) in enumerate(zip(self.columns, np.cumsum(widths), strict=True)):
            numbers = encoder.encode_column(encoder.find_column(attributes))
            observed[group] = ~np.isnan(numbers)
            if encoder.levels is None:
                values[end - 1] = np.nan_to_num(numbers)
            else:
                values[end - encoder.width : end] = numbers == np.arange(encoder.width)[:, None]
        group_indices = np.repeat(np.arange(len(widths)), widths)
        binary = np.repeat([encoder.levels is not None for encoder in self.columns], widths)
        return EncodedAttributes(values.T.copy(), observed.T.copy(), group_indices, binary)


@dataclass(frozen=True, eq=False)
class LevelEncoder:
    """Encodes one high-cardinality column as sparse tags, of which a known node has one."""

    columns: tuple[ColumnEncoder]

    def encode(self, attributes: Attributes) -> EncodedAttributes:
        """Encodes the one column of `attributes` that this encoder was fitted on."""
        (encoder,) = self.columns
        indices = encoder.encode_column(encoder.find_column(attributes))
        known = ~np.isnan(indices)
        if not known.any():
            raise InputError(f"Column {encoder.name!r} has no value that the model was fitted on.")
        coordinates = np.flatnonzero(known), indices[known].astype(int)
        entries = np.ones(known.sum(), np.float32), coordinates
        return _wrap_tag_matrix(sparse.csr_array(entries, (len(known), encoder.width)), known)


Encoder = TagEncoder | TableEncoder | LevelEncoder


def _sort_by_frequency(indices: np.ndarray) -> Int[np.ndarray, " unique"]:
    unique, counts = np.unique(indices, return_counts=True)
    return unique[np.argsort(-counts, kind="stable")].astype(int)


def _fit_column_encoder(column: Column, transform_tails: bool) -> ColumnEncoder:
    known = column.values[column.known]
    if column.levels is None:
        transform = fit_asinh_transform(known) if transform_tails else None
        known = transform.transform_values(known) if transform else known
        magnitude = np.abs(known).max() or 1.0  # dividing by it keeps the squares in range
        mean, scale = (float(moment(known / magnitude) * magnitude) for moment in (np.mean, np.std))
        scale = scale or (_DEFAULT_DATE_SCALE if column.date_format else float(magnitude))
        return ColumnEncoder(
            column.name, column.kind, None, mean, scale, transform, column.date_format
        )
    indices = np.arange(2) if column.kind == "boolean" else _sort_by_frequency(known)
    return ColumnEncoder(column.name, column.kind, column.levels[indices])


def fit_column_encoders(table: Table, transform_tails: bool = False) -> tuple[ColumnEncoder, ...]:
    """Fits an encoder to each column that has a known value and is not free text.

    Args:
        table: The attributes.
        transform_tails: Whether heavy-tailed columns get an `AsinhTransform`.

    Returns:
        The encoders, in the table's order. A category's levels are sorted by falling frequency.

    Raises:
        InputError: No column qualifies.
    """
    usable = [column for column in table.columns if column.kind != "text" and column.known.any()]
    if not usable:
        raise InputError(
            "Every column is empty or holds free text, so there is nothing to learn from. If a "
            "column holds categories, say so with --type COLUMN=category."
        )
    return tuple(_fit_column_encoder(column, transform_tails) for column in usable)


def fit_encoders(attributes: Attributes, transform_tails: bool = True) -> list[Encoder]:
    """Fits encoders that together cover every tag or column that has a known value.

    Args:
        attributes: Tags or a table.
        transform_tails: As in `fit_column_encoders`.

    Returns:
        For tags, one `TagEncoder` with the most frequent tag first. For a table, a `TableEncoder`
        of its narrow columns, if any, then a `LevelEncoder` for each high-cardinality column.

    Raises:
        InputError: No value is known, or all tag values are below `MIN_TAG_SCALE`.
    """
    if isinstance(attributes, Tags):
        known_values = attributes.values[attributes.known]
        indices = _sort_by_frequency(known_values.indices)
        if not len(indices):
            raise InputError("No node has a known tag, so there is nothing to learn from.")
        if (scale := float(np.abs(known_values.data).max())) < MIN_TAG_SCALE:
            raise InputError(
                f"The largest tag value is ±{scale:g}; completion needs one of at least "
                f"±{MIN_TAG_SCALE:g}. Rescale the values."
            )
        return [TagEncoder(attributes.names[indices], attributes.valued)]
    columns = fit_column_encoders(attributes, transform_tails)
    max_width = np.clip(_ONE_HOT_CELL_BUDGET // len(attributes.known), *_ONE_HOT_LEVEL_RANGE)
    narrow = tuple(column for column in columns if column.width <= max_width)
    wide = [LevelEncoder((column,)) for column in columns if column.width > max_width]
    return [TableEncoder(narrow), *wide] if narrow else [*wide]
