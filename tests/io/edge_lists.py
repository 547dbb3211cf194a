"""Weighted edge lists as text, for the tests of the readers."""

import itertools

_NAMES = ["Ana", "Björn", "Chloé", "Dev", "Peña", "Gus"]


def make_edge_rows(row_count):
    """Return distinct (source, target, weight) rows. Arrow splits those after the first 100."""
    names = _NAMES + [f"{name}{suffix}" for suffix in range(row_count // 50) for name in _NAMES]
    pairs = itertools.islice(itertools.combinations(names, 2), row_count)
    return [(source, target, 0.5 + index % 4) for index, (source, target) in enumerate(pairs)]


def format_edge_list(rows, template="{},{},{}", header="source,target,weight\n"):
    return header + "".join(template.format(*row) + "\n" for row in rows)


def insert_line(rows, line):
    """Format the rows as CSV, with `line` before the last three."""
    return format_edge_list(rows[:-3]) + line + "\n" + format_edge_list(rows[-3:], header="")
