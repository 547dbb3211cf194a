"""Small inputs that are edge cases for graph generation and attribute completion."""

import json
import os
from itertools import combinations
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from tests.cli.file_helpers import read_files

COMPLETE = "complete edges.csv --attributes attributes.csv --out o"
EDGE_ROWS = [
    *(("Zoë", "José", "0.5"), ("José", "Åsa", "2"), ("Åsa", "Zoë", "1.25"), ("Åsa", "Kim", "4")),
    *(("Kim", "Lou", "1"), ("Lou", "Renée", "3"), ("Renée", "Kim", "2")),
]


def write_csv(path, header, rows):
    pd.DataFrame(map(tuple, rows), columns=header.split(",")).to_csv(path, index=False)


def read_csv_as_text(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def format_edge_rows(pattern):
    return "".join(pattern.format(*row) for row in EDGE_ROWS)


def write_two_cliques():
    """Write edges.csv: two cliques of twelve nodes, joined by one edge."""
    pairs = [*combinations(range(12), 2), *combinations(range(12, 24), 2), (0, 12)]
    write_csv("edges.csv", "source,target", pairs)


@pytest.mark.parametrize(
    "content",
    [
        ("weight,target,source\n" + format_edge_rows("{2},{1},{0}\n")).encode(),
        ("# A contact network\n# 6 nodes\n" + format_edge_rows("{} {} {}\n")).encode(),
        ("SOURCE;TARGET;WEIGHT\r\n" + format_edge_rows("{};{};{}\r\n").replace(".", ",")).encode(
            "cp1252"
        ),
        ("From\tTo\tWeight\r\n" + format_edge_rows("{}\t{}\t{}\r\n")).encode("utf-16"),
        ("Contacts,,\n,,\nSource, Target, Weight\n" + format_edge_rows("{},{},{}\n,,\n")).encode(
            "utf-8-sig"
        ),
    ],
    ids=["reordered", "comments", "European Excel", "Unicode text", "title and gaps"],
)
def test_file_dialect_does_not_change_results(cli, content):
    write_csv("clean.csv", "source,target,weight", EDGE_ROWS)
    Path("saved.txt").write_bytes(content)
    assert cli("stats saved.txt").stdout == cli("stats clean.csv").stdout
    cli("generate clean.csv --keep-ids --out clean")
    cli("generate saved.txt --keep-ids --out saved")
    assert read_files("saved") == read_files("clean")
    expected_ids = {node_id for row in EDGE_ROWS for node_id in row[:2]}
    assert set(read_csv_as_text("saved/labels.csv")["node"]) == expected_ids


def test_unused_column_changes_only_the_list_of_omitted_columns(cli):
    write_csv("clean.csv", "source,target,weight", EDGE_ROWS)
    write_csv("saved.csv", "weight,when,target,source", ((w, "May", b, a) for a, b, w in EDGE_ROWS))
    for name in ("clean", "saved"):
        cli(f"generate {name}.csv --out {name}")
    clean, saved = read_files("clean"), read_files("saved")
    assert all(saved[name] == clean[name] for name in ("edges.csv", "labels.csv"))
    expected_report = json.loads(clean["report.json"]) | {"omitted_columns": ["when"]}
    assert json.loads(saved["report.json"]) == expected_report


def test_generate_preserves_ids_as_text(cli):
    ids = ["01", "1", "1.0", "null", "N/A", 'Roe, "J"']
    write_csv("edges.csv", "source,target", zip(ids, [*ids[1:], ids[0]], strict=True))
    cli("generate edges.csv --keep-ids --out o")
    assert sorted(read_csv_as_text("o/labels.csv")["node"]) == sorted(ids)


def test_stats_notes_mirrored_pairs_and_self_loops(cli):
    write_csv("edges.csv", "source,target", ["ab", "ba", "bc", "cb", "cd", "dc", "dd"])
    result = cli("stats edges.csv --json")
    assert [json.loads(result.stdout)[name] for name in ("nodes", "edges")] == [4, 3]
    assert "3 pairs" in result.stderr and "1 self-loop" in result.stderr


def test_generate_preserves_isolated_nodes(cli):
    write_csv("edges.csv", "source,target", ["ab", "bc", "cd", "da", "ef"])
    write_csv("labels.csv", "node,label", zip("abcdefgh", "xxxxyyyz", strict=True))
    cli("generate edges.csv --labels labels.csv --out o")
    nodes, edges = set(read_csv_as_text("o/labels.csv")["node"]), read_csv_as_text("o/edges.csv")
    assert (len(nodes), len(edges), len(nodes - set(edges.to_numpy().flat))) == (8, 5, 2)


def test_generate_reports_complete_graph_as_copy(cli):
    write_csv("edges.csv", "source,target", combinations("abcde", 2))
    assert "No other graph has these degrees" in cli("generate edges.csv --out o").stderr
    assert "copy" in json.loads(Path("o/report.json").read_text())["verdict"]


def test_generate_preserves_tree_structure(cli):
    write_csv("edges.csv", "source,target", nx.balanced_tree(3, 2).edges)
    cli("generate edges.csv --out o")
    graph = nx.from_pandas_edgelist(read_csv_as_text("o/edges.csv"))
    assert len(graph) == 13 and nx.is_tree(graph)


def test_generate_rejects_infeasible_scenario_unless_nearest(cli, example_files):
    Path("scenario.toml").write_text("[edges.Legal]\nLegal = 600\n")
    command = "generate edges.csv --labels labels.csv --scenario scenario.toml --out o"
    message = cli(command, expected_status=2).stderr
    assert "33 nodes" in message and "528" in message and "Learning" not in message
    assert not os.path.exists("o")
    cli(f"{command} --nearest")
    labels = read_csv_as_text("o/labels.csv", index_col="node")["label"]
    endpoint_labels = read_csv_as_text("o/edges.csv")[["source", "target"]].map(labels.get)
    assert (endpoint_labels == "Legal").all(axis=1).sum() == 528


def test_complete_uses_edge_weights(cli):
    weights = {"up": 50, "down": 1}
    edges = [(f"x{i}", f"{side}{i}", weights[side]) for i in range(24) for side in weights]
    write_csv("edges.csv", "source,target,weight", edges)
    offsets = {"up": 20, "down": 0}
    levels = [(f"{side}{i}", offsets[side] + i % 4) for i in range(24) for side in offsets]
    write_csv("attributes.csv", "node,level", levels + [(f"x{i}", 20 + i % 4) for i in range(16)])
    cli(COMPLETE)
    filled = pd.read_csv("o/attributes.csv", index_col="node")["level"]
    assert filled[[f"x{i}" for i in range(16, 24)]].min() > 18


def test_complete_interpolates_along_path(cli):
    write_csv("edges.csv", "source,target", nx.path_graph(51).edges)
    write_csv("attributes.csv", "node,height", [(i, i / 50) for i in range(0, 51, 2)])
    cli(COMPLETE)
    filled = pd.read_csv("o/attributes.csv")
    assert len(filled) == 51 and filled["height"].between(0, 1).all()
    assert (filled["height"] - filled["node"] / 50).abs().max() < 0.05


def test_complete_predicts_tag_frequencies_for_unreachable_nodes(cli):
    write_csv("edges.csv", "source,target", ["pq", "qr", "rs", "sp", "qs", "uv"])
    write_csv(
        "attributes.csv", "node,attribute", [("p", "tea"), ("q", "tea"), ("q", "jam"), ("r", "")]
    )
    cli(COMPLETE)
    predictions = pd.read_csv("o/predictions.csv", index_col="node")
    assert set(predictions.index) == set("suv")
    assert predictions.loc["s", "attribute"].iloc[0] == "tea"
    assert predictions.loc["s", "informed"].all()
    assert not predictions.loc[["u", "v"], "informed"].any()
    assert predictions.loc["u", "probability"].tolist() == pytest.approx([2 / 3, 1 / 3], abs=0.01)
    assert read_csv_as_text("o/attributes.csv").query("node == 'r'")["attribute"].tolist() == [""]


def test_complete_preserves_column_types(cli):
    write_two_cliques()
    rows = [[i, "North", 30 + i % 3, "yes", ""] for i in range(12)]
    rows += [[i, "South", 60 + i % 3, "no", ""] for i in range(12, 24)]
    rows[3][1] = rows[4][2] = ""
    rows[20][1:] = [""] * 4
    write_csv("attributes.csv", "node,site,age,driver,remarks", rows[:7] + rows[8:])
    assert "remarks" in cli(COMPLETE).stderr.rpartition("...")[2]
    filled = read_csv_as_text("o/attributes.csv", index_col="node")
    assert filled.loc[["3", "7", "20"], "site"].tolist() == ["North", "North", "South"]
    assert filled.loc["20", "driver"] == "no" and set(filled["remarks"]) == {""}
    assert abs(int(filled.loc["4", "age"]) - 31) <= 3
    assert abs(int(filled.loc["20", "age"]) - 61) <= 3


def test_generate_omits_unique_columns_and_rare_values(cli):
    write_two_cliques()
    rows = [(i, f"p{i}@example.org", "North" if i < 12 else "South") for i in range(1, 24)]
    write_csv("attributes.csv", "node,mail,site", [*rows, (0, "p0@example.org", "Penthouse")])
    cli("generate edges.csv --attributes attributes.csv --out o")
    assert not [name for name, data in read_files("o").items() if b"example.org" in data]
    assert not [name for name, data in read_files("o").items() if b"Penthouse" in data]
    assert "mail" in " ".join(json.loads(Path("o/report.json").read_text())["notes"])
    assert {"North", "South"} <= set(read_csv_as_text("o/attributes.csv")["site"])


@pytest.mark.parametrize(
    "command",
    ["stats edges.csv", "generate edges.csv --out o", COMPLETE, "compare edges.csv edges.csv"],
)
def test_invalid_row_error_names_file_line_and_column(cli, command):
    write_csv(
        "edges.csv",
        "source,target,weight",
        [*EDGE_ROWS[:2], ("Kim", "Zoë", "lots"), *EDGE_ROWS[2:]],
    )
    write_csv("attributes.csv", "node,age", [("Kim", 30)])
    message = cli(command, expected_status=2).stderr
    assert all(part in message for part in ("edges.csv", "line 4", "weight", '"lots"'))
    assert not os.path.exists("o")
