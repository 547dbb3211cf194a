"""Saving and loading fitted models."""

from os import PathLike
from pathlib import Path
from typing import Any

from jaxgraphgen.errors import InputError
from jaxgraphgen.persistence import model_store
lazy from jaxgraphgen.completion.model import CompletionModel
lazy from jaxgraphgen.generation.model import GeneratorModel
lazy from jaxgraphgen.generation.summary.model import GraphSummary

# Keyed by name, not by class, so that loading one job's model does not import the other job.
_JOB_BY_CLASS_NAME = {
    "GeneratorModel": "generate",
    "GraphSummary": "generate",
    "CompletionModel": "complete",
}


def save(model: GeneratorModel | GraphSummary | CompletionModel, path: str | PathLike[str]) -> None:
    """Save a fitted model as a directory.

    A `GeneratorModel` contains the original graph, so keep the directory as private as the data.
    A `GraphSummary` may be shared.

    Args:
        model: From `fit_generator` or `fit_summary`, or the `.model` of a result of `complete`.
        path: A new directory, an empty one, or one that holds a model, which is replaced
            atomically.

    Raises:
        InputError: `model` has another type or has ids or labels that cannot be serialised, or
            `path` is not such a directory or is not writable.
    """
    if type(model).__name__ not in _JOB_BY_CLASS_NAME:
        raise InputError(
            f"Cannot save a {type(model).__name__}. "
            "Pass the result of fit_generator or fit_summary, or the .model from complete."
        )
    model_store.write_record(model, Path(path).expanduser())


def load(path: str | PathLike[str], *, job: str | None = None) -> Any:
    """Load a saved model. Nothing is unpickled, so no code from the directory is executed.

    Args:
        path: A directory written by `save`, `--save-model` or `--save-summary`.
        job: "generate" or "complete", to require a model for that job. By default, either.

    Returns:
        A `GeneratorModel`, a `GraphSummary` or a `CompletionModel`.

    Raises:
        InputError: `path` holds no model, a corrupt one, one of a newer format, or one for a job
            other than `job`.
    """
    model = model_store.read_record(Path(path).expanduser())
    model_job = _JOB_BY_CLASS_NAME.get(type(model).__name__)
    if model_job is None:
        raise InputError(f"{path} is a training checkpoint, not a saved model.")
    if job not in (None, model_job):
        raise InputError(f"{path} is a model for {model_job}, and cannot be used to {job}.")
    return model
