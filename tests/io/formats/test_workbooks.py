import datetime
import re
import zipfile

import openpyxl
import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.snapshots import snapshot_graph


def write_edge_workbook(path, rows, merged_range=None):
    workbook = openpyxl.Workbook()
    for row in [["source", "target", "weight"], *rows]:
        workbook.active.append(row)
    if merged_range:
        workbook.active.merge_cells(merged_range)
    workbook.save(path)
    return path


def test_read_graph_selects_sheet_by_title_or_role(tmp_path):
    workbook = openpyxl.Workbook()
    for title, rows in {
        "Links": [["Calls in May"], [], ["From", "To"], [1001, 2.0]],
        "labels": [["node", "label"], ["01001", "x"], [2, "y"]],
    }.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook["Links"]["A4"].number_format = "00000"
    workbook.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="Say which holds the edges"):
        read_graph(path)
    assert snapshot_graph(read_graph(f"{path}#Links", path))["labels"] == {"01001": "x", "2": "y"}


def test_read_graph_repeats_merged_cell_in_each_row(tmp_path):
    path = write_edge_workbook(
        tmp_path / "E.XLSX", [["a", "b", 2], ["a", "c"], ["b", "c", 3]], "C2:C3"
    )
    assert read_graph(f"{path}#Sheet").weights.tolist() == [2, 2, 3]


def test_read_graph_preserves_number_cell_beside_decimal_commas(tmp_path):
    path = write_edge_workbook(tmp_path / "e.xlsx", [["a", "b", 1.234], ["b", "c", "2,5"]])
    with pytest.raises(InputError, match=r"row 2.*--decimal"):
        read_graph(path)
    assert read_graph(path, decimal=",").weights.tolist() == [1.234, 2.5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["a", "b", "=1+1"], "cell C2: the formula has no stored result"),
        ([1.23456789012345e18, "b", 1], "row 2.*was rounded"),
        (["a", "b", 1, "check"], "row 2: more cells"),
    ],
)
def test_read_graph_reports_invalid_workbook_cell(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_graph(write_edge_workbook(tmp_path / "e.xlsx", [row]))


def write_formula_workbook(path, cell_xml, needs_recalculation):
    """Write the edge a-b, whose weight cell has the content `cell_xml`."""
    with zipfile.ZipFile(write_edge_workbook(path, [["a", "b", "=1+1"]])) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            xml = xml if needs_recalculation else xml.replace('fullCalcOnLoad="1"', "")
            archive.writestr(name, re.sub(r"<f>.*?(?=</c>)", cell_xml, xml))
    return path


@pytest.mark.parametrize(
    ("cell_xml", "needs_recalculation"),
    [("<f>1+1</f><v>0</v>", True), ('<f t="shared" si="0"/>', False)],
)
def test_read_graph_rejects_uncalculated_formula(tmp_path, cell_xml, needs_recalculation):
    with pytest.raises(InputError, match="cell C2: the formula has no stored result"):
        read_graph(write_formula_workbook(tmp_path / "e.xlsx", cell_xml, needs_recalculation))


@pytest.mark.parametrize(("result", "needs_recalculation"), [(0, False), (2, True)])
def test_read_graph_uses_calculated_result(tmp_path, result, needs_recalculation):
    cell_xml = f"<f>1+1</f><v>{result}</v>"
    path = write_formula_workbook(tmp_path / "e.xlsx", cell_xml, needs_recalculation)
    assert read_graph(path).weights.sum() == result


def test_read_graph_reads_date_cell_as_iso_date(tmp_path):
    path = write_edge_workbook(tmp_path / "e.xlsx", [["a", datetime.date(2021, 3, 4), 1]])
    assert read_graph(path).ids.tolist() == ["2021-03-04", "a"]
