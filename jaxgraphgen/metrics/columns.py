"""Measures of tables: distances between distributions, associations, and a two-sample test."""

from itertools import compress

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
lazy from sklearn.ensemble import HistGradientBoostingClassifier
lazy from sklearn.model_selection import StratifiedKFold, cross_val_score

type Values = Float[np.ndarray, " rows"]

# Fewer rows give an association or an AUC that is mostly noise.
MIN_ROW_COUNT = 20
# Cramér's V compares numbers by this many quantile bins. More bins leave fewer rows in each.
_QUANTILE_BIN_COUNT = 8
# It ignores smaller categories, each of which would weigh as much as a large one.
_MIN_CATEGORY_SIZE = 5
# These keep the test at about a second. More folds and trees change the AUC by about 0.01.
_FOLD_COUNT = 3
_TREE_COUNT = 50


def compute_ks_distance(first: Values, second: Values) -> float:
    """Compute the two-sample Kolmogorov-Smirnov statistic.

    Args:
        first, second: Non-empty samples without NaN.

    Returns:
        The largest difference between their empirical distribution functions, in [0, 1].
    """
    samples = np.sort(first), np.sort(second)
    points = np.concatenate(samples)
    first_cdf, second_cdf = (np.searchsorted(s, points, side="right") / len(s) for s in samples)
    return float(np.abs(first_cdf - second_cdf).max())


def compute_association(
    first: Values, second: Values, is_nominal: tuple[bool, bool]
) -> float | None:
    """Measure the dependence between two columns, in the rows where both are known.

    Args:
        first, second: Numbers, or the codes of categories; NaN where unknown.
        is_nominal: Which of the two hold unordered categories.

    Returns:
        Spearman's correlation, in [-1, 1], if neither is nominal; otherwise Cramér's V with
        Bergsma's bias correction, in [0, 1]. None if there are too few rows or distinct values.
    """
    is_known = ~(np.isnan(first) | np.isnan(second))
    for values in compress((first, second), is_nominal):
        sizes = pd.Series(values).groupby(values).transform("size")
        is_known &= sizes.to_numpy() >= _MIN_CATEGORY_SIZE
    columns, row_count = (first[is_known], second[is_known]), int(is_known.sum())
    if row_count < MIN_ROW_COUNT or any(np.ptp(column) == 0 for column in columns):
        return None
    if not any(is_nominal):
        return float(np.corrcoef([pd.Series(column).rank() for column in columns])[0, 1])
    rows, others = map(_discretize_values, columns, is_nominal, strict=True)
    row_totals, other_totals = np.bincount(rows), np.bincount(others)
    cells, counts = np.unique(rows * len(other_totals) + others, return_counts=True)
    cell_rows, cell_others = np.divmod(cells, len(other_totals))
    phi_squared = (counts**2 / (row_totals[cell_rows] * other_totals[cell_others])).sum() - 1
    freedoms = np.array([len(row_totals), len(other_totals)]) - 1
    maximum = (freedoms - freedoms**2 / (row_count - 1)).min()
    excess = phi_squared - freedoms.prod() / (row_count - 1)
    return float(np.sqrt(np.clip(excess / maximum, 0, 1))) if maximum > 0 else None


def _discretize_values(values: Values, is_nominal: bool) -> np.ndarray:
    """Return consecutive codes from 0, of the categories or of quantile bins."""
    if not is_nominal:
        values = np.ceil(_QUANTILE_BIN_COUNT * pd.Series(values).rank(pct=True).to_numpy())
    return pd.factorize(values)[0]


def compute_classifier_auc(
    first: Float[np.ndarray, "rows columns"],
    second: Float[np.ndarray, "rows columns"],
    is_nominal: Bool[np.ndarray, " columns"],
) -> float | None:
    """Run a classifier two-sample test with gradient-boosted trees. It is deterministic.

    Args:
        first, second: The rows of two tables, NaN where unknown.
        is_nominal: Which columns hold the codes of at most 255 categories.

    Returns:
        The cross-validated area under the ROC curve: 0.5 if the tables are indistinguishable, 1 if
        they are always told apart, and often under 0.5 if they share rows. None for too few rows.
    """
    if min(len(first), len(second)) < MIN_ROW_COUNT:
        return None
    rows, classes = np.vstack([first, second]), np.repeat([0, 1], [len(first), len(second)])
    # An unknown cell becomes a value of its own, so that no fold has a column without values.
    rows = pd.DataFrame(rows).rank(method="dense").fillna(0).to_numpy()
    classifier = HistGradientBoostingClassifier(
        max_iter=_TREE_COUNT, categorical_features=is_nominal, early_stopping=False, random_state=0
    )
    folds = StratifiedKFold(_FOLD_COUNT, shuffle=True, random_state=0)
    return float(cross_val_score(classifier, rows, classes, scoring="roc_auc", cv=folds).mean())
