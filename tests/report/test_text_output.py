"""A report as plain text and as JSON."""

import json

import numpy as np
import pytest

from jaxgraphgen.report.json_formatting import format_json
from jaxgraphgen.report.tables import TextTable, build_comparison_table
from jaxgraphgen.report.text_formatting import format_number


def test_result_repr_contains_summary(generation_result, completion_result):
    text = repr(generation_result)
    assert text.startswith("GenerationResult: Graph(176 nodes")
    assert "Edges between" in text and "Weight between" in text
    assert completion_result.report["verdict"] in repr(completion_result)


def test_format_json_round_trips_report(generation_result, completion_result):
    for result in (generation_result, completion_result):
        assert json.loads(format_json(result.report)) == result.report


@pytest.mark.parametrize(
    ("spread", "expected"), [(7.4e-5, "5 ± 0.000074"), (12345.6, "5 ± 12,346"), (1e-15, "5")]
)
def test_comparison_table_formats_spread_without_exponent(spread, expected):
    row = {"original": 5, "generated": 5, "held": True, "estimated": False, "spread": spread}
    report = {"job": "generate", "scenario": False, "statistics": {"edges": row}}
    assert build_comparison_table(report).rows[0][2] == expected


def test_text_table_escapes_line_break():
    assert str(TextTable(["Group"], [["a\nb"]])).splitlines() == ["Group", r"a\nb"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [(None, "-"), (np.nan, "-"), (7958.0, "7,958"), (2.07412, "2.074"), (-0.006481, "-0.00648")],
)
def test_format_number_limits_significant_digits(value, expected):
    assert format_number(value) == expected
