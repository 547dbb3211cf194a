"""Data parallelism over all devices of all processes. One device runs the same code."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

BATCH_AXIS = "batch"
# An accelerator needs far more work in flight than fits a CPU's cache; larger batches cost memory.
_ACCELERATOR_BATCH_FACTOR = 32


def _build_replicated_sharding() -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), (BATCH_AXIS,)), PartitionSpec())


def shard_batch[Tree](tree: Tree, axis: int = 0) -> Tree:
    """Inside `jit`, splits arrays over the current mesh's automatic axis `BATCH_AXIS`.

    Without such a mesh it does nothing, so the models' functions follow their caller's placement.

    Args:
        tree: Arrays with a batch axis.
        axis: The index of that axis.

    Returns:
        The same values. The compiler partitions the operations that read them.
    """
    if BATCH_AXIS not in jax.sharding.get_abstract_mesh().auto_axes:
        return tree
    return jax.lax.with_sharding_constraint(tree, PartitionSpec(*[None] * axis, BATCH_AXIS))


def replicate_arrays[Tree](tree: Tree) -> Tree:
    """Inside `jit`, gives every device the whole of each array, so that any process can read it.

    Args:
        tree: Arrays with any sharding.

    Returns:
        The same values.
    """
    return jax.lax.with_sharding_constraint(tree, _build_replicated_sharding())


def use_all_devices[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Decorates a function, below `jax.jit`, so that `shard_batch` spans every device.

    Args:
        function: Returns a pytree of arrays.

    Returns:
        The function, with its result replicated.
    """

    @wraps(function)
    def call_on_mesh(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with jax.sharding.use_abstract_mesh(_build_replicated_sharding().mesh.abstract_mesh):
            return replicate_arrays(function(*args, **kwargs))

    return call_on_mesh


def copy_to_devices(tree: Any) -> Any:
    """Replicates arrays, which must be equal in every process, on every device.

    A loop's first state then has the sharding of its later ones, which saves a compilation.

    Args:
        tree: A pytree of host or device arrays.

    Returns:
        The same pytree, of device arrays.
    """
    return jax.device_put(tree, _build_replicated_sharding())


def scale_batch_size(cpu_batch_size: int) -> int:
    """Scales a batch size to the backend. It ignores the device count, so that results do too.

    Args:
        cpu_batch_size: The number of items per call that suits a CPU.

    Returns:
        The number of items per call.
    """
    is_cpu = jax.default_backend() == "cpu"
    return cpu_batch_size if is_cpu else cpu_batch_size * _ACCELERATOR_BATCH_FACTOR
