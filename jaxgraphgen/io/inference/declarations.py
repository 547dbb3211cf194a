"""What the tables of KONECT, Gephi and Neo4j declare about their edges and columns."""

import re
from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from jaxgraphgen.attributes import Kind
from jaxgraphgen.io.inference.column_names import NEO4J_TYPE_SUFFIX, match_name
from jaxgraphgen.io.raw_table import RawTable

# The first line of a KONECT file.
KONECT_DECLARATION = re.compile(r"%\s*(?P<structure>sym|asym|bip)(?:\s+(?P<weights>\w+)|\s*$)")
_NEO4J_ID_SPACE = re.compile(r":(?:START|END)_ID\((.+)\)")
_KIND_BY_NEO4J_TYPE: dict[str, Kind] = {
    **dict.fromkeys(("int", "long", "short", "byte"), "integer"),
    **dict.fromkeys(("float", "double"), "number"),
    "boolean": "boolean",
    "string": "category",
    "char": "category",
}
# The last columns of a nodes table that Gephi exports with its layout.
_GEPHI_LAYOUTS = (("X", "Y", "Size", "Color"), ("X", "Y", "Z", "Size", "Color"))


def get_konect_header(table: RawTable) -> tuple[str, ...] | None:
    """Name the columns of a KONECT file, whose order is fixed.

    Args:
        table: An edge list without a header.

    Returns:
        A name for each column, or None for another file.
    """
    if (declaration := _match_konect_declaration(table)) is None:
        return None
    has_weights = declaration["weights"] not in ("unweighted", "dynamic")
    names = ("source", "target", "weight" if has_weights else "", "time")
    return (*names, *[""] * table.column_count)[: table.column_count]


def find_directed_rows(table: RawTable) -> Bool[np.ndarray, " rows"]:
    """Find the edges that KONECT's `asym` or Gephi's `Type` column declares to be directed.

    Args:
        table: An edge list.

    Returns:
        A mask, all false if the table declares nothing. An empty `Type` counts as directed if
        any other is, as it does in Gephi.
    """
    for column in match_name(table.header, "type"):
        types = table.get_text(column).str.lower()
        if set(types.dropna().unique()) in ({"directed"}, {"directed", "undirected"}):
            return (types != "undirected").to_numpy()
    declaration = _match_konect_declaration(table)
    return np.full(len(table.cells), declaration is not None and declaration["structure"] == "asym")


def prefix_id_spaces(table: RawTable, source: int, target: int) -> RawTable:
    """Keep sources and targets apart, where a file declares that they are numbered separately.

    Args:
        table: An edge list. KONECT declares this as `bip`, and Neo4j with different names in
            `:START_ID(User)` and `:END_ID(Movie)`.
        source, target: Its endpoint columns.

    Returns:
        The table with ids such as `left:1` and `right:1`, or `User:1` and `Movie:1`. It is
        unchanged without the declaration, or if the columns have no id in common.
    """
    if (declaration := _match_konect_declaration(table)) and declaration["structure"] == "bip":
        id_spaces = ["left", "right"]
    else:
        names = f"{table.get_column_name(source)}\n{table.get_column_name(target)}"
        id_spaces = _NEO4J_ID_SPACE.findall(names)
    if len(set(id_spaces)) < 2 or not table.get_text(source).isin(table.get_text(target)).any():
        return table
    cells = table.cells.copy()
    for column, id_space in zip((source, target), id_spaces, strict=True):
        cells[column] = f"{id_space}:" + table.get_text(column)
    remark = f'bipartite, so the ids begin with "{id_spaces[0]}:" and "{id_spaces[1]}:"'
    return replace(table, cells=cells).add_remark(remark)


def get_declared_kind(name: str) -> Kind | None:
    """Return the kind that a Neo4j column name such as `age:int` declares.

    Args:
        name: A column name.

    Returns:
        The kind, which is "category" for any string, or None.
    """
    suffix = NEO4J_TYPE_SUFFIX.search(name)
    return _KIND_BY_NEO4J_TYPE.get(suffix[1].lower()) if suffix else None


def find_layout_columns(table: RawTable) -> range:
    """Find the position, size and color that Gephi appends to a nodes table.

    Args:
        table: A table of attributes.

    Returns:
        Their indices. It is empty unless the header begins and ends exactly as Gephi's does and
        the colors are hexadecimal, since `X` or `Size` alone may be a measurement.
    """
    header = table.header or ()
    for names in _GEPHI_LAYOUTS:
        if header[:1] == ("Id",) and header[-len(names) :] == names:
            colors = table.sample_text(len(header) - 1)
            if colors.str.fullmatch("#[0-9a-fA-F]{6,8}").all():
                return range(len(header) - len(names), len(header))
    return range(0)


def _match_konect_declaration(table: RawTable) -> re.Match[str] | None:
    return KONECT_DECLARATION.match(" ".join(table.comments[0])) if table.comments else None
