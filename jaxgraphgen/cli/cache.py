"""The per-user cache of compiled programs and training checkpoints. It is safe to delete."""

import os
import re
import shutil
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy import platformdirs

# A longer retention saves more recompilation, and uses more disk space.
_MAX_ENTRY_AGE_SECONDS = 30 * 24 * 3600
_CORRUPT_ENTRY_WARNING = re.compile(r"Error \w+ persistent compilation cache entry for '(\w+)'")


def get_cache_directory() -> Path:
    """Get the root of the cache.

    Returns:
        `$JAXGRAPHGEN_CACHE` if it is set, or else the platform's user cache directory. It may not
        exist, and may hold other programs' files.
    """
    if override := os.environ.get("JAXGRAPHGEN_CACHE"):
        return Path(override)
    return platformdirs.user_cache_path("jaxgraphgen", appauthor=False)


def get_checkpoint_directory() -> Path:
    """Get the directory of training checkpoints.

    Returns:
        A subdirectory of the cache, which may not exist.
    """
    return get_cache_directory() / "jaxgraphgen-checkpoints"


def enable_compilation_cache() -> None:
    """Enable JAX's persistent compilation cache, unless the user has set its directory.

    It must be called before JAX is imported, and does nothing if the cache is read-only.

    Raises:
        OSError: The cache directory cannot be created.
    """
    directory = _get_compilation_directory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(directory, os.W_OK):
        return
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(directory)
        _install_corrupt_entry_handler()


def prune_expired_entries() -> None:
    """Delete the compiled programs and checkpoints that were last written over 30 days ago.

    Raises:
        OSError: An entry cannot be deleted.
    """
    cutoff_time = time.time() - _MAX_ENTRY_AGE_SECONDS
    for path in (*_get_compilation_directory().glob("*"), *get_checkpoint_directory().glob("*")):
        if path.stat().st_mtime < cutoff_time:
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _get_compilation_directory() -> Path:
    return get_cache_directory() / "jaxgraphgen-programs"


def _install_corrupt_entry_handler() -> None:
    """Delete a cache entry when JAX warns that it is unusable, and suppress that warning.

    A killed process or a full disk can truncate an entry. JAX never replaces it, and would warn on
    every run.
    """
    show_warning = warnings.showwarning

    def handle_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        match = _CORRUPT_ENTRY_WARNING.match(str(message))
        if not match:
            return show_warning(message, *args, **kwargs)
        with suppress(OSError):
            for entry in _get_compilation_directory().glob(f"{match[1]}-*"):
                entry.unlink()

    warnings.filterwarnings("always", _CORRUPT_ENTRY_WARNING.pattern)
    warnings.showwarning = handle_warning
