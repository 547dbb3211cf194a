"""Reading a graph from files."""

from collections.abc import Iterable, Mapping

from jaxgraphgen.graph import Graph
from jaxgraphgen.io.options import ColumnName, ReadOptions
from jaxgraphgen.io.reading import build_graph_from_sources
from jaxgraphgen.io.sources import Source


def read_graph(
    edges: Source,
    labels: Source | None = None,
    attributes: Source | None = None,
    nodes: Source | None = None,
    *,
    directed: bool | None = None,
    missing: str | Iterable[str] | None = (),
    types: Mapping[str, str] | None = None,
    source: ColumnName = None,
    target: ColumnName = None,
    weight: ColumnName = None,
    node: ColumnName = None,
    label: ColumnName = None,
    attribute: ColumnName = None,
    value: ColumnName = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    events: bool = False,
    time: ColumnName = None,
) -> Graph:
    """Read a graph from files or DataFrames.

    The nodes are those that any of the inputs names. Ids are read as text, and the order of rows
    does not affect the result.

    Args:
        edges: A table of `source,target` and optionally `weight`, or a GraphML, GEXF, GML,
            Pajek, node-link JSON or Matrix Market file. A table is delimited text (also .gz, .bz2
            or .xz), Parquet, a workbook (`book.xlsx#Sheet` selects a sheet) or a DataFrame.
        labels: A table of `node,label`, which gives each node's group.
        attributes: A list of tags, `node,attribute` and optionally `value`, or a table of `node`
            and a column for each attribute.
        nodes: A table of additional node ids, such as those of isolated nodes.
        directed: Whether an edge runs only from its source to its target. By default, what
            `edges` declares, and false if it declares nothing.
        missing: One or more strings that denote a missing label or attribute value.
        types: The type of each named column of an attribute table or a log: "number", "integer",
            "boolean", "date", "category" or "text". The other columns' types are inferred.
        source, target, weight: The columns of `edges`, by name or by 1-based index; inferred by
            default. `weight="none"` ignores weights.
        node, label, attribute, value: Likewise, the columns of the other tables.
        header: Whether a first row of unrecognised names is a header; inferred by default.
        separator: The delimiter of a text file: a character, "tab" or "space"; inferred by default.
        encoding: The encoding of a text file, such as "cp1251"; inferred by default.
        decimal: The decimal mark, "." or ","; inferred by default.
        date_order: "dmy" or "mdy", for dates such as 01/02/2024; inferred by default.
        events: Whether each row of `edges` is an event. Pairs may then repeat, and every other
            column describes the event. The rows are in `Graph.events`.
        time: The column of the events' times, which implies `events`; inferred by default.

    Returns:
        The graph. Its `notes` say what was read, merged, skipped or inferred.

    Raises:
        InputError: An input is missing, malformed, ambiguous or too large. The message names the
            file, the line and the cause.
    """
    options = ReadOptions(
        directed=directed,
        missing=missing,
        types=types or {},
        source=source,
        target=target,
        weight=weight,
        node=node,
        label=label,
        attribute=attribute,
        value=value,
        header=header,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        date_order=date_order,
        events=events,
        time=time,
    )
    node_sources = {"labels": labels, "attributes": attributes, "nodes": nodes}
    return build_graph_from_sources(edges, node_sources, options)
