import numpy as np
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Tags
from tests.io.snapshots import snapshot_graph


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_from_pyg_accepts_batches_bfloat16_and_lists():
    pyg_data = pytest.importorskip("torch_geometric.data")
    data = jgg.to_pyg(jgg.as_graph([("a", "b", 2.5), ("b", "c", 1)]))
    assert jgg.as_graph(pyg_data.Batch.from_data_list([data, data])).num_edges == 4
    data.edge_weight, data.y = data.edge_weight.bfloat16(), [1, 0, 1]
    graph = jgg.as_graph(data)
    assert graph.weights.tolist() == [2.5, 1] and graph.labels.tolist() == [1, 0, 1]
    data.edge_index = data.edge_index.T
    with pytest.raises(jgg.InputError, match="two rows"):
        jgg.as_graph(data)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pyg_conversion_preserves_dataset_and_subgraph():
    datasets = pytest.importorskip("torch_geometric.datasets")
    data = datasets.KarateClub()[0]
    graph = jgg.as_graph(data)
    assert (graph.num_edges, graph.directed) == (78, False)
    assert graph.labels.tolist() == data.y.tolist() and isinstance(graph.attributes, Tags)
    restored = jgg.to_pyg(graph)
    assert all(restored[name].equal(data[name]) for name in ("x", "y", "edge_index"))
    subgraph = jgg.as_graph(restored.subgraph(data.y == 1))
    assert snapshot_graph(subgraph) == snapshot_graph(
        graph.take(np.flatnonzero(data.y.numpy() == 1))
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_from_pyg_drops_marked_padding():
    transforms = pytest.importorskip("torch_geometric.transforms")
    graph = jgg.from_scipy([[0, 2.5], [2.5, 0]], attributes=[0.5, 1.5])
    data = jgg.to_pyg(graph)
    del data.node_ids  # `Pad` takes only tensors.
    padded = transforms.Pad(6, 9, add_pad_mask=True)(data)
    assert snapshot_graph(jgg.as_graph(padded)) == snapshot_graph(graph)
