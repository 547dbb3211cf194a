"""Denoises estimates of tags by the tags' co-occurrence within the known nodes.

Each tag is regressed on the others in closed form, as in EASE (Steck, 2019). Applied to a node's
estimates, the regression pools the evidence of tags that occur together.
"""

import numpy as np
from jaxtyping import Float

from jaxgraphgen.completion.linear_algebra import Rows
from jaxgraphgen.completion.regression import AffineMap

# The most frequent tags that are denoised. Time is cubic in their number.
_MAX_TAG_COUNT = 768
# The ridge penalty, in co-occurrences. Lower values trust rarer pairs.
_PENALTY = 300
# A blend that does not shrink the estimates by this much removes little noise, and adds its own.
_MAX_OWN_WEIGHT = 0.9
# Keeps the fit of the two blending weights defined when the estimates are constant.
_BLEND_PENALTY = 1e-3


def _regress_tags_on_each_other(centered: Rows) -> Float[np.ndarray, "tags tags"]:
    identity = np.eye(centered.shape[1], dtype=np.float32)
    inverse = np.linalg.inv(centered.T @ centered + _PENALTY * identity)
    return identity - inverse / inverse.diagonal()


def fit_tag_denoiser(tags: Rows, estimates: Rows) -> tuple[AffineMap, Rows] | None:
    """Blends estimates with their regression on each other, by least squares.

    Args:
        tags: The 0/1 tags of known nodes in random order, with the most frequent tag first.
        estimates: Their held-out estimates.

    Returns:
        The map of the leading columns of other nodes' estimates, and those columns of `estimates`
        denoised. Each half of the rows uses the other half's regression, so they stay held out.
        None if a half has fewer rows than tags, or if the estimates have little noise to remove.
    """
    if len(tags) < 2 * min(tags.shape[1], _MAX_TAG_COUNT):
        return None
    frequencies = tags[:, :_MAX_TAG_COUNT].mean(axis=0)
    tags, estimates = (x[:, :_MAX_TAG_COUNT] - frequencies for x in (tags, estimates))
    even, odd = (_regress_tags_on_each_other(tags[start::2]) for start in range(2))
    regressed = np.empty_like(estimates)
    regressed[::2], regressed[1::2] = estimates[::2] @ odd, estimates[1::2] @ even
    terms = np.stack([estimates.ravel(), regressed.ravel()])
    gram = terms @ terms.T + _BLEND_PENALTY * np.eye(2, dtype=np.float32)
    own_weight, regressed_weight = np.linalg.solve(gram, terms @ tags.ravel())
    if own_weight > _MAX_OWN_WEIGHT:
        return None
    weights = own_weight * np.eye(len(even), dtype=np.float32) + regressed_weight * (even + odd) / 2
    held_out = frequencies + own_weight * estimates + regressed_weight * regressed
    return AffineMap(frequencies, weights, frequencies), held_out
