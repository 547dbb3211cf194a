"""Random numbers from JAX keys: for host code, and where `jax.random` costs too much."""

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt32


def make_host_rng(key: PRNGKeyArray, *extra_entropy: int) -> np.random.Generator:
    """Seeds a NumPy generator from a JAX key.

    Args:
        key: One typed or raw key.
        *extra_entropy: Non-negative integers that select independent streams of the same key.

    Returns:
        A generator that the arguments determine.
    """
    return np.random.default_rng([*np.asarray(jax.random.key_data(key)).tolist(), *extra_entropy])


def murmur3_finalize(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Applies MurmurHash3's 32-bit finalizer (Appleby), a bijection with full avalanche.

    Args:
        bits: The words to hash.

    Returns:
        Words in which each bit depends on every bit of the input word.
    """
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
