"""The cells of the mixing heat maps. The templates render them as SVG."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxgraphgen.report.matrix_encoding import decode_matrix
from jaxgraphgen.report.schemas import GraphPairReport
from jaxgraphgen.report.tables import find_changed_pairs, get_graph_titles
from jaxgraphgen.report.text_formatting import format_number

# More groups would make the axis labels too small to read.
_MAX_GROUPS = 24


class HeatMapCell(NamedTuple):
    """A non-zero cell. `text` is its formatted edge count, and `intensity` is in [0, 1]."""

    row: int
    column: int
    text: str
    intensity: float


@dataclass(frozen=True)
class HeatMaps:
    """Heat maps of the same groups, on a common colour scale.

    Attributes:
        labels: The names of the displayed groups, which index rows and columns.
        total_group_count: The number of groups, including those that are not displayed.
        cells_by_title: The non-zero cells of each heat map.
    """

    labels: list[str]
    total_group_count: int
    cells_by_title: dict[str, list[HeatMapCell]]


def build_heat_maps(report: GraphPairReport) -> HeatMaps:
    """Build a heat map for each of a report's mixing matrices; for `generate`, equal ones share it.

    Args:
        report: From `generate`, or from `compare` on two labelled graphs.

    Returns:
        Heat maps of up to `_MAX_GROUPS` groups: those that a scenario changes, then those with
        the most edges. An undirected graph's are symmetric.
    """
    mixing = report["mixing"]
    assert mixing is not None
    observed, requested, delivered = map(
        decode_matrix, (mixing["observed"], mixing["requested"], mixing["delivered"])
    )
    if report["job"] == "compare":
        titles, matrices = list(get_graph_titles(report)), [observed, delivered]
    else:
        titles, matrices = ["Observed"], [observed]
        for title, matrix in (("requested", requested), ("delivered", delivered)):
            if np.array_equal(matrix, matrices[-1]):
                titles[-1] += f" = {title}"
            else:
                titles.append(title.capitalize())
                matrices.append(matrix)
    volumes = np.sum([matrix.sum(axis=axis) for matrix in matrices for axis in (0, 1)], axis=0)
    changed_pairs = find_changed_pairs(observed, requested)
    by_priority = [group for pair in changed_pairs for group in pair]
    by_priority += np.argsort(-volumes, kind="stable").tolist()
    groups = sorted(list(dict.fromkeys(by_priority))[:_MAX_GROUPS])
    counts = np.array([matrix[np.ix_(groups, groups)] for matrix in matrices])
    if not report["directed"]:
        counts += np.triu(counts, 1).swapaxes(1, 2)
    # The square root keeps small counts visible beside a dominant diagonal.
    intensities = np.sqrt(counts / (counts.max(initial=0) or 1)).round(2)
    cells_by_title = {
        title: [
            HeatMapCell(row, column, format_number(round(count, 1)), float(intensity[row, column]))
            for (row, column), count in np.ndenumerate(matrix)
            if count
        ]
        for title, matrix, intensity in zip(titles, counts, intensities, strict=True)
    }
    labels = mixing["labels"]
    return HeatMaps([labels[group] for group in groups], len(labels), cells_by_title)
