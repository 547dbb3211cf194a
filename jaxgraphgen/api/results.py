"""The return types of `generate` and `complete`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxgraphgen.report import html_page, result_files
from jaxgraphgen.report.output_directory import OutputDirectory
from jaxgraphgen.report.schemas import CompletionReport, GenerationReport, Report
from jaxgraphgen.report.summary import format_summary
from jaxgraphgen.report.text_formatting import escape_control_characters

if TYPE_CHECKING:  # A dataclass evaluates its annotations, which would resolve lazy imports.
    from os import PathLike

    import pandas as pd

    from jaxgraphgen.completion.model import CompletionModel
    from jaxgraphgen.graph import Graph


class _DisplayMixin:
    """Displays a result as its text summary at a prompt, and as its HTML page in a notebook."""

    graph: Graph
    report: Report

    def to_html(self) -> str:
        """Render the report.

        Returns:
            The text of `report.html`: one page, without scripts or external resources.
        """
        graphs = [self.graph] if self.report["job"] == "generate" else []
        return html_page.render_page(self.report, graphs)

    def _repr_html_(self) -> str:
        return html_page.wrap_in_iframe(self.to_html())

    def __repr__(self) -> str:
        notes = "".join(
            f"\nNote: {escape_control_characters(note)}" for note in self.report["notes"]
        )
        return f"{type(self).__name__}: {self.graph!r}\n\n{format_summary(self.report)}{notes}"


@dataclass(frozen=True, eq=False, repr=False)
class GenerationResult(_DisplayMixin):
    """The result of `generate`.

    Attributes:
        graph: The generated graph, with every node labelled.
        report: A dict that compares it with the original: the content of `report.json`. The schema
            is `jaxgraphgen.report.schemas.GenerationReport`.
    """

    graph: Graph
    report: GenerationReport

    def write(self, folder: str | PathLike[str], format: str = "csv", force: bool = False) -> None:
        """Write the files of the `generate` command, atomically.

        Args:
            folder: The output directory, which is created if it does not exist.
            format: The graph's file format: "csv", "parquet", "xlsx" or "graphml".
            force: Whether to write into a non-empty directory, replacing files of the same names.

        Raises:
            InputError: `format` is invalid, or the directory is not writable, or is not empty and
                `force` is false.
        """
        with OutputDirectory(Path(folder).expanduser(), force).stage_files() as directory:
            result_files.write_generation_files(directory, self.graph, self.report, format)


@dataclass(frozen=True, eq=False, repr=False)
class CompletionResult(_DisplayMixin):
    """The result of `complete`.

    Attributes:
        graph: The input graph, with its missing attributes filled in.
        predictions: A row for each predicted cell or tag, with the columns `node`, `attribute`,
            `value`, `probability`, `low`, `high` and `informed`.
        report: A dict of the accuracy on held-out nodes: the content of `report.json`. The schema
            is `jaxgraphgen.report.schemas.CompletionReport`.
        model: The fitted model, for `complete(..., model=)` and `save`.
        imputations: The input graph completed by each of the requested random draws.
    """

    graph: Graph
    predictions: pd.DataFrame
    report: CompletionReport | Any  # Any admits the untyped dict of `completion_report`
    model: CompletionModel
    imputations: tuple[Graph, ...] = ()

    def write(self, folder: str | PathLike[str], format: str = "csv", force: bool = False) -> None:
        """Write the files of the `complete` command, atomically.

        Args:
            folder: The output directory, which is created if it does not exist.
            format: The file format of the attributes and predictions: "csv", "parquet" or "xlsx".
            force: Whether to write into a non-empty directory, replacing files of the same names.

        Raises:
            InputError: `format` is invalid, or the directory is not writable, or is not empty and
                `force` is false.
        """
        with OutputDirectory(Path(folder).expanduser(), force).stage_files() as directory:
            result_files.write_completion_files(
                directory, self.graph, self.predictions, self.report, format, self.imputations
            )
