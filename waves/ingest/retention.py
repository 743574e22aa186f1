"""Purges customers' readings once their retention period is over. Past results stay as they are."""

import logging
import sqlite3
from datetime import date, timedelta

import pyarrow as pa

from waves import clock
from waves.database import read_parquet
from waves.errors import InputError
from waves.files import replacing
from waves.ingest.parse import parse_export
from waves.lake import Lake
from waves.lake.store import CUSTOMERS
from waves.site.model import digest

log = logging.getLogger(__name__)


def purge_customers(lake: Lake, day: date) -> list[str]:
    """Purge what had expired on `day`. Return the inbox files that still hold it, which only their owner may delete."""
    manifest = lake.manifest
    private = [tag for (tag,) in manifest.execute("SELECT tag FROM series WHERE customer ORDER BY id")]
    if not private:
        return []
    horizon = str(
        min(day, lake.site.calendar.day_of(clock.now())) - timedelta(days=lake.site.settings.customer_retention_days)
    )
    with lake.transaction():
        query = "DELETE FROM reading_files WHERE shelf = ? AND day < ? RETURNING date(day, '+1 day')"
        if days := manifest.execute(query, (CUSTOMERS, horizon)).fetchall():
            manifest.execute("INSERT INTO purges VALUES (?, ?)", (max(after for (after,) in days), clock.now()))
    expired = (
        "SELECT * FROM deliveries WHERE last_day < ? AND purged_at IS NULL AND cleared_by IS NOT ? GROUP BY sha256"
    )
    for delivery in manifest.execute(expired, (horizon, digest(*private))).fetchall():
        _purge_raw(lake, delivery, private)

    held = "SELECT name FROM inbox WHERE sha256 IN (SELECT sha256 FROM deliveries WHERE purged_at) ORDER BY name"
    names = [name for (name,) in manifest.execute(held)]
    for name in names:
        log.warning("%s holds customers' readings past their retention period: delete it", name)
    return names


def _purge_raw(lake: Lake, delivery: sqlite3.Row, private: list[str]) -> None:
    """Replace a raw file by a CSV of its other readings. It keeps its hash, so that it is not taken in again."""
    raw = lake.raw_file(delivery["sha256"])
    try:
        export = parse_export(raw, lake.site, lake.db, lake.scratch)
    except InputError as error:
        log.warning("Could not purge %s", error.within(delivery["name"]))
        return
    if not {tag for tag, _ in export.tags}.intersection(private):
        lake.manifest.execute("UPDATE deliveries SET cleared_by = ? WHERE id = ?", (digest(*private), delivery["id"]))
        return
    read_parquet(lake.db, export.files).create_view("delivered")
    lake.db.register("private", pa.table({"tag": private}))
    others = "FROM delivered ANTI JOIN private USING (tag) ORDER BY position"
    rows = f"SELECT tag AS sensor, time, value, unit, quality {others}"
    purged = "UPDATE deliveries SET purged_at = ?, problems = '[]' WHERE sha256 = ?"
    with lake.transaction(), replacing(raw) as draft:
        lake.manifest.execute(purged, (clock.now(), delivery["sha256"]))
        lake.db.execute(f"COPY ({rows}) TO $path (FORMAT csv)", {"path": str(draft)})
        draft.chmod(0o440)
