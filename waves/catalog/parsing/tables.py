"""Any file's tables, with no regard to sensors or times: named columns of text, read a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from waves.catalog.parsing.formats import Format
from waves.catalog.parsing.records import Records, lists_in
from waves.errors import InputError
from waves.ingest.formats.delimited import DelimitedSheet
from waves.ingest.formats.workbook import WorkbookSheet, workbook_sheets
from waves.ingest.header import looks_like_number
from waves.ingest.sheet import MAX_COLUMNS, Row, Sheet
from waves.ingest.spellings import looks_like_date

_BATCH_CELLS = 500_000


@dataclass
class Table:
    name: str
    columns: list[str]
    read: Callable[["Table"], Iterator[list[pa.Array]]]
    decimal_mark: str = "."
    titles: str = ""
    """What stands above the header."""
    misshapen: set[int] = field(default_factory=set)
    """The lines, of those read so far, that could not be split into its columns."""

    def batches(self) -> Iterator[pa.Table]:
        """Cells are trimmed, a blank one is null, and blank rows are left out. A second call starts again."""
        for columns in self.read(self):
            trimmed = map(pc.utf8_trim_whitespace, columns)
            cells = [pc.if_else(pc.equal(each, ""), None, each) for each in trimmed]
            yield pa.table(cells, self.columns).filter(pc.is_valid(pc.coalesce(*cells)))

    def head(self, most_cells: int) -> tuple[pa.Table, bool]:
        """Its first rows, and whether it has more."""
        parts, most = [pa.schema(dict.fromkeys(self.columns, pa.string())).empty_table()], most_cells // self.width
        for batch in self.batches():
            parts.append(batch)
            if sum(map(len, parts)) > most:
                return pa.concat_tables(parts)[:most], True
        return pa.concat_tables(parts), False

    @property
    def width(self) -> int:
        return len(self.columns)


def tables_in(path: Path, format: Format, scratch: Path) -> list[Table]:
    """They can be read for as long as `scratch` lasts."""
    if format.family == "records":
        tables = [_of_records(name, records) for name, records in lists_in(path, format.name, scratch)]
    elif format.name == "parquet":
        with path.open("rb") as file:
            tables = [Table("", _distinct(pq.read_schema(file).names), partial(_parquet, path))]
    else:
        tables = [_of_sheet(sheet) for sheet in _sheets(path, format, scratch) if sheet.head]
    if not (tables := [table for table in tables if table.columns]):
        raise InputError("it holds no table.")
    if max(table.width for table in tables) > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns.")
    return tables


def _sheets(path: Path, format: Format, scratch: Path) -> list[Sheet]:
    if format.name == "csv":
        return [DelimitedSheet(path, scratch)]
    if format.name != "xls":
        return list(workbook_sheets(path))
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    return [
        WorkbookSheet(workbook.get_sheet_by_name(each), len(workbook.sheet_names) == 1) for each in workbook.sheet_names
    ]


def _of_sheet(sheet: Sheet) -> Table:
    """The header is the first row that is about as full as the others, unless it reads like one of them."""
    filled = [sum(map(bool, row.cells)) for row in sheet.head]
    usual = Counter(filled).most_common(1)[0][0]
    above = next(n for n, each in enumerate(filled) if each >= max(0.7 * usual, min(2, usual)))
    first, *body = sheet.head[above:]
    is_header = _is_header(first, body)
    width = max(n + 1 for row in (first, *body) for n, cell in enumerate(row.cells) if cell)
    names = _distinct([first[n] if is_header else "" for n in range(width)])

    def read(table: Table) -> Iterator[list[pa.Array]]:
        for cells in sheet.cells(above + is_header, width):
            table.misshapen.update(line for line, _ in cells.misshapen)
            columns = [column.cast(pa.string()) for column in cells.columns]
            # The reader of workbooks marks a typed number with an exponent.
            yield columns if sheet.form.format == "csv" else [_without_exponent(each) for each in columns]

    titles = "\n".join(" ".join(row.cells) for row in sheet.head[:above])
    return Table(sheet.name, names, read, sheet.form.decimal_mark, titles)


def _without_exponent(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column, r"^(-?\d+\.\d+)e0$", r"\1")


def _is_header(row: Row, body: list[Row]) -> bool:
    def kinds(row: Row) -> list[tuple[bool, bool]]:
        return [(looks_like_number(cell), looks_like_date(cell)) for cell in row.cells]

    return not (any(map(any, kinds(row))) and any(kinds(row) == kinds(each) for each in body[:5]))


def _of_records(name: str, records: Records) -> Table:
    names: dict[str, None] = {}
    for record in records():
        names |= dict.fromkeys(record)
        if len(names) > MAX_COLUMNS:
            break

    def read(table: Table) -> Iterator[list[pa.Array]]:
        rest = records()
        while batch := list(islice(rest, _BATCH_CELLS // table.width)):
            yield [pa.array([record.get(key) for record in batch], pa.string()) for key in names]

    return Table(name, _distinct(list(names)), read)


def _parquet(path: Path, table: Table) -> Iterator[list[pa.Array]]:
    with path.open("rb") as file:
        for batch in pq.ParquetFile(file).iter_batches(_BATCH_CELLS // table.width, use_threads=False):
            yield [_as_text(column) for column in batch.columns]


def _as_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = " ".join(name.split())[:200] or f"column_{place}"
        taken[next(each for n in count(1) if (each := f"{name}_{n}" if n > 1 else name) not in taken)] = None
    return list(taken)
