"""Reading of a graph from all its sources: edges and, optionally, labels, attributes and nodes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Int
from scipy import sparse

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count
from jaxgraphgen.graph import Graph, NodeLayout
from jaxgraphgen.io.builders.attribute_table import build_attribute_table, find_attribute_columns
from jaxgraphgen.io.builders.edge_list import build_graph_from_edge_list
from jaxgraphgen.io.builders.event_log import build_graph_from_event_log
from jaxgraphgen.io.builders.graph_files import GRAPH_FORMATS, read_graph_file
from jaxgraphgen.io.builders.id_columns import IndexedTable, index_table
from jaxgraphgen.io.builders.labels import build_labels
from jaxgraphgen.io.builders.notes import describe_table, list_unused_columns
from jaxgraphgen.io.builders.tags import build_tags
from jaxgraphgen.io.formats.compression import get_format_suffix
from jaxgraphgen.io.frames import build_attribute_frame, build_label_frame
from jaxgraphgen.io.identifiers import factorize_names, find_indices, restore_integers
from jaxgraphgen.io.inference.column_names import match_name
from jaxgraphgen.io.inference.column_roles import (
    infer_label_column,
    infer_node_column,
    infer_tag_columns,
)
from jaxgraphgen.io.inference.headers import infer_edge_header, infer_node_header
from jaxgraphgen.io.inference.spellings import check_ids_match, describe_suspicious_names
from jaxgraphgen.io.inference.table_bounds import drop_totals_row
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.io.sources import Source, TableRole, load_table
from jaxgraphgen.limits import check_size

# "nodes" comes first, so that the ids it adds are known when the other tables are checked.
_NODE_TABLE_ROLES: tuple[TableRole, ...] = ("nodes", "labels", "attributes")


def build_graph_from_sources(
    edges: Source, node_sources: Mapping[str, Source | None], options: ReadOptions
) -> Graph:
    """Read all the sources of a graph and join them by node id.

    Args:
        edges: An edge list, a log, or a file in one of the `GRAPH_FORMATS`.
        node_sources: The sources under the keys "labels", "attributes" and "nodes", each optional.
        options: The user's options, which apply to all the sources.

    Returns:
        The graph on all the nodes that any source names, in natural order. Its `notes` say how
        each source was read. Ids are text, unless `edges` holds in-memory integers.

    Raises:
        InputError: If a source is invalid or ambiguous, if the sources' ids do not match, or if
            the graph exceeds a limit.
    """
    if path := _get_graph_file_path(edges):
        if options.events:
            raise InputError(f"--events and --time need a table of events; {path} is a graph file.")
        # A graph file is read once, however many roles it is given.
        node_sources = {
            role: source
            for role, source in node_sources.items()
            if _get_graph_file_path(source) != path
        }
        graph = read_graph_file(path, _drop_table_options(options, node_sources))
        edges_name, has_integer_ids = str(path), False
    else:
        edge_table = load_table(edges, "edges", pd.Index([], dtype="str"), options)
        edge_table = infer_edge_header(edge_table, options)
        if options.events:
            log_options = options
            if node_sources.get("attributes") is not None:
                log_options = _select_types(options, edge_table, list(options.types))
            graph, has_integer_ids = build_graph_from_event_log(edge_table, log_options)
        else:
            graph, has_integer_ids = build_graph_from_edge_list(edge_table, options)
        edges_name = edge_table.name
        del edge_table
        pa.default_memory_pool().release_unused()  # The cells' text, which NumPy cannot reuse.
    node_tables = _read_node_tables(node_sources, graph.ids, edges_name, options)
    ids, new_indices, row_nodes = _join_ids(graph.ids, list(node_tables.values()))
    if ids.empty:
        raise InputError(f"{edges_name} has no edges.")
    notes, added_count = list(graph.notes), len(ids) - graph.num_nodes
    if not ids.equals(graph.ids):
        graph = _reindex_graph(graph, ids, new_indices)
    for (role, indexed), nodes in zip(node_tables.items(), row_nodes, strict=True):
        if role == "labels":
            is_shared = _is_same_table(node_sources[role], node_sources.get("attributes"))
            graph, table_notes = _attach_labels(graph, indexed, nodes, options, is_shared)
        else:
            graph, table_notes = _attach_node_table(graph, role, indexed, nodes, options)
        notes += table_notes
    if added_count:
        notes.append(f"Added {format_count(added_count, 'node')} that {edges_name} does not name.")
    check_size(graph)
    notes += describe_suspicious_names(ids, "ids")
    return replace(graph, ids=restore_integers(ids) if has_integer_ids else ids, notes=tuple(notes))


def _get_graph_file_path(source: Source | None) -> Path | None:
    """Return the path if the source is a file in one of the `GRAPH_FORMATS`."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    return path if path and get_format_suffix(path) in GRAPH_FORMATS else None


def _drop_table_options(
    options: ReadOptions, node_sources: Mapping[str, Source | None]
) -> ReadOptions:
    """Return the options for a graph file, without those that apply to the tables beside it."""
    roles = {role for role, source in node_sources.items() if source is not None}
    return replace(
        options,
        node=None if roles and options.node != "id" else options.node,
        label=None if "labels" in roles else options.label,
        types={} if "attributes" in roles else options.types,
    )


def _select_types(options: ReadOptions, table: RawTable, other_names: Sequence[str]) -> ReadOptions:
    """Drop the `types` of columns that `table` lacks, where another table has `other_names`."""
    types = {
        name: kind
        for name, kind in options.types.items()
        if match_name(table.header, name) or not match_name(other_names, name)
    }
    return replace(options, types=types)


def _read_node_tables(
    sources: Mapping[str, Source | None], known_ids: pd.Index, edges_name: str, options: ReadOptions
) -> dict[TableRole, IndexedTable]:
    """Read the node tables, and check that their ids match those of the edges."""
    node_tables: dict[TableRole, IndexedTable] = {}
    for role in _NODE_TABLE_ROLES:
        if (source := sources.get(role)) is None:
            continue
        table = _load_node_table(source, role, known_ids, options)
        table = infer_node_header(table, known_ids, options)
        if table.column_count == 0 or (table.cells.empty and role != "nodes"):
            raise InputError(f"{table.name} has no rows of data.")
        node_column = infer_node_column(table, known_ids, options)
        indexed = index_table(drop_totals_row(table, [known_ids]), (node_column,))
        check_ids_match(indexed.ids, known_ids, table.name, edges_name, adds_nodes=role == "nodes")
        if role == "nodes":
            known_ids = known_ids.append(indexed.ids[find_indices(indexed.ids, known_ids) < 0])
        node_tables[role] = indexed
    return node_tables


def _load_node_table(
    source: Source, role: TableRole, known_ids: pd.Index, options: ReadOptions
) -> RawTable:
    """Load a table, or export one from the nodes of a graph file."""
    if not (path := _get_graph_file_path(source)):
        return load_table(source, role, known_ids, options)
    graph = read_graph_file(path, options)
    if role != "nodes" and getattr(graph, role) is None:
        raise InputError(f"{path} gives its nodes no {role}.")
    frame = build_attribute_frame(graph) if role == "attributes" else build_label_frame(graph)
    return RawTable.from_frame(frame, str(path), GRAPH_FORMATS[get_format_suffix(path)])


def _is_same_table(first: Source | None, second: Source | None) -> bool:
    if _get_graph_file_path(first):
        return False
    if isinstance(first, str | os.PathLike) and isinstance(second, str | os.PathLike):
        return Path(first).expanduser().resolve() == Path(second).expanduser().resolve()
    return first is second


def _join_ids(
    graph_ids: pd.Index, node_tables: list[IndexedTable]
) -> tuple[pd.Index, Int[np.ndarray, " nodes"], list[Int[np.ndarray, " rows"]]]:
    """Return the union of the ids, and the indices in it of `graph_ids` and each table's rows."""
    if not node_tables:
        return graph_ids, np.arange(len(graph_ids)), []
    table_ids = [indexed.ids for indexed in node_tables]
    codes, ids = factorize_names(graph_ids.append(table_ids))
    offsets = np.cumsum([len(graph_ids), *map(len, table_ids[:-1])])
    graph_indices, *table_indices = np.split(codes, offsets)
    row_nodes = [
        indices[indexed.codes] for indices, indexed in zip(table_indices, node_tables, strict=True)
    ]
    return ids, graph_indices, row_nodes


def _reindex_graph(graph: Graph, ids: pd.Index, new_indices: Int[np.ndarray, " nodes"]) -> Graph:
    """Move the nodes to `new_indices` in `ids`. The other ids become isolated, unknown nodes."""
    old_indices = np.full(len(ids), -1)
    old_indices[new_indices] = np.arange(graph.num_nodes)
    old = graph.adjacency
    # An empty last row is appended, which the index -1 of every added node selects.
    csr_arrays = old.data, new_indices[old.indices], np.append(old.indptr, old.indptr[-1])
    adjacency = sparse.csr_array(csr_arrays, (graph.num_nodes + 1, len(ids)))[old_indices]
    adjacency.sort_indices()
    return replace(
        graph,
        ids=ids,
        adjacency=adjacency,
        labels=None if graph.labels is None else graph.labels.take(old_indices, allow_fill=True),
        attributes=graph.attributes
        and graph.attributes.take(old_indices).hide_rows(old_indices < 0),
        events=None if graph.events is None else graph.events.reindex_nodes(new_indices),
    )


def _attach_labels(
    graph: Graph,
    indexed: IndexedTable,
    row_nodes: Int[np.ndarray, " rows"],
    options: ReadOptions,
    has_attributes: bool,
) -> tuple[Graph, list[str]]:
    """Return the graph with the labels of a table, which may be that of attributes, and notes."""
    table, (node_column,) = indexed.table, indexed.id_columns
    label_column = infer_label_column(table, node_column, options)
    labels, notes = build_labels(table, label_column, row_nodes, graph.ids, options)
    attribute_columns = table.find_data_columns() if has_attributes else []
    summary = describe_table(table, {"node": node_column, "label": label_column}, attribute_columns)
    unused_names = list_unused_columns(table, node_column, label_column, *attribute_columns)
    graph = replace(graph, labels=labels, unused_columns=graph.unused_columns + unused_names)
    if has_attributes:
        layout = NodeLayout(table.column_names, node_column, label_column, table.header)
        graph = replace(graph, node_layout=layout)
    return graph, [summary, *notes]


def _attach_node_table(
    graph: Graph,
    role: TableRole,
    indexed: IndexedTable,
    row_nodes: Int[np.ndarray, " rows"],
    options: ReadOptions,
) -> tuple[Graph, list[str]]:
    """Return the graph with the attributes of a table, unless it only lists nodes, and notes."""
    table, (node_column,) = indexed.table, indexed.id_columns
    columns_by_role: dict[str, int | None] = {"node": node_column}
    if role == "nodes":
        return graph, [describe_table(table, columns_by_role)]
    if graph.events is not None:
        options = _select_types(options, table, graph.events.layout.names)
    if tag_columns := infer_tag_columns(table, node_column, options):
        tags, notes = build_tags(table, tag_columns, row_nodes, graph.ids, options)
        table = table.add_remark(f"a list of {format_count(len(tags.names), 'tag')}")
        summary = describe_table(table, columns_by_role | tag_columns._asdict())
        return replace(graph, attributes=tags, node_layout=None), [summary, *notes]
    attributes, notes = build_attribute_table(table, node_column, row_nodes, graph.ids, options)
    attribute_columns = find_attribute_columns(table, node_column)
    table = table.add_remark(f"a table of {format_count(len(attribute_columns), 'attribute')}")
    summary = describe_table(table, columns_by_role, attribute_columns)
    return replace(graph, attributes=attributes), [summary, *notes]
