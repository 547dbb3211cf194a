"""Matrix Market, through SciPy."""

import io
import re

import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
lazy from scipy.io import mminfo, mmread

from jaxgraphgen.errors import InputError
from jaxgraphgen.limits import check_limit, require_memory

# Estimated bytes of memory for each row and each entry, up to and including the built graph.
_MEMORY_PER_ELEMENT = 100
_NUMBER = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|nan)"
_HEADER = re.compile(rb"(?:[ \t]*+(?:%.*)?\n)*+")
# Some publishers make the size line a comment.
_COMMENTED_SIZE = re.compile(rb"%[% \t]*+(\d+[ \t]+\d+[ \t]+(\d+))\s*\Z")


def parse_matrix_market(data: bytes) -> tuple[sparse.coo_array, bool, bool]:
    """Parse an adjacency matrix, after checking the size that its header declares.

    Args:
        data: The document, in UTF-8.

    Returns:
        The square matrix; whether its entries have values, which a "pattern" matrix lacks; and
        whether it is declared as symmetric, in which case it may hold only one triangle.

    Raises:
        InputError: If the document is malformed or too large, or the matrix is not square and real.
    """
    data = re.sub(rb"\A\s*%+", b"%%", _uncomment_size_line(data))
    try:
        row_count, column_count, entry_count, layout, field, symmetry = mminfo(io.BytesIO(data))
        if row_count != column_count or field == "complex":
            raise InputError(
                f"the matrix is {row_count:,} by {column_count:,} and {field}, not square and real."
            )
        check_limit(row_count, "nodes", "it")
        check_limit(entry_count, "edges", "it")
        require_memory(_MEMORY_PER_ELEMENT * (row_count + entry_count), "reading it")
        is_symmetric, has_values = symmetry in ("symmetric", "hermitian"), field != "pattern"
        # SciPy truncates the fractions in an integer matrix, and doubles the entries of a symmetric
        # one that lists both triangles.
        symmetry = "general" if is_symmetric and layout == "coordinate" else symmetry
        banner = f"%%MatrixMarket matrix {layout} {'real' if has_values else field} {symmetry}"
        data = data[data.index(b"\n") :].lower().replace(b"d", b"e")  # Fortran writes 1.5D+03.
        _check_entries(data, 2 * (layout == "coordinate"), has_values)
        matrix = mmread(io.BytesIO(banner.encode() + data), spmatrix=False)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"not a Matrix Market file of a graph: {error}") from None
    return sparse.coo_array(matrix), has_values, is_symmetric


def _find_size_line(data: bytes) -> int:
    """Return the offset of the first line that is neither a comment nor blank."""
    return match.end() if (match := _HEADER.match(data)) else 0


def _uncomment_size_line(data: bytes) -> bytes:
    """Restore a size line from the last comment, if that counts all the lines after it."""
    offset = _find_size_line(data)
    match = _COMMENTED_SIZE.search(data, data[:offset].rstrip().rfind(b"\n") + 1, offset)
    if match and match[2] == b"%d" % (data[offset:].rstrip().count(b"\n") + 1):
        return data[: match.start()] + match[1] + data[match.end(1) :]
    return data


def _check_entries(data: bytes, index_count: int, has_values: bool) -> None:
    """Reject malformed entries, of which SciPy reads a prefix: 1 from `1,5`."""
    entry = r"[ \t]+".join([r"\d+"] * index_count + [_NUMBER] * has_values)
    valid_lines = rf"\A.*\n(?:[ \t]*(?:{entry}[ \t]*)?\n)*"  # The first is the size line.
    offset = _find_size_line(data)
    body = pa.array([data[offset:]], pa.large_binary())
    # Arrow's RE2 is several times faster than `re`, which only locates the error.
    if not pc.match_substring_regex(body, valid_lines + r"\z")[0].as_py():
        match = re.match(f"{valid_lines}+".encode(), data[offset:])
        line = data.count(b"\n", 0, offset + (match.end() if match else 0)) + 1
        fields = ["a row", "a column"][:index_count] + ["a number such as 1.5"] * has_values
        raise InputError(f"line {line} must have only {' and '.join(fields)}, as the header says.")
