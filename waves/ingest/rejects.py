"""The rows that are set aside. They go to disk, since a whole file of them may be."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from waves.files import unique_name

_SCHEMA = pa.schema([("sheet", pa.int64()), ("row", pa.int64()), ("line", pa.int64()), ("cause", pa.string())])
_HELD = 200_000


class Rejects:
    """Those of one sheet. A row is listed once for each of its bad cells."""

    def __init__(self, scratch: Path, sheet: int, name: str) -> None:
        self._scratch, self._sheet, self._prefix = scratch, sheet, in_sheet("", name)
        self._held: list[pa.Table] = []
        self._files: list[Path] = []
        self._unnumbered = 0

    def add(self, rows: NDArray[Any], lines: NDArray[Any], causes: pa.Array) -> None:
        columns = [np.full(len(rows), self._sheet), rows, lines, pc.binary_join_element_wise(self._prefix, causes, "")]
        self._held.append(pa.table(columns, _SCHEMA.names).cast(_SCHEMA))
        if len(self._held) > 1000 or sum(map(len, self._held)) > _HELD:
            self.files()

    def add_lines(self, problems: Sequence[tuple[int, str]]) -> None:
        """Rows that never became cells, and so have no number."""
        if problems:
            lines, causes = zip(*problems, strict=True)
            self._unnumbered += len(lines)
            self.add(np.arange(len(lines)) - self._unnumbered, np.array(lines), pa.array(causes))

    def files(self) -> list[Path]:
        if self._held:
            self._files.append(self._scratch / f"{unique_name()}.parquet")
            with self._files[-1].open("wb") as file:
                pq.write_table(pa.concat_tables(self._held), file)
            self._held.clear()
        return self._files


def in_sheet(cause: str, name: str) -> str:
    return f'in sheet "{name}", {cause}' if name else cause
