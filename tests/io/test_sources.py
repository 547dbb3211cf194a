import subprocess
import sys

import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.edge_lists import format_edge_list, make_edge_rows


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "e.csv", "no rows of data"),
        ("source,target\n", "e.csv", "has no edges"),
        ("source,target\n1,2.0\n2,1.0\n", "e.csv", r'"2.0" is "2" in the other column'),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n', "e.txt", "line 2: more cells than the header"),
        ("1: 2 3\n2: 1 3\n", "e.txt", "line 1.*adjacency list"),
        ("(1, 2)\n(2, 3)\n", "e.txt", "line 1.*opens a bracket"),
        ("Ann Lee Bo Ray\nBo Ray Cy Fox\nAnn Lee Cy Fox\n", "e.txt", "cannot tell which columns"),
        ("a,b\n\nb,c,2\nc,d,3\n", "e.csv", "line 1: this looks like data"),
        (b"\x89PNG\0\0\x01\xff\x00", "e.csv", "is not text"),
        ("a,b", "e.xlsx", "not a readable .xlsx"),
        ("a,b", "e.parquet", "not a readable Parquet"),
    ],
)
def test_read_graph_rejects_invalid_or_unsupported_file(file_factory, content, name, message):
    with pytest.raises(InputError, match=message):
        read_graph(file_factory(content, name))


def test_read_graph_rejects_missing_file_and_directory(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_graph(path)


def test_reading_csv_imports_no_heavy_library(file_factory):
    heavy_modules = {"jax", "networkx", "openpyxl", "igraph", "torch", "numba"}
    code = (
        "import sys, jaxgraphgen; jaxgraphgen.as_graph(sys.argv[1]); "
        f"print({heavy_modules} & {{*sys.modules}})"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, file_factory(format_edge_list(make_edge_rows(9)))],
        capture_output=True,
    )
    assert process.stdout.strip() == b"set()"
