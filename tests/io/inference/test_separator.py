import csv
import io
import itertools

import pytest

from jaxgraphgen import InputError, read_graph
from jaxgraphgen.io.inference.separator import infer_separator
from tests.io.snapshots import snapshot_graph


def infer_headerless_separator(text):
    return infer_separator(text.splitlines(keepends=True), "e.csv", lambda _: False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann Lee,Bo Ray\nBo Ray,Cy Fox\n", ","),
        ("1 2\t5\n2 3\t6\n", " "),
        ("a, b, 1\nb, c, 2\n", ","),
        ("1;2;0,5\n2;3;1,5\n", ";"),
        ("Lee, K|Ray, B\nRay, B|Fox, C\n", "|"),
        ("a|b|0,5\nb|c|1,5\n", "|"),
        ("(0,0)|(0,1)\n(0,1)|(1,1)\n", "|"),
        ("sp|P1|A,sp|P2|B\nsp|P2|B,tr|Q4|D\n", ","),
        ("#exported\nOps,HR; west\n", ","),
        ('"Lee, K" "Ray, B" 1,5\n"Ray, B" "Fox, C" 2,5\n', " "),
        ("Team contacts\n\nAnn Lee,cy\nBo Ray,cy\n", ","),
        ("1 Main St\t2\t0,5\n1 Main St\t3\t1,5\n2\t3\n", "\t"),
        ("Ann Lee;1\nBo Ray;2\n\nSource: HR, 2024\n", ";"),
    ],
)
def test_infer_separator_selects_among_several_candidates(text, expected):
    assert infer_headerless_separator(text) == expected


def test_infer_separator_rejects_equally_inconsistent_candidates():
    with pytest.raises(InputError, match=r"e\.csv.*Give --separator"):
        infer_headerless_separator("a,b\nb,c\nc|d\nd|e\n")


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("header", [("source", "target"), ()])
def test_read_graph_accepts_other_separators_inside_ids(file_factory, separator, header):
    names = ["Ann Lee", "Ray, Bob", "Cy de la Cruz", "Di O'Neil", "R&D; east", "New York"]
    pairs = list(itertools.combinations(names, 2))
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows([header, *pairs])
    assert set(snapshot_graph(read_graph(file_factory(buffer.getvalue())))["edges"]) == set(
        map(frozenset, pairs)
    )


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("preamble", ["", "from;to\n", "Staff, 2024\n\nfrom;to\n"])
def test_read_graph_ignores_comma_inside_every_id(file_factory, separator, preamble):
    content = f"{preamble}Lee, K;Ray, B\nRay, B;Fox, C\nLee, K;Fox, C\n".replace(";", separator)
    assert read_graph(file_factory(content)).ids.tolist() == ["Fox, C", "Lee, K", "Ray, B"]


def test_read_graph_does_not_split_id_list_at_spaces(file_factory):
    graph = read_graph(
        file_factory("from,to\nAnn Lee,Bo\n"), nodes=file_factory("Ann Lee\nCy Fox\n", "nodes.txt")
    )
    assert graph.ids.tolist() == ["Ann Lee", "Bo", "Cy Fox"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\nDouglas fir\nb\n", ["Douglas fir"]),
        ("node\nDouglas fir\nScots pine\n", ["Douglas fir", "Scots pine"]),
        ("a ash\nb birch\nz elm\n", ["z"]),
        ("Node name\nScots pine\n", ["Scots pine"]),
        ("id name\ny ash\nz elm\n", ["y", "z"]),
    ],
)
def test_id_list_is_split_at_spaces_only_with_evidence(file_factory, content, expected):
    graph = read_graph(file_factory("from,to\na,b\n"), nodes=file_factory(content, "nodes.txt"))
    assert set(graph.ids) == {"a", "b", *expected}


def test_id_list_with_space_in_every_line_is_ambiguous(file_factory):
    nodes = file_factory("Douglas fir\nScots pine\n", "nodes.txt")
    with pytest.raises(InputError, match="one id or several columns"):
        read_graph(file_factory("from,to\na,b\n"), nodes=nodes)


def test_id_list_is_not_split_inside_known_id(file_factory):
    nodes = file_factory("Lee, K\nFox, C\n", "nodes.txt")
    graph = read_graph(file_factory("from;to\nLee, K;Ray, B\n"), nodes=nodes)
    assert graph.ids.tolist() == ["Fox, C", "Lee, K", "Ray, B"]


@pytest.mark.parametrize("comment", ["", "#comment\n"])
def test_bar_and_space_in_every_row_need_separator_option(file_factory, comment):
    path = file_factory(comment + "a|b c\nd a|b\n")
    with pytest.raises(InputError, match="Give --separator"):
        read_graph(path)
    assert read_graph(path, separator="space").ids.tolist() == ["a|b", "c", "d"]
