"""Detection of names that are different spellings of one label, category or node id."""

import numpy as np
import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_list, format_value
from jaxgraphgen.io.identifiers import Codes, find_indices, normalize_unicode

# Texts, in lower case, that conventionally mean unknown.
MISSING_VALUE_MARKERS = (
    *("n/a", "na", "n.a.", "nan", "<na>", "null", "none", "nil", "missing", "unknown", "\\n", "?"),
    *("-", "--", "–", "—", ".", "..", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!"),
)
# Shorter names are often codes in which letter case matters, such as `A` and `a`.
_MIN_MERGED_LENGTH = 3
# Two files with a smaller fraction of ids in common probably identify nodes differently. A higher
# value would reject labels that cover another part of the graph than the edges do.
_MIN_ID_OVERLAP = 0.1
# These keep a note or a message to about one line.
_MAX_MERGE_EXAMPLES = 5
_MAX_NAME_EXAMPLES = 3


def merge_spellings(codes: Codes, names: pd.Index) -> tuple[Codes, pd.Index]:
    """Replace spellings such as `Sales`, `SALES` and `sales.` by the most frequent one.

    Args:
        codes, names: A result of `factorize_names`.

    Returns:
        The new codes, still -1 where missing, and the remaining names in their order.
    """
    keys = _normalize_typing(names)
    keys = keys.where(keys.str.len() >= _MIN_MERGED_LENGTH, names)
    counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)))
    representatives = counts.groupby(keys.to_numpy()).transform("idxmax").to_numpy(int)
    remaining, new_codes = np.unique(representatives, return_inverse=True)
    return np.append(new_codes, -1)[codes], names[remaining]


def describe_merged_spellings(spellings: pd.Index, names: pd.Index, subject: str) -> list[str]:
    """Report what `merge_spellings` replaced.

    Args:
        spellings: The distinct names before merging.
        names: The distinct names after merging.
        subject: What the names are, in the plural, such as "labels".

    Returns:
        One note with examples, or none if nothing was merged.
    """
    replaced = spellings[find_indices(spellings, names) < 0]
    examples = replaced[:_MAX_MERGE_EXAMPLES]
    replacements = names[find_indices(_normalize_typing(examples), _normalize_typing(names))]
    pairs = [
        f"{format_value(spelling)} for {format_value(replacement)}"
        for spelling, replacement in zip(examples, replacements, strict=True)
    ]
    ellipsis = " and so on" if len(replaced) > len(examples) else ""
    return [f"Among the {subject}, took {', '.join(pairs)}{ellipsis}."] if pairs else []


def describe_suspicious_names(names: pd.Index, subject: str) -> list[str]:
    """Report names that were read as they are, but may not be meant so.

    Args:
        names: Distinct texts.
        subject: What the names are, in the plural, such as "ids".

    Returns:
        A note for each of these that occurs: near duplicates, lists such as `a; b`, and texts
        that conventionally mean unknown.
    """
    notes = []
    keys = _normalize_formatting(names)
    candidates = np.flatnonzero(find_indices(keys, keys[keys != names].unique()) >= 0)
    if len(duplicates := candidates[keys[candidates].duplicated()]):
        examples = format_list(names[keys == keys[duplicates[0]]], _MAX_NAME_EXAMPLES)
        notes.append(
            f"Kept apart {subject} that are spelt nearly alike, such as {examples} "
            f"({format_count(len(duplicates), 'case')})."
        )
    with_semicolon = names[names.str.contains(";", regex=False)]
    first_items = with_semicolon.str.replace(r"\s*;.*", "", regex=True)
    if len(lists := with_semicolon[find_indices(first_items, names) >= 0]):
        examples = format_list(lists[:2])
        notes.append(f"Kept whole {subject} that may list several, such as {examples}.")
    if len(markers := names[names.str.lower().isin(MISSING_VALUE_MARKERS)]):
        advice = "" if subject == "ids" else " If unknown is meant, give --missing."
        notes.append(f"Kept {format_list(markers)} among the {subject}.{advice}")
    return notes


def check_ids_match(
    ids: pd.Index, known_ids: pd.Index, file_name: str, known_file_name: str, *, adds_nodes: bool
) -> None:
    """Check that two files write the ids of the same nodes in the same way.

    Args:
        ids: The distinct ids of one file.
        known_ids: The distinct ids of the files read before it.
        file_name, known_file_name: The names to use in messages.
        adds_nodes: Whether the file exists to add nodes. It then needs no id in common, and is
            rejected only if most of its ids are respelled known ones.

    Raises:
        InputError: If ids differ only as `1` and `1.0` or `ann` and `Ann` do, or if the files
            have almost no id in common.
    """
    new_ids = ids[find_indices(normalize_unicode(ids), normalize_unicode(known_ids).unique()) < 0]
    if new_ids.empty or known_ids.empty:
        return
    absent_ids = known_ids[find_indices(known_ids, ids) < 0]
    matches = find_indices(_normalize_formatting(new_ids), _normalize_formatting(absent_ids))
    respelled = np.flatnonzero(matches >= 0)
    advice = "Write the ids the same way in both or, if they are other nodes, list them in --nodes."
    if len(respelled) > (max(1, len(ids) / 2) if adds_nodes else 0):
        new_id, known_id = new_ids[respelled[0]], absent_ids[matches[respelled[0]]]
        raise InputError(
            f"{file_name} has the id {format_value(new_id)} where {known_file_name} has "
            f"{format_value(known_id)} ({format_count(len(respelled), 'such id')}). {advice}"
        )
    common_count = len(ids) - len(new_ids)
    if not adds_nodes and common_count < _MIN_ID_OVERLAP * min(len(ids), len(known_ids)):
        raise InputError(
            f"{file_name} and {known_file_name} share {format_count(common_count, 'id')}: one has "
            f"{format_list(new_ids[:_MAX_NAME_EXAMPLES])} and the other "
            f"{format_list(absent_ids[:_MAX_NAME_EXAMPLES])}. {advice}"
        )


def _normalize_typing(names: pd.Index) -> pd.Index:
    """Remove differences in letter case, full-width forms and a trailing period."""
    names = names if names.str.isascii().all() else names.str.normalize("NFKC")
    return names.str.lower().str.removesuffix(".")


def _normalize_formatting(names: pd.Index) -> pd.Index:
    """Also remove what spreadsheets change: leading zeros and a trailing `.0`."""
    return _normalize_typing(names).str.lstrip("0").str.removesuffix(".0").str.lstrip(".")
