"""XLSX workbooks, through calamine. Typed cells are written as text that the reader takes in only one way."""

import zipfile
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from waves.errors import InputError
from waves.forms import Form
from waves.ingest.sheet import HEAD_ROWS, Cells, Row, check_width

MAX_UNPACKED_BYTES = 500_000_000
_BATCH_CELLS = 500_000
_LATEST = datetime.fromisoformat("9999-12-31")


class WorkbookSheet:
    form = Form("xlsx")

    def __init__(self, sheet: CalamineSheet, is_alone: bool) -> None:
        self._sheet, self.title = sheet, sheet.name
        self.name = "" if is_alone else sheet.name
        self.head = list(islice(self._rows(), HEAD_ROWS))
        check_width(self.head)

    def cells(self, header_rows: int, width: int) -> Iterator[Cells]:
        rows = islice(self._rows(), header_rows, None)
        while batch := list(islice(rows, _BATCH_CELLS // width)):
            columns = [pa.array([row[n] for row in batch], pa.string()) for n in range(width)]
            yield Cells(np.array([row.line for row in batch]), columns)

    def _rows(self) -> Iterator[Row]:
        for line, values in enumerate(self._sheet.iter_rows() if self._sheet.height else (), start=1):
            if any(cells := [_text(value) for value in values]):
                yield Row(line, cells)


def workbook_sheets(path: Path) -> Iterator[WorkbookSheet]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"the workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Deliver it as CSV."
                )
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        for name in visible:
            yield WorkbookSheet(workbook.get_sheet_by_name(name), len(visible) == 1)
    # zipfile raises the last two on a damaged directory: an unknown version of the format, or a name that is not text.
    except (zipfile.BadZipFile, CalamineError, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(f"the workbook is damaged or cut short ({error}). Export it again.") from None


def _text(value: object) -> str:
    match value:
        case float() if value.is_integer():
            return f"{value:.0f}"
        case float():
            # With an exponent, 1.234 cannot be taken for a thousand and more in a sheet whose text has decimal commas.
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        case date() if str(value) in ("1900-01-01", "1900-01-01 00:00:00"):
            # A whole day, in a cell that shows hours.
            return "24:00:00"
        case datetime():
            # A date is stored as a float, which can fall just short of the second that was meant.
            return f"{min(value, _LATEST) + timedelta(milliseconds=500):%Y-%m-%d %H:%M:%S}"
        case timedelta():
            seconds = round(value.total_seconds())
            return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return str(value).strip()
