"""A record on disk: a directory with one JSON manifest, and the Orbax checkpoint that it names.

A save adds its arrays under a new name, and then replaces the manifest by an atomic rename. The
directory therefore always holds a complete model, either the old one or the new one.
"""

import hashlib
import json
import re
import secrets
import shutil
import traceback
from pathlib import Path
from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.io import atomic
from jaxgraphgen.persistence.array_store import read_arrays, write_arrays
from jaxgraphgen.persistence.serialization import deserialize_record, serialize_record

FORMAT_VERSION = 2
MANIFEST_NAME = "jaxgraphgen-model.json"
_ARRAY_DIRECTORY_PATTERN = re.compile(r"arrays-[0-9a-f]{8}")


def check_destination(directory: Path) -> None:
    """Checks that saving a model in `directory` would overwrite nothing but a model.

    Args:
        directory: Must be new or empty, or hold a saved model or an interrupted save's arrays.

    Raises:
        InputError: It holds other files and no model, or is not writable.
    """
    atomic.check_writable_directory(directory)
    if (directory / MANIFEST_NAME).is_file():
        return
    if not all(map(_is_array_directory, atomic.list_contents(directory))):
        raise InputError(
            f"Cannot save the model in {directory}: the directory holds other files, and no saved "
            "model. Give a new directory."
        )


def write_record(record: object, directory: Path) -> None:
    """Saves a record atomically, in the current format.

    Args:
        record: Anything that `serialize_record` accepts.
        directory: The destination. A record that is already there is replaced.

    Raises:
        InputError: `check_destination` fails, or `record` contains an unsupported type.
        OSError: Writing failed. Any earlier record is intact.
    """
    directory = directory.resolve()
    check_destination(directory)
    tree, arrays = serialize_record(record)
    arrays_name = f"arrays-{secrets.token_hex(4)}"
    with atomic.create_temporary_directory(directory) as temporary_directory:
        staging = temporary_directory / "new"
        staging.mkdir()
        write_arrays(arrays, staging / arrays_name)
        digests = {
            path.as_posix(): _compute_file_digest(staging / arrays_name / path)
            for path in atomic.sync_directory(staging / arrays_name)
        }
        body = {"arrays": arrays_name, "files": digests, "record": tree}
        manifest = {"format": FORMAT_VERSION, "checksum": _compute_checksum(body), **body}
        (staging / MANIFEST_NAME).write_text(json.dumps(manifest), encoding="utf-8")
        atomic.sync_directory(staging)
        if directory.exists():
            for name in (arrays_name, MANIFEST_NAME):
                atomic.move_durably(staging / name, directory / name)
        else:
            atomic.move_durably(staging, directory)
    for path in directory.iterdir():
        if _is_array_directory(path) and path.name != arrays_name:
            shutil.rmtree(path, ignore_errors=True)


def read_record(directory: Path) -> Any:
    """Loads a record. Every file's digest is verified before Orbax reads it.

    Args:
        directory: Written by `write_record`, in the current format or an earlier one.

    Returns:
        The record, migrated to the current format.

    Raises:
        InputError: The directory holds no record, a damaged one, or one of a newer format.
        ImportError: A module that loading needs failed to import.
    """
    if not (directory / MANIFEST_NAME).is_file():
        cause = f"it has no {MANIFEST_NAME}" if directory.exists() else "there is no such directory"
        raise InputError(f"{directory} is not a saved model: {cause}.")
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
        version = manifest.pop("format")
        if type(version) is not int or version < 1:
            raise ValueError(f"{MANIFEST_NAME} has an invalid format number, {version!r}")
        if version <= FORMAT_VERSION:
            _verify_digests(manifest, directory)
            arrays = read_arrays(directory / manifest["arrays"])
            return deserialize_record(manifest["record"], arrays, version)
    except PermissionError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if module_name := _find_failed_import(error):
            raise ImportError(f"cannot import {module_name}: {error!r}") from error
        raise InputError(
            f"The saved model {directory} is damaged ({error}). "
            "Restore it from a copy, or fit again."
        ) from error
    raise InputError(
        f"The saved model {directory} has format {version}, and this jaxgraphgen reads formats up "
        f"to {FORMAT_VERSION}. Upgrade to the newer version that saved it."
    )


def _find_failed_import(error: Exception) -> str | None:
    """Returns the name of the lazily imported module whose top-level code raised `error`."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>":
            return frame.f_globals["__name__"]
    return None


def _is_array_directory(path: Path) -> bool:
    return _ARRAY_DIRECTORY_PATTERN.fullmatch(path.name) is not None


def _verify_digests(manifest: dict[str, Any], directory: Path) -> None:
    """Raises ValueError if the manifest, or a file that it lists, has changed or is missing."""
    is_intact = manifest.pop("checksum") == _compute_checksum(manifest)
    if not is_intact or not _ARRAY_DIRECTORY_PATTERN.fullmatch(manifest["arrays"]):
        raise ValueError(f"{MANIFEST_NAME} has changed since it was saved")
    root = directory / manifest["arrays"]
    existing = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
    for name, digest in manifest["files"].items():
        if name not in existing:
            raise ValueError(f"{root.name}/{name} is missing")
        if _compute_file_digest(root / name) != digest:
            raise ValueError(f"{root.name}/{name} has changed since it was saved")


def _compute_checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
