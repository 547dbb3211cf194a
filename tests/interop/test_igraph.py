import networkx as nx
import pytest

import jaxgraphgen as jgg


def test_to_igraph_rejects_column_named_like_id_attribute():
    networkx_graph = nx.path_graph(2)
    nx.set_node_attributes(networkx_graph, "Ann", "name")
    with pytest.raises(jgg.InputError, match='"name" is reserved for the ids'):
        jgg.to_igraph(jgg.as_graph(networkx_graph))
