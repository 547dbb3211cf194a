import networkx as nx
import numpy as np
import pytest

from jaxgraphgen.metrics.matching import compute_match_rates


def test_exact_match_rate_counts_only_unique_signatures(make_graph):
    star = make_graph(nx.star_graph(4), list("aaaab"))
    assert compute_match_rates(star, star) == pytest.approx({"exact": 2 / 5, "best": 3 / 5})
    rewired = star.with_edges(np.array([[0, 1], [0, 2], [0, 3], [3, 4]]))
    assert compute_match_rates(star, rewired)["exact"] == pytest.approx(1 / 5)
