"""Decoding of one table column's estimates, into the column's type and range."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int, Shaped

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.task import NodeIndices
from jaxgraphgen.dates import format_dates, round_dates
from jaxgraphgen.encoding import ColumnEncoder
from jaxgraphgen.transforms import Numbers

# Some columns of the prediction frame, by name.
type PredictionColumns = dict[str, Shaped[np.ndarray, " cells"]]

type Limits = tuple[float, float] | Float[np.ndarray, "2 cells"]

# The range of n values contains another with probability (n − 1) / (n + 1). From this n on that is
# at least 90%, so intervals can be clipped to the range.
_MIN_COUNT_TO_CLIP_INTERVALS = 19
# That does not hold in an unknown region: at cells with a lower `CalibratedEstimate.retention`.
_MIN_RETENTION_TO_CLIP_INTERVALS = 0.5
# Numbers are rounded to this many digits after the first of the column's standard deviation, or of
# its transform's linear range.
_EXTRA_DIGITS = 4
# `np.round` multiplies by 10 to this power, which must be a finite float64.
_MAX_DECIMALS = 300
# 1000-01-01 and 9999-01-01 in seconds since 1970: the dates whose year has four digits.
_DATE_RANGE = -30_610_224_000.0, 253_370_764_800.0


class ColumnImputer:
    """Decodes one column's estimates, and writes them into a copy of its values.

    Args:
        encoder: The fitted encoder of the column.
        table: Has a column of the encoder's name.
    """

    def __init__(self, encoder: ColumnEncoder, table: Table) -> None:
        column = encoder.find_column(table)
        self.encoder, self.column = encoder, column
        self.values, self.missing = column.values.copy(), ~column.known
        known_values = column.values[column.known]
        source = column if len(known_values) else encoder
        self.kind, self.levels, self.date_format = source.kind, source.levels, source.date_format
        self.value_range = (
            (known_values.min(), known_values.max()) if len(known_values) else (-np.inf, np.inf)
        )
        number_range = 0 if self.value_range[0] >= 0 else -np.inf, np.inf
        self.valid_range = _DATE_RANGE if self.date_format else number_range
        self.has_reliable_range = len(known_values) >= _MIN_COUNT_TO_CLIP_INTERVALS
        # If the origin repeats, as 0 does in spending, estimates that are nearest to it become it.
        self.origin_radius = 0.0
        if encoder.transform:
            distances = np.abs(known_values - encoder.transform.origin)
            if 1 < np.count_nonzero(distances == 0) < len(distances):
                self.origin_radius = distances[distances > 0].min() / 2
        # The index in `levels` of each of the encoder's levels. Booleans match by position.
        if self.levels is None or encoder.levels is None or self.kind == encoder.kind == "boolean":
            self.level_indices = np.arange(2)
        else:
            self.levels = self.levels.append(encoder.levels.difference(self.levels, sort=False))
            self.level_indices = self.levels.get_indexer(encoder.levels)

    def _get_interval_limits(self, retention: Numbers) -> Limits:
        is_clipped = self.has_reliable_range & (retention >= _MIN_RETENTION_TO_CLIP_INTERVALS)
        return np.where(is_clipped[:, None], self.value_range, self.valid_range).T

    def _decode_numbers(self, z_scores: Numbers, bounds: Limits) -> Numbers:
        """Returns standardized numbers in the column's unit, rounded and clipped to `bounds`."""
        numbers, transform = self.encoder.decode_numbers(z_scores), self.encoder.transform
        if transform:
            numbers[np.abs(numbers - transform.origin) < self.origin_radius] = transform.origin
        if self.date_format:
            return round_dates(numbers, self.date_format.resolution).clip(*bounds)
        scale = transform.linear_range if transform else self.encoder.scale
        decimals = 0 if self.kind == "integer" else _EXTRA_DIGITS - int(np.floor(np.log10(scale)))
        # Adding 0 turns −0 into 0.
        return np.round(numbers, min(decimals, _MAX_DECIMALS)).clip(*bounds) + 0.0

    def write_numbers(
        self, nodes: NodeIndices, mean: Numbers, low: Numbers, high: Numbers, retention: Numbers
    ) -> PredictionColumns:
        """Stores standardized estimates in the column's unit, and returns their intervals."""
        values = self.values[nodes] = self._decode_numbers(mean, self.value_range)
        limits = self._get_interval_limits(retention)
        bounds = {
            "low": np.minimum(self._decode_numbers(low, limits), values),
            "high": np.maximum(self._decode_numbers(high, limits), values),
        }
        if self.date_format:
            return {name: self.convert_to_objects(bound) for name, bound in bounds.items()}
        return bounds

    def write_drawn_numbers(self, nodes: NodeIndices, draws: Numbers, retention: Numbers) -> None:
        """Stores standardized draws in the column's unit, within the limits of its intervals."""
        self.values[nodes] = self._decode_numbers(draws, self._get_interval_limits(retention))

    def write_levels(
        self,
        nodes: NodeIndices,
        probabilities: Float[np.ndarray, "cells candidates"],
        candidates: Int[np.ndarray, "#cells candidates"],
        allowed: Bool[np.ndarray, "cells candidates"],
    ) -> PredictionColumns:
        """Stores the most probable allowed level of the encoder, and returns its probability."""
        best = np.where(allowed, probabilities, -1).argmax(axis=1, keepdims=True)
        self.values[nodes] = self.level_indices[np.take_along_axis(candidates, best, axis=1)[:, 0]]
        return {"probability": np.take_along_axis(probabilities, best, axis=1)[:, 0]}

    def convert_to_objects(self, values: Numbers) -> Shaped[np.ndarray, " cells"]:
        """Returns some of the column's values as Python objects of the user's types."""
        codes, unique = pd.factorize(values)
        if self.levels is not None:
            return np.asarray(self.levels, object)[unique.astype(int)][codes]
        if self.date_format:
            return format_dates(unique, self.date_format).to_numpy(object)[codes]
        return np.array([*map(int if self.kind == "integer" else float, unique)], object)[codes]

    def build_column(self) -> Column:
        """Returns the imputed column."""
        given = None if self.column.given is None else self.column.given.where(~self.missing)
        return Column(
            self.column.name, self.kind, self.values, self.levels, given, self.date_format
        )


def build_imputed_table(table: Table, imputers: list[ColumnImputer]) -> Table:
    """Replaces the columns that were imputed.

    Args:
        table: The attributes.
        imputers: Those of some of its columns, after their values were written.

    Returns:
        A table with the same column order.
    """
    imputed = {imputer.column.name: imputer.build_column() for imputer in imputers}
    return Table(tuple(imputed.get(column.name, column) for column in table.columns))
