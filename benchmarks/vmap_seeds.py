"""Trains four seeds of each model under `jax.vmap`, beside the same four runs in sequence."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from benchmarks.harness import Benchmark, Workload
from benchmarks.inputs import load_cora_ml, load_cora_task
from benchmarks.nang import prepare_nang_data
from jaxgraphgen import nang, shadowcast
from jaxgraphgen.train_state import Metrics, TrainState

_SEED_COUNT = 4
# NANG's iterations all cost the same, so a few suffice to amortize initialization and dispatch.
_NANG_STEP_COUNT = 20
_QUICK_STEP_COUNT = 2
# A call takes seconds on a CPU.
_REPEAT_COUNT = 2

# The trained state, and the last step's loss.
Result = tuple[TrainState, Float[Array, "..."]]


class TrainingJob(NamedTuple):
    """A model's public training functions, with their inputs.

    Attributes:
        init_fn: Its `init_state`.
        step_fn: Its `train_step`.
        data: From its `prepare_data`.
        config: Its configuration.
        step_count: The number of steps per seed.
        loss_name: The key of the metric that the remark shows.
    """

    init_fn: Callable[..., TrainState]
    step_fn: Callable[..., tuple[Any, Metrics]]
    data: Any
    config: Any
    step_count: int
    loss_name: str


def _build_shadowcast_job(quick: bool) -> TrainingJob:
    """The whole default recipe on Cora-ML."""
    config = shadowcast.ShadowCastConfig()
    data = shadowcast.prepare_data(load_cora_ml(quick), config)
    step_count = _QUICK_STEP_COUNT if quick else shadowcast.count_steps(data, config)
    init_fn, step_fn = shadowcast.init_state, shadowcast.train_step
    return TrainingJob(init_fn, step_fn, data, config, step_count, "negative_log_likelihood")


def _build_nang_job(quick: bool) -> TrainingJob:
    """The first iterations on Cora."""
    config = nang.NangConfig()
    data = prepare_nang_data(load_cora_task(quick), config)
    step_count = _QUICK_STEP_COUNT if quick else _NANG_STEP_COUNT
    return TrainingJob(nang.init_state, nang.train_step, data, config, step_count, "generator_loss")


def _train_seed(job: TrainingJob, key: PRNGKeyArray, data: Any) -> Result:
    """`data` is an argument so that `jit` does not embed `job.data` as constants."""
    init_key, train_key = jax.random.split(key)
    state, metrics = jax.lax.scan(
        lambda state, key: job.step_fn(key, state, data, job.config),
        job.init_fn(init_key, data, job.config),
        jax.random.split(train_key, job.step_count),
    )
    return state, metrics[job.loss_name][-1]


def _prepare_seeds(
    build_job_fn: Callable[[bool], TrainingJob], use_vmap: bool, quick: bool
) -> Workload:
    job, keys = build_job_fn(quick), jax.random.split(jax.random.key(0), _SEED_COUNT)
    train_fn: Callable[..., Result] = partial(_train_seed, job)
    compiled_fn = jax.jit(jax.vmap(train_fn, in_axes=(0, None)) if use_vmap else train_fn)
    keys_by_call = [keys] if use_vmap else list(keys)

    def train_seeds() -> list[Result]:
        return [compiled_fn(call_keys, job.data) for call_keys in keys_by_call]

    def describe_loss(results: list[Result]) -> str:
        return f"mean loss {np.mean([loss for _, loss in results]):.3f} at step {job.step_count}"

    return Workload(train_seeds, _SEED_COUNT, _REPEAT_COUNT, describe_fn=describe_loss)


BENCHMARKS = [
    Benchmark(
        name,
        "seed",
        partial(_prepare_seeds, build_job_fn, True),
        {"sequential": partial(_prepare_seeds, build_job_fn, False)},
    )
    for name, build_job_fn in (
        ("vmap-shadowcast", _build_shadowcast_job),
        ("vmap-nang", _build_nang_job),
    )
]
