"""The table that every tabular source becomes, before its columns are interpreted."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from jaxtyping import Bool

from jaxgraphgen.errors import InputError
from jaxgraphgen.formatting import format_count, format_value
from jaxgraphgen.io.coercion import coerce_text, mask_empty_strings
from jaxgraphgen.limits import check_limit

# No name, the one that pandas gives to an index column when it reads its own CSV file, or Neo4j's
# mark for a column to skip.
_UNNAMED_COLUMN = re.compile(r"(Unnamed: \d+|.*:IGNORE)?")

# Heuristics examine only these leading rows and columns, which bounds their time on large tables.
SAMPLE_ROW_COUNT = 200
SAMPLE_COLUMN_COUNT = 50


@dataclass(frozen=True, eq=False)
class RawTable:
    """The data rows of a table. A column is identified by its index from 0.

    Attributes:
        name: The file name, or a description of an in-memory object, to use in messages.
        cells: The rows, indexed by line number. A text file gives text; Parquet and pandas keep
            their types. An empty cell is missing.
        header: The column names, or None if no header has been identified.
        format_description: How the file was read; "" for an in-memory object.
        remarks: Short phrases for the summary note, such as "skipped 1 comment at line 4".
        row_noun: The word for a row in messages.
        separator: The column separator of a text file, otherwise None.
        comments: The cells of the comment rows above the data, with their markers.
    """

    name: str
    cells: pd.DataFrame
    header: tuple[str, ...] | None
    format_description: str = ""
    remarks: tuple[str, ...] = ()
    row_noun: str = "line"
    separator: str | None = None
    comments: tuple[list[str], ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str, format_description: str = "") -> Self:
        """Wrap a data frame, which already has a header and types.

        Args:
            frame: The table. Its index is replaced by row numbers from 1.
            name, format_description: See the class.

        Returns:
            The table, with empty strings as missing cells.

        Raises:
            InputError: If `frame` exceeds the limit on columns.
        """
        check_limit(frame.shape[1], "columns", name)
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        for column in cells.columns[cells.dtypes == "str"]:
            cells[column] = mask_empty_strings(cells[column])
        header = tuple(str(column_name).strip() for column_name in frame.columns)
        return cls(name, cells, header, format_description, row_noun="row")

    @property
    def column_count(self) -> int:
        return self.cells.shape[1]

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(map(self.get_column_name, range(self.column_count)))

    @property
    def is_from_file(self) -> bool:
        return bool(self.format_description)

    @property
    def is_worksheet(self) -> bool:
        return self.format_description.startswith("sheet ")

    @property
    def first_row(self) -> list[str]:
        """The first row of a non-empty table of text, with "" for a missing cell."""
        return list(self.cells.iloc[0].fillna(""))

    def has_integer_dtype(self, column: int) -> bool:
        """Return whether a column holds in-memory integers, which stay integers as ids or names."""
        cells = self.cells[column]
        values = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
        return not self.is_from_file and pd.api.types.infer_dtype(values) == "integer"

    def get_text(self, column: int) -> pd.Series:
        """Return the cells of a column as text, indexed by line number."""
        return coerce_text(self.cells[column])

    def sample_text(self, column: int, row_count: int = SAMPLE_ROW_COUNT) -> pd.Series:
        """Return up to `row_count` evenly spaced cells as text, since a table may be sorted."""
        return coerce_text(self.cells[column].iloc[:: len(self.cells) // row_count + 1])

    def get_column_name(self, column: int) -> str:
        """Return the name of a column, or `column N`, counted from 1, if it has none."""
        name = self.header[column] if self.header else ""
        return name or f"column {column + 1}"

    def find_data_columns(self, *excluded: int | None) -> list[int]:
        """Return the columns, except `excluded`, that have a name or, without a header, a value."""
        columns = [column for column in range(self.column_count) if column not in excluded]
        if self.header is None:
            return [column for column in columns if self.cells[column].notna().any()]
        return [column for column in columns if not _UNNAMED_COLUMN.fullmatch(self.header[column])]

    def make_error(self, line: object, cause: str, column: int | None = None) -> InputError:
        """Return an error that prefixes `cause` with the file, the line number and the column."""
        location = f"{self.name}, {self.row_noun} {line}"
        if column is not None:
            name = self.header and self.header[column]
            location += f", column {format_value(name) if name else column + 1}"
        return InputError(f"{location}: {cause}")

    def check_scalar_cells(self) -> None:
        """Raise InputError if a cell holds a list, as Parquet and pandas allow. Tuples pass."""
        for column in self.cells.columns[self.cells.dtypes == np.dtype(object)]:
            is_nested = self.cells[column].map(lambda cell: not isinstance(cell, Hashable))
            if is_nested.any():
                cause = "a cell holds a list. Give each tag a row, or each number a column."
                raise self.make_error(is_nested.idxmax(), cause, column)

    def add_remark(self, remark: str) -> Self:
        """Return a copy with one more phrase in `remarks`."""
        return replace(self, remarks=(*self.remarks, remark))

    def drop_rows(self, mask: Bool[np.ndarray, " rows"], noun: str) -> Self:
        """Return a copy without the rows in `mask`, with a remark that counts them as `noun`."""
        if not mask.any():
            return self
        row_count = int(mask.sum())
        location = f"{self.row_noun} {self.cells.index[mask][0]}{' and later' * (row_count > 1)}"
        remark = f"skipped {format_count(row_count, noun)} at {location}"
        return replace(self, cells=self.cells[~mask]).add_remark(remark)

    def apply_header(self, header: tuple[str, ...]) -> Self:
        """Return a copy with `header`, without the copies of it that concatenated files have."""
        is_repeat = np.ones(len(self.cells), bool)
        for column, name in enumerate(header):
            if name and is_repeat.any():
                is_repeat &= (self.cells[column] == name).to_numpy()
        return replace(self, header=header).drop_rows(is_repeat, "repeated header")

    def promote_first_row(self) -> Self:
        """Return a copy whose header is the first row.

        Raises:
            InputError: If the last column has values but no name.
        """
        header = tuple(self.first_row)
        if not header[-1] and (line := self.cells.iloc[:, -1].first_valid_index()):
            raise self.make_error(line, "more cells than the header has. Name every column.")
        return replace(self, cells=self.cells.iloc[1:]).apply_header(header)
