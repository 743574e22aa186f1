"""Turns one export into readings of (tag, unit, time, value, quality), and the rows that are set aside."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb

from waves.database import read_parquet
from waves.errors import InputError
from waves.files import unique_name
from waves.forms import Form
from waves.ingest.contradictions import set_aside_overruled
from waves.ingest.detection import detect_layout
from waves.ingest.formats import open_sheets
from waves.ingest.formats.delimited import DelimitedSheet
from waves.ingest.formats.workbook import WorkbookSheet
from waves.ingest.header import looks_like_number
from waves.ingest.rejects import Rejects, in_sheet
from waves.ingest.series import SeriesIndex
from waves.ingest.sheet import Sheet
from waves.ingest.spellings import looks_like_date
from waves.ingest.tables import Table, TableReader
from waves.lake.spool import Delivered
from waves.site import Site
from waves.site.model import tag_key
from waves.site.sources import Source, combined
from waves.site.tags import match_tag

PROBLEMS_SHOWN = 20

_DETECTED = Source(files=("*",))


@dataclass
class Export:
    """What reading a file gave. A row that cannot be read is set aside, and the rest is kept."""

    delivered: Delivered = field(default_factory=lambda: Delivered([], []))
    form: Form = field(default_factory=Form)
    header: list[str] = field(default_factory=list)
    tags: set[tuple[str, str]] = field(default_factory=set)
    days: set[date] = field(default_factory=set)
    readings: int = 0
    rows: int = 0
    """All that were read, apart from headers, blank rows and totals."""
    bad_rows: int = 0
    problems: list[tuple[int, str]] = field(default_factory=list)
    """The line and cause of the first few rows set aside."""
    set_aside: Path | None = None
    """A CSV of all of them."""
    date_order: str | None = None
    named_by_file: bool = False
    may_improve: bool = False
    """Whether other settings could make more of it."""
    unknown_flags: set[str] = field(default_factory=set)

    def about_flags(self) -> str:
        flags = ", ".join(f'"{flag[:20]}"' for flag in sorted(self.unknown_flags)[:10])
        return f"readings flagged {flags} are taken as suspect. If they are not, set flags under [[sources]]."


def parse_export(path: Path, name: str, site: Site, db: duckdb.DuckDBPyConnection, scratch: Path) -> Export:
    """`name` is the one that the file came under. Raises InputError, without it, if none of the file can be read."""
    export, reader = Export(), TableReader(site, SeriesIndex(site), db, scratch)
    tables: list[Table] = []
    rejects: list[Rejects] = []
    refusals: list[InputError] = []
    try:
        for sheet, source in _described(path, name, site, scratch):
            try:
                layout = detect_layout(sheet, name, site, source)
                table = reader.read(sheet, len(rejects), layout, source)
            except InputError as error:
                refusals.append(InputError(in_sheet(error.cause, sheet.name), line=error.line))
                if source is not _DETECTED or _has_readings(sheet, site):
                    _leave_out(export, rejects, Rejects(scratch, len(rejects), sheet.name), error)
                    refusals.insert(0, refusals.pop())
                continue
            # A workbook's further sheets are more often summaries than corrections, so they overrule nothing.
            tables.insert(0 if sheet.form.format == "xlsx" else len(tables), table)
            rejects.append(table.rejects)
            export.named_by_file |= layout.named_by == "file"
            export.may_improve |= bool(layout.named_by) and not match_tag(site, layout.values[0].tag)
    except (ArithmeticError, ValueError, duckdb.DataError) as error:
        # Whatever a library makes of one odd file, the others must still be read.
        raise InputError(
            f"cannot be read: {str(error).partition(chr(10))[0]}. Export it again as plain CSV."
        ) from error

    detailed = {each for table in tables if not table.is_daily for each in table.series}
    for table in [each for each in tables if each.is_daily and each.form.format == "xlsx" and each.series & detailed]:
        tables.remove(table)
        cause = "it has days for sensors whose hours are in another sheet, so it is taken for a summary."
        _leave_out(export, rejects, Rejects(scratch, len(rejects), table.name), InputError(cause))
    _sum_up(export, tables, reader.series)
    set_aside_overruled(export.delivered, tables, site.calendar)
    _list_rejects(export, [file for each in rejects for file in each.files()], db, scratch)
    if not export.readings and refusals:
        raise refusals[0]
    if not export.readings and export.problems:
        raise InputError(export.problems[0][1], line=export.problems[0][0])
    if not tables and not sources_of(site, name):
        raise InputError("the file has no visible table. Export it again.")
    return export


def sources_of(site: Site, name: str) -> list[Source]:
    return [source for source in site.settings.sources if source.covers(name)]


def _described(path: Path, name: str, site: Site, scratch: Path) -> Iterator[tuple[Sheet, Source]]:
    """Each sheet with what [[sources]] says of it, once for each table that they find in it."""
    sources = sources_of(site, name)
    if any(each.ignore and not each.sheet for each in sources):
        return
    for sheet in open_sheets(path, scratch):
        names = tag_key(sheet.name), tag_key(sheet.title if isinstance(sheet, WorkbookSheet) else sheet.name)
        for source in combined([each for each in sources if not each.sheet or tag_key(each.sheet) in names]) or [
            _DETECTED
        ]:
            if isinstance(sheet, DelimitedSheet) and (source.separator or source.encoding):
                yield sheet.spelt(source.separator, source.encoding), source
            elif not source.ignore:
                yield sheet, source


def _has_readings(sheet: Sheet, site: Site) -> bool:
    """A sheet of notes is worth no mention."""
    return any(
        any(cell and match_tag(site, cell) for cell in row.cells)
        or (any(map(looks_like_date, row.cells)) and any(map(looks_like_number, row.cells)))
        for row in sheet.head
    )


def _leave_out(export: Export, rejects: list[Rejects], own: Rejects, error: InputError) -> None:
    own.add_lines([(error.line or 1, f"the sheet is left out: {error.cause}")])
    rejects.append(own)
    export.rows += 1
    export.may_improve = True


def _sum_up(export: Export, tables: list[Table], series: SeriesIndex) -> None:
    export.delivered = Delivered([table.spool for table in tables], tags := series.tags)
    export.may_improve |= bool(series.wrong_units)
    sizes = export.delivered.sizes()
    export.days, export.readings = set(sizes), sum(sizes.values())
    for table in tables:
        export.tags.update(tags[each] for each in table.series)
        export.rows += table.rows
        export.unknown_flags |= table.unknown_flags
        export.form, export.header = table.form, table.header
        export.date_order = export.date_order or table.date_order


def _list_rejects(export: Export, files: list[Path], db: duckdb.DuckDBPyConnection, scratch: Path) -> None:
    if not files:
        return
    read_parquet(db, files).create_view("rejects")
    by_row = "SELECT min(line) AS line, min(cause) AS cause FROM rejects GROUP BY sheet, row ORDER BY sheet, line, row"
    export.set_aside = scratch / f"{unique_name()}.csv"
    (export.bad_rows,) = db.execute(f"COPY ({by_row}) TO ? (FORMAT csv)", [str(export.set_aside)]).fetchall()[0]
    export.problems = db.execute(f"{by_row} LIMIT {PROBLEMS_SHOWN}").fetchall()
