import networkx as nx
import numpy as np
import pytest

from jaxgraphgen import InputError
from jaxgraphgen.generation.groups import measure_group_mixing
from jaxgraphgen.generation.scenario import build_mixing_request
from jaxgraphgen.metrics.mixing import compute_mixing_matrix

MARKOV_TABLE = {
    "labels": ["Trading", "Legal", "Other"],
    "initial": [0.05, 0.05, 0.9],
    "transition": [[0.9, 0.1, 0], [0.1, 0.6, 0.3], [0.03, 0.02, 0.95]],
    "steps": 3,
}


def test_scale_and_edges_tables_change_only_listed_pairs(departments):
    expected = compute_mixing_matrix(departments)
    expected[0, 2] *= 2
    request = build_mixing_request(
        measure_group_mixing(departments), {"scale": {"Trading": {"Legal": 2}}}
    )
    np.testing.assert_array_equal(request.requested, expected)
    expected[0, 2] = 400
    request = build_mixing_request(
        measure_group_mixing(departments), {"Edges": {"legal": {"TRADING": 400}}}
    )
    np.testing.assert_array_equal(request.requested, expected)


def test_table_name_is_source_group_in_directed_graph(make_graph):
    graph = make_graph(nx.DiGraph([(0, 1), (2, 3), (1, 2), (3, 0)]), list("aabb"))
    request = build_mixing_request(measure_group_mixing(graph), {"edges": {"b": {"a": 4}}})
    assert request.requested.tolist() == [[1, 1], [4, 1]]


def test_markov_table_requests_expected_transition_counts(departments):
    initial, transition = np.array(MARKOV_TABLE["initial"]), np.array(MARKOV_TABLE["transition"])
    expected = sum(
        np.diag(initial @ np.linalg.matrix_power(transition, t)) @ transition for t in range(3)
    )
    expected = expected[np.ix_([1, 2, 0], [1, 2, 0])] / 3 * departments.num_edges
    requested = build_mixing_request(
        measure_group_mixing(departments), {"markov": MARKOV_TABLE}
    ).requested
    assert requested.sum() == departments.num_edges
    assert np.abs(requested - (np.triu(expected) + np.tril(expected, -1).T)).max() < 1


def test_infeasible_request_reports_pair_and_capacity(departments):
    scenario = {"edges": {"Legal": {"Legal": 5000}}}
    with pytest.raises(InputError, match=r"Legal–Legal .* 80 nodes, so at most 3,160"):
        build_mixing_request(measure_group_mixing(departments), scenario)
    request = build_mixing_request(measure_group_mixing(departments), scenario, nearest=True)
    assert (request.requested[0, 0], request.feasible[0, 0]) == (5000, 3160)
    assert "nearest feasible" in request.notes[-1]


def test_nearest_preserves_edge_count_of_markov_request(make_graph):
    graph = make_graph(nx.cycle_graph(20), ["a"] * 3 + ["b"] * 17)
    chain = {"labels": ["a", "b"], "initial": [1, 0], "transition": [[1, 0], [0, 1]], "steps": 2}
    feasible = build_mixing_request(
        measure_group_mixing(graph), {"markov": chain}, nearest=True
    ).feasible
    assert (feasible[0, 0], feasible.sum()) == (3, 20)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"scale": {"Legl": {"Other": 2}}}, 'did you mean "Legal"'),
        ({"scal": {"Legal": {"Other": 2}}}, 'did you mean "scale"'),
        ({"scale": {"Legal": 2}}, "needs two groups"),
        ({"scale": {"Legal": {"Other": -1}}}, "0 or more"),
        ({"scale": {"Legal": {"Other": float("nan")}}}, "0 or more"),
        ({"scale": {"Legal": {"Other": "2"}}}, "not a number"),
        ({"scale": {"Legal": {"Other": 2}, "Other": {"Legal": 3}}}, "they are one pair"),
        ({"scale": {"Legal": {"Other": 1e200}}}, "largest number allowed"),
        ({"edges": {"Legal": {"Other": 2.5}}}, "not an integer"),
        ({"scale": {}, "markov": MARKOV_TABLE}, "cannot stand beside"),
        ({"structure": {"density": 2}, "markov": MARKOV_TABLE}, "cannot stand beside"),
        ({"scale": {"Legal": {"Other": 2}}, "edges": {"Other": {"Legal": 3}}}, "both .* set"),
        ({"scale": {"Legal": {"*": 2}, "Other": {"*": 3}}}, "name that pair"),
        ({"structure": {"homophilly": 0.5}}, 'did you mean "homophily"'),
        ({"structure": {"homophily": 1.5}}, "fraction from 0 to 1"),
        ({"structure": {"degrees": 2}}, 'can only be "keep"'),
        ({"structure": {"density": 100}}, "can be only from 0.000 to"),
        ({"structure": {"density": 2, "degrees": "keep"}}, "changes the total degree of Legal"),
        ({"scale": {"Legal": {"Other": 2}}, "structure": {"degrees": "keep"}}, "total degree"),
        ({"size": {"Legal": 2}}, "needs new nodes"),
        ({"weight": {"Legal": {"Other": 2}}}, "needs weighted edges"),
        ({"markov": MARKOV_TABLE | {"initial": [0.5, 0.1, 0.1]}}, "sums to 0.7"),
        ({"markov": MARKOV_TABLE | {"labels": ["Legal", "Other"]}}, "lacks Trading"),
        ({"markov": MARKOV_TABLE | {"steps": 0}}, "steps must be"),
        ({"markov": MARKOV_TABLE | {"labels": [["Legal"]]}}, "list of group names"),
        ({"markov": {"steps": 3}}, "lacks labels"),
    ],
)
def test_build_mixing_request_rejects_invalid_scenario(departments, scenario, message):
    with pytest.raises(InputError, match=message):
        build_mixing_request(measure_group_mixing(departments), scenario)
