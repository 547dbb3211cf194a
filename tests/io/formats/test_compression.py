import bz2
import gzip

import pytest

from jaxgraphgen import InputError, read_graph
from tests.io.edge_lists import format_edge_list, make_edge_rows


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_read_graph_decompresses_file_and_rejects_truncated_one(file_factory, suffix, compress):
    data = compress(format_edge_list(make_edge_rows(9)).encode())
    assert read_graph(file_factory(data, f"e.csv.{suffix}")).num_edges == 9
    with pytest.raises(InputError, match=r"e\.csv"):
        read_graph(file_factory(data[:-12], f"e.csv.{suffix}"))
