import pytest

from jaxgraphgen import InputError
from tests.io.snapshots import snapshot_graph


@pytest.mark.parametrize(
    ("name", "cells", "options", "kind", "values"),
    [
        ("x", "1.5|N/A|-2|", {}, "number", [1.5, None, -2, None]),
        ("x", "25|26.0|#DIV/0!|3", {}, "integer", [25, 26, None, 3]),
        ("x", "1.234,5|(2,5)|−3|4", {}, "number", [1234.5, -2.5, -3, 4]),
        ("x", "$1,200.50|$3|$4|", {}, "number", [1200.5, 3, 4, None]),
        ("x", "12%|7.5%||", {}, "number", [12, 7.5, None, None]),
        ("x", "1|-999|-999.0|7", {"missing": "-999"}, "integer", [1, None, None, 7]),
        ("x", "Yes|no|YES|Yes", {}, "boolean", ["Yes", "No", "Yes", "Yes"]),
        ("x", "0|1||1", {}, "boolean", ["0", "1", None, "1"]),
        ("x", "01001|90210||", {}, "category", ["01001", "90210", None, None]),
        ("Postcode", "10115|20095||", {}, "category", ["10115", "20095", None, None]),
        ("x", "NA|EU|?|EU", {"missing": ["?"]}, "category", ["NA", "EU", None, "EU"]),
        ("x", "Ops|OPS|Ops|", {}, "category", ["Ops", "Ops", "Ops", None]),
        ("x", "Ops|OPS||", {"types": {"x": "category"}}, "category", ["Ops", "OPS", None, None]),
        ("x", "1|2|3|", {"types": {"x": "category"}}, "category", ["1", "2", "3", None]),
        ("x", "1|2|3|", {"types": {"x": "number"}}, "number", [1, 2, 3, None]),
        ("x", "a@b.org|c@d.org||", {}, "text", ["a@b.org", "c@d.org", None, None]),
        ("x", "|||", {}, "text", [None] * 4),
    ],
)
def test_read_graph_infers_column_kind_and_values(
    node_file_reader, name, cells, options, kind, values
):
    rows = "".join(f"{node}\t{cell}\n" for node, cell in zip("abcd", cells.split("|"), strict=True))
    column = snapshot_graph(node_file_reader("attributes", f"node\t{name}\n{rows}", **options))[
        name, kind
    ]
    assert [column.get(node) for node in "abcd"] == values


def test_read_graph_rejects_mixed_units(node_file_reader):
    with pytest.raises(InputError, match='"900 g" is not a number'):
        node_file_reader("attributes", "node,mass\na,2 kg\nb,3 kg\nc,900 g\n")


def test_long_missing_marker_does_not_match_adjacent_integer(node_file_reader):
    content = f"node,mass\na,{2**53 + 1}\nb,{2**53}\nc,1.5\n"
    options = {"missing": [2**53 + 1], "types": {"mass": "number"}}
    (column,) = node_file_reader("attributes", content, **options).attributes.columns
    assert column.known.tolist() == [False, True, True, False]
