"""Recognition of files that are not delimited text, and would be misread as such."""

import re
from pathlib import Path

from jaxgraphgen.errors import InputError
from jaxgraphgen.io.formats.compression import get_format_suffix

_FORMAT_BY_SUFFIX = {
    ".adjlist": "NetworkX adjacency list",
    ".dl": "UCINET DL",
    ".dot": "DOT",
    ".gv": "DOT",
    ".gdf": "GDF",
    ".lgl": "LGL",
    ".metis": "METIS",
    ".tgf": "TGF",
    ".jsonl": "JSON Lines",
    ".xls": "Excel 97-2003",
    ".xlsb": "binary Excel",
    ".ods": "OpenDocument",
    ".numbers": "Apple Numbers",
    ".npy": "NumPy",
    ".npz": "NumPy",
    ".pkl": "pickle",
    ".pickle": "pickle",
    ".rds": "R data",
    ".rdata": "R data",
    ".tar": "tar",
    ".tgz": "tar",
    ".zip": "ZIP",
}

# Signatures are searched in this many leading bytes, which leaves room for a long comment.
_HEAD_BYTES = 2**14
_COMMENTS = rb"(?:\s++|[%#].*+|//.*+|/\*(?s:.*?)\*/)*+"
# The name of each format, its signature, and the suffix under which it is read, if any.
_SIGNATURES = (
    ("ZIP or .xlsx", rb"PK\x03\x04", ".xlsx"),
    ("Parquet", rb"PAR1\x15", ".parquet"),
    ("gzip", rb"\x1f\x8b", ".gz"),
    ("Excel 97-2003", rb"\xd0\xcf\x11\xe0", ""),
    ("pickle", rb"\x80[\x02-\x05]", ""),
    ("PDF", rb"%PDF-\d", ""),
    ("SQLite", rb"SQLite format 3\0", ""),
    ("MATLAB", rb"MATLAB \d\.\d MAT-file", ""),
    ("Matrix Market", rb"%%?MatrixMarket", ".mtx"),
    ("GraphML", rb"\s*<(?s:.*?)(?<=<)graphml\s", ".graphml"),
    ("GEXF", rb"\s*<(?s:.*?)(?<=<)gexf\s", ".gexf"),
    ("XML or HTML", rb"\s*<(?:\?xml|!doctype|html\b|table\b)", ""),
    ("JSON", rb'[\s\[]*\{\s*"[^"\n]*"\s*:', ".json"),
    ("Pajek", _COMMENTS + rb"\*(?:network\s|vertices\s+\d)", ".net"),
    ("GML", _COMMENTS + rb"(?:(?:creator|version)\s.*\s+)*graph\s*\[\s", ".gml"),
    ("DOT", _COMMENTS + rb'(?:strict\s+)?(?:di)?graph\b\s*(?:\w+|".*")?\s*\{(?!\})', ""),
    ("GDF", rb"\s*nodedef>", ""),
    ("UCINET DL", rb"\s*dl[\s,]+(?:n[rcm]?[ \t]*=|n[ \t]+\d+\s+format\b|format\s*=)", ""),
    ("DIMACS", rb"(?:c\b.*\n|\s)*+p[ \t]+(?:edges?|col|sp|max|min|tw)[ \t]+\d+[ \t]+\d+", ""),
    ("LEDA", _COMMENTS + rb"LEDA\.GRAPH", ""),
    ("VNA", rb"\s*\*(?:node|tie) data", ""),
    ("Tulip", rb"\s*\(tlp\s", ""),
)

# A line such as `# Nodes`, `[edges]` or `Links:`, above a row of several cells.
_HEADING = rb"[#%%*\[ ]*(?:%s)[\]:,;\t ]*\n+(?![#%%]).*[,;\t ]"
_NODE_HEADING = _HEADING % rb"nodes|vertices"
_EDGE_HEADING = _HEADING % rb"edges|arcs|links"


def check_suffix_supported(path: Path) -> None:
    """Reject a file whose suffix is that of a format without a reader.

    Args:
        path: The file, which may be compressed.

    Raises:
        InputError: If it is. The message names the format.
    """
    if format_name := _FORMAT_BY_SUFFIX.get(get_format_suffix(path)):
        raise _make_format_error(str(path), format_name)


def check_no_signature(data: bytes, file_name: str) -> None:
    """Reject content that begins like a format other than delimited text.

    Args:
        data: The content of a file whose suffix selects no other reader.
        file_name: The name to use in messages.

    Raises:
        InputError: If it does. The message names the format, and the suffix that selects its
            reader if there is one.
    """
    for format_name, signature, suffix in _SIGNATURES:
        if re.match(signature, data[:_HEAD_BYTES], re.IGNORECASE):
            raise _make_format_error(file_name, format_name, suffix)


def check_single_section(text: bytes, file_name: str) -> None:
    """Reject text that lists nodes and edges under separate headings.

    Args:
        text: UTF-8 with line feeds.
        file_name: The name to use in messages.

    Raises:
        InputError: If it has such sections.
    """
    for first, second in (_NODE_HEADING, _EDGE_HEADING), (_EDGE_HEADING, _NODE_HEADING):
        heading = re.search(b"(?im)^" + first, text[:_HEAD_BYTES])
        if heading and re.search(b"(?i)\n" + second, text):
            raise InputError(
                f"{file_name} has a section of nodes and a section of edges. Save each as a file, "
                "and give the nodes to --nodes or --labels."
            )


def _make_format_error(file_name: str, format_name: str, suffix: str = "") -> InputError:
    advice = (
        f"Its reader is selected by a file name that ends in {suffix}."
        if suffix
        else "Extract or convert it to CSV, .xlsx, Parquet or GraphML."
    )
    return InputError(f"Cannot read {file_name}: its format is {format_name}. {advice}")
