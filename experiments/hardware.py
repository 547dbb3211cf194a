"""Describes the machine on which a result was measured."""

import os
import platform
import re
import sys
from functools import cache
from pathlib import Path

lazy import jax

from jaxgraphgen.formatting import format_count


@cache
def describe_hardware() -> str:
    """Describes this process's hardware. It initializes JAX's backend.

    Returns:
        The processor, the usable cores, any accelerators and JAX's version, separated by commas.
    """
    cpuinfo = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    core_count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    parts = [match[1] if match else platform.machine(), format_count(core_count, "core")]
    if jax.default_backend() != "cpu":
        parts.append(f"{jax.device_count()} × {jax.devices()[0].device_kind}")
    return ", ".join([*parts, f"JAX {jax.__version__}"])
