"""A grid of text cells: all that the rest of the reader knows of a file's format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from waves.errors import InputError
from waves.forms import Form

HEAD_ROWS = 200
MAX_COLUMNS = 2_000


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Cells:
    """Some rows of a sheet's body, in the file's order."""

    lines: NDArray[np.int64]
    """Where each row stands in the file. Several may share a line."""
    columns: list[pa.Array]
    """Text, which may be dictionary-encoded, or float64 where the format has typed the whole column. Null is blank."""
    misshapen: Sequence[tuple[int, str]] = ()
    """The line and cause of each row that could not be split into cells."""

    def without(self, dropped: NDArray[np.bool_]) -> "Cells":
        if not dropped.any():
            return self
        return Cells(self.lines[~dropped], [column.filter(~dropped) for column in self.columns], self.misshapen)


class Sheet(Protocol):
    name: str
    """Empty where the file has only one."""
    head: list[Row]
    """The first rows that are not blank."""
    form: Form

    def cells(self, header_rows: int, width: int) -> Iterator[Cells]:
        """Every row after the first `header_rows` of the head, in `width` columns. A second call starts again."""


def check_width(head: list[Row]) -> None:
    for row in head:
        if len(row.cells) > MAX_COLUMNS:
            cause = f"more than {MAX_COLUMNS:,} columns. Export one reading a row (sensor, time, value) instead."
            raise InputError(cause, line=row.line)
