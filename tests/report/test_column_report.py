"""The sections on attributes and events: their figures, and what they must not disclose."""

import json

import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.report.column_report import build_column_sections
from jaxgraphgen.report.html_page import render_page
from jaxgraphgen.report.schemas import ComparisonReport
from jaxgraphgen.report.summary import format_summary
from tests.report.schema_validation import assert_matches_schema

NODE_COUNT, EVENT_COUNT = 200, 600
IDS = np.array([f"user{number}" for number in range(NODE_COUNT)])
DAY = 86_400


def build_graph(is_original):
    """The original has hierarchies, replies, extremes and rare values. The other has none."""
    rng = np.random.default_rng(int(is_original))
    cities = rng.integers(4, size=NODE_COUNT)
    countries = (cities if is_original else rng.permutation(cities)) // 2
    people = pd.DataFrame(
        {
            "node": IDS,
            "city": np.array(["<b>Graz", "Linz", "Lyon", "Nice"])[cities],
            "country": np.array(["AT", "FR"])[countries],
            "salary": rng.integers(50, 150, NODE_COUNT) * 1000,
        }
    )
    pairs = IDS[np.column_stack([np.arange(EVENT_COUNT) // 4, 150 + np.arange(EVENT_COUNT) % 50])]
    times = 1_700_000_000 + rng.integers(100 * DAY, size=EVENT_COUNT)
    if is_original:
        pairs[1::2], times[1::2] = pairs[::2, ::-1], times[::2] + 60
        people.loc[0, ["city", "salary"]] = "Hallstatt", 7_654_321
        people = people.assign(manager=["Ann Gray", "Bob Lee"] * 100, user7=1.5)
    log = pd.DataFrame({"source": pairs[:, 0], "target": pairs[:, 1], "time": times})
    return jgg.read_graph(log, attributes=people, events=True, directed=True)


@pytest.fixture(scope="module")
def report():
    return jgg.compare(build_graph(True), build_graph(False))


def test_report_measures_lost_hierarchy(report):
    assert_matches_schema(report, ComparisonReport)
    associations = {tuple(row["columns"]): row for row in report["attributes"]["associations"]}
    assert associations["city", "country"]["original"] > 0.95
    assert associations["city", "country"]["generated"] < 0.2
    assert report["attributes"]["classifier_auc"] > 0.6
    for column in report["attributes"]["columns"]:
        assert column["distance"] < 0.15
        assert sum(column["original"]) == pytest.approx(1, abs=0.01)


def test_report_measures_replies_and_activity(report):
    events = report["events"]
    assert events["replies"] == {"within": 60, "original": 0.5, "generated": 0}
    assert events["columns"][0]["bins"][1].startswith("2023-11")
    assert [row["name"] for row in events["activity"]] == [
        "Events per pair",
        "Day of the week",
        "Hour of the day",
    ]


def test_report_lists_omitted_columns(report):
    assert report["omitted_columns"] == ["manager", "(named after a node)"]


def test_column_that_neither_file_uses_is_not_listed_as_omitted():
    graph = jgg.read_graph(pd.DataFrame({"source": ["a"], "target": ["b"], "note": ["x"]}))
    assert build_column_sections(graph, graph)["omitted_columns"] == []


def test_report_discloses_no_rare_value_name_or_extreme(report):
    page = render_page(report)
    assert "<b>Graz" not in page and "&lt;b&gt;Graz" in page
    for text in json.dumps(report), page, format_summary(report, abridged=False):
        assert not any(secret in text for secret in ("Hallstatt", "Ann Gray", "user7"))
    salary = report["attributes"]["columns"][2]
    assert salary["bins"][-1] == "≥ 145k" and salary["median"]["original"] < 150_000


@pytest.mark.parametrize("values", [[3.5] * 4, [0, 0, 0, 1e15], [None, None, 1, 2], list("aabb")])
def test_tiny_or_constant_column_is_compared(values):
    graph = jgg.read_graph([(0, 1)], attributes=pd.DataFrame({"node": range(4), "x": values}))
    (column,) = build_column_sections(graph, graph)["attributes"]["columns"]
    assert column["distance"] == 0 and column["median"]["original"] is None
    assert column["bins"] in (["all"], ["(other)"])
