"""Node-link JSON, as NetworkX and D3 write it, through NetworkX."""

import json
import math
from typing import Any

lazy import networkx as nx

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.formats.networkx_adapter import check_element_counts, extract_listed_graph
from jaxgraphgen.io.property_graph import PropertyGraph, add_captions

type Record = dict[str, Any]

_ENDPOINTS = ("source", "target")
# A node's id is in the first of these fields that every node has.
_ID_FIELDS = ("id", "key", "name", "label")
# (fields that identify a program's layout when a node has them all, its further fields): D3's force
# simulation since version 4 and before it, and Gephi's export for Sigma.
_LAYOUT_FIELDS = (
    ({"index", "x", "y", "vx", "vy"}, {"fx", "fy"}),
    ({"index", "x", "y", "px", "py"}, {"weight", "fixed"}),
    ({"x", "y", "size", "attributes"}, {"color"}),
)


def parse_node_link(document: str) -> PropertyGraph:
    """Parse a JSON object that has the lists `nodes`, and `links` or `edges`.

    Args:
        document: The text. An endpoint is a node's id, its index, or a copy of the node.

    Returns:
        Its graph without the layout, which is undirected unless it declares otherwise.

    Raises:
        InputError: If the document has another structure, or an id is repeated or unknown.
        ValueError: If it is not JSON.
    """
    data = json.loads(document)
    raw_nodes, links = _get_lists(data)
    check_element_counts(len(raw_nodes), len(links))
    is_directed_type = data.get("options", {}).get("type") in ("directed", "mixed")  # Graphology.
    if (directed := data.get("directed", is_directed_type)) not in (True, False):
        raise InputError(f'"directed" is true or false, not {format_value(directed)}.')
    nodes = [_normalize_node(node) for node in raw_nodes]
    ids, id_field = _pop_ids(nodes)
    endpoints = [link[name] for link in links for name in _ENDPOINTS]
    endpoints = _resolve_endpoints(endpoints, ids, id_field)
    # NetworkX passes a record's fields as keyword arguments, and merges links with equal keys.
    skeleton = {
        "nodes": [{"id": node_id} for node_id in ids],
        "edges": [
            {"source": source, "target": target, "key": index}
            for index, (source, target) in enumerate(
                zip(endpoints[::2], endpoints[1::2], strict=True)
            )
        ],
    }
    multigraph = nx.node_link_graph(skeleton, directed=True, edges="edges")
    nx.set_node_attributes(multigraph, dict(zip(ids, nodes, strict=True)))
    for *_, index, record in multigraph.edges(keys=True, data=True):
        fields = _flatten_attributes(links[index])
        for name in fields.keys() - {*_ENDPOINTS, "key", "undirected"}:
            # JavaScript and pandas write NaN as null, which must not become the default weight.
            record[name] = math.nan if fields[name] is None else fields[name]
    are_directed = [bool(directed) and not link.get("undirected") for link in links]
    graph = extract_listed_graph(multigraph, are_directed, bool(directed))._replace(
        graph_properties=data["graph"] if isinstance(data.get("graph"), dict) else {},
    )
    if all(isinstance(node, dict) and "attributes" in node for node in raw_nodes):  # Sigma's form.
        return add_captions(graph, graph.node_properties.pop("label", []))
    return graph


def _get_lists(data: Any) -> tuple[list[Any], list[Record]]:
    """Return the nodes and the links."""
    fields = data if isinstance(data, dict) else {}
    nodes, links = fields.get("nodes"), fields.get("links", fields.get("edges"))
    has_both = "links" in fields and "edges" in fields
    if has_both or not (isinstance(nodes, list) and isinstance(links, list)):
        raise InputError(
            'expected node-link JSON: an object with a list "nodes" and one list "links" or '
            '"edges". Save any other JSON as CSV or GraphML first.'
        )
    for index, link in enumerate(links):
        if not isinstance(link, dict) or any(link.get(name) is None for name in _ENDPOINTS):
            raise InputError(f'link {index + 1} has no "source" or no "target".')
    return nodes, links


def _normalize_node(node: Any) -> Record:
    """Return the fields of a node, which may be only an id, without its layout."""
    if not isinstance(node, dict):
        return {"id": node}
    layout_names = {
        name
        for required, optional in _LAYOUT_FIELDS
        if node.keys() >= required
        for name in (required | optional) - {"attributes"}
    }
    return _flatten_attributes({name: node[name] for name in node.keys() - layout_names})


def _flatten_attributes(record: Record) -> Record:
    """Move the fields of Sigma's nested object `attributes` into the record."""
    if not isinstance(attributes := record.get("attributes"), dict):
        return record
    return attributes | {name: value for name, value in record.items() if name != "attributes"}


def _pop_ids(nodes: list[Record]) -> tuple[list[str], str]:
    """Remove the ids from the nodes; return them and their field. The default is the index."""
    for name in _ID_FIELDS:
        ids = [_format_id(node[name]) for node in nodes if node.get(name) not in (None, "")]
        if len(set(ids)) == len(nodes):
            for node in nodes:
                del node[name]
            return ids, name
        if name == "id" and ids:
            raise InputError('every node needs an "id" of its own.')
    return list(map(str, range(len(nodes)))), "index"


def _format_id(value: Any) -> str:
    """Return an id as text. NetworkX writes a tuple as a list."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(tuple(value) if isinstance(value, list) else value)


def _resolve_endpoints(values: list[Any], ids: list[str], id_field: str) -> list[str]:
    """Return the id of each endpoint. They are all ids, or all indices as in D3."""
    are_indices = all(type(value) is int and 0 <= value < len(ids) for value in values)
    texts = [
        _format_id(value.get(id_field) if isinstance(value, dict) else value) for value in values
    ]
    known_ids = set(ids)
    if are_indices and not (id_field in ("id", "key") and known_ids.issuperset(texts)):
        return [ids[index] for index in values]
    if known_ids.issuperset(texts):
        return texts
    unknown_id = next(text for text in texts if text not in known_ids)
    raise InputError(f'a link names the node {format_value(unknown_id)}, which is not in "nodes".')
