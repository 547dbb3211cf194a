import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from jaxgraphgen import InputError, read_graph, write_graph
from tests.io.snapshots import snapshot_graph


def test_read_graph_preserves_long_integer_ids(tmp_path):
    pd.DataFrame({"source": [2**60 + 1], "target": [5]}).to_parquet(path := tmp_path / "e.parquet")
    assert read_graph(path).ids.tolist() == ["5", str(2**60 + 1)]


def test_read_graph_ignores_range_index_as_ids(file_factory, tmp_path):
    pd.DataFrame({"user_id": [1, 0], "label": ["x", "y"]}).to_parquet(tmp_path / "l.parquet")
    graph = read_graph(file_factory("source,target\n0,1\n"), tmp_path / "l.parquet")
    assert snapshot_graph(graph)["labels"] == {"1": "x", "0": "y"}


def test_read_graph_rejects_list_cells(file_factory, tmp_path):
    pd.DataFrame({"node": ["a"], "tag": [["x", "y"]]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match='row 1, column "tag": a cell holds a list'):
        read_graph(file_factory("source,target\na,b\n"), attributes=tmp_path / "a.parquet")


@pytest.mark.parametrize(("dtype", "base"), [(pa.int64(), 2**53), (pa.uint64(), 2**63)])
def test_integers_with_gaps_round_trip_exactly(file_factory, tmp_path, dtype, base):
    values = pa.array([base, base + 1, None], dtype)
    ages = pa.array([30, None, 41], pa.int32())
    columns = {"node": ["a", "b", "c"], "label": values, "age": ages}
    parquet.write_table(pa.table(columns), path := tmp_path / "n.parquet")
    graph = read_graph(file_factory("source,target\na,b\nb,c\n"), path, path)
    expected = {"a": str(base), "b": str(base + 1)}
    snapshot = snapshot_graph(graph)
    assert snapshot["labels"] == snapshot["label", "category"] == expected
    paths = write_graph(graph, tmp_path / "copy", "parquet")
    assert snapshot_graph(read_graph(*paths)) == snapshot
    assert parquet.read_table(paths[2])["age"].equals(pa.chunked_array([ages.cast(pa.int64())]))
