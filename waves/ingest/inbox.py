"""Takes the inbox into the lake. A file is parsed once, and again only if a setting that it relied on changes."""

import json
import logging
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from waves import clock
from waves.errors import InputError
from waves.ingest.parse import Export, parse_export, sources_of
from waves.ingest.raw import InboxFile, collect
from waves.lake import Lake
from waves.lake.merge import merge_readings, reshelve
from waves.progress import progress
from waves.site import Site
from waves.site.model import digest

log = logging.getLogger(__name__)

# A long import commits this often, so that it resumes if it is stopped.
_READINGS_A_COMMIT = 20_000_000
_FILES_A_COMMIT = 200
# Raise it when the reader learns a form that it refused.
_READER = 2


def ingest(lake: Lake, day: date, elsewhere: Sequence[Path] = ()) -> None:
    """Take in what is new, for the run of `day`. A broken file is recorded as set aside, and stops nothing."""
    files = collect(lake, lake.site.inbox)
    reshelve(lake)
    _read_again(lake)
    waiting = [*(file for place in elsewhere for file in collect(lake, place)), *files]
    if any(_is_new(lake, file) for file in waiting):
        with progress("Reading exports", len(waiting)) as advance:
            position = 0
            while position < len(waiting):
                position = _take_some(lake, waiting, position, day, advance)
    with lake.transaction():
        lake.manifest.execute("DELETE FROM inbox")
        lake.manifest.executemany(
            "INSERT INTO inbox VALUES (?, ?, ?)", [(each.name, each.stamp, each.sha256) for each in files]
        )


def _take_some(lake: Lake, files: list[InboxFile], position: int, day: date, advance: Callable[[float], None]) -> int:
    exports: dict[int, Export] = {}
    readings = 0
    with lake.transaction():
        while position < len(files) and readings < _READINGS_A_COMMIT and len(exports) < _FILES_A_COMMIT:
            if _is_new(lake, file := files[position]):
                row = (file.name, file.sha256, clock.now(), str(day))
                query = "INSERT INTO deliveries (name, sha256, received_at, run_day) VALUES (?, ?, ?, ?) RETURNING *"
                delivery = lake.manifest.execute(query, row).fetchone()
                exports[delivery["id"]] = export = _parse(lake, delivery, file.unreadable)
                readings += export.readings
            position += 1
            advance(position)
        _merge(lake, exports)
    return position


def _is_new(lake: Lake, file: InboxFile) -> bool:
    """Content is new once. It is new again if it comes back in place of its own correction, or can now be read."""

    def last(condition: str, *values: str | None) -> sqlite3.Row | None:
        query = f"SELECT * FROM deliveries WHERE {condition} ORDER BY id DESC LIMIT 1"
        row: sqlite3.Row | None = lake.manifest.execute(query, values).fetchone()
        return row

    same_name = last("name = ?", file.name)
    earlier = same_name or last(
        "sha256 = ? AND refused_by IS NULL AND NOT named_by_file AND sources IS ?",
        file.sha256,
        _sources_version(lake.site, file.name),
    )
    if earlier is None or earlier["sha256"] != file.sha256:
        return True
    return earlier["refused_by"] is not None and earlier["refused_by"] != _settings_version(lake.site)


def parse_delivery(lake: Lake, delivery: sqlite3.Row) -> Export:
    """A purged file has become plain CSV, which its name no longer describes."""
    site = lake.site
    if delivery["purged_at"]:
        site = replace(site, settings=site.settings.model_copy(update={"sources": ()}))
    return parse_export(lake.raw_file(delivery["sha256"]), delivery["name"], site, lake.db, lake.scratch)


def _parse(lake: Lake, delivery: sqlite3.Row, unreadable: str | None = None) -> Export:
    site, refused_by = lake.site, None
    try:
        if unreadable:
            raise InputError(unreadable)
        export = parse_delivery(lake, delivery)
    except InputError as error:
        log.warning("Set aside %s", error.within(delivery["name"]))
        export, refused_by = Export(problems=[(error.line or 0, error.cause)]), _settings_version(site)
    (listed := lake.set_aside_file(delivery["id"])).unlink(missing_ok=True)
    if export.set_aside:
        listed.parent.mkdir(exist_ok=True)
        export.set_aside.replace(listed)
        first = InputError(export.problems[0][1], delivery["name"], export.problems[0][0])
        log.warning(
            "Rows set aside: %d of %d, listed in %s. The first: %s", export.bad_rows, export.rows, listed, first
        )
    outcome = {
        "timezone": site.settings.timezone,
        "date_order": export.date_order,
        "sources": _sources_version(site, delivery["name"]),
        "named_by_file": export.named_by_file,
        "refused_by": refused_by,
        "rows": delivery["rows"] if refused_by else export.rows,
        "problems": json.dumps(export.problems),
        "bad_rows": export.bad_rows,
        "readings": export.readings,
        "first_day": str(min(export.days)) if export.days else None,
        "last_day": str(max(export.days)) if export.days else None,
    }
    assignments = ", ".join(f"{column} = :{column}" for column in outcome)
    lake.manifest.execute(f"UPDATE deliveries SET {assignments} WHERE id = :id", {**outcome, "id": delivery["id"]})
    return export


def _merge(lake: Lake, exports: dict[int, Export]) -> None:
    if tags := {tag for export in exports.values() for tag in export.tags}:
        merge_readings(lake, {number: export.delivered for number, export in exports.items()}, tags)
    for export in exports.values():
        for spool in export.delivered.spools:
            spool.path.unlink()


def _read_again(lake: Lake) -> None:
    """A corrected setting may move readings to other days, so all are made anew from the raw files.

    These include any that a mistake in the settings has since made unreadable.
    """
    site, query = lake.site, "SELECT * FROM deliveries WHERE refused_by IS NULL OR rows IS NOT NULL ORDER BY id"
    deliveries = lake.manifest.execute(query).fetchall()
    if not any(_is_outdated(site, each) for each in deliveries):
        return
    title = "timezone, date_order or [[sources]] has changed: reading all exports again"
    with progress(title, len(deliveries)) as advance, lake.transaction():
        lake.manifest.execute("DELETE FROM reading_files")
        lake.manifest.execute("DELETE FROM reading_days")
        exports = {}
        for delivery in deliveries:
            exports[delivery["id"]] = _parse(lake, delivery)
            advance(len(exports))
        _merge(lake, exports)


def _is_outdated(site: Site, delivery: sqlite3.Row) -> bool:
    settings = site.settings
    return bool(
        delivery["timezone"] != settings.timezone
        or (settings.date_order and delivery["date_order"] not in (None, settings.date_order))
        or delivery["sources"] != _sources_version(site, delivery["name"])
    )


def _sources_version(site: Site, name: str) -> str | None:
    entries = [each.model_dump_json(exclude={"files"}, exclude_defaults=True) for each in sources_of(site, name)]
    return digest(*entries) if entries else None


def _settings_version(site: Site) -> str:
    """Of all that could let a refused file be read, which a newer WAVES may too."""
    return digest(site.settings.model_dump_json(include={"timezone", "date_order", "sensors", "sources"}), _READER)
