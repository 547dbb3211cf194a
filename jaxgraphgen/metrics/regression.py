"""Error metrics for predicted numeric attributes."""

import numpy as np
from jaxtyping import ArrayLike, Float

from jaxgraphgen.metrics.dense import AttributeMatrix, convert_to_dense

Predictions = Float[ArrayLike, "nodes attributes"]


def _compute_squared_errors(
    predicted: Predictions, truth: AttributeMatrix
) -> Float[np.ndarray, "nodes attributes"]:
    return np.square(np.asarray(predicted, np.float64) - convert_to_dense(truth))


def compute_rmse(predicted: Predictions, truth: AttributeMatrix) -> float:
    """Compute the root mean squared error over all cells.

    Args:
        predicted: Predicted values.
        truth: True values of the same shape. Entries that a sparse matrix omits are 0.

    Returns:
        The error, in the units of the values.
    """
    return float(np.sqrt(_compute_squared_errors(predicted, truth).mean()))


def compute_mean_node_rmse(predicted: Predictions, truth: AttributeMatrix) -> float:
    """Compute the metric that the attribute completion literature calls RMSE.

    Args:
        predicted: Predicted values, with a row for each node.
        truth: True values of the same shape. Entries that a sparse matrix omits are 0.

    Returns:
        The mean over nodes of each row's root mean squared error; at most `compute_rmse`.
    """
    return float(np.sqrt(_compute_squared_errors(predicted, truth).mean(axis=1)).mean())
