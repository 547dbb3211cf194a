import json
import weakref

import networkx as nx
import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.report import matrix_encoding
from jaxgraphgen.report.aggregation import aggregate_reports
from jaxgraphgen.report.html_page import render_page
from jaxgraphgen.report.matrix_encoding import MAX_DENSE_GROUPS, decode_matrix, encode_matrix
from jaxgraphgen.report.schemas import ComparisonReport, GenerationReport
from jaxgraphgen.report.statistics_report import build_group_counts
from jaxgraphgen.report.summary import format_summary
from tests.report.schema_validation import assert_matches_schema


@pytest.mark.parametrize("size", [0, 3, MAX_DENSE_GROUPS, MAX_DENSE_GROUPS + 1])
@pytest.mark.parametrize("default", [0, None])
def test_matrix_round_trips_through_json(size, default):
    matrix = np.full((size, size), default, float)
    matrix[1:2, :3] = [0, np.nan, 2.5][:size]
    encoded = json.loads(json.dumps(encode_matrix(matrix, default), allow_nan=False))
    assert isinstance(encoded, list) == (size <= MAX_DENSE_GROUPS)
    np.testing.assert_array_equal(decode_matrix(encoded), matrix)


def test_reports_on_many_groups_list_only_linked_pairs(make_graph):
    graph = make_graph(nx.path_graph(300), [f"g{node:03}" for node in range(300)])
    expected = {
        "size": 300,
        "default": 0,
        "rows": list(range(299)),
        "columns": list(range(1, 300)),
        "values": [1] * 299,
    }
    report = jgg.compare(graph, graph)
    assert report["mixing"]["delivered"] == build_group_counts(graph)["edges"] == expected
    assert_matches_schema(report, ComparisonReport)


def test_sparse_and_dense_reports_are_aggregated_and_displayed_alike(
    generation_result, monkeypatch
):
    dense = jgg.summarise([generation_result.report] * 2)
    monkeypatch.setattr(matrix_encoding, "MAX_DENSE_GROUPS", 0)
    matrices = {
        key: encode_matrix(decode_matrix(matrix), None if key == "requested_weight" else 0)
        for key, matrix in generation_result.report["mixing"].items()
        if key not in ("labels", "distance")
    }
    report = generation_result.report | {"mixing": generation_result.report["mixing"] | matrices}
    sparse = jgg.summarise([report] * 2)
    assert sparse["mixing"]["delivered"] == matrices["delivered"]
    assert_matches_schema(sparse, GenerationReport)
    assert format_summary(sparse) == format_summary(dense)
    assert render_page(sparse) == render_page(dense)


def test_aggregation_releases_each_report(generation_result):
    class WeakReferenceableDict(dict):
        pass

    references, live_counts = [], []

    def generate_reports():
        for _ in range(6):
            report = WeakReferenceableDict(generation_result.report)
            references.append(weakref.ref(report))
            live_counts.append(sum(reference() is not None for reference in references))
            yield report

    assert aggregate_reports(generate_reports())["samples"] == 6
    assert max(live_counts) == 2
