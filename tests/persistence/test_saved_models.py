"""`save` and `load` on whole models, including the migration of the format-1 fixtures."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.persistence import model_store, serialization
from jaxgraphgen.persistence.serialization import RECORD_MODULES, compute_fingerprint
from tests.assertions import assert_predictions_close
from tests.fixtures.make_models import FIXTURES, build_graph, compute_predictions

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "format-1"
KEY = jax.random.key(0)


def read_format_number(directory):
    return json.loads((directory / model_store.MANIFEST_NAME).read_bytes())["format"]


def assert_format_1_predictions(name, model):
    expected = pd.read_csv(FORMAT_1_DIRECTORY / f"{name}.csv")
    assert_predictions_close(compute_predictions(name, model), expected)


def find_class_names(tree):
    """Yields the class name of every record in a serialized tree."""
    if isinstance(tree, dict):
        if "record" in tree:
            yield tree["record"][0]
        tree = list(tree.values())
    if isinstance(tree, list):
        for subtree in tree:
            yield from find_class_names(subtree)


@pytest.mark.parametrize("name", FIXTURES)
def test_format_1_model_gives_its_saved_predictions(name):
    assert read_format_number(FORMAT_1_DIRECTORY / name) == 1
    assert_format_1_predictions(name, jgg.load(FORMAT_1_DIRECTORY / name))


@pytest.mark.parametrize("name", FIXTURES)
def test_migrated_model_round_trips_through_current_format(tmp_path, name):
    migrated = jgg.load(FORMAT_1_DIRECTORY / name)
    jgg.save(migrated, tmp_path)
    assert read_format_number(tmp_path) == model_store.FORMAT_VERSION
    reloaded = jgg.load(tmp_path)
    assert compute_fingerprint(reloaded) == compute_fingerprint(migrated)
    assert_format_1_predictions(name, reloaded)


def build_summary(layout):
    graph = build_graph(layout)
    weights = np.arange(graph.num_edges) + 1.0
    return jgg.fit_summary(KEY, graph.with_edges(graph.edges, weights))


def build_log_graph():
    """A graph with events, and with labels and attributes from one table."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.integers(60, size=(400, 3)), columns=["source", "target", "amount"])
    log["time"] = pd.date_range("2024-01-01", periods=len(log), freq="h")
    people = pd.DataFrame({"node": range(60), "team": ["a", "b"] * 30, "age": range(20, 80)})
    people["tenure"] = rng.integers(people["age"] + 1)
    people["joined"] = pd.date_range("2010-01-01", periods=60, freq="50D")
    people["left"] = people["joined"] + pd.to_timedelta(rng.integers(60, size=60), "D")
    return jgg.read_graph(log, people, people, events=True, directed=True)


def build_boosted_model():
    views = jgg.Column("views", "number", np.exp(np.arange(60) / 4))
    graph = dataclasses.replace(build_graph("table"), attributes=jgg.Table((views,)))
    return jgg.complete(KEY, graph, method="boosting").model


def test_format_1_fixtures_and_summaries_cover_every_record_class():
    models = [jgg.load(FORMAT_1_DIRECTORY / name) for name in FIXTURES]
    log_graph = build_log_graph()
    models += [build_boosted_model(), log_graph, jgg.fit_summary(KEY, log_graph)]
    tree, _ = serialization.serialize_record([*models, *map(build_summary, ["table", "tags"])])
    assert set(find_class_names(tree)) == set(RECORD_MODULES)


@pytest.mark.parametrize("layout", ["table", "tags"])
def test_loaded_summary_generates_same_graph(tmp_path, layout):
    summary = build_summary(layout)
    jgg.save(summary, tmp_path)
    first, second = (jgg.generate(KEY, model) for model in (summary, jgg.load(tmp_path)))
    assert compute_fingerprint(first.graph) == compute_fingerprint(second.graph)
    assert first.report == second.report


@pytest.mark.parametrize("name", [name for name in FIXTURES if name.startswith("generator")])
def test_format_1_generator_preserves_graph_and_generates(name):
    model, original = jgg.load(FORMAT_1_DIRECTORY / name), build_graph(FIXTURES[name][0])
    loaded = dataclasses.replace(model.graph, notes=original.notes)
    assert compute_fingerprint(loaded) == compute_fingerprint(original)
    generated = jgg.generate(KEY, model).graph
    assert generated.num_edges == original.num_edges
    assert type(generated.attributes) is type(original.attributes)


@pytest.mark.parametrize("method", ["auto", "neighbours", "mean"])
@pytest.mark.parametrize("layout", ["table", "tags"])
def test_loaded_completion_model_reproduces_predictions(tmp_path, layout, method):
    graph = build_graph(layout)
    result = jgg.complete(KEY, graph, method=method)
    jgg.save(result.model, tmp_path)
    repeated = jgg.complete(KEY, graph, model=jgg.load(tmp_path))
    pd.testing.assert_frame_equal(repeated.predictions, result.predictions)


def test_save_rejects_non_model(tmp_path):
    with pytest.raises(jgg.InputError, match="Cannot save a Graph"):
        jgg.save(build_graph("table"), tmp_path / "model")


def test_every_record_class_is_importable_dataclass():
    for class_name in RECORD_MODULES:
        assert dataclasses.is_dataclass(serialization.import_record_class(class_name))
