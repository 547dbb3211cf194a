"""The rows of a text file or a worksheet, before the table among them is located."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool

# How many leading rows are split in Python and searched for titles, comments and the header.
# Later rows go through Arrow, which is faster but needs a fixed number of columns.
HEAD_ROW_COUNT = 100


class Row(NamedTuple):
    """A non-empty row: its line number from 1, and its cells without surrounding whitespace."""

    line: int
    cells: list[str]


@dataclass(frozen=True, eq=False)
class RawRows:
    """All the non-empty rows of a file, titles and comments included.

    Attributes:
        name: The file name to use in messages.
        format_description: How the file was read, such as "comma-separated, UTF-8".
        ragged_rows: The first `HEAD_ROW_COUNT` rows, and any later ones that Arrow did not split.
        regular_rows: The other rows, indexed by line number. An empty cell is missing.
        separator: The column separator: "" for a single column, None for a worksheet.
        is_unquoted: For each line, whether it begins without a quotation mark, as a comment must.
            None for a worksheet, whose cells all count as quoted.
    """

    name: str
    format_description: str
    ragged_rows: list[Row]
    regular_rows: pd.DataFrame | None = None
    separator: str | None = None
    is_unquoted: Bool[np.ndarray, " lines"] | None = None

    @property
    def row_noun(self) -> str:
        """The word for a row in messages."""
        return "row" if self.separator is None else "line"
