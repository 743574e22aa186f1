"""Turns one export into rows of (tag, unit, time, value, quality), in a Parquet file. DuckDB does the work per cell."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb

from waves.database import sql
from waves.errors import InputError
from waves.files import unique_name
from waves.ingest.delimited import DelimitedSheet
from waves.ingest.entries import define_entries
from waves.ingest.layout import Layout, detect_layout
from waves.ingest.sheet import Sheet
from waves.ingest.times import looks_like_date, read_stamps
from waves.ingest.workbook import workbook_sheets
from waves.site import Site
from waves.site.tags import match_tag

PROBLEMS_KEPT = 20

_MISSING = ["", "nan", "na", "n/a", "#n/a", "#na", "nd", "n.d.", "n/d", "null", "none", "-", "--", "---", "?", "–", "—"]
_GOOD = [
    "good",
    "ok",
    "valid",
    "v",
    "g",
    "192",
    "true",
    "measured",
    "actual",
    "bon",
    "bonne",
    "valide",
    "mesure",
    "reel",
]
_ESTIMATED = ["estimated", "estimate", "e", "est", "estime", "estimee"]


@dataclass
class Export:
    """What reading a file gave. A row that cannot be read is set aside, and the rest is kept."""

    files: list[Path] = field(default_factory=list)
    tags: set[tuple[str, str]] = field(default_factory=set)
    days: set[date] = field(default_factory=set)
    readings: int = 0
    bad_rows: int = 0
    problems: list[tuple[int, str]] = field(default_factory=list)
    date_order: str | None = None


def parse_export(path: Path, site: Site, db: duckdb.DuckDBPyConnection, scratch: Path, delivery: int = 0) -> Export:
    """Raises InputError, with the line but not the file's name, if the file as a whole cannot be read."""
    export = Export()
    without_table: list[InputError] = []
    for sheet in _sheets(path, scratch):
        try:
            layout = detect_layout(sheet.head, site)
        except InputError as error:
            # A workbook may have a sheet of notes beside its readings.
            without_table.append(_in_sheet(error, sheet))
            if any(match_tag(site, cell) for row in sheet.head for cell in row.cells) and _has_dates(sheet):
                raise without_table[-1] from None
            continue
        try:
            _parse_sheet(sheet, layout, site, db, export)
        except InputError as error:
            raise _in_sheet(error, sheet) from None
        export.files.append(scratch / f"{unique_name()}.parquet")
        rows = "SELECT tag, unit, day, time, value, quality, $delivery::INT AS delivery, $offset + line AS position"
        parameters = {"delivery": delivery, "offset": len(export.files) << 40, "path": str(export.files[-1])}
        db.execute(f"COPY ({rows} FROM parsed WHERE problem IS NULL) TO $path (FORMAT parquet)", parameters)
    db.execute("DROP TABLE IF EXISTS parsed; DROP TABLE IF EXISTS cells")
    if export.problems and not export.readings:
        raise InputError(export.problems[0][1], line=export.problems[0][0])
    if not export.files:
        raise without_table[0] if without_table else InputError("the workbook has no sheet. Export it again.")
    return export


def _sheets(path: Path, scratch: Path) -> Iterator[Sheet]:
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    yield from workbook_sheets(path) if is_zip else [DelimitedSheet(path, scratch)]


def _has_dates(sheet: Sheet) -> bool:
    return sum(any(map(looks_like_date, row.cells)) for row in sheet.head) > len(sheet.head) / 2


def _in_sheet(error: InputError, sheet: Sheet) -> InputError:
    return InputError(f'in sheet "{sheet.name}", {error.cause}', line=error.line) if sheet.name else error


def _parse_sheet(sheet: Sheet, layout: Layout, site: Site, db: duckdb.DuckDBPyConnection, export: Export) -> None:
    misshapen = sheet.load(db, layout.last_header_line, layout.width)
    define_entries(layout, site, db)
    zone = site.calendar.zone
    stamps = read_stamps(db, ZoneInfo("UTC") if layout.utc else zone, zone, site.settings.date_order)
    export.date_order = export.date_order or stamps.date_order
    db.register("stamps", stamps.table)

    comma = _has_decimal_comma(sheet, db)
    grouping = r"[\s\p{Zs}'’" + (".]" if comma else ",]")
    parameters = {
        "decimal_comma": comma,
        "grouping": grouping,
        "grouped": rf"[-+]?[1-9]\d{{0,2}}({grouping}\d{{3}})+({',' if comma else '[.]'}\d+)?",
        "newest_first": stamps.has_repeated_hour and db.execute(sql("ingest/newest_first")).fetchall()[0][0],
        "missing": _MISSING,
        "good": _GOOD,
        "estimated": _ESTIMATED,
    }
    db.execute(f"CREATE OR REPLACE TEMP TABLE parsed AS {sql('ingest/parsed')}", parameters)

    per_tag = "SELECT tag, unit, min(line), count(*), min(day), max(day) FROM parsed WHERE problem IS NULL GROUP BY ALL"
    for tag, unit, line, count, *days in db.execute(per_tag).fetchall():
        matches = match_tag(site, tag, unit)
        if matches and not any(match.conversion for match in matches):
            sensor = matches[0].sensor
            cause = f'"{matches[0].unit}" is not a unit of {sensor.entry.measures}, which "{sensor.id}" measures.'
            raise InputError(
                f"{cause} Correct the export or site.toml.", line=layout.header.line if layout.unit is None else line
            )
        export.tags.add((tag, unit))
        export.days.update(days)
        export.readings += count

    bad = (
        "SELECT line, min(problem), count(*) OVER () FROM parsed WHERE problem IS NOT NULL GROUP BY line ORDER BY line"
    )
    problems = db.execute(f"{bad} LIMIT {PROBLEMS_KEPT}").fetchall()
    export.bad_rows += len(misshapen) + (problems[0][2] if problems else 0)
    for line, cause in sorted([*misshapen, *(row[:2] for row in problems)])[: PROBLEMS_KEPT - len(export.problems)]:
        export.problems.append((line, _in_sheet(InputError(cause), sheet).cause))


def _has_decimal_comma(sheet: Sheet, db: duckdb.DuckDBPyConnection) -> bool:
    commas, points, open_number, line = db.execute(sql("ingest/decimal_mark")).fetchall()[0]
    if commas != points or not open_number:
        return bool(commas > points)
    if sheet.decimal_mark is None:
        cause = f'the comma of "{open_number}" could mark decimals or thousands. Export numbers with a decimal point.'
        raise InputError(cause, line=line)
    return sheet.decimal_mark == ","
