"""Suppression of the columns and cells of a table that are rare or identify someone."""

from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Int
from scipy import sparse

from jaxgraphgen.attributes import Column
from jaxgraphgen.generation.attributes.identifiers import IdentifierDetector
from jaxgraphgen.generation.microaggregation import (
    Indices,
    Mask,
    Values,
    assign_microclusters,
    compute_means,
    is_frequent,
)
from jaxgraphgen.metrics.matching import MIN_ANONYMITY_SET_SIZE

# The nodes that each row describes: one for a node's attributes, two for an event.
type RowNodes = Int[np.ndarray, "rows ends"]

# The rule on rare values skips an end of events with fewer nodes, such as a few servers, unless
# it is the end with the most. Otherwise nearly every value would be rare.
_MIN_END_NODE_COUNT = 5 * MIN_ANONYMITY_SET_SIZE


def suppress_disclosive_values(
    column: Column, detector: IdentifierDetector, row_nodes: RowNodes
) -> tuple[Column | None, str]:
    """Remove what must not be disclosed from a column.

    Args:
        column: A column of the original.
        detector: The detector of the original graph.
        row_nodes: The nodes of each row.

    Returns:
        The column with NaN in suppressed cells and with only the remaining levels, or None if it is
        omitted; and a note that quotes no value, or "".
    """
    known_count, omitted = column.known.sum(), f"Omitted the column {column.name!r}"
    too_few_nodes = f"fewer than {MIN_ANONYMITY_SET_SIZE} nodes"
    if column.kind == "text" and known_count:
        return None, f"{omitted}: it is free text."
    if known_count < MIN_ANONYMITY_SET_SIZE:
        return None, f"{omitted}: {too_few_nodes} have a value."
    is_identifying = np.any(
        [detector.find_identifying_cells(column, nodes) for nodes in row_nodes.T], axis=0
    )
    if 2 * is_identifying.sum() > known_count:
        return None, f"{omitted}: it contains node ids, personal names or e-mail addresses."
    is_shared = _find_shared_values(column.values, row_nodes)
    if column.levels is None:
        values = _blur_repeated_numbers(column.values, is_shared)
        if np.isfinite(values).sum() < MIN_ANONYMITY_SET_SIZE:
            return None, f"{omitted}: {too_few_nodes} have a value."
        return replace(column, values=values, given=None), ""
    is_disclosable = is_shared & ~is_identifying
    if 2 * is_disclosable.sum() < known_count:
        return None, f"{omitted}: over half of its cells have a value that {too_few_nodes} have."
    omitted_count = len(np.unique(column.values[column.known & ~is_disclosable]))
    note = f"Omitted {omitted_count:,} of the values of {column.name!r}, which {too_few_nodes} have"
    note += " or which identify someone." if is_identifying.any() else "."
    column = replace(column, values=np.where(is_disclosable, column.values, np.nan), given=None)
    return _drop_unused_levels(column), note if omitted_count else ""


def _find_shared_values(values: Values, row_nodes: RowNodes) -> Mask:
    """Test which cells hold a value that at least five different nodes have, at each end."""
    is_shared = is_frequent(values)
    if row_nodes.shape[1] == 1:
        return is_shared
    codes = pd.factorize(values)[0] + 1
    node_counts = [len(pd.unique(nodes)) for nodes in row_nodes.T]
    min_node_count = min(_MIN_END_NODE_COUNT, max(node_counts))
    ends = [nodes for nodes, n in zip(row_nodes.T, node_counts, strict=True) if n >= min_node_count]
    # A node's own value, such as its phone number, can be on both the events that it sends and
    # those that it receives.
    hub_count = len(pd.unique(_select_busier_ends(np.zeros_like(codes), row_nodes)))
    if hub_count >= min(_MIN_END_NODE_COUNT, max(node_counts) / 2):
        ends.append(_select_busier_ends(codes, row_nodes))
    for nodes in ends:
        # Each row of this matrix stores a value's distinct nodes.
        owners = sparse.csr_array((is_shared, (codes, nodes)), dtype=bool)
        is_shared &= np.diff(owners.indptr)[codes] >= MIN_ANONYMITY_SET_SIZE
    return is_shared


def _select_busier_ends(codes: Indices, row_nodes: RowNodes) -> Indices:
    """Return the node of each row that has more rows with the row's code: a greedy vertex cover."""
    pairs = np.sort(row_nodes, axis=1)
    keys = pd.factorize((codes[:, None].astype(np.int64) << 32 | pairs).ravel())[0].reshape(-1, 2)
    return pairs[np.arange(len(pairs)), np.bincount(keys.ravel())[keys].argmax(axis=1)]


def _blur_repeated_numbers(values: Values, is_shared: Mask) -> Values:
    """Replace a number that few nodes repeat, such as a wage, by a mean of five such numbers.

    Microaggregation counts rows, so it would store that number exactly.
    """
    is_repeated = is_frequent(values) & ~is_shared
    if not is_repeated.any():
        return values
    distinct = np.unique(values[~is_shared & ~np.isnan(values)])
    clusters = assign_microclusters(np.zeros(len(distinct), int), distinct)
    means = compute_means(clusters, distinct)[clusters]
    values = values.copy()
    has_enough = len(distinct) >= MIN_ANONYMITY_SET_SIZE
    values[is_repeated] = (
        means[distinct.searchsorted(values[is_repeated])] if has_enough else np.nan
    )
    return values


def _drop_unused_levels(column: Column) -> Column:
    """Keep a category's levels that occur, sorted, so that their order reveals no row order."""
    if column.kind != "category" or column.levels is None:
        return column
    used_codes = np.unique(column.values[column.known]).astype(int)
    used_codes = used_codes[column.levels[used_codes].argsort()]
    codes = pd.Index(used_codes.astype(float)).get_indexer(column.values)
    levels = column.levels[used_codes]
    return replace(column, values=np.where(codes < 0, np.nan, codes), levels=levels)
