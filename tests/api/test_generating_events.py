from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from benchmarks.synthetic_log import simulate_message_log
from jaxgraphgen.events import Events
from jaxgraphgen.persistence.serialization import serialize_record

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def original():
    log, labels = simulate_message_log(60, 1500)
    labels["label"] = np.where(labels.index < 30, "A", "B")
    return jgg.read_graph(log.iloc[:, :4], labels, directed=True, time="sent")


@pytest.fixture(scope="module")
def summary(original):
    return jgg.fit_summary(KEY, original)


def count_group_events(graph):
    return pd.crosstab(*graph.labels.codes[graph.events.pairs.T]).to_numpy()


def test_saved_summary_gives_the_same_log(original, summary, tmp_path):
    jgg.save(summary, tmp_path / "summary")
    for name, model in {"first": summary, "second": jgg.load(tmp_path / "summary")}.items():
        jgg.generate(KEY, model).write(tmp_path / name)
    first, second = (pd.read_csv(tmp_path / name / "events.csv") for name in ("first", "second"))
    assert first.equals(second) and len(first) == len(original.events)
    assert list(first) == ["sent", "from", "to", "topic"] and first["sent"].is_monotonic_increasing


@pytest.mark.parametrize("factor", [3, 0.1])
def test_weight_scenario_scales_the_events_of_one_group_pair(original, summary, factor):
    result = jgg.generate(KEY, summary, scenario={"weight": {"A": {"A": factor}}})
    expected = count_group_events(original) * np.array([[factor, 1], [1, 1]])
    assert count_group_events(result.graph) == pytest.approx(expected, abs=1)
    assert result.graph.weights.sum() == len(result.graph.events)
    assert any("fewer events than pairs" in note for note in result.report["notes"]) == (factor < 1)


def test_num_nodes_scales_the_log(original, summary):
    events = jgg.generate(KEY, summary, num_nodes=3 * original.num_nodes).graph.events
    assert len(events) == pytest.approx(3 * len(original.events), rel=0.02)


@pytest.mark.parametrize(("factor", "message"), [(1e-9, "no events"), (1e9, "GB of memory")])
def test_extreme_weight_scenario_is_rejected(summary, factor, message):
    with pytest.raises(jgg.InputError, match=message):
        jgg.generate(KEY, summary, scenario={"weight": {"A": {"*": factor}, "B": {"*": factor}}})


def test_real_nodes_get_events(original, teams_model):
    rng, graph = np.random.default_rng(0), teams_model.graph
    pairs = graph.edges.repeat(rng.integers(1, 4, graph.num_edges), axis=0)
    times = original.events.times.take(rng.integers(len(original.events), size=len(pairs)))
    model = replace(teams_model, graph=graph.with_events(Events(pairs, times)))
    generated = jgg.generate(KEY, model, keep_ids=True).graph
    assert generated.ids.equals(graph.ids) and len(generated.events) == len(pairs)


@pytest.mark.parametrize("template", ["{}", "user{}"])
def test_new_ids_have_the_type_of_the_real_ones(template):
    pairs = [[template.format(node + step) for step in (0, 1)] for node in range(95, 105)]
    original = jgg.read_graph(pd.DataFrame(pairs, columns=["from", "to"]), events=True)
    ids = jgg.generate(KEY, jgg.fit_summary(KEY, original)).graph.ids.astype("str")
    assert ids.intersection(original.ids).empty
    assert ids.str.isdecimal().all() == original.ids.str.isdecimal().all()


def test_column_named_after_a_node_is_renamed(tmp_path):
    names = np.array(["Quill", "Target", *(f"user{node}" for node in range(8))])
    days = pd.date_range("2024-01-01", periods=40)
    log = pd.DataFrame({"source": names.repeat(4), "target": np.roll(names.repeat(4), 4)})
    log = log.assign(date=days, **{"Quill paid on": days})
    summary = jgg.fit_summary(KEY, jgg.read_graph(log, events=True))
    jgg.generate(KEY, summary).write(tmp_path / "out")
    assert list(pd.read_csv(tmp_path / "out/events.csv")) == [*log.columns[:3], "column 4"]
    assert "Quill" not in str(serialize_record(summary))


def test_epsilon_rejects_events(original):
    with pytest.raises(jgg.InputError, match="cannot cover events"):
        jgg.fit_summary(KEY, original, epsilon=1)
