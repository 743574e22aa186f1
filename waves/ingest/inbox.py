"""Takes the inbox into the lake. A file is parsed once, and again only if a setting that it relied on changes."""

import json
import logging
import sqlite3
from collections.abc import Callable
from datetime import date

from waves import clock
from waves.errors import InputError
from waves.ingest.parse import Export, parse_export
from waves.ingest.raw import InboxFile, collect
from waves.lake import Lake
from waves.lake.merge import merge_readings, reshelve
from waves.progress import progress
from waves.site import Site
from waves.site.model import digest

log = logging.getLogger(__name__)

# A long import commits this often, so that it resumes if it is stopped.
_READINGS_A_COMMIT = 20_000_000


def ingest(lake: Lake, day: date) -> None:
    """Take in what is new, for the run of `day`. A broken file is recorded as set aside, and stops nothing."""
    files = collect(lake)
    reshelve(lake)
    _read_again(lake)
    if any(_is_new(lake, file) for file in files):
        with progress("Reading exports", len(files)) as advance:
            position = 0
            while position < len(files):
                position = _take_some(lake, files, position, day, advance)
    with lake.transaction():
        lake.manifest.execute("DELETE FROM inbox")
        lake.manifest.executemany(
            "INSERT INTO inbox VALUES (?, ?, ?)", [(each.name, each.stamp, each.sha256) for each in files]
        )


def _take_some(lake: Lake, files: list[InboxFile], position: int, day: date, advance: Callable[[float], None]) -> int:
    exports: list[Export] = []
    readings = 0
    with lake.transaction():
        while position < len(files) and readings < _READINGS_A_COMMIT:
            if _is_new(lake, file := files[position]):
                row = (file.name, file.sha256, clock.now(), str(day))
                query = "INSERT INTO deliveries (name, sha256, received_at, run_day) VALUES (?, ?, ?, ?) RETURNING *"
                exports.append(_parse(lake, lake.manifest.execute(query, row).fetchone(), file.unreadable))
                readings += exports[-1].readings
            position += 1
            advance(position)
        _merge(lake, exports)
    return position


def _is_new(lake: Lake, file: InboxFile) -> bool:
    """Content is new once. It is new again if it comes back in place of its own correction, or can now be read."""

    def last(condition: str, *values: str) -> sqlite3.Row | None:
        query = f"SELECT * FROM deliveries WHERE {condition} ORDER BY id DESC LIMIT 1"
        row: sqlite3.Row | None = lake.manifest.execute(query, values).fetchone()
        return row

    same_name = last("name = ?", file.name)
    earlier = same_name or last("sha256 = ? AND refused_by IS NULL", file.sha256)
    if earlier is None or earlier["sha256"] != file.sha256:
        return True
    return earlier["refused_by"] is not None and earlier["refused_by"] != _settings_version(lake.site)


def _parse(lake: Lake, delivery: sqlite3.Row, unreadable: str | None = None) -> Export:
    site, refused_by = lake.site, None
    try:
        if unreadable:
            raise InputError(unreadable)
        export = parse_export(lake.raw_file(delivery["sha256"]), site, lake.db, lake.scratch, delivery["id"])
    except InputError as error:
        log.warning("Set aside %s", error.within(delivery["name"]))
        export, refused_by = Export(problems=[(error.line or 0, error.cause)]), _settings_version(site)
    if export.bad_rows:
        line, cause = export.problems[0]
        log.warning("Rows set aside: %d, the first in %s", export.bad_rows, InputError(cause, delivery["name"], line))
    outcome = {
        "timezone": site.settings.timezone,
        "date_order": export.date_order,
        "refused_by": refused_by,
        "problems": json.dumps(export.problems),
        "bad_rows": export.bad_rows,
        "readings": export.readings,
        "first_day": str(min(export.days)) if export.days else None,
        "last_day": str(max(export.days)) if export.days else None,
    }
    assignments = ", ".join(f"{column} = :{column}" for column in outcome)
    lake.manifest.execute(f"UPDATE deliveries SET {assignments} WHERE id = :id", {**outcome, "id": delivery["id"]})
    return export


def _merge(lake: Lake, exports: list[Export]) -> None:
    files = [file for export in exports for file in export.files]
    if tags := {tag for export in exports for tag in export.tags}:
        merge_readings(lake, files, tags)
    for file in files:
        file.unlink()


def _read_again(lake: Lake) -> None:
    """A corrected timezone or date_order moves readings to other days, so all are made anew from the raw files."""
    settings = lake.site.settings
    outdated = "SELECT 1 FROM deliveries WHERE refused_by IS NULL AND (timezone <> ? OR date_order <> ?)"
    if not lake.manifest.execute(outdated, (settings.timezone, settings.date_order)).fetchone():
        return
    deliveries = lake.manifest.execute("SELECT * FROM deliveries WHERE refused_by IS NULL ORDER BY id").fetchall()
    with (
        progress("timezone or date_order has changed: reading all exports again", len(deliveries)) as advance,
        lake.transaction(),
    ):
        lake.manifest.execute("DELETE FROM reading_files")
        lake.manifest.execute("DELETE FROM reading_days")
        exports = []
        for delivery in deliveries:
            exports.append(_parse(lake, delivery))
            advance(len(exports))
        _merge(lake, exports)


def _settings_version(site: Site) -> str:
    return digest(site.settings.model_dump_json(include={"timezone", "date_order", "sensors"}))
