"""Probes of the peak rates that JAX reaches on its default device, for the "limit" column."""

import jax
import jax.numpy as jnp

from benchmarks.harness import Benchmark, Workload

# The probes' units are a billion operations and a billion bytes.
GIGA = 1e9
# Sizes for a smoke test, a CPU and an accelerator. A call must outlast its dispatch by far, and the
# array must exceed every cache: it has 512 MB on a CPU and 2 GB on an accelerator.
_MATRIX_SIZES = 256, 2048, 16_384
_ARRAY_SIZES = 2**20, 2**27, 2**29
# A peak rate is a minimum time, which more repeats estimate better.
_REPEAT_COUNT = 10


def _select_size(sizes: tuple[int, int, int], quick: bool) -> int:
    quick_size, cpu_size, accelerator_size = sizes
    if quick:
        return quick_size
    return cpu_size if jax.default_backend() == "cpu" else accelerator_size


def _prepare_matrix_product(quick: bool) -> Workload:
    """Multiplies float32 matrices at the default precision, as the models do: TF32 on a GPU."""
    size = _select_size(_MATRIX_SIZES, quick)
    matrix, multiply_fn = jnp.ones((size, size), jnp.float32), jax.jit(jnp.matmul)
    flops = 2 * size**3
    return Workload(lambda: multiply_fn(matrix, matrix), flops / GIGA, _REPEAT_COUNT, flops=flops)


def _prepare_array_update(quick: bool) -> Workload:
    """Updates an array in place, so that no time is spent on allocation or page faults."""
    array = jnp.ones(_select_size(_ARRAY_SIZES, quick), jnp.float32)
    increment_fn = jax.jit(lambda array: array + 1, donate_argnums=0)

    def increment_array() -> jax.Array:
        nonlocal array
        array = increment_fn(array)
        return array

    bytes_moved = 2 * array.nbytes
    return Workload(increment_array, bytes_moved / GIGA, _REPEAT_COUNT, bytes_moved=bytes_moved)


ARITHMETIC_PROBE = Benchmark("machine-arithmetic", "GFLOP", _prepare_matrix_product)
MEMORY_PROBE = Benchmark("machine-memory", "GB", _prepare_array_update)
BENCHMARKS = [ARITHMETIC_PROBE, MEMORY_PROBE]
