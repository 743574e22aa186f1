"""Takes exports and the live archive into the lake. A file is read again only if a setting it relied on changes."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from waves import clock
from waves.ingest.deliveries import READINGS_A_COMMIT, merge_exports, read_delivery, settings_version, sources_version
from waves.ingest.live import take_live, weigh_again
from waves.ingest.parse import Export
from waves.ingest.raw import InboxFile, collect
from waves.lake import Lake
from waves.lake.merge import reshelve
from waves.progress import progress
from waves.site import Site

_FILES_A_COMMIT = 200
_NEW_DELIVERY = """
    INSERT INTO deliveries (name, sha256, received_at, run_day, written_at) VALUES (?, ?, ?, ?, ?) RETURNING *"""


def ingest(lake: Lake, day: date, elsewhere: Sequence[Path] = ()) -> None:
    """Take in what is new, for the run of `day`. A broken file is recorded as set aside, and stops nothing."""
    files = collect(lake, lake.site.inbox, lake.site.collected)
    reshelve(lake)
    _read_again(lake)
    weigh_again(lake)
    _retry(lake)
    waiting = [*(file for place in elsewhere for file in collect(lake, place)), *files]
    latest = dict(lake.manifest.execute("SELECT name, sha256 FROM deliveries ORDER BY id").fetchall())
    # An inbox may hold years of exports. One that was taken in can be new again only under a name that comes twice.
    names = Counter(file.name for file in waiting)
    waiting = [file for file in waiting if latest.get(file.name) != file.sha256 or names[file.name] > 1]
    if any(_is_new(lake, file) for file in waiting):
        with progress("Reading exports", len(waiting)) as advance:
            position = 0
            while position < len(waiting):
                position = _take_some(lake, waiting, position, day, advance)
    take_live(lake, day)
    weigh_again(lake)
    _remember(lake, files)


def _remember(lake: Lake, files: list[InboxFile]) -> None:
    before = set(map(tuple, lake.manifest.execute("SELECT name, stamp, sha256 FROM inbox")))
    now = {(each.name, each.stamp, each.sha256) for each in files}
    with lake.transaction():
        lake.manifest.executemany("DELETE FROM inbox WHERE name = ?", [row[:1] for row in before - now])
        lake.manifest.executemany("INSERT INTO inbox VALUES (?, ?, ?)", sorted(now - before))


def _take_some(lake: Lake, files: list[InboxFile], position: int, day: date, advance: Callable[[float], None]) -> int:
    exports: dict[int, Export] = {}
    readings = 0
    with lake.transaction():
        while position < len(files) and readings < READINGS_A_COMMIT and len(exports) < _FILES_A_COMMIT:
            if _is_new(lake, file := files[position]):
                row = (file.name, file.sha256, clock.now(), str(day), file.written_at)
                delivery = lake.manifest.execute(_NEW_DELIVERY, row).fetchone()
                exports[delivery["id"]] = export = read_delivery(lake, delivery, file.unreadable)
                readings += export.readings
            position += 1
            advance(position)
        merge_exports(lake, exports)
    return position


def _is_new(lake: Lake, file: InboxFile) -> bool:
    """Content is new once. It is new again if it comes back in place of its own correction, or after it."""

    def last(condition: str, *values: object) -> sqlite3.Row | None:
        query = f"SELECT * FROM deliveries WHERE {condition} ORDER BY id DESC LIMIT 1"
        row: sqlite3.Row | None = lake.manifest.execute(query, values).fetchone()
        return row

    if same_name := last("name = ?", file.name):
        return bool(same_name["sha256"] != file.sha256)
    alike = "sha256 = ? AND refused_by IS NULL AND NOT named_by_file AND sources IS ?"
    if (copy := last(alike, file.sha256, sources_version(lake.site, file.name))) is None:
        return True
    between = "id > ? AND first_day <= ? AND last_day >= ? AND written_at < ?"
    return last(between, copy["id"], copy["last_day"], copy["first_day"], file.written_at) is not None


def _read_again(lake: Lake) -> None:
    """A corrected setting may move readings to other days, so all are made anew from the raw files."""
    deliveries = lake.manifest.execute("SELECT * FROM deliveries WHERE sha256 <> '' ORDER BY id").fetchall()
    if not any(_is_outdated(lake.site, each) for each in deliveries if each["refused_by"] is None):
        return
    title = "timezone, date_order or [[sources]] has changed: reading all exports again"
    with progress(title, len(deliveries)) as advance, lake.transaction():
        lake.manifest.execute("DELETE FROM reading_files")
        lake.manifest.execute("DELETE FROM reading_days")
        exports = {}
        for delivery in deliveries:
            exports[delivery["id"]] = read_delivery(lake, delivery)
            advance(len(exports))
        merge_exports(lake, exports)


def _is_outdated(site: Site, delivery: sqlite3.Row) -> bool:
    settings = site.settings
    return bool(
        delivery["timezone"] != settings.timezone
        or (settings.date_order and delivery["date_order"] not in (None, settings.date_order))
        or (not delivery["archive"] and delivery["sources"] != sources_version(site, delivery["name"]))
    )


def _retry(lake: Lake) -> None:
    """Read what earlier settings could not. The later deliveries of the same days follow, so that they still hold."""
    query = "SELECT * FROM deliveries WHERE coalesce(refused_by, limited_by) <> ? AND sha256 <> '' ORDER BY id"
    later = "SELECT * FROM deliveries WHERE id > ? AND first_day <= ? AND last_day >= ? AND (archive IS NULL) = ?"
    with lake.transaction():
        waiting = {row["id"]: row for row in lake.manifest.execute(query, (settings_version(lake.site),))}
        exports = {}
        while waiting:
            number = min(waiting)
            exports[number] = export = read_delivery(lake, delivery := waiting.pop(number))
            if export.days:
                days = str(max(export.days)), str(min(export.days))
                waiting |= {
                    row["id"]: row for row in lake.manifest.execute(later, (number, *days, not delivery["archive"]))
                }
        merge_exports(lake, exports)
