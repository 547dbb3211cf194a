"""Without keep_ids, a result must not disclose individual nodes or weights."""

import re
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.generation.edge_weights import fit_weight_summary, sample_weights
from jaxgraphgen.metrics.mixing import compute_mixing_matrix

KEY = jax.random.key(0)


def test_check_request_rejects_unique_labels_on_renamed_real_nodes(make_graph):
    graph = make_graph(nx.cycle_graph(12), [f"person {node}" for node in range(12)])
    with pytest.raises(jgg.InputError, match="12 of the 12 nodes have a label of their own"):
        jgg.check_request(KEY, graph, recipe="paper")
    assert jgg.check_request(KEY, graph, keep_ids=True, recipe="paper") is graph


def test_private_weights_exclude_original_extremes(departments):
    weights = np.random.default_rng(0).lognormal(6, 2, departments.num_edges)
    graph = departments.with_edges(departments.edges, weights)
    unspecified_factors = np.full((3, 3), np.nan)
    summary = fit_weight_summary(graph, private=True)
    for rng in map(np.random.default_rng, range(20)):
        sampled = sample_weights(rng, summary, graph, unspecified_factors)
        assert weights.min() < sampled.min() and sampled.max() < weights.max()


def test_report_does_not_disclose_weight_of_only_edge_between_two_groups(make_graph):
    def generate_report(private_weight):
        weights = [*range(1, 35), private_weight, *range(35, 40)]
        graph = make_graph(nx.path_graph(41), ["a"] * 35 + ["b"] * 6, weights)
        return jgg.generate(KEY, jgg.fit_summary(KEY, graph)).report

    assert generate_report(777) == generate_report(12345)


def test_scenario_applies_to_small_groups_whose_names_stay_out(departments, tmp_path):
    labels = np.array(departments.labels, object)
    labels[[0, 80, 160, 161, 162]] = ["Ann", "Bob", "Cyd", "Cyd", "Cyd"]
    graph = replace(departments, labels=pd.Categorical(labels))
    model = jgg.fit_generator(KEY, graph, passes=1)
    scenario = {"edges": {"Ann": {"Legal": 40, "Bob": 9}}}
    result = jgg.generate(KEY, model, scenario=scenario, nearest=True)

    names = ["Legal", "Other", "Trading", "pooled"]
    assert result.graph.labels.categories.tolist() == names
    ends = np.sort(labels[graph.edges], axis=1)
    other_count = np.sum(np.isin(ends[:, 0], ["Bob", "Cyd"]) & (ends[:, 1] == "Legal"))
    assert compute_mixing_matrix(result.graph)[0, 3] == 40 + other_count
    result.write(tmp_path)
    texts = [path.read_text() for path in tmp_path.iterdir()]
    texts.append(repr(model.summary.group_names) + str(model.summary.notes))
    assert not re.search(r"\b(Ann|Bob|Cyd)\b", "".join(texts))


def test_shared_csv_escapes_formulas_but_not_numbers(make_graph, tmp_path):
    texts = np.repeat(["=1+1", "'=1+1", "@SUM(A1)", "-x", "-5", "+", "plain"], 6)
    codes, levels = pd.factorize(pd.Index(texts), sort=True)
    table = Table((Column("=kind()", "category", codes.astype(float), levels),))
    graph = replace(make_graph(nx.cycle_graph(42), texts), attributes=table)
    jgg.generate(KEY, jgg.fit_summary(KEY, graph)).write(tmp_path)
    expected = {"'=1+1", "''=1+1", "'@SUM(A1)", "'-x", "-5", "+", "plain"}
    assert set(pd.read_csv(tmp_path / "labels.csv", dtype=str)["label"]) == expected
    assert set(pd.read_csv(tmp_path / "attributes.csv", dtype=str)["'=kind()"]) == expected
