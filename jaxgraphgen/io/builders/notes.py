"""The note that tells the user how a table was read."""

from collections.abc import Iterable, Mapping

from jaxgraphgen.formatting import format_count, format_list, format_value
from jaxgraphgen.io.raw_table import RawTable


def describe_table(
    table: RawTable,
    columns_by_role: Mapping[str, int | None],
    attribute_columns: Iterable[int] = (),
) -> str:
    """Summarize the format, the columns and the skipped rows of a table.

    Args:
        table: The table, with all its remarks.
        columns_by_role: The column for each role, such as "source"; None if the role has none.
        attribute_columns: Other columns that were used. The rest are reported as unused.

    Returns:
        One sentence for `Graph.notes`.
    """
    assignments = [
        _describe_assignment(table, role, column)
        for role, column in columns_by_role.items()
        if column is not None
    ]
    unused_names = list_unused_columns(table, *columns_by_role.values(), *attribute_columns)
    phrases = [
        table.format_description,
        "" if table.header else "no header",
        ", ".join(assignments),
        *table.remarks,
        f"not used: {format_list(unused_names)}" if unused_names else "",
    ]
    details = "; ".join(filter(None, phrases))
    return f"Read {format_count(len(table.cells), 'row')} from {table.name} ({details})."


def list_unused_columns(table: RawTable, *used_columns: int | None) -> tuple[str, ...]:
    """Return the names of the columns of `table` that have a value, except `used_columns`."""
    unused_columns = sorted(set(range(table.column_count)).difference(used_columns))
    return tuple(table.get_column_name(c) for c in unused_columns if table.cells[c].notna().any())


def _describe_assignment(table: RawTable, role: str, column: int) -> str:
    name = table.get_column_name(column)
    if name.casefold() == role:
        return role
    return f"{role} = {format_value(name) if table.header else name}"
