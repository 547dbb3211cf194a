"""Reports conform to their schemas at run time. tests/api/test_random_graphs.py adds more cases."""

import json
from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen import cli
from jaxgraphgen.completion.evaluation import HeldOutEvaluation
from jaxgraphgen.metrics.statistics import STATISTIC_TITLES
from jaxgraphgen.report.schemas import ComparisonReport, CompletionReport, GenerationReport
from jaxgraphgen.report.schemas.statistics import StatisticsReport
from tests.report.schema_validation import assert_matches_schema

KEY = jax.random.key(0)


def test_generation_report_matches_schema(generation_result):
    assert_matches_schema(generation_result.report, GenerationReport)


@pytest.mark.parametrize(("recipe", "keep_ids"), [("default", False), ("paper", True)])
def test_aggregate_report_matches_schema(generator_model, recipe, keep_ids):
    model = replace(generator_model, config=replace(generator_model.config, recipe=recipe))
    reports = [jgg.generate(key, model, keep_ids=keep_ids).report for key in jax.random.split(KEY)]
    for report in (*reports, jgg.summarise(reports), jgg.summarise(reports[:1])):
        assert_matches_schema(report, GenerationReport)


def test_table_completion_report_matches_schema(completion_result):
    assert all(completion_result.report[key] for key in ("calibration", "coverage", "by_degree"))
    assert_matches_schema(completion_result.report, CompletionReport)
    assert_matches_schema(completion_result.model.held_out, HeldOutEvaluation)


def test_tag_completion_report_matches_schema(tmp_path):
    edges, labels, *_ = jgg.write_example(tmp_path)
    _, *rows = labels.read_text().splitlines()
    labels.write_text("\n".join(["node,attribute", *rows[::2]]))
    result = jgg.complete(KEY, jgg.read_graph(edges, attributes=labels), method="neighbours")
    assert result.report["accuracy"] and result.report["examples"]
    assert_matches_schema(result.report, CompletionReport)
    assert_matches_schema(result.model.held_out, HeldOutEvaluation)


@pytest.mark.parametrize(
    "network", [nx.empty_graph(2), nx.karate_club_graph(), nx.DiGraph([(0, 1), (1, 2)])]
)
def test_statistics_and_comparison_reports_match_schemas(network):
    assert_matches_schema(jgg.statistics(network), StatisticsReport)
    assert_matches_schema(jgg.compare(network, network), ComparisonReport)


@pytest.mark.parametrize(
    ("command_line", "schema", "optional_key"),
    [
        ("stats edges.csv", StatisticsReport, "mixing"),
        ("compare edges.csv edges.csv --same-ids", ComparisonReport, "files"),
    ],
)
def test_json_output_matches_schema(
    tmp_path, monkeypatch, capsys, command_line, schema, optional_key
):
    monkeypatch.chdir(tmp_path)
    jgg.write_example(tmp_path)
    assert cli.main(f"{command_line} --labels labels.csv --json".split()) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["mixing"] and optional_key in report
    assert_matches_schema(report, schema)


def test_statistics_schema_lists_every_statistic():
    assert list(StatisticsReport.__annotations__) == [*STATISTIC_TITLES, "estimated", "mixing"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"extra": 1}, "unexpected key 'extra'"),
        ({"job": "compare"}, "is not in"),
        ({"samples": 2.0}, "not of type int"),
        ({"notes": [None]}, "not of type str"),
        ({"matchable": {"exact": 0.5}}, "missing key 'best'"),
        ({"learning": {"loss": {"step": [1], "value": [np.float64(1)]}}}, "not of type float"),
    ],
)
def test_schema_validation_detects_violation(generation_result, changes, message):
    with pytest.raises(AssertionError, match=message):
        assert_matches_schema(generation_result.report | changes, GenerationReport)
