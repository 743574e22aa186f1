"""Gathers records into sheets. Their columns are known only once the last is seen, so the rows wait on disk."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from sys import getsizeof

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.errors import InputError
from waves.files import unique_name
from waves.forms import Form
from waves.ingest.formats.typed import EXACT, text_of
from waves.ingest.sheet import HEAD_ROWS, MAX_COLUMNS, Cells, Row, check_width

MAX_TABLES = 100
_HELD_BYTES, _BATCH_CELLS = 20_000_000, 2_000_000

Record = dict[str, object]


class RecordSheet:
    def __init__(self, name: str, form: Form, path: Path) -> None:
        self.name, self.form, self._path = name, form, path
        self.head: list[Row] = []
        self.names: dict[str, None] = {}
        self._first: list[tuple[int, Record]] = []
        self._lines: list[int] = []
        self._records: list[Record] = []
        self._misshapen: list[tuple[int, str]] = []
        self._rows = self._batches = 0
        self._counts_rows = True

    def cells(self, header_rows: int, width: int) -> Iterator[Cells]:
        skipped, names = header_rows - 1, [*self.names, *[None] * width][:width]
        if not header_rows:
            yield Cells(np.array([self.head[0].line]), [pa.array([self.head[0][n]]) for n in range(width)])
        with self._path.open("rb") as file:
            for _ in range(self._batches):
                lines, columns, misshapen = pickle.load(file)
                blank, start = pa.nulls(len(lines), pa.string()), min(max(skipped, 0), len(lines))
                yield Cells(lines[start:], [columns.get(name, blank)[start:] for name in names], misshapen)
                skipped -= len(lines)

    def add(self, line: int, record: Record) -> None:
        if not record.keys() <= self.names.keys():
            self._widen(line, list(record))
        if len(self._first) < HEAD_ROWS - 1:
            self._first.append((line, record))
        self._lines.append(line)
        self._records.append(record)
        if len(self._records) * len(self.names) > _BATCH_CELLS:
            self.flush()

    def add_columns(self, lines: NDArray[np.int64], columns: dict[str, pa.Array]) -> None:
        self.flush()
        self._widen(int(lines[0]), list(columns))
        first = pa.table(columns).slice(0, HEAD_ROWS - 1 - len(self._first)).to_pylist()
        self._first += zip(lines[: len(first)].tolist(), first, strict=True)
        self._write(lines, columns)

    def set_aside(self, line: int, cause: str) -> None:
        self._misshapen.append((line, cause))

    def flush(self) -> None:
        if self._records or self._misshapen:
            columns = {name: _column([record.get(name) for record in self._records]) for name in self.names}
            self._write(np.array(self._lines, np.int64), columns)

    def close(self) -> None:
        self.flush()
        if self._counts_rows and next(iter(self.names), None) == "index" and len(self.names) > 2:
            del self.names["index"]
        rows = [Row(line, [text_of(record.get(name)) for name in self.names]) for line, record in self._first]
        self.head = [Row(rows[0].line, [text_of(name) for name in self.names]), *rows] if rows else []

    def _widen(self, line: int, names: list[str]) -> None:
        self.names |= dict.fromkeys(names)
        if len(self.names) > MAX_COLUMNS:
            check_width([Row(line, list(self.names))])

    def _write(self, lines: NDArray[np.int64], columns: dict[str, pa.Array]) -> None:
        # pandas writes the numbers of its rows as a first field, "index".
        if self._counts_rows and len(lines):
            numbers = pa.array(np.arange(self._rows, self._rows + len(lines)))
            index = columns.get("index")
            self._counts_rows = index is not None and index.equals(pc.cast(numbers, index.type))
        with self._path.open("ab") as file:
            pickle.dump((lines, columns, self._misshapen), file, pickle.HIGHEST_PROTOCOL)
        self._rows, self._batches = self._rows + len(lines), self._batches + 1
        self._lines, self._records, self._misshapen = [], [], []


class Grid:
    """Records of one shape share a sheet, wherever they stand in the document."""

    def __init__(self, form: Form, scratch: Path) -> None:
        self._form, self._scratch = form, scratch
        self.sheets: dict[tuple[str, ...], RecordSheet] = {}
        self._held = 0

    def sheet(self, shape: tuple[str, ...], name: str, line: int) -> RecordSheet:
        if shape not in self.sheets:
            if len(self.sheets) == MAX_TABLES:
                cause = f"its records have more than {MAX_TABLES} shapes. Give them all a sensor, a time and a value."
                raise InputError(cause, line=line)
            self.sheets[shape] = RecordSheet(text_of(name), self._form, self._scratch / unique_name())
        return self.sheets[shape]

    def add(self, sheet: RecordSheet, line: int, record: Record) -> None:
        sheet.add(line, record)
        self._hold(getsizeof(record) + sum(map(getsizeof, record.values())))

    def set_aside(self, sheet: RecordSheet, line: int, cause: str) -> None:
        sheet.set_aside(line, cause)
        self._hold(getsizeof(cause))

    def _hold(self, size: int) -> None:
        self._held += size
        if self._held > _HELD_BYTES:
            self._held = 0
            for sheet in self.sheets.values():
                sheet.flush()


def _column(values: list[object]) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    try:
        if types <= {str}:
            return pa.array(values, pa.string())
        if types <= {int, float}:
            numbers = np.array(values, np.float64)
            if int not in types or not (np.abs(numbers) >= EXACT).any():
                return pa.array(numbers, from_pandas=True)
    except (UnicodeEncodeError, OverflowError):
        pass
    return pa.array([text_of(value) for value in values], pa.string())
