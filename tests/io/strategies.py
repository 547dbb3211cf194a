"""Hypothesis strategies for small graphs with every kind of labels and attributes."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse

from jaxgraphgen.attributes import Column, Table, Tags
from jaxgraphgen.graph import Graph, build_adjacency

# Names that resemble numbers, formulas, markup, comments or headers, or that need quotes.
_SPECIAL_NAMES = [
    *("007", "7", "NA", "1e3", "1.0", "Lee, K", 'say "hi"', "Björn", "東京", "=1+1", "<b>&", "a;b"),
    *("source", "node", "New York", "#tag", "# 1", "it's", "Total", "x|y", "%s", "name", "TRUE"),
]
_TEXT_IDS = st.sampled_from(_SPECIAL_NAMES) | st.text("abcXé0123_", min_size=1, max_size=4)


@st.composite
def generate_graphs(draw, id_strategy=_TEXT_IDS):
    ids = draw(st.lists(id_strategy, min_size=3, max_size=9, unique=True))
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    node_count, directed, weighted = len(ids), draw(st.booleans()), draw(st.booleans())
    is_edge = (rng.random((node_count, node_count)) < 0.4) & ~np.eye(node_count, dtype=bool)
    is_edge[0, 1] = True
    edges = np.argwhere(is_edge if directed else np.triu(is_edge))
    weights = rng.choice([0.1, 1 / 3, 2, 1234, 1e-9, 5e20], len(edges)) if weighted else None
    labels = None
    if draw(st.booleans()):
        groups = draw(
            st.lists(st.sampled_from(_SPECIAL_NAMES), min_size=1, max_size=3, unique=True)
        )
        codes = np.append(0, rng.integers(-1, len(groups), node_count - 1))
        labels = pd.Categorical.from_codes(codes, groups)
    sample_attributes = draw(st.sampled_from([lambda *_: None, _sample_tags, _sample_table]))
    return Graph(
        pd.Index(ids, tupleize_cols=False),
        build_adjacency(node_count, edges, weights, directed),
        directed,
        weighted,
        labels,
        sample_attributes(rng, node_count),
    )


def _sample_tags(rng, node_count):
    valued, is_known = bool(rng.integers(2)), np.append(True, rng.random(node_count - 1) < 0.7)
    has_tag = (rng.random((node_count, 4)) < 0.4) & is_known[:, None]
    has_tag[0, 0] = True
    values = has_tag * (rng.choice([0.25, 3, 1 / 3], has_tag.shape) if valued else 1.0)
    names = pd.Index(rng.choice(_SPECIAL_NAMES, 4, replace=False))
    return Tags(names, sparse.csr_array(values), is_known, valued)


def _sample_table(rng, node_count):
    def sample_values(*choices):
        return np.append(choices[:2], rng.choice([*choices, np.nan], node_count - 2)).astype(float)

    columns = (
        Column("size, in m²", "number", sample_values(-1.5, 1 / 3, 1e12)),
        Column("age", "integer", sample_values(25, 0, -3)),
        Column("remote", "boolean", sample_values(0, 1), pd.Index(["no", "yes"])),
        Column("team", "category", sample_values(0, 1, 2), pd.Index(["=A1", "R&D, east", "Ops"])),
    )
    return Table(columns)
