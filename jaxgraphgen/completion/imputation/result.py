"""The result of imputation, for both tags and tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Int, Shaped

from jaxgraphgen.attributes import Attributes

# The name of the stage that a `Monitor` receives.
STAGE = "Filling in"
_VALUE_COLUMNS = "value", "probability", "low", "high", "informed"


class Imputation(NamedTuple):
    """Imputed attributes.

    Attributes:
        attributes: The input with its missing values filled in.
        predictions: The frame of `predictions.csv`, sorted by node.
        unknown_node_count: The number of nodes with an imputed value.
        uninformed_node_count: The number of those for which no known value was evidence.
        draws: For multiple imputation, the input completed by each random draw.
    """

    attributes: Attributes
    predictions: pd.DataFrame
    unknown_node_count: int
    uninformed_node_count: int
    draws: tuple[Attributes, ...] = ()


def build_prediction_frame(
    ids: pd.Index,
    names: pd.Index,
    node_indices: Int[np.ndarray, " predictions"],
    attribute_indices: Int[np.ndarray, " predictions"],
    **columns: Shaped[np.ndarray, " predictions"],
) -> pd.DataFrame:
    """Builds the frame of `predictions.csv`.

    Args:
        ids: The id of every node.
        names: The name of every tag or column.
        node_indices: Each row's index in `ids`.
        attribute_indices: Each row's index in `names`.
        **columns: Any of "value", "probability", "low", "high" and "informed". The others are NaN.

    Returns:
        The frame. "node" and "attribute" are categorical, which saves memory on millions of rows.
    """
    data = {
        "node": pd.Categorical.from_codes(node_indices, ids, validate=False),
        "attribute": pd.Categorical.from_codes(attribute_indices, names, validate=False),
    }
    for name in _VALUE_COLUMNS:
        is_given = name in columns
        data[name] = columns[name] if is_given else np.full(len(node_indices), np.nan, np.float32)
    return pd.DataFrame(data, copy=False)
