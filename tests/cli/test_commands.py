"""End-to-end tests of each command, on the example data set."""

import json
import os
import random
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tests.cli.file_helpers import read_files

pytestmark = pytest.mark.usefixtures("example_files")

GENERATE = "generate edges.csv --labels labels.csv"
COMPLETE = "complete edges.csv --attributes attributes.csv"
REPORT_FILE_NAMES = {"report.json", "report.html"}


def read_network(path):
    return nx.from_pandas_edgelist(pd.read_csv(path), edge_attr=True)


def read_report(directory):
    return json.loads(Path(directory, "report.json").read_text())


def shuffle_rows(*names):
    for path in map(Path, names):
        header, *rows = path.read_text().splitlines()
        random.Random(0).shuffle(rows)
        path.write_text("\n".join([header, *rows]))


def test_demo_runs_both_jobs_in_unused_directory(cli):
    Path("jaxgraphgen-demo").mkdir()
    result = cli("demo")
    assert "synthetic" in result.stderr
    assert result.stderr.splitlines()[-1] == "Results are in jaxgraphgen-demo-2"
    expected = {
        "generated/edges.csv",
        "rewired/edges.csv",
        "completed/predictions.csv",
        "scenario.toml",
    }
    assert expected <= read_files("jaxgraphgen-demo-2").keys()
    assert pd.read_csv("jaxgraphgen-demo-2/completed/attributes.csv").notna().all(axis=None)


def test_generate_output_contains_no_original_id_or_path(cli, tmp_path):
    result = cli(
        f"generate {tmp_path}/edges.csv --labels labels.csv --attributes attributes.csv --out o"
    )
    written = read_files("o")
    assert written.keys() == {"edges.csv", "labels.csv", "attributes.csv", *REPORT_FILE_NAMES}
    assert result.stderr.splitlines()[-1] == "Results are in o"
    for text in map(bytes.decode, written.values()):
        assert not re.search(r"person\d", text) and tmp_path.name not in text


def test_generate_report_matches_written_files(cli):
    cli(f"{GENERATE} --out o")
    graph, rows = read_network("o/edges.csv"), read_report("o")["statistics"]
    assert rows["edges"]["generated"] == graph.size() == read_network("edges.csv").size()
    assert rows["triangles"]["generated"] == sum(nx.triangles(graph).values()) / 3


@pytest.mark.parametrize("command", [GENERATE, COMPLETE])
def test_output_is_invariant_to_row_order_and_model_reload(cli, command):
    cli(f"{command} --out first --save-model model")
    shuffle_rows("edges.csv", "labels.csv", "attributes.csv")
    cli(f"{command} --out shuffled")
    cli(f"{command if command == COMPLETE else 'generate'} --model model --out loaded")
    assert read_files("first") == read_files("shuffled")
    if command == COMPLETE:  # an extra note says that the held-out figures come from the model
        assert read_report("loaded") | {"notes": []} == read_report("first")
    for name in read_files("first").keys() - (REPORT_FILE_NAMES if command == COMPLETE else set()):
        assert read_files("loaded")[name] == read_files("first")[name]


def test_saved_model_delivers_scenario_without_training(cli):
    training_run = cli(f"{GENERATE} --out first --save-model model")
    scenario_run = cli("generate --model model --scenario scenario.toml --keep-ids --out what-if")
    labels = pd.read_csv("labels.csv", index_col="node")["label"]

    def count_legal_trading_edges(path):
        edges = read_network(path).edges
        return sum({labels[a], labels[b]} == {"Legal", "Trading"} for a, b in edges)

    expected_count = 2 * count_legal_trading_edges("edges.csv")
    assert count_legal_trading_edges("what-if/edges.csv") == expected_count
    assert "Legal - Trading" in scenario_run.stdout
    assert "Learning" in training_run.stderr and "Learning" not in scenario_run.stderr
    assert "for generate" in cli(f"{COMPLETE} --model model --out o", expected_status=2).stderr


def test_samples_option_writes_distinct_graphs_and_aggregate_report(cli):
    cli(f"{GENERATE} --out o --samples 2")
    assert set(os.listdir("o")) == {"1", "2", *REPORT_FILE_NAMES}
    assert read_files("o/1")["edges.csv"] != read_files("o/2")["edges.csv"]
    cycle_counts = [
        read_report(f"o/{number}")["statistics"]["four_cycles"]["generated"] for number in (1, 2)
    ]
    row = read_report("o")["statistics"]["four_cycles"]
    assert (row["generated"], row["spread"]) == pytest.approx(
        (np.mean(cycle_counts), np.std(cycle_counts, ddof=1))
    )


def test_force_replaces_only_result_files(cli):
    cli(f"{GENERATE} --out o")
    Path("o/mine.txt").write_text("mine")
    initial_files = read_files("o")
    assert "--force" in cli(f"{GENERATE} --out o --seed 1", expected_status=2).stderr
    assert read_files("o") == initial_files
    cli(f"{GENERATE} --out o --seed 1 --force")
    assert read_files("o")["mine.txt"] == b"mine"
    assert read_files("o")["edges.csv"] != initial_files["edges.csv"]


def test_generate_formats_agree_and_stale_files_are_reported(cli):
    cli(f"{GENERATE} --out o")
    result = cli(f"{GENERATE} --out o --format parquet --force")
    assert "not from this run: edges.csv, labels.csv" in result.stderr
    cli(f"{GENERATE} --out o --format graphml --force")
    graph = read_network("o/edges.csv")
    assert nx.utils.edges_equal(nx.read_graphml("o/graph.graphml").edges, graph.edges)
    assert nx.utils.graphs_equal(
        nx.from_pandas_edgelist(pd.read_parquet("o/edges.parquet"), edge_attr=True), graph
    )


def test_complete_fills_missing_cells_and_preserves_known_cells(cli):
    cli(f"{COMPLETE} --out o")
    original, filled = (
        pd.read_csv(path, dtype=str, index_col="node")
        for path in ("attributes.csv", "o/attributes.csv")
    )
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.where(original.notna()), original, check_like=True)
    predictions = pd.read_csv("o/predictions.csv")
    assert ",".join(predictions) == "node,attribute,value,probability,low,high,informed"
    assert len(predictions) == original.isna().sum(axis=None).sum()


@pytest.mark.parametrize(
    ("file_format", "read_table"), [("parquet", pd.read_parquet), ("xlsx", pd.read_excel)]
)
def test_complete_writes_parquet_and_xlsx(cli, file_format, read_table):
    cli(f"{COMPLETE} --out csv")
    cli(f"{COMPLETE} --out o --format {file_format}")
    filled, expected = read_table(f"o/attributes.{file_format}"), pd.read_csv("csv/attributes.csv")
    assert filled[["node", "years"]].values.tolist() == expected[["node", "years"]].values.tolist()
    predictions = read_table(f"o/predictions.{file_format}")
    assert len(predictions) == len(pd.read_csv("csv/predictions.csv"))


def test_stats_agrees_with_networkx(cli):
    report = json.loads(cli("stats edges.csv --labels labels.csv --json").stdout)
    graph = read_network("edges.csv")
    assert report["assortativity"] == pytest.approx(nx.degree_assortativity_coefficient(graph))
    assert np.sum(report["mixing"]["edges"]) == graph.size()
    assert re.search(rf"Edges +{graph.size()}\n", cli("stats edges.csv").stdout)


def test_compare_measures_overlap_only_with_same_ids(cli):
    pd.read_csv("edges.csv")[::2].to_csv("half.csv", index=False)
    assert json.loads(cli("compare half.csv edges.csv --json").stdout)["overlap"] is None
    cli("compare half.csv edges.csv --same-ids --labels labels.csv --out o")
    assert read_report("o")["overlap"]["reached"] == pytest.approx(0.5, abs=0.01)
    assert set(os.listdir("o")) == REPORT_FILE_NAMES


def test_generate_reports_stale_attributes_file_when_all_are_omitted(cli):
    Path("o").mkdir()
    Path("o/attributes.csv").write_text("node,office\nperson001,Oslo\n")
    Path("rare.csv").write_text("node,attribute\nperson001,chair\n")
    result = cli(f"{GENERATE} --attributes rare.csv --out o --force")
    assert "not from this run: attributes.csv" in result.stderr


def test_stats_and_compare_accept_missing_and_nodes_options(cli):
    Path("more.csv").write_text("node\nvisitor\n")
    report = json.loads(cli("stats edges.csv --labels labels.csv --missing Other --json").stdout)
    assert report["mixing"]["labels"] == ["Legal", "Trading"]
    report = json.loads(cli("compare edges.csv edges.csv --nodes more.csv --json").stdout)
    assert report["statistics"]["nodes"]["generated"] == len(pd.read_csv("labels.csv")) + 1


def test_log_and_people_come_back_in_their_columns_and_compare_agrees(cli):
    people = pd.read_csv("labels.csv").assign(joined="20210304", email=lambda f: f.node + "@a.org")
    people.set_axis(["Id", "Team", "Joined", "Email"], axis=1).to_csv("people.csv", index=False)
    log = pd.read_csv("edges.csv").iloc[:, :2].sample(2000, replace=True, random_state=0)
    log.assign(at=pd.date_range("2024-01-01", periods=2000, freq="h")).to_csv(
        "log.csv", index=False
    )
    options = "--events --labels people.csv --attributes people.csv"
    assert 'left out: "Email"' in cli(f"generate log.csv {options} --out o").stdout
    for name, original in ("events.csv", "log.csv"), ("nodes.csv", "people.csv"):
        assert list(pd.read_csv(Path("o", name))) == list(pd.read_csv(original))
    options += " --other-labels o/nodes.csv --other-attributes o/nodes.csv"
    compared = json.loads(cli(f"compare log.csv o/events.csv {options} --json").stdout)
    report = read_report("o")
    assert compared["omitted_columns"] == report["omitted_columns"]
    for key in "rows", "columns", "activity":
        assert compared["events"][key] == report["events"][key]


def test_generate_trains_only_for_real_nodes(cli, monkeypatch):
    monkeypatch.setattr("jaxgraphgen.api.generating.train_generator", None)
    cli("generate edges.csv --labels labels.csv --scenario scenario.toml --out o")
    assert json.loads(Path("o/report.json").read_text())["learning"] == {}


def test_saved_summary_regenerates_without_original(cli):
    cli("generate edges.csv --weight none --epsilon 3 --save-summary s --samples 2 --out o")
    first, second = (json.loads(Path(f"o/{number}/report.json").read_text()) for number in (1, 2))
    assert first["mixing"] == second["mixing"] and first["disclosure"]["epsilon"] == 3
    Path("edges.csv").unlink()
    cli("generate --model s --num-nodes 500 --out larger")
    assert len(pd.read_csv("larger/labels.csv")) == 500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epsilon 1 --keep-ids", "--epsilon cannot cover"),
        ("--epsilon 1 --recipe paper", "--epsilon cannot cover"),
        ("--epsilon 1 --save-model m", "--epsilon cannot cover"),
        ("--epsilon 0", "epsilon must be"),
        ("--keep-ids --num-nodes 9", "--num-nodes needs new nodes"),
        ("--num-nodes 30000000", "the limit is 20,000,000"),
        ("--save-model m --save-summary m", "directory of its own"),
    ],
)
def test_generate_rejects_conflicting_options(cli, options, message):
    assert message in cli(f"generate edges.csv {options} --out o", expected_status=2).stderr
    assert not Path("o").exists()


def test_epsilon_rejects_nodes_that_only_edges_name(cli):
    pd.read_csv("labels.csv")[1:].to_csv("some.csv", index=False)
    command = "generate edges.csv --labels some.csv --weight none --epsilon 1 --out o"
    assert "List every node in --nodes" in cli(command, expected_status=2).stderr


def test_complete_fills_labels_without_attributes(cli):
    labels = pd.read_csv("labels.csv", dtype=str)
    labels[labels.index % 4 > 0].to_csv("some.csv", index=False)
    cli("complete edges.csv --labels some.csv --method neighbours --out o")
    assert set(os.listdir("o")) == {"labels.csv", "predictions.csv", *REPORT_FILE_NAMES}
    filled = pd.read_csv("o/labels.csv", dtype=str, index_col="node")["label"]
    expected = labels.set_index(labels.columns[0]).iloc[:, 0]
    assert filled.notna().all() and (filled == expected[filled.index]).mean() > 0.85
