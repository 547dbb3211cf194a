"""Comparing the distribution of one column, without disclosing a value of the original."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from jaxgraphgen.attributes import Column
from jaxgraphgen.dates import SECONDS_PER_DAY, DateFormat, format_dates
from jaxgraphgen.metrics.columns import MIN_ROW_COUNT, Values, compute_ks_distance
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE
from jaxgraphgen.report.schemas.columns import ColumnComparison, ValuePair
from jaxgraphgen.report.text_formatting import format_compact_number

# More bins or categories show more detail, but leave fewer rows in each and crowd a chart.
_MAX_BIN_COUNT = 24
_MAX_NAMED_LEVELS = 12
# The bins span the values without this fraction of each tail, which the open outer bins hold.
_TAIL_FRACTION = 0.005
# Bins are logarithmic if the upper tail is this many times as long as the lower one.
_MIN_LOG_SKEW = 8
_ROUND_FACTORS = np.array([1, 2, 5, 10])
# The widths in seconds that bins of dates may have, from a second to about a thousand years.
_DATE_STEPS = np.array(
    [1, 10, 60, 600, 3600, 3 * 3600, 6 * 3600]
    + [SECONDS_PER_DAY * days for days in (1, 2, 7, 14, 28, 91, 182, 364, 1820, 36_400, 364_000)]
)
# Dates have up to twice as many bins, but with about this many rows in each.
_MIN_ROWS_PER_DATE_BIN = 10
# A generated CSV file has an apostrophe before a category that looks like a formula.
_ESCAPED_FORMULA_PATTERN = r"^'+(\s*[=+\-@])"
_OTHER_LEVELS = "(other)"


def align_columns(original: Column, generated: Column) -> tuple[Column, Column] | None:
    """Give two columns one encoding, since two files may be inferred to have different kinds.

    Args:
        original, generated: Columns of the same name.

    Returns:
        Two columns of numbers, or two with the same levels, by descending frequency in both. None
        if one is free text or empty, or only one has numbers.
    """
    columns = original, generated
    if any(column.kind == "text" or not column.known.any() for column in columns):
        return None
    if original.levels is None and generated.levels is None:
        return columns
    if original.kind == generated.kind == "boolean":
        return original, replace(generated, levels=original.levels)
    if original.levels is None or generated.levels is None:
        return None
    names = [
        levels.astype("str").str.replace(_ESCAPED_FORMULA_PATTERN, r"\1", regex=True)
        for levels in (original.levels, generated.levels)
    ]
    codes, levels = pd.factorize(names[0].append(names[1]))
    level_codes = np.split(codes, [len(names[0])])
    counts = np.bincount(codes, np.concatenate(list(map(_count_levels, columns))))
    order = np.argsort(-counts, kind="stable")
    ranks = np.argsort(order)
    first, second = (
        Column(
            original.name,
            "category",
            np.append(ranks[codes], np.nan)[np.nan_to_num(column.values, nan=-1).astype(int)],
            levels[order],
        )
        for column, codes in zip(columns, level_codes, strict=True)
    )
    return first, second


def compare_columns(
    original: Column, generated: Column, is_shared: bool = True
) -> ColumnComparison:
    """Compare the distributions of two columns.

    Args:
        original, generated: A result of `align_columns`.
        is_shared: Whether the bins and their labels must depend on no rare value of `original`.

    Returns:
        The comparison.
    """
    columns = original, generated
    samples = [column.values[column.known] for column in columns]
    medians: list[float | None] = [None, None]
    if original.levels is None:
        edges, labels = _choose_bins(samples[1 if is_shared else 0], original)
        counts = [np.bincount(edges.searchsorted(s, "right"), None, len(labels)) for s in samples]
        distance = compute_ks_distance(*samples)
        if original.kind != "date" and len(samples[0]) >= MIN_ROW_COUNT:
            medians = [round_significant(np.median(sample)) for sample in samples]
    else:
        counts = list(map(_count_levels, columns))
        distance = np.abs(counts[0] / len(samples[0]) - counts[1] / len(samples[1])).sum() / 2
        is_disclosable = (counts[0] >= MIN_ANONYMITY_SET_SIZE) & (counts[1] > 0)
        named = np.flatnonzero(is_disclosable | (not is_shared))[:_MAX_NAMED_LEVELS]
        labels = [*map(str, original.levels[named]), _OTHER_LEVELS]
        counts = [np.append(count[named], count.sum() - count[named].sum()) for count in counts]
        if counts[0][-1] == counts[1][-1] == 0:
            labels, counts = labels[:-1], [count[:-1] for count in counts]
    return {
        "name": original.name,
        "kind": original.kind,
        "distance": float(distance),
        "bins": labels,
        "original": (counts[0] / len(samples[0])).round(4).tolist(),
        "generated": (counts[1] / len(samples[1])).round(4).tolist(),
        "missing": build_value_pair(*(round(float(1 - c.known.mean()), 4) for c in columns)),
        "median": build_value_pair(*medians),
    }


def build_value_pair(original: float | None, generated: float | None) -> ValuePair:
    """Return one figure of both tables as a record of the report."""
    return {"original": original, "generated": generated}


def round_significant(value: float, digit_count: int = 3) -> float:
    """Return `value` rounded to `digit_count` significant digits."""
    return float(f"{value:.{digit_count}g}")


def _count_levels(column: Column) -> np.ndarray:
    assert column.levels is not None
    return np.bincount(column.values[column.known].astype(int), minlength=len(column.levels))


def _choose_bins(values: Values, column: Column) -> tuple[Values, list[str]]:
    """Return round inner edges for the bulk of `values`, and one more label than edges."""
    tail = min(max(_TAIL_FRACTION, MIN_ANONYMITY_SET_SIZE / len(values)), 0.5)
    low, median, high = np.quantile(values, [tail, 0.5, 1 - tail], method="nearest")
    min_step = (high - low) / _MAX_BIN_COUNT
    if column.date_format is not None:
        bin_count = np.clip(len(values) // _MIN_ROWS_PER_DATE_BIN, 1, 2 * _MAX_BIN_COUNT)
        return _choose_date_bins(low, high, bin_count, column.date_format)
    is_integral = bool((values % 1 == 0).all())
    is_skewed = low >= 0 and high - median > _MIN_LOG_SKEW * (median - low)
    if is_skewed and not (is_integral and min_step <= 1):
        positive_low = max(low, np.quantile(values[values > 0], tail, method="nearest"))
        exponents = np.arange(np.floor(np.log10(positive_low)), np.log10(high) + 1)
        factors = _ROUND_FACTORS[: 3 if 3 * len(exponents) <= _MAX_BIN_COUNT else 1]
        edges = np.outer(10**exponents, factors).ravel()
        edges = edges[(edges > low) & (edges <= high)]
    else:
        min_step = max(min_step, is_integral) or 1
        steps = _ROUND_FACTORS * 10 ** np.floor(np.log10(min_step))
        step = steps[steps >= min_step][0]
        edges = step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1)
    edges = np.unique([round_significant(edge, 12) for edge in edges])
    if not len(edges):
        return edges, ["all"]
    names = list(map(format_compact_number, edges))
    inner_labels = [
        name if is_integral and width == 1 else f"{name} to {next_name}"
        for (name, next_name), width in zip(pairwise(names), np.diff(edges), strict=True)
    ]
    return edges, [f"< {names[0]}", *inner_labels, f"≥ {names[-1]}"]


def _choose_date_bins(
    low: float, high: float, bin_count: int, date_format: DateFormat
) -> tuple[Values, list[str]]:
    """Return inner edges, and labels that give the start of each bin in the column's clock."""
    min_step = max((high - low) / bin_count, date_format.resolution)
    step = _DATE_STEPS.take(_DATE_STEPS.searchsorted(min_step), mode="clip")
    offset = date_format.utc_offset
    edges = step * np.arange((low + offset) // step + 1, (high + offset) // step + 1) - offset
    if not len(edges):
        return edges, ["all"]
    pattern = "%Y-%m-%d" + " %H:%M" * int(step < SECONDS_PER_DAY) + ":%S" * int(step < 60)
    pattern = pattern.removeprefix("%Y-%m-%d ") if date_format.is_time_of_day else pattern
    names = format_dates(edges, DateFormat(pattern=pattern, utc_offset=offset)).tolist()
    return edges, [f"< {names[0]}", *names[:-1], f"≥ {names[-1]}"]
