"""The limits on magnitudes, and the memory that cgroups leave. See also tests/io/test_limits.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen import limits
from jaxgraphgen.completion.graph_operators import GraphOperators
from jaxgraphgen.encoding import fit_encoders

EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
UNLIMITED_V1 = 9223372036854771712


def read_weights(value):
    return jgg.read_graph(EDGES.assign(weight=[1.5, value]))


def read_column(value):
    table = pd.DataFrame({"node": ["a", "b", "c"], "mass": [1.5, None, -value]})
    return jgg.read_graph(EDGES, attributes=table)


def read_tags(value):
    tags = pd.DataFrame({"node": ["a", "b"], "attribute": ["x", "y"], "value": [1.5, value]})
    return jgg.read_graph(EDGES, attributes=tags)


@pytest.mark.parametrize(
    ("read_value", "limit", "subject"),
    [(read_weights, 1e100, "weight"), (read_column, 1e100, "'mass'"), (read_tags, 1e30, "tag")],
)
def test_number_over_limit_is_rejected_when_read(read_value, limit, subject):
    assert read_value(limit).num_edges == 2
    with pytest.raises(jgg.InputError, match=f"{subject}.*the limit is ±1e"):
        read_value(limit * 2)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        pytest.param(
            "0::/\n",
            {"memory.max": 1000, "memory.stat": "anon 300\nfile 600\nshmem 50"},
            650,
            id="v2 container",
        ),
        pytest.param(
            "0::/job/step\n",
            {
                "job/memory.max": 1000,
                "job/memory.stat": "anon 900",
                "job/step/memory.max": 500,
                "job/step/memory.stat": "anon 100",
            },
            100,
            id="v2 parent shared with a sibling",
        ),
        pytest.param(
            "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/\n",
            {
                "memory/job/memory.limit_in_bytes": 1000,
                "memory/job/memory.stat": "rss 0\ntotal_rss 200",
                "memory/job/step/memory.limit_in_bytes": UNLIMITED_V1,
            },
            800,
            id="v1 nested",
        ),
        pytest.param(
            "4:memory:/docker/abc\n",
            {"memory/memory.limit_in_bytes": 1000, "memory/memory.stat": "total_rss 1200"},
            0,
            id="v1 container over its limit",
        ),
        pytest.param("0::/\n", {"memory.max": "max"}, 5000, id="unlimited"),
        pytest.param(None, {}, 5000, id="no cgroups"),
    ],
)
def test_available_memory_respects_cgroup_limits(
    tmp_path, monkeypatch, membership, files, expected
):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    if membership:
        (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(limits, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(limits, "_CGROUP_MEMBERSHIP_PATH", tmp_path / "cgroup")
    memory = limits.psutil.virtual_memory()._replace(available=5000)
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: memory)
    assert limits.get_available_memory() == expected


def test_statistics_and_compare_check_limits_of_constructed_graph():
    graph = read_weights(2)
    excessive = replace(graph, adjacency=graph.adjacency * 1e160)
    with pytest.raises(jgg.InputError, match="the limit is ±1e"):
        jgg.statistics(excessive)
    with pytest.raises(jgg.InputError, match="the limit is ±1e"):
        jgg.compare(graph, excessive)


def test_completion_rejects_tag_values_that_are_all_below_limit():
    tags = read_tags(2).attributes
    with pytest.raises(jgg.InputError, match=r"largest tag value is ±2e-60.*Rescale"):
        fit_encoders(replace(tags, values=tags.values * 1e-60))


def test_tag_stays_present_if_its_value_underflows_float32():
    tags = read_tags(-1e-60).attributes
    encoded = fit_encoders(tags)[0].encode(tags)
    assert encoded.values.sum() == 2 and encoded.tag_values[1, 1] < 0


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("other_weight", [1e-320, 1])
def test_graph_operators_accept_subnormal_weights(directed, other_weight):
    graph = jgg.read_graph(EDGES.assign(weight=[1e-320, other_weight]), directed=directed)
    operators = GraphOperators(graph)
    assert all(weights.sum() == weights.nnz for weights in operators.neighbor_weights)
    assert np.isfinite(operators.propagation_matrix.data).all()
    assert np.isfinite(operators.structural_features).all()
