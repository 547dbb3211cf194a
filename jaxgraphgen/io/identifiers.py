"""Factorization and lookup of node ids and other names, such as labels and tags."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

Codes = Int[np.ndarray, " names"]

# Integer names are factorized with a lookup table if they fit int32 and the table has at most
# this many entries per name. A larger table would cost more time and memory than hashing.
_MAX_LOOKUP_DIGITS = 9
_MAX_LOOKUP_ENTRIES_PER_NAME = 16


def find_indices(names: pd.Series | pd.Index, vocabulary: pd.Index) -> Codes:
    """Look names up, as `pd.Index.get_indexer` does but without leaving Arrow.

    Args:
        names: The texts to look up.
        vocabulary: The texts to search.

    Returns:
        The index of the first occurrence of each name in `vocabulary`, or -1.
    """
    return np.asarray(pc.index_in(_to_arrow(names), _to_arrow(vocabulary)).fill_null(-1))


def factorize_names(names: pd.Series | pd.Index) -> tuple[Codes, pd.Index]:
    """Encode texts as integer codes that do not depend on the order of the input.

    Texts that are equal after `normalize_unicode` get one code.

    Args:
        names: Texts, which may repeat or be missing.

    Returns:
        The code of each text (-1 if missing), and the distinct texts in natural order, which puts
        2 before 10 and n2 before n10.
    """
    if (integers := _parse_small_integers(_to_arrow(names))) is not None:
        is_used = np.zeros(integers.max() + 1, bool)
        is_used[integers] = True
        texts = pa.array(np.flatnonzero(is_used)).cast(pa.large_string())
        return (np.cumsum(is_used, dtype=np.int32) - 1)[integers], pd.Index(texts, dtype="str")
    codes, distinct = pd.factorize(names)
    texts = _to_arrow(distinct)
    sort_keys = pa.table(
        {
            "stem": pc.ascii_rtrim(texts, "0123456789"),
            "length": pc.binary_length(texts),
            "text": texts,
        }
    )
    ascending = [(key, "ascending") for key in sort_keys.column_names]
    order = np.asarray(pc.sort_indices(sort_keys, ascending))
    distinct = distinct[order]
    ranks = np.full(len(order) + 1, -1, np.int32)  # The last entry maps the code -1 to itself.
    ranks[order] = np.arange(len(order))
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        merged_ranks = pd.factorize(normalize_unicode(distinct))[0]
        ranks[order] = merged_ranks
        distinct = distinct[np.unique(merged_ranks, return_index=True)[1]]
    return ranks[codes], pd.Index(distinct, dtype="str", name=None)


def normalize_unicode(names: pd.Index) -> pd.Index:
    """Remove the differences between texts that cannot be seen.

    Args:
        names: Texts.

    Returns:
        The texts in NFC form, with no-break spaces as spaces and without zero-width spaces.
    """
    if names.str.isascii().all():
        return names
    return names.str.normalize("NFC").str.replace("\u00a0", " ").str.replace("\u200b", "")


def restore_integers(names: pd.Index) -> pd.Index:
    """Undo the conversion of integer names to text.

    Args:
        names: Texts.

    Returns:
        Integers if every text is the canonical form of one (`7`, but not `007`), else `names`.
    """
    are_integers = names.str.fullmatch("0|-?[1-9][0-9]{0,18}").all()
    return pd.to_numeric(names) if are_integers and len(names) else names


def _to_arrow(texts: pd.Series | pd.Index) -> pa.ChunkedArray:
    return pa.chunked_array(pa.array(texts.array, pa.large_string()), pa.large_string())


def _parse_small_integers(texts: pa.ChunkedArray) -> Int[np.ndarray, " names"] | None:
    """Return the values of the texts if all are canonical integers that can index a table."""
    if not pc.all(pc.ascii_is_decimal(texts), skip_nulls=False).as_py():
        return None
    lengths = pc.binary_length(texts)
    is_zero_padded = pc.and_(pc.starts_with(texts, "0"), pc.greater(lengths, 1))
    if pc.max(lengths).as_py() > _MAX_LOOKUP_DIGITS or pc.any(is_zero_padded).as_py():
        return None
    integers = np.asarray(texts.cast(pa.int32()))
    return integers if integers.max() < _MAX_LOOKUP_ENTRIES_PER_NAME * len(integers) else None
