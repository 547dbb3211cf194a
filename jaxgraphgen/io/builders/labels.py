"""Construction of node labels from a column of a table."""

import numpy as np
import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.io.builders.duplicates import (
    RowNodes,
    count_duplicate_rows,
    describe_duplicate_rows,
    select_node_rows,
)
from jaxgraphgen.io.coercion import coerce_text, mask_missing_cells
from jaxgraphgen.io.identifiers import factorize_names, restore_integers
from jaxgraphgen.io.inference.spellings import (
    describe_merged_spellings,
    describe_suspicious_names,
    merge_spellings,
)
from jaxgraphgen.io.options import ReadOptions
from jaxgraphgen.io.raw_table import RawTable
from jaxgraphgen.limits import check_limit


def build_labels(
    table: RawTable, column: int, row_nodes: RowNodes, ids: pd.Index, options: ReadOptions
) -> tuple[pd.Categorical, list[str]]:
    """Build the labels of a graph.

    Args:
        table: The table. In a file, different spellings of a label are merged.
        column: Its label column.
        row_nodes: The node of each row, as an index into `ids`.
        ids: The node ids of the graph.
        options: Its `missing` is used.

    Returns:
        One label per node, missing where the table has none, and notes.

    Raises:
        InputError: If there are no labels or too many groups, or a node has two labels.
    """
    column_name = format_value(table.get_column_name(column))
    texts = coerce_text(mask_missing_cells(table.cells[column], options.missing))
    codes, spellings = factorize_names(texts)
    if spellings.empty:
        raise InputError(f"{table.name} has no label in {column_name}.")
    codes, groups = merge_spellings(codes, spellings) if table.is_from_file else (codes, spellings)
    check_limit(len(groups), "groups", f"{table.name}, column {column_name},")
    node_rows = select_node_rows(table, column, np.where(codes < 0, np.nan, codes), row_nodes, ids)
    notes = [
        *describe_duplicate_rows(table, count_duplicate_rows(row_nodes)),
        *describe_merged_spellings(spellings, groups, "labels"),
        *describe_suspicious_names(groups, "labels"),
    ]
    groups = restore_integers(groups) if table.has_integer_dtype(column) else groups
    labels = pd.Categorical.from_codes(np.append(codes, -1)[node_rows], groups)
    if unlabeled_count := labels.isna().sum():
        unlabeled_nodes = format_count(unlabeled_count, "node")
        notes.append(f"{table.name} leaves {unlabeled_nodes} without a label.")
    return labels, notes
