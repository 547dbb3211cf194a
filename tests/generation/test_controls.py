"""The `structure` table, wildcards, and kinds of graph that swaps must respect."""

import re

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxgraphgen as jgg
from jaxgraphgen.generation.groups import measure_group_mixing
from jaxgraphgen.generation.rewiring.pipeline import rewire_graph
from jaxgraphgen.generation.scenario import build_mixing_request
from jaxgraphgen.metrics.mixing import compute_mixing_matrix
from jaxgraphgen.metrics.statistics import compute_edge_overlap
from jaxgraphgen.report.heat_maps import build_heat_maps
from tests.generation.networks import (
    assert_simple_graph,
    draw_labeled_network,
    to_undirected_network,
)

KEY = jax.random.key(0)


def resolve(graph, scenario, nearest=False):
    return build_mixing_request(measure_group_mixing(graph), scenario, nearest)


def rewire(graph, scenario=None, nearest=False):
    """Rewires the real nodes, with the adjacency as a stub for a trained generator's counts."""
    request, rng = resolve(graph, scenario, nearest), np.random.default_rng(0)
    counts = graph.undirected_adjacency
    return rewire_graph(rng, graph, counts, request.feasible, controls=request.controls)


def generate_graph(graph, scenario, keep_ids):
    if keep_ids:
        return rewire(graph, scenario).graph
    return jgg.generate(KEY, jgg.fit_summary(KEY, graph), scenario=scenario).graph


def measure_clustering(graph):
    return nx.average_clustering(to_undirected_network(graph))


def measure_homophily(graph):
    return np.mean(np.equal(*graph.labels.codes[graph.edges].T))


def test_named_pair_overrides_wildcard_across_tables(departments):
    scenario = {"scale": {"Legal": {"*": 2, "Legal": 1}}, "edges": {"Other": {"Legal": 7}}}
    expected = compute_mixing_matrix(departments)
    expected[0, 1], expected[0, 2] = 7, 2 * expected[0, 2]
    np.testing.assert_array_equal(resolve(departments, scenario).feasible, expected)


def test_homophily_and_density_hold_beside_named_pair(departments):
    scenario = {"structure": {"homophily": 0.5, "density": 1.5}, "edges": {"Legal": {"Other": 9}}}
    mixing = resolve(departments, scenario).feasible
    assert mixing[0, 1] == 9 and mixing.sum() == round(1.5 * departments.num_edges)
    assert mixing.trace() == pytest.approx(mixing.sum() / 2, abs=0.5)


def test_held_degrees_limit_homophily_of_dominant_group(make_graph):
    # The 12 half-edges of b can join at most 12 of the 20 edges to a.
    graph = make_graph(nx.cycle_graph(20), ["a"] * 14 + ["b"] * 6)
    scenario = {"structure": {"homophily": 0.1, "degrees": "keep"}}
    with pytest.raises(jgg.InputError, match=r"from 0\.400 to 1\.000"):
        resolve(graph, scenario)
    assert resolve(graph, scenario, nearest=True).feasible.tolist() == [[8, 12], [0, 0]]


@pytest.mark.parametrize("scale", [{}, {"scale": {"*": {"*": 1.1}}}])
@pytest.mark.parametrize("name", ["homophily", "density"])
def test_printed_bounds_are_accepted(make_graph, name, scale):
    graph = make_graph(nx.gnm_random_graph(150, 7_001, seed=0), np.arange(150) % 2)
    with pytest.raises(jgg.InputError) as error:
        resolve(graph, {"structure": {name: 9 if name == "density" else 1}} | scale)
    high = float(re.search(r"to (\S+)\. ", str(error.value))[1])
    resolve(graph, {"structure": {name: high}} | scale)


@pytest.mark.parametrize(
    "structure, tolerance",
    [
        ({"density": 1.1}, 0.2),
        ({"clustering": 0.3}, 0.05),
        ({"homophily": 0.6, "degrees": "keep", "clustering": "keep"}, 0.05),
    ],
)
def test_map_keeps_long_paths_under_scenario(make_graph, structure, tolerance):
    network = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(7, 44))
    graph = make_graph(network, np.arange(len(network)) * 2 // len(network))
    generated = to_undirected_network(rewire(graph, {"structure": structure}).graph)
    actual, expected = map(nx.average_shortest_path_length, (generated, network))
    assert actual == pytest.approx(expected, rel=tolerance)


def test_requested_clustering_takes_priority_over_path_length(make_graph):
    lattice = nx.convert_node_labels_to_integers(nx.triangular_lattice_graph(7, 44))
    graph = make_graph(nx.DiGraph(list(lattice.edges)), ["a"] * len(lattice))
    generated = rewire(graph, {"structure": {"clustering": "keep"}}).graph
    assert measure_clustering(generated) == pytest.approx(measure_clustering(graph), rel=0.05)


def test_map_of_equal_components_keeps_long_paths(make_graph):
    network = nx.disjoint_union_all([nx.grid_2d_graph(4, 20)] * 4)
    generated = to_undirected_network(rewire(make_graph(network, ["a"] * 320)).graph)
    components = (generated.subgraph(nodes).copy() for nodes in nx.connected_components(generated))
    actual = np.mean([nx.average_shortest_path_length(component) for component in components])
    assert actual == pytest.approx((4 + 20) / 3, rel=0.05)


def test_clustering_of_bipartite_graph_is_rejected(make_graph):
    with pytest.raises(jgg.InputError, match=r"from 0\.000 to 0\.000"):
        resolve(make_graph(nx.cycle_graph(10), ["a"] * 10), {"structure": {"clustering": 0.2}})


@pytest.mark.parametrize("keep_ids", [False, True])
def test_homophily_changes_with_degrees_and_clustering_held(departments, keep_ids):
    scenario = {"structure": {"homophily": 0.6, "degrees": "keep", "clustering": "keep"}}
    generated = generate_graph(departments, scenario, keep_ids)
    assert measure_homophily(generated) == pytest.approx(0.6, abs=0.005)
    assert measure_clustering(generated) == pytest.approx(measure_clustering(departments), rel=0.05)
    unchanged = departments if keep_ids else generate_graph(departments, None, keep_ids)
    order = slice(None) if keep_ids else np.argsort(generated.degrees)
    expected = unchanged.degrees if keep_ids else np.sort(unchanged.degrees)
    np.testing.assert_array_equal(generated.degrees[order], expected)


@pytest.mark.parametrize("keep_ids", [False, True])
@pytest.mark.parametrize("factor", [0.5, 1.25])
def test_clustering_changes_with_mixing_held(departments, factor, keep_ids):
    clustering = factor * measure_clustering(departments)
    generated = generate_graph(departments, {"structure": {"clustering": clustering}}, keep_ids)
    assert measure_clustering(generated) == pytest.approx(clustering, rel=0.05)
    assert (compute_mixing_matrix(generated) == compute_mixing_matrix(departments)).all()


@given(draw_labeled_network(), st.sampled_from([0.2, 0.5, 0.8]))
def test_held_degrees_are_kept_or_reported(make_graph, labeled_network, homophily):
    graph = make_graph(*labeled_network)
    scenario = {"structure": {"homophily": homophily, "degrees": "keep"}}
    result = rewire(graph, scenario, nearest=True)
    assert_simple_graph(result.graph)
    assert (compute_mixing_matrix(result.graph) == resolve(graph, scenario, True).feasible).all()
    is_reported = any("degrees changed" in note for note in result.notes)
    assert is_reported != np.array_equal(result.graph.degrees, graph.degrees)


def test_report_sets_controls_beside_delivery_and_merges_equal_heat_maps(departments):
    summary = jgg.fit_summary(KEY, departments)
    plain, steered = (
        jgg.generate(KEY, summary, scenario=scenario)
        for scenario in (None, {"structure": {"homophily": 0.7}})
    )
    assert steered.report["controls"]["homophily"] == pytest.approx(
        {
            "original": measure_homophily(departments),
            "requested": 0.7,
            "delivered": measure_homophily(steered.graph),
        }
    )
    assert [len(build_heat_maps(result.report).cells_by_title) for result in (plain, steered)] == [
        1,
        2,
    ]


@pytest.mark.parametrize("keep_ids", [False, True])
@pytest.mark.parametrize("scenario", [None, {"structure": {"density": 1.3}}])
def test_acyclic_graph_stays_acyclic(make_graph, departments, scenario, keep_ids):
    ranks = np.random.default_rng(0).permutation(240)
    network = nx.DiGraph()
    network.add_nodes_from(range(240))
    network.add_edges_from(
        sorted(edge, key=ranks.__getitem__) for edge in departments.edges.tolist()
    )
    graph = make_graph(network, departments.labels)
    generated = generate_graph(graph, scenario, keep_ids)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(generated.adjacency))
    assert (compute_mixing_matrix(generated) == resolve(graph, scenario).feasible).all()


def test_members_move_between_cliques_of_one_size(make_graph):
    network = nx.disjoint_union_all([nx.complete_graph(3), nx.complete_graph(5)] * 20)
    graph = make_graph(network, np.random.default_rng(0).choice(["a", "b"], 160))
    result = rewire(graph)
    assert compute_edge_overlap(graph, result.graph) <= result.overlap_cap < 0.4
    assert (result.graph.degrees == graph.degrees).all() and measure_clustering(result.graph) == 1
    assert (compute_mixing_matrix(result.graph) == compute_mixing_matrix(graph)).all()
