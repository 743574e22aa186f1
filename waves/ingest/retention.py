"""Purges customers' readings once their retention period is over. Past results stay as they are."""

import logging
import sqlite3
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, partial

import pyarrow as pa

from waves import clock
from waves.errors import InputError
from waves.files import replacing
from waves.ingest.copies import delete_copies, is_copy
from waves.ingest.deliveries import parse_delivery
from waves.ingest.live_files import has_tags, purge_live
from waves.ingest.preview import expose_export
from waves.lake import Lake
from waves.lake.archive import archive_path, open_archive
from waves.lake.store import CUSTOMERS
from waves.site.model import digest

log = logging.getLogger(__name__)

_SERIES = pa.schema([("series", pa.int32()), ("tag", pa.string()), ("unit", pa.string())])


def purge_customers(lake: Lake, day: date) -> list[str]:
    """Purge what had expired on `day`. Return the inbox files that still hold it, which only their owner may delete."""
    manifest = lake.manifest
    private = [tag for (tag,) in manifest.execute("SELECT tag FROM series WHERE customer ORDER BY id")]
    if not private and not any(sensor.entry.customer for sensor in lake.site.sensors):
        return []
    calendar, is_private = lake.site.calendar, cache(lake.is_private)
    first_kept = min(day, calendar.day_of(clock.now())) - timedelta(days=lake.site.settings.customer_retention_days)
    horizon = str(first_kept)
    if archive_path(lake.site).exists():
        with open_archive(lake.site) as archive:
            archive.purge(calendar.midnight(first_kept), partial(has_tags, is_wanted=is_private))
    with lake.transaction():
        query = "DELETE FROM reading_files WHERE shelf = ? AND day < ? RETURNING date(day, '+1 day')"
        if days := manifest.execute(query, (CUSTOMERS, horizon)).fetchall():
            manifest.execute("INSERT INTO purges VALUES (?, ?)", (max(after for (after,) in days), clock.now()))
    expired = """
        SELECT * FROM deliveries WHERE coalesce(last_day, iif(archive IS NULL, NULL, run_day)) < ?
        AND purged_at IS NULL AND cleared_by IS NOT ? GROUP BY sha256"""
    for delivery in manifest.execute(expired, (horizon, digest(*private))).fetchall():
        try:
            if delivery["archive"]:
                _purge_live(lake, delivery, is_private, digest(*private))
            else:
                _purge_raw(lake, delivery, private)
        except InputError as error:
            log.warning("Could not purge %s", error.within(delivery["name"]))

    query = "SELECT name, sha256 FROM inbox WHERE sha256 IN (SELECT sha256 FROM deliveries WHERE purged_at)"
    held = dict(manifest.execute(query).fetchall())
    delete_copies(lake.site, {name: sha256 for name, sha256 in held.items() if is_copy(lake.site, name)})
    names = sorted(name for name in held if not is_copy(lake.site, name))
    for name in names:
        log.warning("%s holds customers' readings past their retention period: delete it", name)
    return names


def _purge_live(lake: Lake, delivery: sqlite3.Row, is_private: Callable[[str], bool], version: str) -> None:
    """Its raw file keeps its form, and so can be purged again of a meter that is declared a customer's later."""
    purge_live(lake.raw_file(delivery["sha256"]), is_private)
    lake.manifest.execute("UPDATE deliveries SET cleared_by = ? WHERE sha256 = ?", (version, delivery["sha256"]))


def _purge_raw(lake: Lake, delivery: sqlite3.Row, private: list[str]) -> None:
    """Replace a raw file by a CSV of its other readings. It keeps its hash, so that it is not taken in again."""
    raw = lake.raw_file(delivery["sha256"])
    export = parse_delivery(lake, delivery)
    if not (hidden := {tag for tag, _ in export.tags}.intersection(private)):
        lake.manifest.execute("UPDATE deliveries SET cleared_by = ? WHERE id = ?", (digest(*private), delivery["id"]))
        return
    expose_export(lake.db, export, lake.site)
    series = [(number, *tag) for number, tag in enumerate(export.delivered.series) if tag[0] not in hidden]
    lake.db.register(
        "others", pa.Table.from_pylist([dict(zip(_SERIES.names, row, strict=True)) for row in series], _SERIES)
    )
    others = "FROM delivered JOIN others USING (series) ORDER BY time, series"
    rows = f"SELECT tag AS sensor, time, value, unit, quality {others}"
    purged = "UPDATE deliveries SET purged_at = ?, problems = '[]' WHERE sha256 = ? RETURNING id"
    with lake.transaction(), replacing(raw) as draft:
        for (number,) in lake.manifest.execute(purged, (clock.now(), delivery["sha256"])).fetchall():
            lake.set_aside_file(number).unlink(missing_ok=True)
        lake.db.execute(f"COPY ({rows}) TO $path (FORMAT csv)", {"path": str(draft)})
        draft.chmod(0o440)
