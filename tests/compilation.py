"""A `jax.jit` for tests whose time is mostly compilation."""

from functools import partial

import jax

jit_unoptimized = partial(
    jax.jit,
    compiler_options={
        "xla_backend_optimization_level": 0,
        "xla_llvm_disable_expensive_passes": True,
    },
)
