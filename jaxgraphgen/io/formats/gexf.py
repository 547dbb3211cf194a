"""GEXF, through NetworkX."""

from xml.etree.ElementTree import Element, SubElement

lazy import networkx as nx

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.formats.networkx_adapter import extract_listed_graph
from jaxgraphgen.io.formats.xml_graphs import (
    KEY_PREFIX,
    Declaration,
    check_and_index_elements,
    decode_properties,
    parse_xml,
)
from jaxgraphgen.io.property_graph import PropertyGraph, add_captions

_VERSION = "1.2draft"
_NAMESPACE = "http://www.gexf.net/1.2draft"
_PREFIX = f"{{{_NAMESPACE}}}"
# An edge's own `weight` is an XML attribute, which has no declaration.
_EDGE_WEIGHT = Declaration("weight", "weight", "double", None)


def parse_gexf(document: bytes | str) -> PropertyGraph:
    """Parse a GEXF document of any version.

    Args:
        document: Text, or bytes in the encoding that they declare.

    Returns:
        Its graph, with the `label` of each node as its caption, and without the layout, the
        hierarchy of the nodes, or the times at which nodes and edges exist.

    Raises:
        InputError: If a value is not of its declared type, or changes over time.
        SyntaxError, ValueError: If the document is malformed or repeats an id.
    """
    (source,) = parse_xml(document, "gexf", _NAMESPACE).findall(f"{_PREFIX}graph")
    nodes, edges = list(source.iter(f"{_PREFIX}node")), list(source.iter(f"{_PREFIX}edge"))
    check_and_index_elements(nodes, edges)
    default_type = source.get("defaultedgetype", "undirected").lower()
    are_directed = [edge.get("type", default_type).lower() == "directed" for edge in edges]
    static_graph = Element(f"{_PREFIX}graph", defaultedgetype="directed")
    node_declarations = _copy_static_elements(source, "node", nodes, static_graph)
    edge_declarations = _copy_static_elements(source, "edge", edges, static_graph)
    reader = nx.readwrite.gexf.GEXFReader(version=_VERSION)
    reader.simple_graph = False
    multigraph = reader.make_graph(static_graph)
    graph = extract_listed_graph(multigraph, are_directed, default_type == "directed")
    decoded = graph._replace(
        node_properties=decode_properties(graph.node_properties, node_declarations, len(graph.ids)),
        edge_properties=decode_properties(
            graph.edge_properties, [_EDGE_WEIGHT, *edge_declarations], len(edges)
        ),
    )
    return add_captions(decoded, graph.node_properties.get("label", []))


def _copy_static_elements(
    source: Element, domain: str, elements: list[Element], target: Element
) -> list[Declaration]:
    """Copy the nodes or the edges with only their attributes, as text; return the declarations."""
    declarations = {}
    for attribute in source.iterfind(f"{_PREFIX}attributes[@class='{domain}']/*"):
        key_id, type_name = attribute.get("id", ""), attribute.get("type", "string")
        name, default = attribute.get("title") or key_id, attribute.findtext(f"{_PREFIX}default")
        declarations[key_id] = Declaration(KEY_PREFIX + key_id, name, type_name, default)
    container = SubElement(target, f"{_PREFIX}{domain}s")
    for element in elements:
        fields = {
            name: value
            for name, value in element.items()
            if name in ("id", "label", "source", "target", "weight")
        }
        values = SubElement(SubElement(container, element.tag, fields), f"{_PREFIX}attvalues")
        text_by_id: dict[str, str] = {}
        for value in element.iterfind(f"{_PREFIX}attvalues/{_PREFIX}attvalue"):
            key_id, text = value.get("for", value.get("id", "")), value.get("value", "")
            if key_id not in declarations:
                declarations[key_id] = Declaration(KEY_PREFIX + key_id, key_id, "string", None)
            if text_by_id.setdefault(key_id, text) != text:
                name = format_value(declarations[key_id].name)
                raise InputError(
                    f"the {domain} attribute {name} changes over time. Export a static graph."
                )
            SubElement(values, value.tag, {"for": KEY_PREFIX + key_id, "value": text})
    attributes = SubElement(target, f"{_PREFIX}attributes", {"class": domain})
    for key, *_ in declarations.values():
        SubElement(attributes, f"{_PREFIX}attribute", id=key, title=key, type="string")
    return list(declarations.values())
