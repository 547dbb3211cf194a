import pandas as pd
import pyarrow as pa
import pytest

from jaxgraphgen import InputError, read_graph
from jaxgraphgen.io.formats.delimited import write_csv
from tests.io.edge_lists import format_edge_list, insert_line, make_edge_rows
from tests.io.snapshots import snapshot_graph

VARIANTS = {
    "clean": format_edge_list,
    "tabs": lambda rows: format_edge_list(rows).replace(",", "\t"),
    "bars": lambda rows: format_edge_list(rows).replace(",", "|"),
    "spaces after commas": lambda rows: format_edge_list(rows).replace(",", ", "),
    "aligned": lambda rows: format_edge_list(rows, "  {:9} {:9}  {} ", "from to weight\n"),
    "comments, no header": lambda rows: format_edge_list(
        rows, "{} {} {}", "# From A to B, 2024\n% n=6\n"
    ),
    "commented header": lambda rows: format_edge_list(
        rows, "{}\t{}\t{}", "# FromNodeId\tToNodeId\tWeight\n"
    ),
    "spaces, decimal commas": lambda rows: format_edge_list(rows, "{} {} {}", "").replace(".", ","),
    "arrows": lambda rows: format_edge_list(rows, "{} -> {} {}", ""),
    "Markdown": lambda rows: format_edge_list(
        rows, "| {} | {} | {} |", "|from|to|weight|\n|---|---|--:|\n"
    ),
    "NetworkX": lambda rows: format_edge_list(rows, "{} {} {{'weight': {}}}", ""),
    "NetworkX, more values": lambda rows: format_edge_list(
        rows, "{} {} {{'day': 3, 'weight': np.float64({}), 'kind': 'x'}}", ""
    ),
    "pandas numbers": lambda rows: pd.DataFrame(rows).to_csv(index=False),
    "pandas numbers and index": lambda rows: pd.DataFrame(rows).to_csv(),
    "a column named source": lambda rows: format_edge_list(
        rows, "mail,{},{},{}", "source,from,to,weight\n"
    ),
    "no header": lambda rows: format_edge_list(rows, header=""),
    "European Excel": lambda rows: (
        format_edge_list(rows, "{};{};{}\r", "Source;Target;Weight\r\n")
        .replace(".", ",")
        .encode("cp1252")
    ),
    "Unicode text": lambda rows: format_edge_list(
        rows, "{}\t{}\t{}\r", "From\tTo\tCount\r\n"
    ).encode("utf-16"),
    "byte order mark": lambda rows: format_edge_list(rows).encode("utf-8-sig"),
    "old Mac": lambda rows: format_edge_list(rows).replace("\n", "\r"),
    "no last line end": lambda rows: format_edge_list(rows).rstrip(),
    "all quoted": lambda rows: format_edge_list(rows, '"{}","{}","{}"'),
    "quoted decimal commas": lambda rows: format_edge_list(rows, '{},{},"{}"').replace(".", ","),
    "reordered": lambda rows: format_edge_list(rows, "7,{2},{1},{0}", "id,weight,target,source\n"),
    "pandas index": lambda rows: pd.DataFrame(rows, columns=["src", "dst", "w"]).to_csv(),
    "extra columns": lambda rows: format_edge_list(
        rows, '{},{},"a, b",{},', "Sender,Recipient,Note,Weight,\n"
    ),
    "cells of two lines": lambda rows: format_edge_list(
        rows, '{},{},{},"a\nb"', "from,to,weight,note\n"
    ),
    "titles": lambda rows: "Team contacts,,\nExported,2024,\n,,\n" + format_edge_list(rows),
    "sep line": lambda rows: "sep=;\n" + format_edge_list(rows).replace(",", ";"),
    "code fence": lambda rows: f"```csv\n{format_edge_list(rows)}```\n",
    "units": lambda rows: format_edge_list(rows, header="source,target,weight\n-,-,hours\n"),
    "empty rows": lambda rows: insert_line(rows, ",,\n"),
    "comment among rows": lambda rows: insert_line(rows, "# more, later, maybe"),
    "joined files": lambda rows: insert_line(rows, "source,target,weight"),
    "joined files with marks": lambda rows: insert_line(rows, "\ufeffsource,target,weight"),
    "totals": lambda rows: format_edge_list(rows) + "Total,,99\n",
}


@pytest.mark.parametrize("row_count", [9, 160])
@pytest.mark.parametrize("variant", VARIANTS)
def test_read_graph_parses_text_variant(file_factory, variant, row_count):
    rows = make_edge_rows(row_count)
    graph = read_graph(file_factory(VARIANTS[variant](rows)))
    assert snapshot_graph(graph)["edges"] == {frozenset((a, b)): weight for a, b, weight in rows}
    assert set(graph.ids) == {name for row in rows for name in row[:2]}
    assert graph.notes[0].startswith(f"Read {row_count} rows from")


@pytest.mark.parametrize("row_count", [3, 160])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,c,heavy", ', column "weight": "heavy" is not a number'),
        ("b,c,-2", ', column "weight": "-2" is negative'),
        ("b,c", ', column "weight": the weight is missing'),
        (",c,1", ', column "source": the id is missing'),
        ("b,#N/A,1", ', column "target": the id "#N/A" is a spreadsheet\'s error'),
        ("1.23457E+11,c,1", ', column "source": the id .* was rounded'),
        ("Lee, K,c,1", ": more cells than the 3"),
        ('"b,c,1', ": a quotation mark is never closed"),
    ],
)
def test_read_graph_reports_line_of_invalid_row(file_factory, row_count, row, cause):
    content = format_edge_list(make_edge_rows(row_count)) + f"\n{row}\nx,y,1\n"
    with pytest.raises(InputError, match=rf"edges\.csv, line {row_count + 3}{cause}"):
        read_graph(file_factory(content))


def format_noted_path(separator, notes):
    rows = [(node, node + 1, notes.get(node, "x")) for node in range(160)]
    return format_edge_list(rows, header="from,to,note\n").replace(",", separator)


@pytest.mark.parametrize(
    "notes",
    [{5: '"a', 9: '12"'}, {120: '"a', 150: '12"'}, {7: '"', 8: '"'}, {159: '"a'}, {5: '"a\n\nb"'}],
)
def test_quotation_marks_in_tsv_do_not_join_rows(file_factory, notes):
    assert read_graph(file_factory(format_noted_path("\t", notes))).num_edges == 160


def test_partly_quoted_tsv_id_is_literal(file_factory):
    graph = read_graph(file_factory('from\tto\n"Al" Ray\t"Bo ""B"" Lee"\n'))
    assert graph.ids.tolist() == ['"Al" Ray', 'Bo "B" Lee']


@pytest.mark.parametrize(("separator", "row"), [(",", 5), (";", 120), (" ", 5)])
def test_read_graph_reports_quotation_marks_around_rows(file_factory, separator, row):
    content = format_noted_path(separator, {row: '"a', row + 1: '12"'})
    with pytest.raises(InputError, match=f"line {row + 2}: a quotation mark is never closed"):
        read_graph(file_factory(content))


def test_write_csv_skips_empty_first_chunk(tmp_path):
    table = pa.table({"node": pa.chunked_array([[], ["a"]], pa.string())})
    write_csv(table, tmp_path / "nodes.csv", True)
    assert (tmp_path / "nodes.csv").read_bytes() == b"node\na\n"
