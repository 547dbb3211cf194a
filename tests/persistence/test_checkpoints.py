"""Resuming a training loop from `Checkpoints`."""

import os

import jax
import numpy as np
import pytest

from jaxgraphgen.monitor import NULL_MONITOR, run_rounds
from jaxgraphgen.persistence import model_store
from jaxgraphgen.persistence.checkpoints import Checkpoints


class RecordingCheckpoints(Checkpoints):
    last_message = None

    def notify(self, message):
        self.last_message = message


@jax.jit
def add_noise(key, total):
    key, noise_key = jax.random.split(key)
    return key, total + jax.random.normal(noise_key, total.shape, total.dtype)


def run_training(monitor, interrupt_at=None, seed=0):
    """Returns the final state's values, and the indices of the rounds that ran."""
    round_indices = []

    def run_round(state, index):
        if index == interrupt_at:
            raise KeyboardInterrupt
        round_indices.append(index)
        return add_noise(*state)

    initial = jax.random.key(seed), np.zeros(3, np.float32)
    return run_rounds("training", run_round, initial, 5, monitor)[1].tolist(), round_indices


@pytest.fixture
def checkpoint_directory(tmp_path):
    """Holds the checkpoint of a run that was interrupted after three rounds."""
    with pytest.raises(KeyboardInterrupt), Checkpoints(tmp_path, "run", seconds=0) as monitor:
        run_training(monitor, interrupt_at=3)
    return tmp_path


def test_resumed_run_matches_uninterrupted_run(checkpoint_directory):
    with Checkpoints(checkpoint_directory, "run") as monitor:
        assert run_training(monitor) == (run_training(NULL_MONITOR)[0], [3, 4])
    assert os.listdir(checkpoint_directory) == []


def test_different_run_ignores_and_preserves_checkpoint(checkpoint_directory):
    with Checkpoints(checkpoint_directory, "another run") as monitor:
        assert run_training(monitor, seed=1) == run_training(NULL_MONITOR, seed=1)
    assert len(os.listdir(checkpoint_directory)) == 1


def test_repeated_stage_resumes_from_separate_checkpoints(tmp_path):
    with pytest.raises(KeyboardInterrupt), Checkpoints(tmp_path, "run", seconds=0) as monitor:
        run_training(monitor)
        run_training(monitor, interrupt_at=1, seed=1)
    with Checkpoints(tmp_path, "run") as monitor:
        assert run_training(monitor) == (run_training(NULL_MONITOR)[0], [])
        expected = run_training(NULL_MONITOR, seed=1)[0]
        assert run_training(monitor, seed=1) == (expected, [1, 2, 3, 4])


def test_resume_restarts_stage_if_checkpoint_is_corrupt(checkpoint_directory):
    next(checkpoint_directory.rglob(model_store.MANIFEST_NAME)).write_text("{")
    monitor = RecordingCheckpoints(checkpoint_directory, "run")
    assert run_training(monitor) == run_training(NULL_MONITOR)
    assert "is damaged" in monitor.last_message


@pytest.mark.parametrize(
    "initial",
    [
        pytest.param((jax.random.key(0), np.zeros(3, np.float32), 0), id="leaf count"),
        pytest.param((jax.random.key(0), np.zeros(4, np.float32)), id="shape"),
        pytest.param((jax.random.key(0), np.zeros(3, np.int32)), id="dtype"),
        pytest.param({"key": jax.random.key(0), "total": np.zeros(3, np.float32)}, id="structure"),
    ],
)
def test_resume_restarts_stage_if_state_layout_differs(checkpoint_directory, initial):
    monitor = RecordingCheckpoints(checkpoint_directory, "run")
    done, state = monitor.resume("training", initial)
    assert done == 0 and state is initial
    assert "does not match" in monitor.last_message
    assert not list(checkpoint_directory.rglob(model_store.MANIFEST_NAME))


def test_resume_restarts_stage_if_checkpoint_has_no_layout(checkpoint_directory):
    """Version 0.1.0 saved only `done` and the leaves."""
    stage_directory = next(checkpoint_directory.rglob(model_store.MANIFEST_NAME)).parent
    model_store.write_record((3, [jax.random.key(1), np.ones(3, np.float32)]), stage_directory)
    assert run_training(Checkpoints(checkpoint_directory, "run")) == run_training(NULL_MONITOR)


def test_run_shorter_than_interval_writes_no_checkpoint(tmp_path):
    run_training(Checkpoints(tmp_path / "checkpoints", "run"))
    assert os.listdir(tmp_path) == []


def test_training_continues_if_checkpoint_directory_is_unwritable(tmp_path):
    (tmp_path / "file").touch()
    monitor = Checkpoints(tmp_path / "file" / "checkpoints", "run", seconds=0)
    assert run_training(monitor) == run_training(NULL_MONITOR)


def test_training_continues_if_checkpoint_directory_is_read_only(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    with RecordingCheckpoints(tmp_path, "run", seconds=0) as monitor:
        assert run_training(monitor) == run_training(NULL_MONITOR)
    assert "No checkpoint could be written" in monitor.last_message
