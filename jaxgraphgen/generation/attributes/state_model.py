"""The conditional distribution of a column's *state*: missing, a level, or a point mass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxgraphgen.generation.attributes.marginals import count_codes, sample_by_stratum
from jaxgraphgen.generation.attributes.trees import (
    FeatureEncoder,
    Features,
    Tree,
    compute_normal_scores,
    fit_encoder,
    fit_tree,
    is_categorical,
)
from jaxgraphgen.generation.microaggregation import (
    Histograms,
    Indices,
    Mask,
    is_frequent,
)
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

MISSING_STATE = 0

# More states than this are randomly projected to this many targets, which bounds a tree's time.
_MAX_TARGET_COUNT = 12
# Smaller leaves keep the distributions of smaller groups, and reproduce more real combinations.
_MIN_LEAF_SIZE = 2 * MIN_ANONYMITY_SET_SIZE
# The fraction of rows whose pair of codes is unique estimates the probability of an unseen pair
# (Good-Turing). Up to this fraction, unseen pairs are taken to be impossible.
_MAX_UNSEEN_PROBABILITY = 0.03
# Resampling for one constraint can violate another, so they are applied repeatedly.
_CONSTRAINT_PASS_COUNT = 4


@dataclass(frozen=True, eq=False)
class PairConstraint:
    """The states that occur with each code of a categorical feature, as cities with a country.

    Attributes:
        feature_index: The feature.
        states: The distribution of states for each code; empty if it allows any state. The last
            stratum is empty, and stands for all higher codes.
    """

    feature_index: int
    states: Histograms


@dataclass(frozen=True, eq=False)
class StateModel:
    """A tree with a distribution of states in each leaf.

    Attributes:
        encoder: The tree's features.
        tree: The partition of rows.
        states: The distribution of each leaf.
        constraints: The pairs that may occur, the most restrictive last.
    """

    encoder: FeatureEncoder
    tree: Tree
    states: Histograms
    constraints: tuple[PairConstraint, ...]


def fit_state_model(features: Features, states: Indices, is_usable: Mask) -> StateModel:
    """Fit the distribution of states given features.

    Args:
        features: The features of rows that are in random order.
        states: Each row's state.
        is_usable: The rows whose state may be disclosed; at least one.

    Returns:
        The model. It is deterministic.
    """
    usable_features = [feature[is_usable] for feature in features]
    usable_states = states[is_usable]
    targets = _embed_states(usable_states)
    candidates = list(range(len(features))) if np.ptp(usable_states) else []
    encoder = fit_encoder(usable_features, targets, candidates)
    encoded = encoder.encode_features(usable_features, len(targets))
    tree = fit_tree(encoded, targets, _MIN_LEAF_SIZE)
    constraints = [
        constraint
        for index in encoder.indices.tolist()
        if (constraint := _fit_constraint(index, features[index], states, is_usable))
    ]
    constraints.sort(key=lambda c: -len(c.states.values) / np.count_nonzero(c.states.stratum_sizes))
    histograms = count_codes(tree.find_leaves(encoded), usable_states, tree.leaf_count)
    return StateModel(encoder, tree, histograms, tuple(constraints))


def sample_states(
    rng: np.random.Generator, model: StateModel, features: Features, row_count: int
) -> Indices:
    """Draw a stratified sample of states in each leaf.

    Args:
        rng: The source of randomness.
        model: From `fit_state_model`.
        features: The features of the rows to sample.
        row_count: Their number.

    Returns:
        Each row's state.
    """
    leaves = model.tree.find_leaves(model.encoder.encode_features(features, row_count))
    states = sample_by_stratum(rng, model.states, leaves, rng.permutation(row_count)).astype(int)
    for _ in range(_CONSTRAINT_PASS_COUNT):
        violation_counts = [
            _resample_violations(rng, constraint.states, features[constraint.feature_index], states)
            for constraint in model.constraints
        ]
        if not any(violation_counts):
            break
    return states


def _embed_states(states: Indices) -> Float[np.ndarray, "rows targets"]:
    """One-hot encode states, scaled so that squared error is Pearson's chi-squared statistic.

    The first target is the state's normal score, so that the trend follows ordered states.
    """
    _, codes, counts = np.unique(states, return_inverse=True, return_counts=True)
    if len(counts) <= 2:
        return codes[:, None].astype(float)
    if len(counts) <= _MAX_TARGET_COUNT:
        basis = np.eye(len(counts))
    else:
        basis = np.random.default_rng(0).standard_normal((len(counts), _MAX_TARGET_COUNT))
    indicators = (basis * np.sqrt(counts.mean() / counts)[:, None])[codes]
    scale = np.sqrt(indicators.var(axis=0).mean())
    return np.column_stack([scale * compute_normal_scores(codes), indicators])


def _encode_pairs(codes: Indices, states: Indices) -> Indices:
    return codes.astype(np.int64) << 32 | states


def _fit_constraint(
    index: int, codes: Indices, states: Indices, is_usable: Mask
) -> PairConstraint | None:
    """Return the constraint of a feature; None if it is numeric or excludes no pair."""
    if not is_categorical(codes):
        return None
    has_usable_row = np.bincount(codes, is_usable)[codes] > 0
    # A country whose cities are all suppressed gets a missing city, and not another country's.
    is_included = (is_usable | ~has_usable_row) & (codes != MISSING_STATE) & is_frequent(codes)
    codes, states = codes[is_included], np.where(is_usable, states, MISSING_STATE)[is_included]
    pair_counts = np.unique_counts(_encode_pairs(codes, states)).counts
    is_complete = len(pair_counts) == len(np.unique(codes)) * len(np.unique(states))
    if is_complete or np.sum(pair_counts == 1) > _MAX_UNSEEN_PROBABILITY * len(codes):
        return None
    return PairConstraint(index, count_codes(codes, states, codes.max() + 2))


def _resample_violations(
    rng: np.random.Generator, allowed: Histograms, codes: Indices, states: Indices
) -> int:
    """Resample in place the `states` that do not occur with their `codes`, and count them."""
    bin_counts = np.diff(allowed.offsets)
    codes = np.minimum(codes, len(bin_counts) - 1)
    bin_codes = np.repeat(np.arange(len(bin_counts)), bin_counts)
    pairs = _encode_pairs(bin_codes, allowed.values.astype(int))
    is_allowed = pd.Index(_encode_pairs(codes, states)).isin(pairs) | (bin_counts[codes] == 0)
    rows = np.flatnonzero(~is_allowed)
    states[rows] = sample_by_stratum(rng, allowed, codes[rows], rng.permutation(len(rows)))
    return len(rows)
