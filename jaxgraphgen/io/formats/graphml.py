"""GraphML, through NetworkX."""

import json
import re
import warnings
from pathlib import Path
from xml.etree.ElementTree import Element

lazy import networkx as nx

from jaxgraphgen.attributes import Tags
from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.graph import Graph
from jaxgraphgen.io.formats.networkx_adapter import build_networkx_graph, extract_listed_graph
from jaxgraphgen.io.formats.xml_graphs import (
    KEY_PREFIX,
    Declaration,
    check_and_index_elements,
    decode_properties,
    parse_xml,
)
from jaxgraphgen.io.property_graph import (
    KINDS_PROPERTY,
    TAGS_PROPERTY,
    PropertyGraph,
    add_captions,
    export_property_graph,
)
from jaxgraphgen.limits import require_memory

# Estimated bytes of memory to write a node or an edge: its NetworkX dicts and its XML elements.
_MEMORY_PER_ELEMENT = 2000
_INVALID_XML_CHARACTER = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_PREFIX = f"{{{_NAMESPACE}}}"
# The names of the keys under which Gephi writes the layout.
_GEPHI_COLOR_KEYS = {"r", "g", "b"}
_GEPHI_GEOMETRY_KEYS = {"x", "y", "z", "size"}


def parse_graphml(document: bytes | str) -> PropertyGraph:
    """Parse a GraphML document.

    Args:
        document: Text, or bytes in the encoding that they declare.

    Returns:
        Its graph, with the captions of yEd and Gephi but without their layout.

    Raises:
        InputError: If a value is not of its declared type.
        SyntaxError, ValueError: If the document is malformed or repeats an id, or if graphs other
            than yEd's groups are nested.
    """
    root = parse_xml(document, "graphml", _NAMESPACE)
    (source,) = root.findall(f"{_PREFIX}graph")
    nodes, edges = _flatten_groups(source)
    check_and_index_elements(nodes, edges)
    is_default_directed = source.get("edgedefault", "").lower() == "directed"
    are_directed = [
        edge.attrib.pop("directed", str(is_default_directed)).lower() in ("true", "1")
        for edge in edges
    ]
    captions = {node.get("id"): _find_yed_caption(node) for node in nodes}
    is_gephi_export = _remove_gephi_layout(root, nodes)
    node_keys, edge_keys, graph_keys = (
        _declare_keys(root, domain, elements)
        for domain, elements in (("node", nodes), ("edge", edges), ("graph", [source]))
    )
    text_keys = {key: {"name": key, "type": str} for key, *_ in node_keys + edge_keys + graph_keys}
    with warnings.catch_warnings(action="ignore"):  # They concern ports.
        reader = nx.GraphMLReader(force_multigraph=True)
        multigraph = reader.make_graph(source, text_keys, {}, nx.MultiDiGraph())
    graph = extract_listed_graph(multigraph, are_directed, is_default_directed)
    graph = graph._replace(
        node_properties=decode_properties(graph.node_properties, node_keys, len(graph.ids)),
        edge_properties=decode_properties(graph.edge_properties, edge_keys, len(edges)),
        graph_properties={
            name: multigraph.graph[key] for key, name, *_ in graph_keys if key in multigraph.graph
        },
    )
    if is_gephi_export:
        return add_captions(graph, graph.node_properties.pop("label", []))
    return add_captions(graph, list(map(captions.get, graph.ids)))


def _flatten_groups(graph: Element) -> tuple[list[Element], list[Element]]:
    """Replace yEd's groups, unless edges end at them, with their members; return the elements."""
    edges = list(graph.iter(f"{_PREFIX}edge"))
    endpoint_ids = {edge.get(name) for edge in edges for name in ("source", "target")}
    nodes = []
    for node in graph.iter(f"{_PREFIX}node"):
        is_group = node.attrib.pop("yfiles.foldertype", None)
        if not is_group and node.find(f"{_PREFIX}graph") is not None:
            raise ValueError(f"the node {format_value(node.get('id'))} has a nested graph")
        if not is_group or node.get("id") in endpoint_ids:
            nodes.append(node)
    graph[:] = [*graph.findall(f"{_PREFIX}data"), *graph.findall(f"{_PREFIX}hyperedge")]
    graph.extend(nodes + edges)
    return nodes, edges


def _find_yed_caption(node: Element) -> str | None:
    """Return the first of a node's captions that has text."""
    drawings = (drawing for data in node.findall(f"{_PREFIX}data") for drawing in data)
    labels = (label for drawing in drawings for label in drawing.iterfind(".//{*}NodeLabel"))
    return next((text for label in labels if (text := (label.text or "").strip())), None)


def _remove_gephi_layout(root: Element, nodes: list[Element]) -> bool:
    """Remove the keys and data of Gephi's layout, and return whether Gephi wrote the document."""
    # An attribute may have the name or even the id of a layout key, which then comes after it.
    node_keys = root.findall(f"{_PREFIX}key[@for='node']")
    node_keys.sort(key=lambda key: key.get("id") == key.get("attr.name"))
    keys = {key.get("attr.name"): key for key in node_keys}
    names = _GEPHI_COLOR_KEYS if keys.keys() >= _GEPHI_COLOR_KEYS else set()
    if root.find(f"{_PREFIX}key[@attr.name='{KINDS_PROPERTY}']") is not None:
        return False
    if names and keys.keys() >= {"x", "y", "size"}:
        names = names | (_GEPHI_GEOMETRY_KEYS & keys.keys())
    elif root.find(f"{_PREFIX}key[@id='edgelabel']") is not None:  # Gephi always declares it.
        geometry_names = _GEPHI_GEOMETRY_KEYS & keys.keys()
        names = names | {name for name in geometry_names if keys[name].get("attr.type") == "float"}
    else:
        return False
    layout_ids = {keys[name].get("id") for name in names}
    for node in nodes:
        data_by_key = {data.get("key"): data for data in node}
        for key_id in layout_ids & data_by_key.keys():
            node.remove(data_by_key[key_id])
    for name in names:
        root.remove(keys[name])
    return True


def _declare_keys(root: Element, domain: str, elements: list[Element]) -> list[Declaration]:
    """Return the keys of the nodes, edges or graph. Prefix their uses; remove yEd's drawings."""
    declarations = {}
    for key in root.iterfind(f"{_PREFIX}key"):
        if key.get("for", "all") in (domain, "all"):
            key_id, default = key.get("id", ""), key.findtext(f"{_PREFIX}default")
            name, type_name = key.get("attr.name") or key_id, key.get("attr.type", "string")
            declarations[key_id] = Declaration(KEY_PREFIX + key_id, name, type_name, default)
    for element in elements:
        for data in element.findall(f"{_PREFIX}data"):
            if (key_id := data.get("key", "")) not in declarations:
                declarations[key_id] = Declaration(KEY_PREFIX + key_id, key_id, "string", None)
            data.set("key", KEY_PREFIX + key_id)
            if len(data):
                element.remove(data)
    return list(declarations.values())


def write_graphml(graph: Graph, path: Path) -> None:
    """Write a graph as GraphML, with the properties of `export_property_graph`.

    Args:
        graph: The graph. GraphML has no lists, so the tags of a node are written as JSON text.
        path: The file to create or replace.

    Raises:
        InputError: If a text has a character that XML forbids, or memory is insufficient.
    """
    require_memory(_MEMORY_PER_ELEMENT * (graph.num_nodes + graph.num_edges), "Writing GraphML")
    networkx_graph = build_networkx_graph(export_property_graph(graph))
    for node, record in networkx_graph.nodes(data=True):
        if TAGS_PROPERTY in record and isinstance(graph.attributes, Tags):
            record[TAGS_PROPERTY] = json.dumps(record[TAGS_PROPERTY], ensure_ascii=False)
        for text in map(str, (node, *record, *record.values())):
            if _INVALID_XML_CHARACTER.search(text):
                raise InputError(f"GraphML cannot hold {format_value(text)}. Write CSV or Parquet.")
    nx.write_graphml_xml(networkx_graph, path, infer_numeric_types=True)
