"""The geometry of the line and bar charts. The templates render it as SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from jaxgraphgen.completion.evaluation import AccuracyByDegree, CalibrationCurve
from jaxgraphgen.report.schemas.columns import ColumnComparison
from jaxgraphgen.report.schemas.comparison import HistogramPair
from jaxgraphgen.report.schemas.generation import TrainingCurve
from jaxgraphgen.report.text_formatting import format_number

# The plot area, in SVG units; the template adds margins for the axes.
PLOT_WIDTH, PLOT_HEIGHT = 380, 190
# More tick labels would overlap at that size.
_MAX_CATEGORY_TICKS = 8
_AXIS_CHARACTERS = 50
_MIN_TICK_CHARACTERS = 4
_TARGET_TICK_INTERVALS = 5
# Keeps a bound that is exactly on a tick from being rounded to the next tick.
_TICK_EPSILON = 1e-9
# About one point for each SVG unit; more would only enlarge the file.
_MAX_CURVE_POINTS = 300
# Each of a category's two bars takes this fraction of its width, which leaves a gap between pairs.
_BAR_WIDTH_FRACTION = 0.4
# In SVG units; keeps a chart of few categories from becoming solid blocks.
_MAX_BAR_WIDTH = 36

_Values = Sequence[float | None]
_SeriesStyle = Literal["baseline", "primary", "reference"]


@dataclass(frozen=True)
class Axis:
    """A chart axis.

    Attributes:
        normalize: Maps a data value to its position along the axis, in [0, 1].
        ticks: The normalised position and the label of each tick.
    """

    title: str
    normalize: Callable[[float], float]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Series:
    """A data series.

    Attributes:
        style: Its CSS class.
        points: (x, y, tooltip), in SVG units from the top left of the plot area.
    """

    name: str
    style: _SeriesStyle
    points: list[tuple[float, float, str]]


@dataclass(frozen=True)
class Chart:
    """A line chart, or a grouped bar chart if `bar_width` (in SVG units) is set."""

    title: str
    x_axis: Axis
    y_axis: Axis
    series: list[Series]
    bar_width: float | None = None


def build_degree_chart(histograms: HistogramPair, graph_titles: tuple[str, str]) -> Chart:
    """Plot two degree distributions.

    Args:
        histograms: A report's degree histograms.
        graph_titles: The legend's names for the two graphs.

    Returns:
        A line chart with a logarithmic y axis, so that hubs are visible. Empty bins are omitted.
    """
    start = int(np.argmax(np.add(histograms["original"], histograms["generated"]) > 0))
    bin_names = [_format_integer_range(*bounds) for bounds in pairwise(histograms["bins"][start:])]
    original, generated = (
        [fraction or None for fraction in fractions[start:]]
        for fractions in (histograms["original"], histograms["generated"])
    )
    min_fraction = min(filter(None, original + generated), default=1)
    x_axis = _build_category_axis("Degree", bin_names)
    y_axis = _build_log_fraction_axis("Fraction of nodes", min_fraction)
    series = _build_series_pair(
        x_axis, y_axis, bin_names, graph_titles, (original, generated), _format_fraction
    )
    return Chart("Degree", x_axis, y_axis, series)


def build_clustering_chart(histograms: HistogramPair, graph_titles: tuple[str, str]) -> Chart:
    """Plot two distributions of the local clustering coefficient.

    Args:
        histograms: A report's clustering histograms, on bins of equal width.
        graph_titles: The legend's names for the two graphs.

    Returns:
        A bar chart with linear axes.
    """
    bin_edges, fractions = histograms["bins"], (histograms["original"], histograms["generated"])
    bin_names = [f"{low:.2g}–{high:.2g}" for low, high in pairwise(bin_edges)]
    x_axis = _build_linear_axis("Local clustering", bin_edges[0], bin_edges[-1], format_number)
    y_axis = _build_linear_axis("Fraction of nodes", 0, max(map(max, fractions)), _format_fraction)
    bin_axis = _build_category_axis("", bin_names)
    series = _build_series_pair(
        bin_axis, y_axis, bin_names, graph_titles, fractions, _format_fraction
    )
    return Chart("Clustering", x_axis, y_axis, series, _compute_bar_width(len(bin_names)))


def build_distribution_chart(column: ColumnComparison, graph_titles: tuple[str, str]) -> Chart:
    """Plot two distributions of a column.

    Args:
        column: From a report's "attributes" or "events".
        graph_titles: The legend's names for the two graphs.

    Returns:
        A line chart for dates, and otherwise a bar chart. A range's tick is its lower bound.
    """
    bin_names, fractions = column["bins"], (column["original"], column["generated"])
    is_nominal = column["kind"] in ("category", "boolean")
    max_length = max(_AXIS_CHARACTERS // len(bin_names), _MIN_TICK_CHARACTERS)
    ticks = [
        name.partition(" to ")[0] if not is_nominal else _truncate_text(name, max_length)
        for name in bin_names
    ]
    tick_count = _AXIS_CHARACTERS // (max(map(len, ticks)) + 2 * (not is_nominal))
    x_axis = _build_category_axis("", ticks, tick_count)
    y_axis = _build_linear_axis("Fraction", 0, max(map(max, fractions)), _format_fraction)
    series = _build_series_pair(
        x_axis, y_axis, bin_names, graph_titles, fractions, _format_fraction
    )
    bar_width = None if column["kind"] == "date" else _compute_bar_width(len(bin_names))
    return Chart(column["name"], x_axis, y_axis, series, bar_width)


def _truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def build_training_charts(curves: Mapping[str, TrainingCurve]) -> list[Chart]:
    """Plot a model's training curves.

    Args:
        curves: A report's "learning" section.

    Returns:
        A line chart for each non-empty curve, subsampled to at most `_MAX_CURVE_POINTS` points.
    """
    charts = []
    for title, curve in curves.items():
        stride = max(math.ceil(len(curve["step"]) / _MAX_CURVE_POINTS), 1)
        steps, values = curve["step"][::stride], curve["value"][::stride]
        if not values:
            continue
        # A shorter axis would have ticks at fractions of a step.
        max_step = max(*steps, _TARGET_TICK_INTERVALS)
        x_axis = _build_linear_axis("Training step", 0, max_step, format_number)
        y_axis = _build_linear_axis("", min(values), max(values), lambda value: f"{value:z.4g}")
        series = _build_series("", "primary", x_axis, y_axis, steps, values)
        charts.append(Chart(title, x_axis, y_axis, [series]))
    return charts


def build_calibration_chart(curve: CalibrationCurve) -> Chart:
    """Plot a reliability diagram.

    Args:
        curve: A completion report's "calibration" section.

    Returns:
        A line chart of observed against predicted probability, with the diagonal for reference.
    """
    x_axis = _build_linear_axis("Stated probability", 0, 1, _format_fraction)
    y_axis = _build_linear_axis("Fraction correct", 0, 1, _format_fraction)
    predicted, observed = curve["predicted"], curve["observed"]
    tooltips = [f"{count:,} predictions" for count in curve["count"]]
    series = [
        _build_series("Perfect", "reference", x_axis, y_axis, [0, 1], [0, 1]),
        _build_series(
            "Held-out predictions", "primary", x_axis, y_axis, predicted, observed, tooltips
        ),
    ]
    return Chart("Calibration", x_axis, y_axis, series)


def build_accuracy_by_degree_chart(accuracy: AccuracyByDegree) -> Chart:
    """Plot held-out accuracy against degree.

    Args:
        accuracy: A completion report's "by_degree" section, with at least one bin.

    Returns:
        A bar chart of the scores without and with the graph. Its y axis includes 0.
    """
    scores = accuracy["ignoring_graph"], accuracy["with_graph"]
    y_values = [0, *(score for score in scores[0] + scores[1] if score is not None)]
    direction = "lower" if accuracy["measure"].endswith("RMSE") else "higher"
    y_title = f"{accuracy['measure']} ({direction} is better)"
    x_axis = _build_category_axis("Degree", accuracy["degrees"])
    y_axis = _build_linear_axis(y_title, min(y_values), max(y_values), format_number)
    bin_names = [
        f"degree {degree_range} ({node_count:,} nodes)"
        for degree_range, node_count in zip(accuracy["degrees"], accuracy["nodes"], strict=True)
    ]
    series = _build_series_pair(
        x_axis, y_axis, bin_names, ("Ignoring the graph", "With the graph"), scores, format_number
    )
    return Chart("Accuracy by degree", x_axis, y_axis, series, _compute_bar_width(len(bin_names)))


def _build_linear_axis(
    title: str, low: float, high: float, format_tick: Callable[[float], str]
) -> Axis:
    """An axis that covers [low, high], with a tick step of 1, 2 or 5 times a power of ten."""
    min_step = ((high - low) or abs(high) or 1) / _TARGET_TICK_INTERVALS
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= min_step)
    first_tick = math.floor(low / step + _TICK_EPSILON)
    interval_count = max(math.ceil(high / step - _TICK_EPSILON) - first_tick, 1)
    ticks = [
        (index / interval_count, format_tick((first_tick + index) * step))
        for index in range(interval_count + 1)
    ]
    return Axis(title, lambda value: (value / step - first_tick) / interval_count, ticks)


def _build_log_fraction_axis(title: str, min_fraction: float) -> Axis:
    """A logarithmic axis that covers [min_fraction, 1], with a tick at each power of ten."""
    decade_count = max(math.ceil(-math.log10(min_fraction)), 1)
    ticks = [
        (1 - decade / decade_count, _format_fraction(10.0**-decade))
        for decade in range(decade_count + 1)
    ]
    return Axis(title, lambda value: 1 + math.log10(value) / decade_count, ticks)


def _build_category_axis(
    title: str, category_names: Sequence[str], max_tick_count: int = _MAX_CATEGORY_TICKS
) -> Axis:
    """An axis whose data values are indices into `category_names`."""

    def normalize_index(index: float) -> float:
        return (index + 0.5) / len(category_names)

    stride = max(math.ceil(len(category_names) / max(max_tick_count, 1)), 1)
    ticks = [(normalize_index(index), name) for index, name in enumerate(category_names)]
    return Axis(title, normalize_index, ticks[::stride])


def _build_series(
    name: str,
    style: _SeriesStyle,
    x_axis: Axis,
    y_axis: Axis,
    x_values: Sequence[float],
    y_values: _Values,
    tooltips: Sequence[str] = (),
) -> Series:
    points = [
        (
            round(PLOT_WIDTH * x_axis.normalize(x), 1),
            round(PLOT_HEIGHT * (1 - y_axis.normalize(y)), 1),
            tooltip,
        )
        for x, y, tooltip in zip(x_values, y_values, tooltips or [""] * len(x_values), strict=True)
        if y is not None
    ]
    return Series(name, style, points)


def _build_series_pair(
    x_axis: Axis,
    y_axis: Axis,
    category_names: Sequence[str],
    series_names: tuple[str, str],
    series_values: tuple[_Values, _Values],
    format_value: Callable[[float], str],
) -> list[Series]:
    """A baseline series and a primary series, each with a value for every category."""
    styles: tuple[_SeriesStyle, ...] = ("baseline", "primary")
    indices, series = range(len(category_names)), []
    for name, values, style in zip(series_names, series_values, styles, strict=True):
        tooltips = [
            f"{name}, {category}: {format_value(value or 0)}"
            for category, value in zip(category_names, values, strict=True)
        ]
        series.append(_build_series(name, style, x_axis, y_axis, indices, values, tooltips))
    return series


def _compute_bar_width(category_count: int) -> float:
    return round(min(_BAR_WIDTH_FRACTION * PLOT_WIDTH / category_count, _MAX_BAR_WIDTH), 1)


def _format_fraction(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"


def _format_integer_range(low: float, high: float) -> str:
    """The integers in [low, high), as "3" or "3–5"."""
    first, last = math.ceil(low), math.ceil(high) - 1
    return f"{first}" if last <= first else f"{first}–{last}"
