"""Coarse distributions of the quantities of a log, and sampling from them by rank."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from jaxgraphgen.generation.microaggregation import (
    Histograms,
    Indices,
    Values,
)
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

# More bins follow a distribution more closely, and each is then the mean of fewer values.
_MAX_BIN_COUNT = 100
# Size classes are merged until they have this many owners. Fewer would give noisy distributions.
_MIN_CLASS_OWNER_COUNT = 5 * MIN_ANONYMITY_SET_SIZE
# The lower bounds of the size classes: 0, 1, 2, 3, 4, 6, 8, 11, 16 and so on.
_CLASS_BOUNDS = np.unique(np.append(0, 2 ** np.arange(0, 40, 0.5)).round().astype(np.int64))


@dataclass(frozen=True, eq=False)
class ConditionalDistribution:
    """The distribution of a quantity given a size, such as a gap given its pair's event count.

    Attributes:
        class_bounds: The smallest size of each class but the first.
        histograms: A stratum for each class.
    """

    class_bounds: Int[np.ndarray, " classes-1"]
    histograms: Histograms

    def sample(self, rng: np.random.Generator, sizes: Indices) -> Values:
        """Draw a value for each of `sizes`, stratified within each class."""
        return self.match_ranks(rng, sizes, rng.random(len(sizes)))

    def match_ranks(self, rng: np.random.Generator, sizes: Indices, scores: Values) -> Values:
        """Draw a value for each of `sizes`, ordered within each class as `scores` are."""
        classes = np.searchsorted(self.class_bounds, sizes, side="right")
        return match_ranks(rng, self.histograms, classes, scores)


def fit_conditional_distribution(
    sizes: Indices, values: Values, default: float, owners: Indices | None = None
) -> ConditionalDistribution:
    """Summarize values by classes of size.

    Args:
        sizes: A non-negative integer for each value.
        values: Finite numbers.
        default: The only value of the result if there are fewer than five owners.
        owners: The pair or node of each value, sorted. All values of an owner have the same size.
            By default, each value has its own.

    Returns:
        A distribution in which each class has at least five owners.
    """
    owner_sizes = sizes if owners is None else sizes[np.diff(owners, prepend=-1) > 0]
    if len(owner_sizes) < MIN_ANONYMITY_SET_SIZE:
        sizes, values = np.zeros(1, np.int64), np.full(1, float(default))
    smaller_counts = np.searchsorted(np.sort(owner_sizes), _CLASS_BOUNDS)
    bounds, assigned_count = [], 0
    for bound, count in zip(_CLASS_BOUNDS, smaller_counts, strict=True):
        if min(count - assigned_count, len(owner_sizes) - count) >= _MIN_CLASS_OWNER_COUNT:
            bounds.append(bound)
            assigned_count = count
    class_bounds = np.array(bounds, np.int64)
    classes = np.searchsorted(class_bounds, sizes, side="right")
    return ConditionalDistribution(class_bounds, fit_histograms(classes, values))


def fit_histograms(strata: Indices, values: Values) -> Histograms:
    """Summarize each stratum by the means of up to 100 equal bins of at least five values.

    Args:
        strata: Each value's stratum, as for `split_by_stratum`. None is empty, and one of under ten
            values is a single bin.
        values: Finite numbers.

    Returns:
        The histograms.
    """
    parts = []
    for indices in split_by_stratum(strata):
        ordered = np.sort(values[indices])
        bin_count = np.clip(len(ordered) // MIN_ANONYMITY_SET_SIZE, 1, _MAX_BIN_COUNT)
        bounds = np.arange(bin_count + 1) * len(ordered) // bin_count
        counts, minima = np.diff(bounds), ordered[bounds[:-1]]
        is_exact = minima == ordered[bounds[1:] - 1]
        means = np.where(is_exact, minima, np.add.reduceat(ordered, bounds[:-1]) / counts)
        parts.append((means, counts, is_exact))
    offsets = np.cumsum([0, *(len(part[0]) for part in parts)])
    return Histograms(offsets, *map(np.concatenate, zip(*parts, strict=True)))


def match_ranks(
    rng: np.random.Generator, histograms: Histograms, strata: Indices, scores: Values
) -> Values:
    """Replace scores by a stratified sample that has the same ranks within each stratum.

    Args:
        rng: The source of randomness.
        histograms: The distributions to sample.
        strata: Each score's stratum, as for `split_by_stratum`.
        scores: Any numbers.

    Returns:
        A value for each score.
    """
    order = np.concatenate([part[np.argsort(scores[part])] for part in split_by_stratum(strata)])
    values = np.empty(len(order))
    values[order] = histograms.sample_quantiles(rng, strata[order])
    return values


def split_by_stratum(strata: Indices) -> list[Indices]:
    """List the indices of each stratum's items.

    Args:
        strata: Each item's stratum, from 0 to 255. NumPy sorts such integers in linear time.

    Returns:
        An array for each stratum up to the highest.
    """
    order = np.argsort(strata.astype(np.uint8), kind="stable")
    return np.split(order, np.cumsum(np.bincount(strata))[:-1])
