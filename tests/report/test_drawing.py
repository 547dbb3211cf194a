"""Node sampling and layout in the drawing of a graph."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

import jaxgraphgen as jgg
from jaxgraphgen.report.drawing import CANVAS_HEIGHT, CANVAS_WIDTH, assign_group_colors, draw_graph


def draw_circles_by_group(network, labels):
    graph = replace(jgg.from_networkx(network), labels=pd.Categorical(labels))
    drawing = draw_graph(graph, assign_group_colors([graph]))
    return [np.array(circles) for circles in drawing.circles_by_color.values()]


def test_draw_graph_samples_adjacent_nodes_of_large_graph():
    drawing = draw_graph(jgg.from_networkx(nx.grid_2d_graph(60, 60)), {})
    (circles,) = map(np.array, drawing.circles_by_color.values())
    assert len(circles) == 500 and "500 of the 3,600" in drawing.caption
    assert drawing.edge_path.count("M") > 500
    assert (circles[:, :2] > 0).all() and (circles[:, :2] < [CANVAS_WIDTH, CANVAS_HEIGHT]).all()


def test_draw_graph_samples_both_dense_and_sparse_groups():
    dense, sparse = nx.gnm_random_graph(1000, 20_000, 0), nx.gnm_random_graph(1000, 2000, 0)
    labels = ["dense"] * 1000 + ["sparse"] * 1000
    groups = draw_circles_by_group(nx.disjoint_union(dense, sparse), labels)
    assert min(map(len, groups)) > 150 and len(groups) == 2


def test_force_layout_separates_communities():
    groups = draw_circles_by_group(nx.barbell_graph(15, 0), ["a"] * 15 + ["b"] * 15)
    left, right = sorted(circles[:, 0].tolist() for circles in groups)
    assert max(left) < min(right)
