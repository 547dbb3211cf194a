from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxgraphgen.attributes import Column, Table, Tags
from jaxgraphgen.generation.attributes import fit_attribute_summary
from jaxgraphgen.graph import Graph, build_adjacency

NODES = np.arange(120)
# Each node is adjacent to its parent, in a tree in which a parent has ten children.
PARENTS = np.maximum(NODES - 1, 0) // 10
TREE = Graph(
    pd.Index(NODES.astype(str)),
    build_adjacency(120, np.array(nx.full_rary_tree(10, 120).edges)),
    labels=pd.Categorical(["all"] * 120),
)
TEXT_IDS = ["Zorvath Quill", "Yxel Ümbra", "kq.vesh@example.org", "555-0123"]
TEXT_IDS += [f"u{node}" for node in NODES[4:]]


def summarize(attributes, ids=NODES, has_edges=True):
    graph = replace(TREE, ids=pd.Index([str(node_id) for node_id in ids]), attributes=attributes)
    return fit_attribute_summary(graph if has_edges else graph.with_edges(graph.edges[:0]))


def build_category_table(header, levels):
    return Table((Column(header, "category", 1.0 * (NODES % len(levels)), pd.Index(levels)),))


def build_integer_table(header, values):
    return Table((Column(header, "integer", np.asarray(values, float)),))


def build_tags(names, dense, valued=False):
    return Tags(pd.Index(names), sparse.csr_array(dense, dtype=float), NODES >= 0, valued)


@pytest.mark.parametrize(
    "header",
    [
        *("Manager Name", "employee_name", "last_name", "author", "Authors", "owner", "name"),
        *("LineManager2", "reports to", "created_by", "Name of supervisor", "customerId"),
        *("username", "Nachname", "Prénom", "Manager's name", "parent_id"),
    ],
)
def test_column_with_personal_header_is_omitted(header):
    summary = summarize(build_category_table(header, ["Xq", "Zv"]))
    assert summary.rows is None and repr(header) in summary.notes[0]
    assert "Xq" not in summary.notes[0]


@pytest.mark.parametrize(
    "levels",
    [
        ["Ann Gray", "Priya Natarajan", "Qorin Valtek"],
        ["GARCÍA, José", "OKAFOR, Chidi", "VALTEK, Qorin"],
        ["john.smith", "maria.rossi", "q.valtek"],
        ["Dr. Valtek", "Mark Brown", "J. Fox"],
        ["Maria", "Ahmed", "Qorin"],
        ["Smith", "Nguyen", "Valtek"],
        ["Ann Gray; Wang Wei", "Ivo Ito & Eva Kim"],
    ],
)
def test_personal_names_are_omitted_under_any_header(levels):
    assert summarize(build_category_table("x", levels)).rows is None


@pytest.mark.parametrize(
    ("header", "levels"),
    [
        ("city", ["New York", "San Jose", "Ann Arbor", "Charlotte", "Santa Clara", "Austin"]),
        ("x", ["New York", "San Jose", "Ann Arbor", "Charlotte", "St. Paul", "Victoria"]),
        ("department name", ["Human Resources", "Dev Ops", "Legal"]),
        ("product", ["Bill Pay", "MS Office", "Jack Daniels", "Green Tea"]),
        ("manager level", ["Senior Manager", "Team Lead"]),
        ("customer", ["retail", "wholesale"]),
        ("environment", ["dev", "prod"]),
        ("dept_id", ["1", "2", "3"]),
    ],
)
def test_non_personal_categories_are_retained(header, levels):
    summary = summarize(build_category_table(header, levels))
    assert summary.notes == () and sorted(summary.rows.columns[0].levels) == sorted(levels)


@pytest.mark.parametrize(
    "level",
    [
        *("Zorvath Quill", " ZORVATH  quill", "zorvath_quill", "ZorvathQuill", "Quill, Zorvath"),
        *("Yxel Umbra", "Team Zorvath Quill", "U7", "u7;u8", "KQ Vesh", "5550123", "Ann Gray"),
    ],
)
def test_identifying_level_and_tag_are_omitted(level):
    names = ["Legal", "Ops", "Sales", level]
    summary = summarize(build_category_table("x", names), TEXT_IDS)
    assert sorted(summary.rows.columns[0].levels) == names[:3] and level not in summary.notes[0]
    summary = summarize(build_tags(names, NODES[:, None] % 4 == np.arange(4)), TEXT_IDS)
    assert summary.tags.names.tolist() == names[:3] and level not in summary.notes[0]


def test_header_that_is_a_node_id_is_not_quoted():
    summary = summarize(build_integer_table("Zorvath Quill", NODES % 3), TEXT_IDS)
    assert summary.notes == ("Omitted attribute column 1: its header contains a node id.",)


@pytest.mark.parametrize(
    ("header", "values", "ids", "has_edges"),
    [
        ("manager", NODES % 7, NODES, False),
        ("x", PARENTS, NODES, True),
        ("x", NODES, NODES, False),
        ("x", np.where(NODES < 20, 0, 70_000 + 13 * (NODES % 7)), 70_000 + 13 * NODES, False),
        ("x", 1001 + NODES % 7, 1001 + NODES, False),
    ],
)
def test_numbers_that_are_node_ids_are_omitted(header, values, ids, has_edges):
    assert summarize(build_integer_table(header, values), ids, has_edges).rows is None
    tags = build_tags([header, "age"], np.c_[values, 20 + NODES % 40], valued=True)
    assert summarize(tags, ids, has_edges).tags.names.tolist() == ["age"]


@pytest.mark.parametrize("header", ["age", "authors", "years as manager", "manager_age"])
@pytest.mark.parametrize("ids", [NODES, NODES + 1, [*NODES[1:], 10**6]])
def test_counts_are_retained_although_they_equal_node_ids(header, ids):
    rng = np.random.default_rng(0)
    for values in (rng.integers(20, 65, 120), rng.poisson(1, 120), TREE.degrees):
        assert summarize(build_integer_table(header, values), ids).notes == ()


def test_numeric_tags_are_omitted_only_if_they_refer_to_nodes():
    assert summarize(build_tags(range(12), PARENTS[:, None] == np.arange(12))).tags is None
    words = np.random.default_rng(0).random((120, 12)) < 0.3
    assert summarize(build_tags(range(12), words)).notes == ()


def test_tag_with_personal_key_is_omitted():
    tags = build_tags(["author", "author:xq", "lang:en"], np.ones((120, 3)))
    assert summarize(tags).tags.names.tolist() == ["author", "lang:en"]
