from dataclasses import replace

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxgraphgen as jgg
from jaxgraphgen.attributes import Table
from jaxgraphgen.io.writing import FORMATS, write_attributes

SPECIAL_IDS = ["=1+1", "<script>", "007", "#N/A!", 'a "b", c']


@pytest.fixture
def graph():
    networkx_graph = nx.path_graph(SPECIAL_IDS)
    nx.set_node_attributes(networkx_graph, "@SUM(A1)", "label")
    return jgg.as_graph(networkx_graph)


def test_write_graph_stores_xlsx_text_as_strings(graph, tmp_path):
    sheet = openpyxl.load_workbook(jgg.write_graph(graph, tmp_path, "xlsx")[1]).active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    assert [cell.value for cell in sheet["A"]] == ["node", *SPECIAL_IDS]


def test_write_graph_stores_long_integers_as_xlsx_text(tmp_path):
    path = jgg.write_graph(jgg.as_graph([(2**60 + 1, 5)]), tmp_path, "xlsx")[1]
    assert [cell.value for cell in openpyxl.load_workbook(path).active["A"]] == [
        "node",
        5,
        str(2**60 + 1),
    ]


def test_write_graph_preserves_ids_for_other_readers(graph, tmp_path):
    paths = {
        file_format: jgg.write_graph(graph, tmp_path, file_format)[-1] for file_format in FORMATS
    }
    assert pd.read_csv(paths["csv"], dtype=str)["node"].tolist() == SPECIAL_IDS
    assert pd.read_parquet(paths["parquet"])["node"].tolist() == SPECIAL_IDS
    assert list(nx.read_graphml(paths["graphml"])) == SPECIAL_IDS


@pytest.mark.parametrize("file_format", FORMATS)
def test_write_graph_is_deterministic(graph, tmp_path, file_format):
    first, second = (jgg.write_graph(graph, tmp_path / name, file_format) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


@pytest.mark.parametrize("file_format", ["xlsx", "graphml"])
def test_write_graph_rejects_control_characters(tmp_path, file_format):
    with pytest.raises(jgg.InputError, match="Write CSV or Parquet"):
        jgg.write_graph(jgg.as_graph(nx.Graph([("a\x07", "b")])), tmp_path, file_format)


def test_write_attributes_preserves_source_text_and_number_format(file_factory, tmp_path):
    table = file_factory("node;price;team\na;1,50 €;Ops\nb;N/A;OPS\nc;2 €;Ops\n", "attributes.csv")
    graph = jgg.read_graph(file_factory("source,target\na,b\nb,c\n"), attributes=table)
    price, team = graph.attributes.columns
    filled = Table((replace(price, values=np.nan_to_num(price.values, nan=1.75)), team))
    written = pd.read_csv(write_attributes(replace(graph, attributes=filled), tmp_path / "out.csv"))
    assert written["price"].tolist() == ["1,50 €", "1,75 €", "2 €"]
    assert written["team"].tolist() == ["Ops", "OPS", "Ops"]


def test_write_graph_preserves_source_text_of_tag_values(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\n")
    (tmp_path / "tags.csv").write_text("node,attribute,value\na,x,1.50\na,y,1e3\nb,x,2\n")
    graph = jgg.read_graph(tmp_path / "edges.csv", attributes=tmp_path / "tags.csv")
    jgg.write_graph(graph, tmp_path / "out")
    assert (tmp_path / "out/attributes.csv").read_text() == (tmp_path / "tags.csv").read_text()
