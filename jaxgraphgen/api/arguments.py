"""Argument checks that several API functions use."""

from typing import Any

import jax
import numpy as np

from jaxgraphgen.errors import InputError


def check_key(key: Any) -> None:
    """Check a function's PRNG key argument.

    Args:
        key: Must be a single JAX key, typed (`jax.random.key`) or raw (`jax.random.PRNGKey`).

    Raises:
        InputError: `key` is a batch of keys, or is not a key.
    """
    try:
        is_single_key = np.ndim(jax.random.key_data(key)) == 1
    except TypeError:
        is_single_key = False
    if not is_single_key:
        raise InputError("The first argument must be one JAX key, such as jax.random.key(0).")
