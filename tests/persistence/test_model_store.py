"""Writing and reading records: round trips, atomicity and the detection of corruption."""

import asyncio
import dataclasses
import importlib
import json
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph, build_adjacency
from jaxgraphgen.persistence import model_store, serialization


def save_and_load(value, tmp_path):
    model_store.write_record(value, tmp_path / "model")
    return model_store.read_record(tmp_path / "model")


@pytest.fixture
def model_directory(tmp_path):
    model_store.write_record({"weights": np.random.default_rng(0).random(2000)}, tmp_path / "model")
    return tmp_path / "model"


def test_round_trip_preserves_graph(tmp_path):
    column = Column("age", "integer", np.array([3, np.nan, 5]), given=pd.Index(["03", None, "5"]))
    graph = Graph(
        pd.Index(["007", "NA", "Peña\n"]),
        build_adjacency(3, np.array([[0, 2]]), np.array([2.5]), directed=True),
        directed=True,
        weighted=True,
        labels=pd.Categorical(["z", None, "a"], categories=["z", "a"]),
        attributes=Table((column,)),
        notes=("a note",),
    )
    loaded = save_and_load(graph, tmp_path)
    pd.testing.assert_index_equal(loaded.ids, graph.ids)
    pd.testing.assert_extension_array_equal(loaded.labels, graph.labels)
    pd.testing.assert_index_equal(loaded.attributes.columns[0].given, column.given)
    np.testing.assert_array_equal(loaded.attributes.columns[0].values, column.values)
    np.testing.assert_array_equal(loaded.adjacency.toarray(), graph.adjacency.toarray())
    assert (loaded.directed, loaded.weighted, loaded.notes) == (True, True, ("a note",))


@pytest.mark.parametrize("ids", [[3, 1], [(0, 1), (1, 0)], [1, "1"], [0.5, 2.0], []])
def test_round_trip_preserves_id_types(tmp_path, ids):
    loaded = save_and_load(pd.Index(ids, tupleize_cols=False), tmp_path).tolist()
    assert [(type(value), value) for value in loaded] == [(type(value), value) for value in ids]


def test_round_trip_preserves_empty_arrays_and_prng_keys(tmp_path):
    value = {
        1: np.zeros((0, 3), np.int8),
        "key": jax.random.key(7),
        "sparse": sparse.csr_array((2, 3)),
    }
    loaded = save_and_load(value, tmp_path)
    assert (loaded[1].shape, loaded[1].dtype) == ((0, 3), np.int8)
    assert loaded["key"] == jax.random.key(7)
    assert loaded["sparse"].shape == (2, 3)


def test_round_trip_works_inside_running_event_loop(tmp_path):
    async def run_notebook_cell():
        return save_and_load(np.arange(3), tmp_path)

    assert asyncio.run(run_notebook_cell()).tolist() == [0, 1, 2]


def test_write_record_rejects_unregistered_type_before_writing(tmp_path):
    record = dataclasses.make_dataclass("Unregistered", ["x"])(1)
    with pytest.raises(InputError, match="Unregistered"):
        model_store.write_record(record, tmp_path / "model")
    assert os.listdir(tmp_path) == []


def test_write_record_replaces_model_and_preserves_other_files(model_directory):
    (model_directory / "notes.txt").write_text("user data")
    model_store.write_record("second", model_directory)
    assert model_store.read_record(model_directory) == "second"
    assert len(list(model_directory.glob("arrays-*"))) == 1
    assert (model_directory / "notes.txt").read_text() == "user data"


def test_write_and_read_record_reject_path_without_model(tmp_path):
    (tmp_path / "notes.txt").write_text("user data")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(InputError):
            model_store.write_record(1, path)
        with pytest.raises(InputError, match="not a saved model"):
            model_store.read_record(path)
    assert os.listdir(tmp_path) == ["notes.txt"]


def test_write_record_on_full_disk_preserves_old_model_and_logs_no_error(model_directory, caplog):
    resource = pytest.importorskip("resource")
    expected, limits = (
        model_store.read_record(model_directory),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model_store.write_record(np.random.default_rng(0).random(2**20), model_directory)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_array_equal(
        model_store.read_record(model_directory)["weights"], expected["weights"]
    )
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_write_record_interrupted_at_final_rename_preserves_old_model(model_directory, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", raise_interrupt)
        model_store.write_record("second", model_directory)
    assert "weights" in model_store.read_record(model_directory)


@pytest.mark.parametrize("corruption", ["flip", "truncate", "delete"])
def test_read_record_detects_corruption_of_any_file(model_directory, tmp_path, corruption):
    for name in [
        path.relative_to(model_directory) for path in model_directory.rglob("*") if path.is_file()
    ]:
        copy = shutil.copytree(model_directory, tmp_path / "copy", dirs_exist_ok=True)
        data = bytearray((copy / name).read_bytes() or b"\0\0")  # an empty file gains bytes
        data[len(data) // 2] ^= 1
        (copy / name).write_bytes(data if corruption == "flip" else data[: len(data) // 2])
        if corruption == "delete":
            (copy / name).unlink()
        with pytest.raises(InputError, match=r"is damaged|is not a saved model"):
            model_store.read_record(copy)


def edit_manifest(directory, **changes):
    manifest = json.loads((directory / model_store.MANIFEST_NAME).read_text()) | changes
    body = {name: manifest[name] for name in ("arrays", "files", "record")}
    (directory / model_store.MANIFEST_NAME).write_text(
        json.dumps(manifest | {"checksum": model_store._compute_checksum(body)})
    )


def test_read_record_rejects_newer_format(model_directory):
    edit_manifest(model_directory, format=model_store.FORMAT_VERSION + 1)
    with pytest.raises(InputError, match=r"format 3.*formats up to 2.*Upgrade"):
        model_store.read_record(model_directory)


@pytest.mark.parametrize("version", [0, -1, 1.5, "2", True, None])
def test_read_record_reports_invalid_format_number_as_damage(model_directory, version):
    edit_manifest(model_directory, format=version)
    with pytest.raises(InputError, match=r"is damaged.*invalid format number"):
        model_store.read_record(model_directory)


def test_read_record_rejects_unregistered_class_name(model_directory):
    # A dataclass of this package that is not in RECORD_MODULES.
    edit_manifest(model_directory, record={"record": ["CompletionTask", {"dict": []}]})
    with pytest.raises(InputError, match=r"damaged.*CompletionTask"):
        model_store.read_record(model_directory)


def test_compute_fingerprint_depends_on_values_and_dtype():
    def hash_values(*values):
        return serialization.compute_fingerprint({"a": np.array(values)})

    assert hash_values(1, 2) == hash_values(1, 2) != hash_values(2, 1)
    assert hash_values(0, 0) != hash_values(0.0, 0.0)


@pytest.mark.parametrize("error_type", ["AttributeError", "OSError", "ValueError"])
def test_read_record_does_not_report_failed_import_as_damage(
    model_directory, tmp_path, monkeypatch, error_type
):
    (tmp_path / "incompatible_library.py").write_text(f"raise {error_type}('too old')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        model_store, "read_arrays", lambda _: importlib.import_module("incompatible_library")
    )
    with pytest.raises(ImportError, match=r"incompatible_library.*too old"):
        model_store.read_record(model_directory)
