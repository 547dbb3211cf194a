"""Uses of NANG's structure latents: node embeddings, and link prediction for new nodes."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from jaxgraphgen.attributes import Attributes
from jaxgraphgen.completion.methods.nang_estimator import NangEstimator, build_nang_inputs
from jaxgraphgen.encoding import Encoder, TableEncoder
from jaxgraphgen.metrics.ranking import find_top_k_columns

# New nodes × trained nodes are scored this many pairs at a time, which bounds the memory.
_PAIRS_PER_BLOCK = 1 << 24


def build_embedding_frame(estimator: NangEstimator) -> pd.DataFrame:
    """Copies the structure latents into a frame.

    Args:
        estimator: The trained NANG.

    Returns:
        The frame that `embed` documents.
    """
    return pd.DataFrame(estimator.model.structure_latents, estimator.ids.rename("node"), copy=True)


def rank_neighbors(
    estimator: NangEstimator, encoder: Encoder, ids: pd.Index, attributes: Attributes, top: int
) -> pd.DataFrame:
    """Ranks the trained nodes by the likelihood that they give to each new node's attributes.

    Args:
        estimator: The trained NANG.
        encoder: The encoder that it was trained with.
        ids: The new nodes.
        attributes: Their attributes. A node without a known attribute is skipped.
        top: The maximum number of neighbors for each new node.

    Returns:
        The frame that `likely_links` documents.

    Raises:
        InputError: `attributes` does not match `encoder`.
    """
    known_nodes = np.flatnonzero(attributes.known)
    ids, encoded = ids[known_nodes], encoder.encode(attributes.take(known_nodes))
    values = build_nang_inputs(encoded.values, encoded.tag_values, estimator.value_scale)
    block_size, frames = max(1, _PAIRS_PER_BLOCK // len(estimator.ids)), []
    for start in range(0, len(ids), block_size):
        rows, observed = slice(start, start + block_size), None
        if isinstance(encoder, TableEncoder):
            observed = encoded.observed[rows][:, encoded.group_indices]
        log_likelihoods = estimator.model.compute_node_log_likelihoods(values[rows], observed)
        neighbors = find_top_k_columns(log_likelihoods, top)
        scores = softmax(log_likelihoods.astype(np.float64), axis=1)
        columns = {
            "node": ids[rows].repeat(neighbors.shape[1]),
            "neighbour": estimator.ids[neighbors.ravel()],
            "score": np.take_along_axis(scores, neighbors, axis=1).ravel(),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
