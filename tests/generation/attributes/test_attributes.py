from dataclasses import replace

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.metrics.pairwise import paired_cosine_distances

from jaxgraphgen.attributes import Column, Table, Tags
from jaxgraphgen.dates import DateFormat
from jaxgraphgen.generation.attributes import fit_attribute_summary, sample_attributes
from jaxgraphgen.graph import Graph
from jaxgraphgen.persistence.serialization import compute_fingerprint, serialize_record

KEY = jax.random.key(0)
NODES = np.arange(900)
GROUPS, TEAMS = NODES // 300, NODES // 15


def build_graph(network, groups, attributes=None):
    adjacency = nx.to_scipy_sparse_array(network, dtype=float)
    ids = pd.RangeIndex(len(groups)).astype(str)
    return Graph(ids, adjacency, labels=pd.Categorical(groups), attributes=attributes)


ORIGINAL_GRAPH, GENERATED_GRAPH = (
    build_graph(nx.planted_partition_graph(60, 15, 0.4, 5e-4, s), GROUPS) for s in (0, 1)
)


def run_sampler(attributes, generated_graph=GENERATED_GRAPH, original_graph=ORIGINAL_GRAPH):
    summary = fit_attribute_summary(replace(original_graph, attributes=attributes))
    return sample_attributes(KEY, summary, generated_graph)


def build_tags(dense, known=None, valued=False):
    names = pd.Index([f"t{tag}" for tag in range(dense.shape[1])])
    known = np.ones(len(dense), bool) if known is None else known
    return Tags(names, sparse.csr_array(dense * known[:, None], dtype=float), known, valued)


def sample_team_tags():
    rng = np.random.default_rng(0)
    is_preferred = (rng.random((60, 200)) < 0.1)[TEAMS] & (np.arange(200) % 3 != GROUPS[:, None])
    return rng.random((900, 200)) < 0.02 + 0.5 * is_preferred


def compute_edge_cosine(values, graph):
    return 1 - paired_cosine_distances(*(values[end] for end in graph.edges.T)).mean()


def compute_edge_correlation(values, graph):
    return stats.spearmanr(*values[graph.edges.T], nan_policy="omit").statistic


def list_tag_sets(matrix):
    return pd.Series([tuple(row) for row in matrix.tolil().rows])


def count_copied_rows(matrix, reference):
    return list_tag_sets(matrix).isin(list_tag_sets(reference)).sum()


def build_category_column(name, cells):
    codes, levels = pd.factorize(np.asarray(cells), sort=True)
    return Column(name, "category", codes.astype(float), pd.Index(levels), pd.Index(cells))


def test_tags_preserve_group_counts_and_edge_similarity_without_copying_rows():
    original = build_tags(sample_team_tags())
    generated, notes = run_sampler(original)
    assert notes == [] and generated.known.all() and generated.values.max() == 1
    for group in range(3):
        np.testing.assert_array_equal(
            *(t.values[group == GROUPS].sum(0) for t in (generated, original))
        )
    assert compute_edge_cosine(generated.values, GENERATED_GRAPH) == pytest.approx(
        compute_edge_cosine(original.values, ORIGINAL_GRAPH), rel=0.05
    )
    assert count_copied_rows(generated.values, original.values) == 0
    same_index_similarity = 1 - paired_cosine_distances(generated.values, original.values).mean()
    shifted_similarity = (
        1 - paired_cosine_distances(generated.values[:-30], original.values[30:]).mean()
    )
    assert same_index_similarity == pytest.approx(shifted_similarity, abs=0.015)
    assert (run_sampler(original)[0].values != generated.values).nnz == 0


def test_tags_are_sampled_for_all_nodes_from_partial_input():
    generated, _ = run_sampler(build_tags(sample_team_tags(), known=NODES % 3 == 0))
    assert generated.values.nnz == pytest.approx(sample_team_tags().sum(), rel=0.1)


def test_rare_tags_and_email_addresses_are_suppressed():
    dense = np.column_stack([NODES < 4, NODES < 5, NODES < 50])
    generated, notes = run_sampler(
        replace(build_tags(dense), names=pd.Index(["rare", "five", "a@example.org"]))
    )
    assert generated.names.tolist() == ["five"] and "2 of 3" in notes[0]
    assert run_sampler(build_tags(dense[:, :1]))[0] is None


def test_outlier_tag_count_is_not_reproduced():
    dense = NODES[:, None] % 100 == np.arange(100)
    dense[0] = True
    assert run_sampler(build_tags(dense))[0].values.sum(axis=1).max() <= 22


def test_rare_tag_values_are_replaced_by_surrogates():
    dense = sample_team_tags() * np.random.default_rng(0).lognormal(size=(900, 200))
    generated, _ = run_sampler(build_tags(dense, valued=True))
    assert generated.valued and not np.isin(generated.values.data, dense).any()
    assert stats.ks_2samp(generated.values.data, dense[dense > 0]).statistic < 0.04


def test_table_preserves_marginals_and_correlations():
    rng = np.random.default_rng(0)
    latent_factor = rng.normal(size=60)[TEAMS] + 0.7 * rng.normal(size=900)
    pay = np.exp(latent_factor / 2 + GROUPS + 8)
    age = np.round(40 + 5 * latent_factor + 5 * rng.normal(size=900))
    grade = build_category_column(
        "grade", np.array([*"cabd"])[np.digitize(latent_factor, [-1, 0, 1])]
    )
    remote = Column("remote", "boolean", 1.0 * (rng.random(900) < 0.3), pd.Index(["no", "yes"]))
    age_with_missing = np.where(NODES % 4 == 0, np.nan, age)
    columns = (
        Column("pay", "number", pay),
        Column("age", "integer", age_with_missing),
        grade,
        remote,
    )
    table, notes = run_sampler(Table(columns))
    pays, ages, grades, remotes = (column.values for column in table.columns)
    assert notes == [] and not np.isin(pays, pay).any() and pays.max() < pay.max()
    assert np.nanmax(ages % 1) == 0 and np.isnan(ages).sum() == pytest.approx(225, abs=10)
    for group in range(3):
        assert stats.ks_2samp(pays[group == GROUPS], pay[group == GROUPS]).pvalue > 0.05
    assert table.columns[2].levels.equals(grade.levels)
    counts = (np.bincount(codes.astype(int)) for codes in (grades, grade.values))
    np.testing.assert_allclose(*counts, atol=10)
    for actual, expected in ((pays, pay), (ages, age), (remotes, remote.values)):
        assert compute_edge_correlation(actual, GENERATED_GRAPH) == pytest.approx(
            compute_edge_correlation(expected, ORIGINAL_GRAPH), abs=0.08
        )
    correlations = [
        stats.spearmanr(pair, nan_policy="omit").statistic
        for pair in (np.c_[pays, ages], np.c_[pay, age])
    ]
    assert correlations[0] == pytest.approx(correlations[1], abs=0.07)
    by_grade = [pd.Series(a).groupby(g).mean() for a, g in ((ages, grades), (age, grade.values))]
    np.testing.assert_allclose(*by_grade, atol=2.5)
    homophilies = [
        np.equal(*v[g.edges.T]).mean()
        for v, g in ((grades, GENERATED_GRAPH), (grade.values, ORIGINAL_GRAPH))
    ]
    assert homophilies[0] == pytest.approx(homophilies[1], abs=0.1)


def test_attributes_preserve_degree_correlation():
    rng = np.random.default_rng(0)
    original, generated = (
        build_graph(nx.barabasi_albert_graph(900, 3, s), NODES % 2) for s in (0, 1)
    )
    dense = rng.random((900, 100)) < np.log(original.degrees)[:, None] / 10
    tag_counts = dense.sum(axis=1).astype(float)
    expected = stats.spearmanr(tag_counts, original.degrees).statistic
    tags, _ = run_sampler(build_tags(dense), generated, original)
    table, _ = run_sampler(Table((Column("x", "integer", tag_counts),)), generated, original)
    for values in (tags.values.sum(axis=1), table.columns[0].values):
        assert stats.spearmanr(values, generated.degrees).statistic == pytest.approx(
            expected, abs=0.08
        )


def test_table_preserves_negative_edge_correlation():
    grid = build_graph(nx.grid_2d_graph(30, 30), np.zeros(900, int))
    values = (NODES + NODES // 30) % 2 + np.random.default_rng(0).normal(size=900)
    table, _ = run_sampler(Table((Column("x", "number", values),)), grid, grid)
    assert compute_edge_correlation(table.columns[0].values, grid) == pytest.approx(-0.2, abs=0.07)


def test_personal_columns_and_rare_levels_are_suppressed_in_table_and_notes():
    columns = (
        build_category_column("contact", [f"list{node % 9}@example.org" for node in NODES]),
        build_category_column("First name", [f"Ada{node % 9}" for node in NODES]),
        build_category_column("badge", [f"B{node // 2}" for node in NODES]),
        replace(build_category_column("remark", ["fine"] * 900), kind="text"),
        Column("bonus", "number", np.where(NODES < 4, 1.0, np.nan)),
        build_category_column(
            "team", np.where(NODES < 4, "Board", np.where(NODES % 2, "Sales", "Ops"))
        ),
    )
    table, notes = run_sampler(Table(columns))
    (team,) = table.columns
    assert team.levels.tolist() == ["Ops", "Sales"] and team.given is None and team.known.all()
    assert all(repr(c.name) in note for c, note in zip(columns, notes, strict=True))
    assert "Board" not in "".join(notes)
    assert run_sampler(Table(columns[:-1]))[0] is None


def test_small_group_samples_from_fallback_pool():
    labels = pd.Categorical(np.where(NODES < 4, "small", "large"))
    values = np.where(NODES < 10, 1000.0, 1.0)
    graphs = (replace(graph, labels=labels) for graph in (GENERATED_GRAPH, ORIGINAL_GRAPH))
    table, _ = run_sampler(Table((Column("x", "number", values),)), *graphs)
    assert table.columns[0].values[:4].min() == 1


@given(st.integers(2, 30), st.floats(0, 1), st.integers(1, 8), st.floats(0, 1), st.integers(0, 99))
def test_sample_attributes_returns_valid_values_for_small_graphs(
    node_count, density, group_count, tag_probability, seed
):
    rng = np.random.default_rng(seed)
    graph = build_graph(
        nx.gnp_random_graph(node_count, density, seed), rng.integers(group_count, size=node_count)
    )
    known = rng.random(node_count) < 0.2 + tag_probability
    generated = graph.take(rng.integers(node_count, size=node_count))
    tags, _ = run_sampler(
        build_tags(rng.random((node_count, 6)) < tag_probability, known), generated, graph
    )
    if tags is not None:
        assert tags.values.shape[0] == node_count and set(tags.values.toarray().ravel()) <= {0, 1}
    number = Column("x", "number", rng.normal(size=node_count).round(seed % 3))
    columns = (
        number,
        build_category_column("c", rng.choice([*"aab"], node_count)),
        build_category_column("d", ["same"] * node_count),
        Column(
            "day",
            "date",
            86_400.0 * rng.integers(seed + 1, size=node_count),
            date_format=DateFormat(),
        ),
    )
    table, _ = run_sampler(Table(columns).hide_rows(~known), generated, graph)
    assert (table is None) == (known.sum() < 5)
    if table is not None:
        assert all(
            np.isfinite(c.values).all() and len(c.values) == node_count for c in table.columns
        )
        assert table.columns[0].values.max() <= number.values.max()


def build_team_table():
    rng = np.random.default_rng(0)
    pay = np.exp(rng.normal(size=60)[TEAMS] / 2 + rng.normal(size=900) / 3 + GROUPS)
    office = build_category_column("office", np.array([*"abc"])[TEAMS % 3])
    return Table((Column("pay", "number", pay), office))


@pytest.mark.parametrize("team_count", [16, 180])
def test_attributes_are_sampled_at_another_size(team_count):
    network = nx.disjoint_union_all(nx.gnp_random_graph(15, 0.4, s) for s in range(team_count))
    codes = np.arange(15 * team_count) * 2 // (15 * team_count)
    graph = replace(build_graph(network, codes), labels=pd.Categorical.from_codes(codes, range(3)))

    table = build_team_table()
    pays, pay = run_sampler(table, graph)[0].columns[0].values, table.columns[0].values
    assert stats.ks_2samp(pays[codes == 1], pay[GROUPS == 1]).statistic < 0.03
    assert compute_edge_correlation(pays, graph) > 0.65

    tags = build_tags(sample_team_tags())
    sampled, notes = run_sampler(tags, graph)
    assert notes == [] and sampled.values.max() == 1
    np.testing.assert_allclose(
        sampled.values[codes == 1].sum(0),
        tags.values[GROUPS == 1].sum(0) * np.sum(codes == 1) / 300,
        atol=6,
    )


def test_summary_without_edges_gives_attributes_that_depend_on_groups_only():
    edgeless = ORIGINAL_GRAPH.with_edges(ORIGINAL_GRAPH.edges[:0])
    table, notes = run_sampler(build_team_table(), original_graph=edgeless)
    residuals = np.log(table.columns[0].values) - GROUPS
    assert notes == [] and abs(compute_edge_correlation(residuals, GENERATED_GRAPH)) < 0.05
    tags, notes = run_sampler(build_tags(sample_team_tags()), original_graph=edgeless)
    same_group_similarity = 1 - paired_cosine_distances(tags.values[:-30], tags.values[30:]).mean()
    assert notes == [] and compute_edge_cosine(tags.values, GENERATED_GRAPH) == pytest.approx(
        same_group_similarity, abs=0.015
    )


@pytest.mark.parametrize("attributes", [build_team_table(), build_tags(sample_team_tags())])
def test_summary_is_deterministic_and_holds_no_node_array(attributes):
    graph = replace(ORIGINAL_GRAPH, attributes=attributes)
    first, second = (fit_attribute_summary(graph) for _ in range(2))
    assert compute_fingerprint(first) == compute_fingerprint(second)
    assert all(900 not in array.shape for array in serialize_record(first)[1])
    assert len(fit_attribute_summary(graph).describe_contents()) == 2


def test_rare_number_is_not_averaged_with_frequent_ones():
    values = np.where(NODES == 0, 5e6, np.where(NODES % 2, 50_000.0, 70_000.0))
    graph = replace(ORIGINAL_GRAPH, attributes=Table((Column("pay", "integer", values),)))
    assert set(run_sampler(graph.attributes)[0].columns[0].values) == {50_000, 70_000}


def test_tag_values_preserve_group_means():
    dense = 1 + GROUPS[:, None] + np.random.default_rng(0).random((900, 3))
    sampled = run_sampler(build_tags(dense, valued=True))[0].values.toarray()
    np.testing.assert_allclose(*(x.reshape(3, 300, 3).mean(1) for x in (sampled, dense)), atol=0.01)


def test_tags_preserve_co_occurrence_within_groups():
    rng = np.random.default_rng(0)
    dense = (rng.integers(4, size=(900, 1)) == np.arange(80) // 20) & (rng.random((900, 80)) < 0.4)
    sampled = run_sampler(build_tags(dense))[0].values.toarray()
    is_same_block = np.arange(80)[:, None] // 20 == np.arange(80) // 20
    counts = sampled.T @ sampled
    # Independent tags would put a quarter of the pairs in one block; the original has all there.
    assert counts[is_same_block].sum() / counts.sum() > 0.85
    assert count_copied_rows(sparse.csr_array(sampled), sparse.csr_array(dense)) <= 5


def test_category_with_many_levels_preserves_homophily():
    rng = np.random.default_rng(0)
    cells = np.where(rng.random(900) < 0.7, TEAMS, GROUPS * 20 + rng.integers(20, size=900))
    office = build_category_column("office", [f"office {cell}" for cell in cells])
    table, notes = run_sampler(Table((office,)))
    expected = np.equal(*cells[ORIGINAL_GRAPH.edges.T]).mean()
    actual = np.equal(*table.columns[0].values[GENERATED_GRAPH.edges.T]).mean()
    assert actual == pytest.approx(expected, abs=0.03) and notes == []


def test_nodes_without_a_row_do_not_cause_missing_cells():
    table, _ = run_sampler(build_team_table().hide_rows(NODES % 3 == 0))
    assert all(column.known.all() for column in table.columns)


def test_unreachable_similarity_is_reported():
    clique = build_graph(nx.complete_graph(30), np.zeros(30, int))
    clique = replace(clique, labels=pd.Categorical.from_codes(np.zeros(30, int), range(3)))
    assert "'office'" in run_sampler(build_team_table(), clique)[1][0]
