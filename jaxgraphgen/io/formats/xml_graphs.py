"""What GraphML and GEXF share: an XML tree of nodes and edges, and attributes declared by type.

NetworkX builds the graph, but is given every value as text. Its own conversion loses defaults and
digits, and lets layout fields overwrite attributes of the same name.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.property_graph import Properties

# NetworkX passes attributes as keyword arguments, so their keys must differ from its parameters.
KEY_PREFIX = "@"

_BOOLEAN_BY_TEXT = {"true": True, "1": True, "false": False, "0": False}
_NUMERIC_TYPES = {"int", "integer", "long", "short", "byte", "biginteger", "float", "double"}


class Declaration(NamedTuple):
    """A `<key>` of GraphML or an `<attribute>` of GEXF. `key` is its id, after `KEY_PREFIX`."""

    key: str
    name: str
    type_name: str
    default: str | None


def parse_xml(document: bytes | str, root_name: str, namespace: str) -> Element:
    """Parse a document, whichever version of its format's namespace it declares, if any.

    Args:
        document: Text, or bytes in the encoding that they declare.
        root_name: The expected name of the root element.
        namespace: The namespace into which to move the format's elements.

    Returns:
        The root, which has exactly one `<graph>`.

    Raises:
        SyntaxError: If the XML is malformed.
        ValueError: If it has another root, or another number of graphs.
    """
    root = fromstring(document.lstrip())
    declared_prefix = root.tag[: root.tag.find("}") + 1]
    if (name := root.tag.removeprefix(declared_prefix)) != root_name:
        raise ValueError(f"its root element is {format_value(name)}, not {root_name}")
    for element in root.iter():
        if not (name := element.tag.removeprefix(declared_prefix)).startswith("{"):
            element.tag = f"{{{namespace}}}{name}"
    if (graph_count := len(root.findall(f"{{{namespace}}}graph"))) != 1:
        raise ValueError(f"it has {graph_count} graphs; save one graph in each file")
    return root


def check_and_index_elements(nodes: list[Element], edges: list[Element]) -> None:
    """Check the ids of nodes and endpoints, and replace the id of each edge with its index.

    NetworkX merges nodes, and parallel edges, that have equal ids.

    Args:
        nodes, edges: The `<node>` and `<edge>` elements.

    Raises:
        ValueError: If an id is missing, or the id of a node is repeated.
    """
    node_ids = set()
    for node in nodes:
        if not (node_id := node.get("id")) or node_id in node_ids:
            raise ValueError(f"the node id {format_value(node_id or '')} is empty or repeated")
        node_ids.add(node_id)
    for index, edge in enumerate(edges):
        if not (edge.get("source") and edge.get("target")):
            raise ValueError(f"edge {index + 1} lacks its source or target")
        edge.set("id", str(index))


def decode_properties(
    texts_by_key: Properties, declarations: Iterable[Declaration], element_count: int
) -> Properties:
    """Apply the declared names, types and defaults.

    Args:
        texts_by_key: For each key, the text of each node or of each edge; None where it has none.
        declarations: The keys to decode. Of several with one name, the first with a value wins.
        element_count: The number of nodes or of edges.

    Returns:
        The properties that have a value, sorted by name. Blank text is None.

    Raises:
        InputError: If a text is not of its declared type.
    """
    texts_by_name: dict[str, list[tuple[Declaration, list[Any]]]] = {}
    for declaration in declarations:
        if declaration.key in texts_by_key or declaration.default:
            texts = texts_by_key.get(declaration.key) or [None] * element_count
            texts_by_name.setdefault(declaration.name, []).append((declaration, texts))
    properties: Properties = {}
    for name, columns in sorted(texts_by_name.items()):
        default = next((_decode_text(key.default, key) for key, _ in columns if key.default), None)
        properties[name] = [default] * element_count
        for declaration, texts in reversed(columns):
            for index, text in enumerate(texts):
                if text is not None:
                    properties[name][index] = _decode_text(str(text), declaration)
    return properties


def _decode_text(text: str, declaration: Declaration) -> Any:
    type_name, stripped = declaration.type_name.lower(), text.strip()
    try:
        if not stripped:
            return None
        if type_name == "boolean":
            return _BOOLEAN_BY_TEXT[stripped.lower()]
        if type_name in _NUMERIC_TYPES:  # A double may be an id that has more digits than a float.
            return int(stripped) if stripped.lstrip("+-").isdecimal() else float(stripped)
    except KeyError, ValueError:
        raise InputError(
            f"the attribute {format_value(declaration.name)} has the value "
            f"{format_value(stripped)}, which is not of its declared type {type_name}."
        ) from None
    if type_name.startswith("list"):  # GEXF writes `a|b` or `[a, b]`.
        items = re.split("[|,;]", stripped.strip("[]"))
        return [name for item in items if (name := item.strip(" \"'"))]
    return stripped if text.startswith("\n") else text  # An XML formatter indented the former.
