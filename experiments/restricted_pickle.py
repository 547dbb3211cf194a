"""Loads the publishers' Python 2 pickles without executing arbitrary code."""

import codecs
import pickle
from collections import defaultdict
from typing import IO, Any

import numpy as np
from numpy._core import multiarray
from scipy import sparse


class _CsrFields:
    """Replaces a pickled `csr_matrix`, so that its fields are validated before SciPy reads them."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    _shape: tuple[int, int]


# A pickle can call any global that it can name, so only constructors of plain data resolve.
_ALLOWED_GLOBALS = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy.core.multiarray._reconstruct": multiarray._reconstruct,
    "numpy.core.multiarray.scalar": multiarray.scalar,
    "scipy.sparse.csr.csr_matrix": _CsrFields,
    "collections.defaultdict": defaultdict,
    "__builtin__.list": list,
    "_codecs.encode": lambda text, _: codecs.encode(text, "latin1"),
}


class _RestrictedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        qualified_name = f"{module}.{name}"
        if qualified_name not in _ALLOWED_GLOBALS:
            raise pickle.UnpicklingError(f"the global {qualified_name} is not in the allowlist")
        return _ALLOWED_GLOBALS[qualified_name]


def load_restricted_pickle(file: IO[bytes]) -> Any:
    """Unpickles NumPy arrays, a CSR matrix and built-in containers.

    Args:
        file: A binary file, positioned at the start of the pickle.

    Returns:
        The value. A top-level `csr_matrix` becomes a validated `csr_array`.

    Raises:
        pickle.UnpicklingError: The pickle names any other global.
    """
    value = _RestrictedUnpickler(file, encoding="latin1").load()
    if isinstance(value, _CsrFields):
        return build_validated_csr(value.data, value.indices, value.indptr, value._shape)
    return value


def build_validated_csr(data: Any, indices: Any, indptr: Any, shape: Any) -> sparse.csr_array:
    """Builds a sparse matrix from untrusted fields.

    Args:
        data, indices, indptr, shape: As in `scipy.sparse.csr_array`.

    Returns:
        The matrix.

    Raises:
        ValueError: The fields are inconsistent, or an index is out of bounds.
    """
    matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix
