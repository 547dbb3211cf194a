"""Property tests: on any small graph, either job returns a valid result or raises InputError."""

import json
from itertools import permutations

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxgraphgen as jgg
from jaxgraphgen.report.json_formatting import format_json
from jaxgraphgen.report.schemas import Report
from tests.report.schema_validation import assert_matches_schema

KEY = jax.random.key(0)
EDGE_PREDICATES = {
    "any": lambda a, b: True,
    "bipartite": lambda a, b: (a + b) % 2 == 1,
    "disconnected": lambda a, b: a % 3 == b % 3,
    "star": lambda a, b: 0 in (a, b),
    "tree": lambda a, b: a == (b - 1) // 2,
}
CELL_STRATEGIES = {
    "number": st.floats(-1e6, 1e6).map(lambda value: round(value, 2)),
    "count": st.integers(0, 5),
    "flag": st.sampled_from(["yes", "no"]),
    "colour": st.sampled_from(["red", "green", "blue"]),
    "constant": st.just(7),
}


@st.composite
def draw_attributes(draw, ids):
    """A list of tags or a table, with missing values."""
    if draw(st.booleans()):
        pairs = st.tuples(st.sampled_from(ids), st.sampled_from(["p", "q", "r"]))
        tags = pd.DataFrame(
            draw(st.lists(pairs, min_size=1, unique=True)), columns=["node", "attribute"]
        )
        return tags.assign(value=tags.index + 0.5) if draw(st.booleans()) else tags
    names = draw(st.lists(st.sampled_from(list(CELL_STRATEGIES)), min_size=1, unique=True))
    cells = {name: [draw(CELL_STRATEGIES[name] | st.none()) for _ in ids] for name in names}
    return pd.DataFrame({"node": ids, **cells})


@st.composite
def draw_graph_inputs(draw, requires_attributes):
    """The keyword arguments of `read_graph` for a random graph."""
    node_count, directed = draw(st.integers(2, 24)), draw(st.booleans())
    is_allowed = draw(st.sampled_from(list(EDGE_PREDICATES.values())))
    density = draw(st.floats(0.05, 1))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    ids = [f"n{i}" for i in range(node_count)]
    pairs = [(a, b) for a, b in permutations(range(node_count), 2) if directed or a < b]
    edge_list = [(ids[a], ids[b]) for a, b in pairs if is_allowed(a, b) and rng.random() < density]
    edges = pd.DataFrame(edge_list or [ids[:2]], columns=["source", "target"])
    if draw(st.booleans()):
        edges["weight"] = rng.geometric(0.3, len(edges)) * draw(st.sampled_from([1, 0.37]))
    label_pool = draw(st.sampled_from([None, ["a"], ["a", "b"], ["a", "b", "c", None], ids]))
    labels = label_pool and pd.DataFrame(
        {"node": ids, "label": ["a", *rng.choice(label_pool, node_count - 1)]}
    )
    table = draw(draw_attributes(ids)) if requires_attributes or draw(st.booleans()) else None
    nodes = pd.DataFrame({"node": ids})
    return {
        "edges": edges,
        "labels": labels,
        "attributes": table,
        "nodes": nodes,
        "directed": directed,
    }


def assert_valid_report(result):
    assert_matches_schema(result.report, Report)
    assert json.loads(format_json(result.report))["verdict"]
    assert "</html>" in result.to_html() and repr(result)


@given(
    draw_graph_inputs(requires_attributes=False),
    st.booleans(),
    st.none() | st.sampled_from([0, 0.5, 3]),
)
def test_generate_returns_valid_graph_or_raises_input_error(inputs, keep_ids, scale):
    graph = jgg.read_graph(**inputs)
    model = jgg.fit_generator(KEY, graph, passes=1) if keep_ids else jgg.fit_summary(KEY, graph)
    group = model.graph.labels[0] if keep_ids else model.group_names[0]
    scenario = None if scale is None else {"scale": {group: {group: scale}}}
    try:
        result = jgg.generate(KEY, model, keep_ids=keep_ids, scenario=scenario)
    except jgg.InputError as error:
        expected_causes = [group, "no edge"] * bool(scenario)
        assert any(cause in str(error) for cause in expected_causes)
        return
    generated, mixing = result.graph, result.report["mixing"]
    assert (generated.num_nodes, generated.directed) == (graph.num_nodes, graph.directed)
    assert generated.ids.is_unique and not generated.labels.isna().any()
    assert not generated.adjacency.diagonal().any() and (generated.weights > 0).all()
    assert generated.num_edges == np.sum(mixing["delivered"])
    assert mixing["delivered"] == mixing["requested"]
    if keep_ids:
        assert generated.ids.equals(graph.ids)
    else:
        assert generated.ids.intersection(graph.ids).empty
    if scenario is None:
        assert (generated.num_edges, generated.weighted) == (graph.num_edges, graph.weighted)
    if scenario is None and keep_ids:
        for axis in (0, 1):
            np.testing.assert_array_equal(
                (generated.adjacency > 0).sum(axis), (graph.adjacency > 0).sum(axis)
            )
    assert_valid_report(result)


@given(
    draw_graph_inputs(requires_attributes=True),
    st.sampled_from(["auto", "field", "neighbours", "mean"]),
)
def test_complete_fills_missing_and_preserves_known_values(inputs, method):
    if inputs["attributes"].drop(columns="node").isna().all(axis=None):
        with pytest.raises(jgg.InputError):
            jgg.complete(KEY, jgg.read_graph(**inputs), method=method)
        return
    graph = jgg.read_graph(**inputs)
    result = jgg.complete(KEY, graph, method=method)
    original, filled, predictions = graph.attributes, result.graph.attributes, result.predictions
    if hasattr(original, "columns"):
        for original_column, filled_column in zip(original.columns, filled.columns, strict=True):
            known = original_column.known
            np.testing.assert_array_equal(
                filled_column.values[known], original_column.values[known]
            )
            assert filled_column.known.all() or original_column.kind == "text" or not known.any()
    else:
        assert filled.known.all()
        assert (filled.values[original.known] != original.values[original.known]).nnz == 0
    assert predictions["probability"].dropna().between(0, 1).all()
    assert not (predictions["low"] > predictions["high"]).any()
    assert_valid_report(result)
