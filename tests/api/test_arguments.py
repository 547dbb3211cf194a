"""An invalid argument raises InputError, whose message names the cause."""

import json

import jax
import networkx as nx
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen import limits

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def model(departments):
    return jgg.fit_generator(KEY, departments, passes=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: jgg.fit_generator(0, model.graph), "one JAX key"),
        (lambda model: jgg.fit_generator(model.graph, KEY), "one JAX key"),
        (lambda model: jgg.generate(jax.random.split(KEY), model), "one JAX key"),
        (lambda model: jgg.complete(None, model.graph), "one JAX key"),
        (lambda model: jgg.generate(KEY, model, overlap="0.2"), "fraction from 0 to 1"),
        (lambda model: jgg.sample_walks(KEY, model, 1e3), "must be an integer"),
        (lambda model: jgg.sample_walks(KEY, model.graph, 10), "needs a model"),
        (lambda model: jgg.link_scores(model.graph, []), "needs a model"),
        (lambda model: jgg.summarise([]), "list of the .report"),
        (lambda model: jgg.summarise(iter([])), "list of the .report"),
        (lambda model: jgg.compare(model.graph, nx.path_graph(3), same_ids=True), "no id in"),
    ],
)
def test_api_rejects_invalid_argument(model, call, message):
    with pytest.raises(jgg.InputError, match=message):
        call(model)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"edges": {"Legal": {"Other": 10**400}}}, "largest number"),
        ({"scale": {"Legal": {"Other": 1e308}}}, "largest number"),
        ({"weight": {"Legal": {"Other": 1e308}}}, "largest number"),
        ({"scale": {}}, "is empty"),
        ({"scale": {"Legl": {}}}, "needs two groups"),
        ([1], "a dict or"),
    ],
)
def test_check_request_rejects_empty_or_overflowing_scenario(departments, scenario, message):
    with pytest.raises(jgg.InputError, match=message):
        jgg.check_request(KEY, departments, scenario, nearest=True)


def test_infeasible_scenario_error_truncates_pair_list(make_graph):
    graph = make_graph(nx.path_graph(8), list("abcdefgh"))
    with pytest.raises(jgg.InputError, match=r"a has 1 node and .* 2 more pairs"):
        jgg.check_request(KEY, graph, {"edges": {"a": dict.fromkeys("bcdefgh", 2)}})


def test_summarise_rejects_reports_with_different_options_or_groups(model):
    first, with_ids = (jgg.generate(KEY, model, keep_ids=keep).report for keep in (False, True))
    with pytest.raises(jgg.InputError, match="differ in 'keep_ids'"):
        jgg.summarise([first, with_ids])
    other_groups = first | {"mixing": first["mixing"] | {"labels": ["a", "b", "c"]}}
    with pytest.raises(jgg.InputError, match="differ in their groups"):
        jgg.summarise([first, other_groups])


def test_generate_accepts_raw_key_and_numpy_scalars(model):
    result = jgg.generate(jax.random.PRNGKey(0), model, overlap=np.float32(0.5), keep_ids=np.True_)
    assert json.loads(json.dumps(result.report))["overlap"]["cap"] == 0.5


def test_scenario_over_edge_limit_is_rejected_without_training(make_graph):
    graph = make_graph(nx.cycle_graph(30_000), ["a", "b"] * 15_000)
    with pytest.raises(jgg.InputError, match="210,000,000 edges; the limit is 200,000,000"):
        jgg.check_request(KEY, graph, {"edges": {"a": {"b": 210_000_000}}})


def test_scenario_over_available_memory_is_rejected_without_training(departments, monkeypatch):
    monkeypatch.setattr(limits, "get_available_memory", lambda: 5_000_000)
    jgg.check_request(KEY, departments)
    with pytest.raises(jgg.InputError, match="edges would need about"):
        jgg.check_request(KEY, departments, {"edges": {"Legal": {"Other": 6_000}}})
