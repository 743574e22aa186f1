"""Writes XLSX. A time is text, since a spreadsheet's own have no offset and could not tell the repeated hour apart."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook

from waves.adapter.cells import by_type, is_number, texts
from waves.errors import InputError

SHEET_ROWS = 2**20
_CELL_LENGTH = 2**15 - 1
_EXACT_INTEGERS = 1e15
_TIME_WIDTH = 26
# The same rows give the same bytes.
_CREATED = datetime(2000, 1, 1, tzinfo=UTC)


def write_workbook(names: list[str], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo) -> None:
    """Rows past a sheet's last go on to the next, under the same header."""
    with tempfile.TemporaryDirectory(prefix="waves-") as scratch:
        path = Path(scratch, "book.xlsx")
        with Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
            book.set_properties({"created": _CREATED})
            sheet, line = _add_sheet(book, names), 1
            for columns in batches:
                for row in zip(*(_cells(column, zone) for column in columns), strict=True):
                    if line == SHEET_ROWS:
                        sheet, line = _add_sheet(book, names), 1
                    _write_row(sheet, line, row)
                    line += 1
        with path.open("rb") as file:
            shutil.copyfileobj(file, output)


def _add_sheet(book: Workbook, names: list[str]) -> Any:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(names) - 1, _TIME_WIDTH)
    _write_row(sheet, 0, names)
    return sheet


def _write_row(sheet: Any, line: int, row: Sequence[object]) -> None:
    for column, value in enumerate(row):
        if isinstance(value, str):
            if len(value) > _CELL_LENGTH:
                raise InputError(f'"{value[:20]}…" is too long for a cell of a spreadsheet. Choose another format.')
            sheet.write_string(line, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(line, column, value)
        elif value is not None:
            sheet.write_number(line, column, value)


def _cells(values: pa.Array, zone: ZoneInfo) -> list[object]:
    """A number that a spreadsheet cannot hold, or an integer that it would round, is text."""
    numbers = by_type(values, _numbers).to_pylist()
    truths = by_type(values, lambda each: each if each.type == pa.bool_() else pa.nulls(len(each), pa.bool_()))
    spelt = by_type(values, lambda each: texts(each, zone)).to_pylist()
    return [
        number if number is not None else truth if truth is not None else text
        for number, truth, text in zip(numbers, truths.to_pylist(), spelt, strict=True)
    ]


def _numbers(values: pa.Array) -> pa.Array:
    if not is_number(values):
        return pa.nulls(len(values), pa.float64())
    numbers = values.cast(pa.float64(), safe=False)
    fits = pc.is_finite(numbers) if pa.types.is_floating(values.type) else pc.less(pc.abs(numbers), _EXACT_INTEGERS)
    return pc.if_else(fits, numbers, None)
