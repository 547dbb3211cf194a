"""Random completions, for Rubin's rules. benchmarks/imputation_coverage.py measures coverage."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen import cli
from jaxgraphgen.attributes import Column, Table
from jaxgraphgen.completion.imputation.hierarchies import find_hierarchies
from tests.completion.test_tables import GRAPH, GROUPS, NODE_COUNT
from tests.planted import (
    build_category_column,
    build_tags,
    compute_tag_probabilities,
    hide_cells,
    hide_rows,
)

KEY = jax.random.key(0)
RNG = np.random.default_rng(0)
X, CITY = RNG.normal(size=NODE_COUNT), RNG.integers(4, size=NODE_COUNT)
TABLE = Table(
    (
        Column("x", "number", X),
        Column("y", "number", X + RNG.normal(size=NODE_COUNT)),
        build_category_column("city", CITY),
        build_category_column("country", CITY // 2),
    )
)


def stack_draws(result):
    """Returns an array of imputations × columns × nodes."""
    return np.array([[x.values for x in draw.attributes.columns] for draw in result.imputations])


def test_draws_of_unknown_rows_keep_spread_and_relations_between_columns():
    graph, hidden = hide_rows(GRAPH, TABLE)
    draws = stack_draws(jgg.complete(KEY, graph, method="field", imputations=20))
    assert (draws[:, 0, ~hidden] == X[~hidden]).all()
    x, y, city, country = draws[..., hidden].transpose(1, 0, 2).reshape(4, -1)
    np.testing.assert_allclose(np.cov(x, y), [[1, 1], [1, 2]], rtol=0.15)
    assert (city // 2 == country).all()
    np.testing.assert_allclose(np.bincount(city.astype(int)) / len(city), 0.25, atol=0.04)


def test_imputations_vary_by_sampling_error_of_few_known_values():
    """With independent draws, the mean of 1,450 imputed values would vary five times less."""
    table = Table(TABLE.columns[:1]).hide_rows(np.arange(NODE_COUNT) >= 50)
    result = jgg.complete(KEY, replace(GRAPH, attributes=table), method="mean", imputations=40)
    assert stack_draws(result).mean(axis=(1, 2)).std() == pytest.approx(50**-0.5, rel=0.4)


def test_key_determines_draws_and_leaves_point_estimates_unchanged():
    graph = hide_cells(GRAPH, TABLE)
    result = jgg.complete(KEY, graph, method="mean")
    first, repeated, other = (
        jgg.complete(key, graph, model=result.model, imputations=1)
        for key in (KEY, KEY, jax.random.key(1))
    )
    assert result.imputations == ()
    pd.testing.assert_frame_equal(first.predictions, result.predictions)
    np.testing.assert_array_equal(stack_draws(first), stack_draws(repeated))
    assert (stack_draws(first) != stack_draws(other)).any()


def test_drawn_tags_and_high_cardinality_levels_follow_their_probabilities():
    tags = build_tags(RNG.random((NODE_COUNT, 60)) < compute_tag_probabilities(GROUPS))
    graph, hidden = hide_rows(GRAPH, tags)
    result = jgg.complete(KEY, graph, method="mean", imputations=4)
    frequencies = np.mean([x.attributes.values[hidden].mean(axis=0) for x in result.imputations], 0)
    np.testing.assert_allclose(frequencies, tags.values[~hidden].mean(axis=0), atol=0.03)
    streets = np.where(GROUPS == 0, 0, np.arange(NODE_COUNT) % 101)
    graph, hidden = hide_rows(GRAPH, Table((build_category_column("street", streets),)))
    draws = stack_draws(jgg.complete(KEY, graph, method="mean", imputations=4))[:, 0]
    assert (draws[:, hidden] == 0).mean() == pytest.approx((streets[~hidden] == 0).mean(), abs=0.03)


@pytest.mark.parametrize("count", [-1, 1.5, True, 10**6])
def test_complete_rejects_invalid_imputation_count(count):
    with pytest.raises(jgg.InputError, match="imputations must be"):
        jgg.complete(KEY, replace(GRAPH, attributes=TABLE), imputations=count)


def test_command_writes_imputations_in_input_layout_and_lists_stale_ones(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAXGRAPHGEN_CACHE", str(tmp_path / "cache"))
    jgg.write_example(tmp_path)
    command = "complete edges.csv --attributes attributes.csv --method mean --out out --force"
    for count in ("3", "2"):
        assert cli.main([*command.split(), "--imputations", count]) == 0
    assert "not from this run: imputations/3.csv" in capsys.readouterr().err
    given, first, second = (
        pd.read_csv(path, dtype=str, index_col=0).sort_index()
        for path in ("attributes.csv", "out/imputations/1.csv", "out/imputations/2.csv")
    )
    assert first.notna().all(axis=None) and not first.equals(second)
    pd.testing.assert_frame_equal(first.where(given.notna()), given)


@pytest.mark.parametrize("city_count", [12, 100], ids=["one-hot", "high-cardinality"])
def test_draws_keep_strict_hierarchies(city_count):
    cities = np.random.default_rng(0).integers(city_count, size=NODE_COUNT)
    codes = {"region": cities % 6, "city": cities, "country": cities % 3}
    graph = hide_cells(GRAPH, Table(tuple(build_category_column(*x) for x in codes.items())))
    draws = stack_draws(jgg.complete(KEY, graph, method="mean", imputations=2))
    region, city, country = draws.transpose(1, 0, 2)
    assert (city % 6 == region).all() and (city % 3 == country).all()


def test_filled_levels_keep_strict_hierarchy():
    cities = np.random.default_rng(0).integers(100, size=NODE_COUNT)
    table = Table(
        (build_category_column("city", cities), build_category_column("land", cities % 5))
    )
    graph = hide_cells(GRAPH, table)
    model = jgg.complete(KEY, graph, method="mean").model
    model = replace(model, submodels=tuple(replace(x, uses_rows=True) for x in model.submodels))
    result = jgg.complete(KEY, graph, model=model)
    city, country = (column.values for column in result.graph.attributes.columns)
    assert (city % 5 == country).all()
    assert result.predictions["probability"].between(0, 1, "neither").all()


def test_hierarchy_needs_confirmations_and_no_exception():
    cities = np.arange(2000) % 10
    codes = {
        "city": cities,
        "country": cities // 5,
        "one exception": np.r_[cities[:-1] // 5, 0],
        "unique": np.arange(2000),
        "constant": cities * 0,
    }
    table = Table(tuple(build_category_column(*x) for x in codes.items()))
    assert [x[:2] for x in find_hierarchies(table)] == [("city", "country")]
