"""Turns one export into rows of (tag, unit, time, value, quality), in Parquet files. DuckDB does the work per cell."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb

from waves.database import read_parquet, sql
from waves.errors import InputError
from waves.files import unique_name
from waves.forms import Form
from waves.ingest.delimited import DelimitedSheet
from waves.ingest.entries import define_entries
from waves.ingest.layout import Layout, detect_layout
from waves.ingest.numbers import comma_columns
from waves.ingest.sheet import Sheet
from waves.ingest.times import read_stamps
from waves.ingest.workbook import workbook_sheets
from waves.site import Site
from waves.site.tags import match_tag

PROBLEMS_KEPT = 20

# A reading's position is its line, less this for each sheet up to its own. The greatest holds, so the first sheet does.
_SHEET = 2**40
_MARKERS = {
    "missing": ",nan,na,n/a,#n/a,#na,nd,n.d.,n/d,null,none,-,--,---,?,–,—,-9999,-9999.0",
    "good": "good,ok,valid,v,g,192,true,normal,active,measured,actual,bon,bonne,valide,mesure,reel",
    "estimated": "estimated,estimate,e,est,estime,estimee",
}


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
    form: Form = field(default_factory=Form)

    def set_aside(self, count: int, first: list[tuple[int, str]], sheet_name: str = "") -> None:
        self.bad_rows += count
        self.problems += [(line, _in_sheet(cause, sheet_name)) for line, cause in sorted(first)]
        del self.problems[PROBLEMS_KEPT:]


def parse_export(path: Path, site: Site, db: duckdb.DuckDBPyConnection, scratch: Path, delivery: int = 0) -> Export:
    """Raises InputError, with the line but not the file's name, if the file as a whole cannot be read."""
    export, names = Export(), []
    refusals: list[InputError] = []
    try:
        for sheet in _sheets(path, scratch):
            try:
                _parse_sheet(sheet, detect_layout(sheet.head, site), site, db, export)
            except InputError as error:
                refusals.append(InputError(_in_sheet(error.cause, sheet.name), line=error.line))
                # A workbook may have a sheet of notes, which is worth no mention unless it names a sensor.
                if any(cell and match_tag(site, cell) for row in sheet.head for cell in row.cells):
                    export.set_aside(1, [(error.line or 1, f"the sheet is left out: {error.cause}")], sheet.name)
                    refusals.insert(0, refusals.pop())
                continue
            names.append(sheet.name)
            export.files.append(_stage(db, scratch, delivery, len(names)))
    except (ArithmeticError, ValueError, duckdb.DataError) as error:
        # Whatever a library makes of one odd file, the others must still be read.
        raise InputError(f"cannot be read: {str(error).splitlines()[0]}. Export it again as plain CSV.") from error
    db.execute("DROP TABLE IF EXISTS parsed; DROP TABLE IF EXISTS cells")

    if export.readings:
        _report_contradictions(export, names, db)
    elif refusals or not names:
        raise refusals[0] if refusals else InputError("the workbook has no visible sheet. Export it again.")
    elif export.problems:
        raise InputError(export.problems[0][1], line=export.problems[0][0])
    return export


def _sheets(path: Path, scratch: Path) -> Iterator[Sheet]:
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    yield from workbook_sheets(path) if is_zip else [DelimitedSheet(path, scratch)]


def _in_sheet(cause: str, name: str) -> str:
    return f'in sheet "{name}", {cause}' if name else cause


def _parse_sheet(sheet: Sheet, layout: Layout, site: Site, db: duckdb.DuckDBPyConnection, export: Export) -> None:
    """Create the table `parsed`, and add what it holds to the export."""
    zone = site.calendar.zone
    misshapen = sheet.load(db, layout.header.last_line, layout.width)
    define_entries(layout, zone.key, db)
    stamps = read_stamps(db, layout.zone or zone, zone, site.settings.date_order)
    db.register("stamps", stamps.table)
    parameters = {
        "comma_columns": comma_columns(db, sheet.decimal_mark),
        "newest_first": stamps.has_repeated_hour and db.execute(sql("ingest/newest_first")).fetchall()[0][0],
        **{name: markers.split(",") for name, markers in _MARKERS.items()},
    }
    db.execute(f"CREATE OR REPLACE TEMP TABLE parsed AS {sql('ingest/parsed')}", parameters)

    per_tag = "SELECT tag, unit, count(*), min(day), max(day) FROM parsed WHERE problem IS NULL GROUP BY ALL"
    kept = [row for row in db.execute(per_tag).fetchall() if _check_unit(row[0], row[1], layout, site, db)]
    for tag, unit, count, *days in kept:
        export.tags.add((tag, unit))
        export.days.update(days)
        export.readings += count
    export.date_order = export.date_order or stamps.date_order

    bad = "SELECT line, min(problem), count(*) OVER () FROM parsed WHERE problem IS NOT NULL GROUP BY line"
    problems = db.execute(f"{bad} ORDER BY line LIMIT {PROBLEMS_KEPT}").fetchall()
    count = len(misshapen) + (problems[0][2] if problems else 0)
    export.set_aside(count, [*misshapen, *(row[:2] for row in problems)], sheet.name)


def _check_unit(tag: str, unit: str, layout: Layout, site: Site, db: duckdb.DuckDBPyConnection) -> bool:
    """A wrong unit in the header refuses the sheet. One in a column of units sets its rows aside."""
    matches = match_tag(site, tag, unit)
    if not matches or any(match.conversion for match in matches):
        return True
    sensor = matches[0].sensor
    cause = f'"{matches[0].unit}" is not a unit of {sensor.entry.measures} that WAVES knows.'
    cause += f' Correct it in the export, or "{sensor.id}" in site.toml.'
    if all(values.unit_column is None for values in layout.values):
        raise InputError(cause, line=layout.header.names.line)
    db.execute("UPDATE parsed SET problem = ? WHERE tag = ? AND unit = ? AND problem IS NULL", [cause, tag, unit])
    return False


def _stage(db: duckdb.DuckDBPyConnection, scratch: Path, delivery: int, sheet_number: int) -> Path:
    path = scratch / f"{unique_name()}.parquet"
    rows = "SELECT tag, unit, day, time, value, quality, $delivery::INT AS delivery, line - $shift AS position"
    parameters = {"delivery": delivery, "shift": sheet_number * _SHEET, "path": str(path)}
    db.execute(f"COPY ({rows} FROM parsed WHERE problem IS NULL) TO $path (FORMAT parquet)", parameters)
    return path


def _report_contradictions(export: Export, sheet_names: list[str], db: duckdb.DuckDBPyConnection) -> None:
    """A few are corrections. Many mean that a column which tells the rows apart was not understood."""
    read_parquet(db, export.files).create_view("delivered")
    overruled = db.execute(sql("ingest/overruled"), {"most": PROBLEMS_KEPT}).fetchall()
    for position, winner, tag, count in overruled:
        name, other = (sheet_names[-(each // _SHEET) - 1] for each in (position, winner))
        place = f"line {winner % _SHEET}" + (f' of sheet "{other}"' if other != name else "")
        cause = f'{place} gives "{tag}" another value for the same time'
        if 2 * count >= export.readings:
            remedy = "and so for most rows. Give each row one column with its whole date and time, and one sensor."
            raise InputError(_in_sheet(f"{cause}, {remedy}", name), line=position % _SHEET)
        export.set_aside(0, [(position % _SHEET, f"{cause}, which is kept.")], name)
    export.bad_rows += overruled[0][3] if overruled else 0
