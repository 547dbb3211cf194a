"""Padding of arrays to a few sizes, so that graphs of similar size share compiled programs."""

import numpy as np

# Above this size, computing on the padding would cost more than compiling does.
_MAX_PADDED_SIZE = 2**16


def round_up_size(size: int, min_size: int) -> int:
    """Chooses the padded size of an axis.

    Args:
        size: The size without padding.
        min_size: The smallest result.

    Returns:
        The next power of two, or `size` itself above `_MAX_PADDED_SIZE`.
    """
    return size if size > _MAX_PADDED_SIZE else 1 << (max(size, min_size) - 1).bit_length()


def pad_rows(array: np.ndarray, row_count: int, fill_value: float = 0) -> np.ndarray:
    """Pads the end of an array's first axis.

    Args:
        array: The array.
        row_count: The size of that axis in the result.
        fill_value: The value of the new rows.

    Returns:
        A padded copy.
    """
    widths = [(0, row_count - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, widths, constant_values=fill_value)
