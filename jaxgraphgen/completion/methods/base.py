"""The interface of a completion method."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Int

from jaxgraphgen.completion.candidates import Block
from jaxgraphgen.completion.task import CompletionTask, NodeIndices, split_into_blocks


class Estimate(NamedTuple):
    """A method's estimates of some nodes' cells, none of which depends on the cell's own value.

    Attributes:
        mean: The expected value of each candidate column, which for a tag is its probability.
        tag_values: For valued tags, the expected value, where an absent tag counts as 0.
    """

    mean: Block
    tag_values: Block | None = None

    def take_rows(self, rows: Int[np.ndarray, " selected"]) -> Estimate:
        """Returns the rows at the indices `rows`, in that order."""
        return Estimate(self.mean[rows], None if self.tag_values is None else self.tag_values[rows])


type Predictor = Callable[[NodeIndices], Estimate]


class Estimator(Protocol):
    """A fitted method: a frozen dataclass of arrays, which can be saved."""

    def build_predictor(self, task: CompletionTask) -> Predictor:
        """Conditions on a task's observed values, and does the work that all nodes share.

        Args:
            task: The task that was fitted on, or another one from the same encoder.

        Returns:
            A function that estimates a block of nodes.
        """
        ...


class FitResult(NamedTuple):
    """What fitting a method returns.

    Attributes:
        estimator: The fitted method.
        predict: Equals `estimator.build_predictor(task)`, but reuses the work of fitting.
        validation_nodes: The known nodes that were held out.
        held_out: The estimates for those nodes.
    """

    estimator: Estimator
    predict: Predictor
    validation_nodes: NodeIndices
    held_out: Estimate

    def select_held_out_rows(self, nodes: NodeIndices) -> Estimate:
        """Returns the estimates for `nodes`, which must be among `validation_nodes`."""
        order = np.argsort(self.validation_nodes)
        indices = np.searchsorted(self.validation_nodes, nodes, sorter=order)
        return self.held_out.take_rows(order[indices])


def concatenate_estimates(estimates: list[Estimate]) -> Estimate:
    """Concatenates estimates along the node axis.

    Args:
        estimates: At least one estimate, all of the same task.

    Returns:
        Their rows, in order.
    """
    means, tag_values = zip(*estimates, strict=True)
    return Estimate(
        np.concatenate(means), None if tag_values[0] is None else np.concatenate(tag_values)
    )


def evaluate_estimator(
    estimator: Estimator, task: CompletionTask, validation_nodes: NodeIndices
) -> FitResult:
    """Computes the held-out estimates of an estimator that needs no cross-validation.

    Args:
        estimator: A baseline, or an estimator that was not trained on `validation_nodes`.
        task: The task.
        validation_nodes: Known nodes.

    Returns:
        The estimator with its predictor and its estimates for those nodes.
    """
    predict = estimator.build_predictor(task)
    blocks = split_into_blocks(validation_nodes, task.candidate_count)
    held_out = concatenate_estimates([predict(block) for block in blocks])
    return FitResult(estimator, predict, validation_nodes, held_out)
