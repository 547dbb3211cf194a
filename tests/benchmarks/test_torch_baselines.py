import time

import pytest

from benchmarks.devices import BACKEND_VARIABLE, select_torch_device
from benchmarks.errors import UnavailableError
from benchmarks.harness import Workload, measure_in_process
from benchmarks.inputs import load_cora_ml

torch = pytest.importorskip("torch")
from benchmarks.torch_shadowcast import ShadowCastTrainer  # noqa: E402


@pytest.mark.parametrize(("backend", "expected"), [("cpu", "cpu"), ("gpu", "cuda")])
def test_select_torch_device_follows_jax_backend(monkeypatch, backend, expected):
    precisions = []
    monkeypatch.setenv(BACKEND_VARIABLE, backend)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "set_float32_matmul_precision", precisions.append)
    assert select_torch_device() == expected
    assert precisions == (["high"] if expected == "cuda" else [])


@pytest.mark.parametrize(("backend", "has_cuda"), [("gpu", False), ("tpu", True)])
def test_select_torch_device_rejects_unusable_accelerator(monkeypatch, backend, has_cuda):
    monkeypatch.setenv(BACKEND_VARIABLE, backend)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    with pytest.raises(UnavailableError, match=backend):
        select_torch_device()


def test_measurement_includes_pending_cuda_kernels(monkeypatch):
    clock, pending_durations = [0.0], []

    def drain_kernels():
        while pending_durations:
            clock[0] += pending_durations.pop()

    def prepare_workload(quick):
        pending_durations.append(100.0)
        return Workload(lambda: pending_durations.append(2.0))

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "synchronize", drain_kernels)
    measurement = measure_in_process(prepare_workload, False, time.time())
    assert (measurement.compilation, measurement.steady) == (0, 2)


def test_torch_random_walks_follow_edges():
    graph = load_cora_ml(quick=True)
    walks = ShadowCastTrainer(graph, "cpu").sample_random_walks(50).numpy()
    assert walks.shape == (16, 50)
    assert graph.undirected_adjacency[walks[:-1].ravel(), walks[1:].ravel()].all()
