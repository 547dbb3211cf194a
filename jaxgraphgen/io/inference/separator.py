"""Inference of the column separator of delimited text.

`csv.Sniffer` is not used: it fails on title rows and comments, and can take a space or a comma
inside names for the separator.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import dropwhile, islice, takewhile

import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.inference.declarations import KONECT_DECLARATION
from jaxgraphgen.io.inference.headers import HeaderPredicate

# In order of preference: an earlier character is less likely to occur inside a cell.
SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}

# The sample must outnumber a file's title rows, and its size bounds the time of inference.
_MAX_SCANNED_LINES = 100
_MAX_SAMPLE_LINES = 30
_MAX_SAMPLE_LINE_LENGTH = 2000
# A tie is broken by preference only if the separators fit this fraction of the lines. A higher
# value rejects short files with a title or a footnote; a lower one guesses on little evidence.
_MIN_CONSISTENT_FRACTION = 2 / 3

_QUOTED_CELL = re.compile('"[^"]*"')
_PARENTHESIZED_TEXT = re.compile(r"\([^()]*\)")
# A space-separated edge whose weight has a decimal comma: `a b 1,5`.
_DECIMAL_COMMA_WEIGHT = re.compile(r"^([^,\s]+ +[^,\s]+ +)\d+,\d+$")
_WORD_AFTER_TAB_OR_SEMICOLON = re.compile(r"[\t;] *[^\W\d]")
_TWO_WORDS_AND_WEIGHT = re.compile(r"\S*[^\s,] +\S+( +[\d.,]+)?")
_MIXED_WHITESPACE_ROW = re.compile(r"\d+( \d+\t|\t\d+ )[\d.]+")
# Characters that are probably part of a cell: `Lee, K`, `R&D; east` and `1,5`.
_PUNCTUATION = re.compile(r"[,;] |(?<=\d),(?=\d)")


def infer_separator(
    lines: Iterable[str],
    file_name: str,
    is_header: HeaderPredicate,
    known_ids: pd.Index | None = None,
    *,
    is_csv: bool = False,
) -> str:
    """Infer the separator from the first lines of a file.

    Args:
        lines: The lines of the file. They are iterated more than once.
        file_name: The name to use in messages.
        is_header: Tests whether a row consists of known column names.
        known_ids: For a list of nodes, which is often one column of ids that contain spaces, the
            ids in the files read so far. None for a file that needs several columns.
        is_csv: Whether the file's suffix is .csv, which makes a space an unlikely separator.

    Returns:
        A key of `SEPARATOR_NAMES`, or "" for a single column.

    Raises:
        InputError: If several separators fit equally well.
    """
    sample = _sample_lines(lines)
    # A space also splits at tabs, and KONECT and other lists of numbers mix the two in one row.
    if KONECT_DECLARATION.match(next(iter(lines), "")) or (
        sample and all(map(_MIXED_WHITESPACE_ROW.fullmatch, sample))
    ):
        return " "
    candidates = _find_candidates(sample, is_header, is_id_list=known_ids is not None)
    if known_ids is not None:
        candidates = [
            separator
            for separator in candidates
            if not _occurs_inside_ids(separator, sample, known_ids)
            and not (separator == " " and is_csv)
        ]
        if candidates == [" "] and is_header(sample[:1]):
            return ""
        if candidates == [" "] and not _has_several_columns(sample, is_header, known_ids):
            if not all(" " in line for line in sample):
                return ""
            raise InputError(
                f"{file_name}: cannot tell whether {format_value(sample[0])} is one id or several "
                'columns. Add the header "node" for one id, or give --separator space.'
            )
    if len(candidates) < 2:
        return "".join(candidates)
    separator = _select_consistent_separator(_drop_preamble(sample, lines), candidates)
    if separator is None:
        raise InputError(f"{file_name}: cannot tell what separates the columns. Give --separator.")
    return separator


def _occurs_inside_ids(separator: str, sample: list[str], known_ids: pd.Index) -> bool:
    """Return whether a whole line with `separator` is a known id, or known ids have that space."""
    if separator == " ":
        return bool(known_ids.str.contains(" ").any())
    return bool(known_ids.isin([line for line in sample if separator in line]).any())


def _has_several_columns(
    sample: list[str], is_header: HeaderPredicate, known_ids: pd.Index
) -> bool:
    """Return whether a list of nodes has ids in its first word, as `7 Ann` has."""
    rows = [line.split() for line in sample]
    id_count = sum(len(row) > 1 and (row[0].isdecimal() or row[0] in known_ids) for row in rows)
    return is_header(rows[0]) or 2 * id_count >= len(rows)


def _trim_line(line: str) -> str:
    return line.strip(" \n")[:_MAX_SAMPLE_LINE_LENGTH]


def _sample_lines(lines: Iterable[str]) -> list[str]:
    """Return the first non-empty lines, without comments unless there is nothing else."""
    scanned = list(map(_trim_line, islice(filter(str.strip, lines), _MAX_SCANNED_LINES)))
    uncommented = [line for line in scanned if not line.startswith(("# ", "% ", "sep="))]
    return (uncommented or scanned)[:_MAX_SAMPLE_LINES]


def _find_candidates(sample: list[str], is_header: HeaderPredicate, is_id_list: bool) -> list[str]:
    """Return the separators that occur outside quotes, or those that give a known header."""
    unquoted = [_DECIMAL_COMMA_WEIGHT.sub(r"\1", _QUOTED_CELL.sub("x", line)) for line in sample]
    threshold = len(sample) / 2 if is_id_list else 0
    candidates = [
        separator
        for separator in SEPARATOR_NAMES
        if sum(separator in line for line in unquoted) > threshold
    ]
    # A space is no evidence here, because it also splits a sentence into "from" and "to".
    header_separators = [
        separator
        for separator in candidates
        if separator != " "
        and any(is_header(line.split(separator)) for line in sample if separator in line)
    ]
    candidates = header_separators or candidates
    if all(map(_WORD_AFTER_TAB_OR_SEMICOLON.search, unquoted)):
        # The other candidates are inside names, as in `Lee, K;Ray, B`.
        return [separator for separator in candidates if separator in "\t;"] or candidates
    return candidates


def _drop_preamble(sample: list[str], lines: Iterable[str]) -> list[str]:
    """Drop comments and the lines above the first empty line, if a larger table follows."""
    first_lines = map(_trim_line, islice(lines, _MAX_SCANNED_LINES))
    first_paragraph = set(takewhile(bool, dropwhile("".__eq__, first_lines)))
    sample = [line for line in sample if not line.startswith(("#", "%"))] or sample
    body = [line for line in sample if line not in first_paragraph]
    return body if len(body) >= max(2, len(sample) / 2) else sample


def _select_consistent_separator(sample: list[str], candidates: list[str]) -> str | None:
    """Return the candidate that gives the most lines one cell count, or None if it is ambiguous."""
    scores = {separator: _count_consistent_lines(sample, separator) for separator in candidates}
    best_score = max(scores.values())
    tied = [separator for separator in candidates if scores[separator] == best_score]
    is_consistent = best_score >= _MIN_CONSISTENT_FRACTION * len(sample)
    if len(tied) > 1 and not is_consistent and "\t" not in tied:  # Cells rarely contain tabs.
        return None
    # `a|b c` has the ids "a|b" and "c", or "a" and "b c".
    if tied == ["|", " "] and all(map(_TWO_WORDS_AND_WEIGHT.fullmatch, sample)):
        return None
    unpunctuated = _PUNCTUATION.sub("", "\n".join(sample))
    preferred = (separator for separator in tied if separator != " " and separator in unpunctuated)
    return next(preferred, tied[0])


def _count_consistent_lines(sample: list[str], separator: str) -> int:
    """Count the lines that have the most frequent cell count above one."""
    frequencies = Counter(_count_cells(line, separator) for line in sample)
    return max((frequencies[count] for count in frequencies if count > 1), default=0)


def _count_cells(line: str, separator: str) -> int:
    """Count the cells of a line, or return 0 if the separator would leave a malformed cell."""
    line = _QUOTED_CELL.sub('"', line)
    if separator == " ":
        cells = [] if "\t" in line else line.split()
    else:
        line = line if _PARENTHESIZED_TEXT.fullmatch(line) else _PARENTHESIZED_TEXT.sub("x", line)
        cells = [cell.strip() for cell in line.split(separator)]
    is_partly_quoted = any('"' in cell and cell.strip('"') for cell in cells)
    return 0 if is_partly_quoted else len(cells)
