"""Naming and writing the files of a result. For atomicity, write to a staging directory."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from jaxgraphgen.errors import InputError
from jaxgraphgen.graph import Graph
from jaxgraphgen.io import writing
from jaxgraphgen.io.formula_escaping import escape_formulas
from jaxgraphgen.io.frames import build_label_frame
from jaxgraphgen.report.html_page import render_page
from jaxgraphgen.report.json_formatting import format_json
from jaxgraphgen.report.schemas import CompletionReport, GenerationReport, Report

REPORT_FILE_NAMES = ("report.json", "report.html")


def list_graph_files(file_format: str, stems: Iterable[str]) -> list[str]:
    """List the files that hold one generated graph.

    Args:
        file_format: "csv", "parquet", "xlsx" or "graphml".
        stems: Those of "attributes", "nodes" and "events" that the graph has.

    Returns:
        The file names, without those of the report.
    """
    if file_format == "graphml":
        return ["graph.graphml", *(f"{stem}.csv" for stem in stems if stem != "attributes")]
    return [f"{stem}.{file_format}" for stem in ("edges", "labels", *stems)]


def list_completion_files(file_format: str, graph: Graph) -> dict[str, str]:
    """List the files that hold the result of `complete`.

    Args:
        file_format: "csv", "parquet" or "xlsx".
        graph: The input or the result.

    Returns:
        The file names by stem: "predictions", and "attributes" and "labels" if `graph` has them.

    Raises:
        InputError: `file_format` is another value.
    """
    if file_format not in ("csv", "parquet", "xlsx"):
        raise InputError(
            f"format must be csv, parquet or xlsx for completed attributes, not {file_format!r}."
        )
    stems = [stem for stem in ("attributes", "labels") if getattr(graph, stem) is not None]
    return {stem: f"{stem}.{file_format}" for stem in (*stems, "predictions")}


def list_imputation_files(file_format: str, graph: Graph, number: int) -> dict[str, str]:
    """List the files that hold one drawn imputation.

    Args:
        file_format, graph: As in `list_completion_files`.
        number: The imputation's number, from 1.

    Returns:
        The relative paths by stem: "attributes" and "labels", if `graph` has them.
    """
    stems = [stem for stem in list_completion_files(file_format, graph) if stem != "predictions"]
    prefixes = zip(stems, ("", "labels-"), strict=False)
    return {stem: f"imputations/{prefix}{number}.{file_format}" for stem, prefix in prefixes}


def write_generation_files(
    directory: Path, graph: Graph, report: GenerationReport, file_format: str
) -> None:
    """Write a generated graph and its report.

    Args:
        directory: Created if it does not exist; its parent must exist.
        graph: The generated graph, which the HTML page also draws.
        report: The report on `graph`. Without its "keep_ids", formulas in CSV files are escaped.
        file_format: "csv", "parquet", "xlsx" or "graphml".

    Raises:
        InputError: `file_format` is another value.
    """
    directory.mkdir(exist_ok=True)
    is_shared_text = file_format == "csv" and not report["keep_ids"]
    writing.write_graph(escape_formulas(graph) if is_shared_text else graph, directory, file_format)
    write_report_files(directory, report, [graph])


def write_completion_files(
    directory: Path,
    graph: Graph,
    predictions: pd.DataFrame,
    report: CompletionReport,
    file_format: str,
    imputations: Sequence[Graph] = (),
) -> None:
    """Write completed attributes, the predictions and their report.

    Args:
        directory: Created if it does not exist; its parent must exist.
        graph: The graph with its attributes and labels filled in. Its edges are not written.
        predictions: One row for each predicted cell or tag.
        report: The report on the predictions.
        file_format: "csv", "parquet" or "xlsx".
        imputations: The input completed by each random draw.

    Raises:
        InputError: `file_format` is another value.
    """
    directory.mkdir(exist_ok=True)
    names = list_completion_files(file_format, graph)
    _write_node_files(directory, graph, names)
    for number, draw in enumerate(imputations, 1):
        (directory / "imputations").mkdir(exist_ok=True)
        _write_node_files(directory, draw, list_imputation_files(file_format, draw, number))
    writing.write_table(predictions, directory / names["predictions"])
    write_report_files(directory, report)


def _write_node_files(directory: Path, graph: Graph, names: dict[str, str]) -> None:
    if "attributes" in names:
        writing.write_attributes(graph, directory / names["attributes"])
    if "labels" in names:
        writing.write_table(build_label_frame(graph), directory / names["labels"])


def write_report_files(directory: Path, report: Report, graphs: Sequence[Graph] = ()) -> None:
    """Write `report.json` and `report.html`, in UTF-8 with LF line endings.

    Args:
        directory: An existing directory.
        report: The report of any job.
        graphs: The graphs that the HTML page draws.
    """
    contents = format_json(report) + "\n", render_page(report, graphs)
    for name, content in zip(REPORT_FILE_NAMES, contents, strict=True):
        (directory / name).write_bytes(content.encode())
