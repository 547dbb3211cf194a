"""The geometry of a node-link drawing of a graph. The templates render it as SVG."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int, Shaped
from scipy import sparse

from jaxgraphgen.graph import Graph
from jaxgraphgen.report.force_layout import Positions, compute_force_layout

# In SVG units.
CANVAS_WIDTH, CANVAS_HEIGHT = 900, 560
_CANVAS_MARGIN = 14

_PALETTE = (
    *("#3b6fd4", "#f08c2e", "#2fa37a", "#d6456b", "#8a5cd0", "#d9b710"),
    *("#25b3cf", "#9a6238", "#ef8fc4", "#7fb63a", "#27408b", "#b3261e"),
)
_FALLBACK_COLOR = "#9aa3af"

# Larger drawings are illegible, enlarge the page, and take quadratic time to lay out.
_MAX_NODES = 500
_MAX_EDGES = 4000
# Many short walks reach every large group, where a few long ones would stay in the densest.
_SAMPLING_WALK_LENGTH = 14
# The largest ratio between the scales of the two axes: more fills the canvas, but distorts.
_MAX_ANISOTROPY = 1.5
# Prevents division by zero for collinear nodes.
_MIN_EXTENT = 1e-6
# The radius at the mean degree is this over the square root of the node count, which keeps the
# total area constant, but within bounds (in SVG units) that keep nodes visible and apart.
_RADIUS_SCALE = 75
_BASE_RADIUS_BOUNDS = (3.5, 9)
# The radius grows sublinearly with the degree, within bounds, so that hubs do not hide other nodes.
_RADIUS_DEGREE_EXPONENT = 0.4
_RADIUS_FACTOR_BOUNDS = (0.6, 2.2)


@dataclass(frozen=True)
class Drawing:
    """A drawing in SVG units. It contains no node ids.

    Attributes:
        edge_path: SVG path data, with a line segment for each edge.
        circles_by_color: The (x, y, radius) of the nodes of each colour.
        legend: The group name and the colour of each entry.
        caption: How many of the nodes and edges are drawn.
    """

    edge_path: str
    circles_by_color: dict[str, list[list[float]]]
    legend: list[tuple[str, str]]
    caption: str


def assign_group_colors(graphs: Sequence[Graph]) -> dict[str, str]:
    """Assign the palette's colours to the largest groups.

    Args:
        graphs: The graphs of one page, in which a group must have the same colour.

    Returns:
        A hex colour for each of the largest groups, by name, in descending order of size.
    """
    node_counts: Counter[str] = Counter()
    for graph in graphs:
        if graph.labels is not None:
            for name, node_count in graph.labels.value_counts().items():
                node_counts[str(name)] += node_count
    names = [name for name, _ in node_counts.most_common()]
    return dict(zip(names, _PALETTE, strict=False))


def draw_graph(graph: Graph, group_colors: Mapping[str, str]) -> Drawing:
    """Lay out a graph, or a random-walk sample of one with more than `_MAX_NODES` nodes.

    Args:
        graph: Its direction and weights are ignored.
        group_colors: From `assign_group_colors`. Other nodes of a labelled graph are grey.

    Returns:
        The drawing, which is the same for the same graph.
    """
    nodes = _sample_nodes(graph.undirected_adjacency)
    adjacency = graph.undirected_adjacency[nodes][:, nodes]
    positions = _fit_to_canvas(compute_force_layout(adjacency))
    edges = np.column_stack(sparse.triu(adjacency).coords)
    drawn_edges = np.random.default_rng(0).permutation(edges)[:_MAX_EDGES]
    segments = positions[drawn_edges].reshape(-1, 4).tolist()
    node_colors, legend = _color_nodes(graph, nodes, group_colors)
    circles = np.column_stack([positions, _compute_radii(graph.degrees[nodes])])
    return Drawing(
        edge_path="".join("M{} {} {} {}".format(*segment) for segment in segments),
        circles_by_color={
            color: circles[node_colors == color].tolist() for color in sorted(set(node_colors))
        },
        legend=legend,
        caption=_format_caption(len(nodes), graph.num_nodes, len(drawn_edges), len(edges)),
    )


def _sample_nodes(adjacency: sparse.csr_array) -> Int[np.ndarray, " sampled"]:
    """Up to `_MAX_NODES` nodes, from random walks: a uniform sample would have few edges."""
    if adjacency.shape[0] <= _MAX_NODES:
        return np.arange(adjacency.shape[0])
    indptr, indices = adjacency.indptr, adjacency.indices
    non_isolated = np.flatnonzero(np.diff(indptr))
    if len(non_isolated) <= _MAX_NODES:
        return non_isolated
    rng = random.Random(0)
    visited: set[int] = set()
    for node in np.random.default_rng(0).choice(non_isolated, _MAX_NODES, replace=False).tolist():
        for _ in range(min(_SAMPLING_WALK_LENGTH, _MAX_NODES - len(visited))):
            visited.add(node)
            node = int(indices[rng.randrange(indptr[node], indptr[node + 1])])
    return np.array(sorted(visited))


def _fit_to_canvas(positions: Positions) -> Int[np.ndarray, "nodes 2"]:
    """Rotate the first principal axis to the horizontal, then scale and centre on the canvas."""
    positions = positions - positions.mean(axis=0)
    positions = positions @ np.linalg.eigh(positions.T @ positions).eigenvectors[:, ::-1]
    extent = np.ptp(positions, axis=0)
    inner_size = np.array([CANVAS_WIDTH, CANVAS_HEIGHT]) - 2 * _CANVAS_MARGIN
    scale = inner_size / np.maximum(extent, _MIN_EXTENT)
    scale = np.minimum(scale, _MAX_ANISOTROPY * scale.min())
    centered = positions - positions.min(axis=0) - extent / 2
    return np.rint(centered * scale + inner_size / 2 + _CANVAS_MARGIN).astype(int)


def _compute_radii(degrees: Int[np.ndarray, " nodes"]) -> Float[np.ndarray, " nodes"]:
    base_radius = np.clip(_RADIUS_SCALE / np.sqrt(len(degrees)), *_BASE_RADIUS_BOUNDS)
    factors = ((degrees + 1) / (degrees.mean() + 1)) ** _RADIUS_DEGREE_EXPONENT
    return (base_radius * np.clip(factors, *_RADIUS_FACTOR_BOUNDS)).round(1)


def _color_nodes(
    graph: Graph, nodes: Int[np.ndarray, " sampled"], group_colors: Mapping[str, str]
) -> tuple[Shaped[np.ndarray, " sampled"], list[tuple[str, str]]]:
    """Each node's hex colour, and the legend entries of the colours in use."""
    if graph.labels is None:
        return np.full(len(nodes), _PALETTE[0]), []
    colors = [group_colors.get(str(name), _FALLBACK_COLOR) for name in graph.labels.categories]
    # An unlabelled node's code, -1, selects the last entry.
    node_colors = np.array([*colors, _FALLBACK_COLOR])[graph.labels.codes[nodes]]
    legend = [*group_colors.items(), ("all others", _FALLBACK_COLOR)]
    return node_colors, [(name, color) for name, color in legend if color in node_colors]


def _format_caption(
    drawn_node_count: int, node_count: int, drawn_edge_count: int, induced_edge_count: int
) -> str:
    if drawn_node_count == node_count:
        caption = f"All {node_count:,} nodes."
    else:
        caption = f"A random-walk sample of {drawn_node_count:,} of the {node_count:,} nodes."
    if drawn_edge_count < induced_edge_count:
        caption += (
            f" {drawn_edge_count:,} of the {induced_edge_count:,} edges among them are drawn."
        )
    return caption + " Larger dots have more neighbours."
