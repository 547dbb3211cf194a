"""Assertions that several test modules share."""

import numpy as np
import pandas as pd

# A fraction of a column's range. Float32 sums depend on their order, and so on the processor, and
# a difference can change the last digit to which a prediction is rounded.
_ROUNDING_TOLERANCE = 2e-3


def assert_predictions_close(actual, expected):
    """The frames have the same rows in any order: text exactly, and numbers within rounding.

    The first two columns identify a row. Each attribute's numbers have their own range.
    """
    assert list(actual.columns) == list(expected.columns)
    actual, expected = _sort_rows(actual), _sort_rows(expected)
    attributes = expected.get("attribute", np.zeros(len(expected)))
    for name in expected.columns:
        actual_numbers, actual_text = _split_numbers(actual[name])
        expected_numbers, expected_text = _split_numbers(expected[name])
        assert actual_text.to_dict() == expected_text.to_dict(), name
        by_attribute = expected_numbers.groupby(attributes)
        ranges = (by_attribute.transform("max") - by_attribute.transform("min")).clip(lower=1)
        errors = (actual_numbers - expected_numbers).abs() / ranges
        assert (errors.dropna() <= _ROUNDING_TOLERANCE).all(), f"{name}: {errors.max()}"


def _sort_rows(frame):
    text = frame.astype(object).astype(str)
    return text.sort_values(list(frame.columns[:2]), ignore_index=True)


def _split_numbers(cells):
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return numbers, cells[numbers.isna()].fillna("")
