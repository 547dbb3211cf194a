"""GML, through NetworkX."""

import re

lazy import networkx as nx

from jaxgraphgen.io.formats.networkx_adapter import extract_listed_graph
from jaxgraphgen.io.property_graph import PropertyGraph

# The tokens that NetworkX rejects or misreads. Strings and comments are matched to skip their text.
_TOKEN = re.compile(
    r"""(?P<string>"[^"]*")
    | (?P<comment>\#.*)
    | (?P<graph>\bgraph\s*\[)
    | (?P<direction>\bdirected\s+[01]\b)
    | (?<=\s)(?P<non_finite>[+-]?(?:NaN|Inf|nan|inf))(?=\s*\]|\s+[A-Za-z])
    | (?<=\s)(?P<mantissa>[+-]?\d++)(?=[eE][+-]?\d)""",
    re.VERBOSE,
)
# NetworkX consumes the graph's `directed`, so it is copied to this key.
_DIRECTED_KEY = "declared_as_directed"


def parse_gml(document: str) -> PropertyGraph:
    """Parse a GML document.

    Args:
        document: The text.

    Returns:
        Its graph, with the numeric `id` of each node as the node's id, and without yEd's groups.

    Raises:
        networkx.NetworkXError: If the document is malformed.
    """
    parsed = nx.parse_gml(_TOKEN.sub(_normalize_token, document), label=None)
    is_default_directed = bool(parsed.graph.get(_DIRECTED_KEY))
    multigraph, are_directed = nx.MultiDiGraph(), list[bool]()
    multigraph.graph = parsed.graph
    for node, record in parsed.nodes(data=True):
        record.pop(_DIRECTED_KEY, None)
        if "graphics" in record:
            record.pop("gid", None)  # The id of the enclosing group.
        if not record.pop("isGroup", None) or parsed.degree(node):
            multigraph.add_nodes_from([(node, record)])
    for index, (source, target, record) in enumerate(parsed.edges(data=True)):
        are_directed.append(bool(record.pop(_DIRECTED_KEY, is_default_directed)))  # Gephi sets it.
        multigraph.add_edges_from([(source, target, index, record)])
    graph = extract_listed_graph(multigraph, are_directed, is_default_directed)
    is_drawing = any(isinstance(value, dict) for value in graph.node_properties.get("graphics", []))
    return graph._replace(caption_property="label") if is_drawing else graph


def _normalize_token(token: re.Match[str]) -> str:
    text = token[0]
    match token.lastgroup:
        case "string":
            return text.replace("\n", "&#10;")
        case "comment":
            return ""
        case "graph":  # This keeps parallel edges, and the order of each edge's endpoints.
            return f"{text} multigraph 1 directed 1 "
        case "direction":
            return f"{text} {_DIRECTED_KEY} {text[-1]}"
        case "non_finite":
            return text.upper() if "inf" in text.lower() else "NAN"
    return f"{text}.0"  # NetworkX reads 1e-05 as 1.
