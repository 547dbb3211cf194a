"""Pajek networks and projects, through NetworkX.

NetworkX reads only the first section of edges, merges vertices with equal captions, needs a line
for every vertex, and ignores invalid weights. So each section is checked and rewritten first, as
one list of vertices and one of arcs.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

lazy import networkx as nx

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_value
from jaxgraphgen.io.formats.networkx_adapter import check_element_counts, extract_listed_graph
from jaxgraphgen.io.property_graph import Properties, PropertyGraph, add_captions

_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_SHAPES = "ellipse|box|diamond|triangle|cross|empty|house|man|woman"
# A number, and optionally a caption, coordinates, a shape and named parameters.
_VERTEX = re.compile(
    rf"""(\d++)(?:\s+(?:"((?:\\"(?=.*")|[^"])*+)"|([^\s"]\S*+)))?((?:\s+{_NUMBER})*+)"""
    rf"(?:\s+(?:{_SHAPES})\b)?((?:\s+[^\W\d].*|\s+\".*)?)"
)
_TIME_INTERVAL = re.compile(r"(?<!\s)\s++\[[\d\s,*-]*+]$")
# Two vertices, and optionally a relation before them and a weight and drawing parameters after.
_EDGE = re.compile(
    rf"(?:\d+:\s*)?(\d+)\s+(\d+)(?:\s+({_NUMBER}))?(?:\s+(?:\[.*|[A-Za-z]\w*\s+\S.*))?"
)
_DRAWING_PARAMETERS = {
    *("x_fact", "y_fact", "s_size", "phi", "r", "q", "ic", "bc", "bw", "lc", "la", "lr", "lphi"),
    *("fos", "font", "url", "sh"),
}
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_VALUE_SECTIONS = ("partition", "vector", "permutation", "cluster", "hierarchy")


class _Section(NamedTuple):
    """A line `*keyword arguments`, and the lines after it with their numbers."""

    keyword: str
    arguments: str
    lines: list[tuple[int, str]]


def parse_pajek(document: str) -> PropertyGraph:
    """Parse a Pajek network, or a project that has one network.

    Args:
        document: The text.

    Returns:
        Its graph, with the number of each vertex as its id. Partitions and vectors are node
        properties under their titles, except that a sole partition is `group`.

    Raises:
        InputError: If a line is malformed, or there are several networks or too many vertices.
    """
    sections = _split_sections(document)
    vertex_sections = [section for section in sections if section.keyword == "vertices"]
    if len(vertex_sections) != 1:
        raise InputError(
            f"it has {len(vertex_sections)} networks with a line *Vertices, and Pajek needs one. "
            "If it is a plain edge list, rename it to .txt."
        )
    _, arguments, vertex_lines = vertex_sections[0]
    if not (counts := re.fullmatch(r"(\d+)(?:\s+(\d+))?", arguments)):
        raise InputError(f"*Vertices needs their number, not {format_value(arguments)}.")
    vertex_count, first_mode_count = int(counts[1]), int(counts[2] or 0)
    check_element_counts(vertex_count, 0)
    captions, lines = _rewrite_vertices(vertex_lines, vertex_count)
    are_directed: list[bool] = []
    for section in sections:
        if section.keyword not in _EDGE_SECTIONS:
            continue
        is_directed = "arcs" in section.keyword or (section.keyword == "matrix" and not counts[2])
        for line, source, target, weight in _list_edges(section, vertex_count, first_mode_count):
            if source not in captions or target not in captions:
                vertex = target if source in captions else source
                raise InputError(f"line {line} names vertex {vertex}, which *Vertices lacks.")
            # The position of the weight needs a token; NetworkX skips one that is not a number.
            lines.append(f"{source} {target} {weight or '-'} key {len(are_directed)}")
            are_directed.append(is_directed)
    check_element_counts(vertex_count, len(are_directed))
    graph = extract_listed_graph(nx.parse_pajek(lines), are_directed, is_default_directed=False)
    properties = {
        name: values
        for name, values in graph.node_properties.items()
        if name not in ("id", "x", "y", "shape", *_DRAWING_PARAMETERS)
    }
    graph = graph._replace(node_properties=properties | _parse_values(sections, vertex_count))
    return add_captions(graph, list(captions.values()))


def _split_sections(document: str) -> list[_Section]:
    """Return the sections without comments. The `*Vertices` of a partition or vector is omitted."""
    sections = [_Section("", "", [])]
    for line, text in enumerate(map(str.strip, document.split("\n")), 1):
        if not (header := re.fullmatch(r"\*\s*([A-Za-z]+)\s*(.*)", text)):
            if text and not text.startswith(("%", "#")):
                sections[-1].lines.append((line, text))
            continue
        keyword, previous = header[1].lower(), sections[-1]
        if keyword not in ("network", "description", "vertices", *_EDGE_SECTIONS, *_VALUE_SECTIONS):
            raise InputError(f"line {line} begins the unsupported section {format_value(text)}.")
        if keyword != "vertices" or previous.keyword not in _VALUE_SECTIONS or previous.lines:
            sections.append(_Section(keyword, header[2], []))
    return sections


def _make_line_error(line: int, text: str, expected: str) -> InputError:
    return InputError(f"line {line}: expected {expected}, not {format_value(text)}.")


def _rewrite_vertices(lines: list[tuple[int, str]], count: int) -> tuple[dict[int, str], list[str]]:
    """Return the caption of each vertex number, and NetworkX's lines up to the first arc."""
    listed: dict[int, tuple[str, str]] = {}
    for line, text in lines:
        if (
            not (match := _VERTEX.fullmatch(_TIME_INTERVAL.sub("", text)))
            or int(match[1]) in listed
        ):
            raise _make_line_error(
                line, text, 'a new vertex number and a caption, as in 1 "Ann Lee"'
            )
        caption = re.sub(r'\\(["\\])', r"\1", match[2] or match[3] or "")
        try:
            parameters = shlex.split(match[5]) if match[5] else []
        except ValueError:
            raise _make_line_error(line, text, "balanced quotes") from None
        if len(parameters) % 2 or (parameters and match[3] and not match[4]):
            raise _make_line_error(line, text, "a quoted caption, and a value for each parameter")
        listed[int(match[1])] = caption, shlex.join(parameters)
    # Some programs number the vertices from 0, and then list them all.
    numbers = sorted(listed) if len(listed) == count else range(1, count + 1)
    if extra_numbers := listed.keys() - numbers:
        raise InputError(f"vertex {min(extra_numbers)} is not among the {count:,} of *Vertices.")
    vertices = {number: listed.get(number, ("", "")) for number in numbers}
    rewritten = [f"{number} {number} 0 0 box {text}" for number, (_, text) in vertices.items()]
    captions = {number: caption or str(number) for number, (caption, _) in vertices.items()}
    return captions, [f"*vertices {count}", *rewritten, "*arcs"]


def _list_edges(
    section: _Section, vertex_count: int, first_mode_count: int
) -> Iterator[tuple[int, int, int, str | None]]:
    """Yield the line, source, target and weight of each edge in a section."""
    if section.keyword == "matrix":
        yield from _list_matrix_edges(section, vertex_count, first_mode_count)
        return
    for line, text in section.lines:
        if section.keyword.endswith("list"):
            if not re.fullmatch(r"\d++(?:\s+\d++)*+", text):
                raise _make_line_error(line, text, "vertex numbers")
            source, *targets = map(int, text.split())
            yield from ((line, source, target, None) for target in targets)
        elif match := _EDGE.fullmatch(text):
            yield line, int(match[1]), int(match[2]), match[3]
        else:
            raise _make_line_error(line, text, "two vertex numbers and a weight such as 1.5")


def _list_matrix_edges(
    section: _Section, vertex_count: int, first_mode_count: int
) -> Iterator[tuple[int, int, int, str | None]]:
    """Yield the nonzero entries. A two-mode matrix has one mode as rows, the other as columns."""
    entries = [
        (line, entry) for line, text in section.lines for entry in _parse_numbers(line, text)
    ]
    row_count, column_count = first_mode_count or vertex_count, vertex_count - first_mode_count
    if len(entries) != row_count * column_count:
        raise InputError(
            f"*Matrix has {len(entries):,} entries, not {row_count:,} by {column_count:,}."
        )
    for index, (line, entry) in enumerate(entries):
        if entry:
            row, column = divmod(index, column_count)
            yield line, row + 1, first_mode_count + column + 1, str(entry)


def _parse_numbers(line: int, text: str) -> list[float]:
    """Return the numbers of a line, with integers as such."""
    if not re.fullmatch(rf"{_NUMBER}(?:\s+{_NUMBER})*+", text):
        raise _make_line_error(line, text, "numbers such as 1.5")
    return [
        int(token) if token.lstrip("+-").isdecimal() else float(token) for token in text.split()
    ]


def _parse_values(sections: list[_Section], vertex_count: int) -> Properties:
    """Return the partitions and vectors as node properties."""
    partition_count = sum(section.keyword == "partition" for section in sections)
    properties: Properties = {}
    for keyword, arguments, lines in sections:
        if keyword not in ("partition", "vector"):
            continue
        values = [value for line, text in lines for value in _parse_numbers(line, text)]
        title = re.sub(r"(?i)\.(clu|vec)$", "", arguments.strip('"')) or keyword
        name = "group" if keyword == "partition" and partition_count == 1 else title
        if len(values) != vertex_count or name in properties:
            raise InputError(
                f"the {keyword} {format_value(title)} needs a title of its own and "
                f"{vertex_count:,} values; it has {len(values):,}."
            )
        properties[name] = values
    return properties
