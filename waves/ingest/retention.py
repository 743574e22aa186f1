"""Purges customers' readings once their retention period is over. Past results stay as they are."""

import logging
import sqlite3
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache, partial

import pyarrow as pa

from waves import clock
from waves.digests import digest
from waves.errors import InputError
from waves.ingest.copies import delete_copies, is_copy
from waves.ingest.deliveries import parse_delivery
from waves.ingest.live_files import has_tags, purge_live
from waves.ingest.preview import expose_export
from waves.ingest.rewrites import is_rewritten, record_earlier_rewrites, rewriting
from waves.lake import Lake
from waves.lake.archive import archive_path, open_archive
from waves.lake.store import CUSTOMERS

log = logging.getLogger(__name__)

_SERIES = pa.schema([("series", pa.int32()), ("tag", pa.string()), ("unit", pa.string())])


def purge_customers(lake: Lake, day: date) -> list[str]:
    """Purge what had expired on `day`. Return the inbox files that still hold it, which only their owner may delete."""
    manifest = lake.manifest
    record_earlier_rewrites(lake)
    private = _private_tags(lake)
    if not private and not lake.site.customers:
        return []
    calendar, is_private = lake.site.calendar, cache(lake.is_private)
    first_kept = _first_kept(lake, day)
    horizon = str(first_kept)
    if archive_path(lake.site).exists():
        with open_archive(lake.site) as archive:
            archive.purge(calendar.midnight(first_kept), partial(has_tags, is_wanted=is_private))
    with lake.transaction():
        query = "DELETE FROM reading_files WHERE shelf = ? AND day < ? RETURNING date(day, '+1 day')"
        if days := manifest.execute(query, (CUSTOMERS, horizon)).fetchall():
            manifest.execute("INSERT INTO purges VALUES (?, ?)", (max(after for (after,) in days), clock.now()))
    for delivery in expired_deliveries(lake, day):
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


def expired_deliveries(lake: Lake, day: date) -> list[sqlite3.Row]:
    """Those past the retention period on `day` that may still hold customers' readings."""
    expired = """
        SELECT * FROM deliveries WHERE coalesce(last_day, iif(archive IS NULL, NULL, run_day)) < ?
        AND purged_at IS NULL AND cleared_by IS NOT ? GROUP BY sha256"""
    return lake.manifest.execute(expired, (str(_first_kept(lake, day)), digest(*_private_tags(lake)))).fetchall()


def _first_kept(lake: Lake, day: date) -> date:
    today = lake.site.calendar.day_of(clock.now())
    return min(day, today) - timedelta(days=lake.site.settings.customer_retention_days)


def _private_tags(lake: Lake) -> list[str]:
    return [tag for (tag,) in lake.manifest.execute("SELECT tag FROM series WHERE customer ORDER BY id")]


def _purge_live(lake: Lake, delivery: sqlite3.Row, is_private: Callable[[str], bool], version: str) -> None:
    """Its raw file keeps its form, and so can be purged again of a meter that is declared a customer's later."""
    purge_live(lake, delivery["sha256"], is_private)
    lake.manifest.execute("UPDATE deliveries SET cleared_by = ? WHERE sha256 = ?", (version, delivery["sha256"]))


def _purge_raw(lake: Lake, delivery: sqlite3.Row, private: list[str]) -> None:
    """Replace a raw file by a CSV of its other readings. It keeps its hash, so that it is not taken in again."""
    if is_rewritten(lake.manifest, lake.raw_file(delivery["sha256"])):
        # A purge was killed just after it replaced the file.
        _mark_purged(lake, delivery["sha256"])
        return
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
    with rewriting(lake, delivery["sha256"]) as draft:
        lake.db.execute(f"COPY ({rows}) TO $path (FORMAT csv)", {"path": str(draft)})
    _mark_purged(lake, delivery["sha256"])


def purge_unread(lake: Lake, sha256: str) -> None:
    """Empty the raw file of an export that gave no reading."""
    with rewriting(lake, sha256) as draft:
        draft.write_text("sensor,time,value,unit,quality\n")
    _mark_purged(lake, sha256)


def _mark_purged(lake: Lake, sha256: str) -> None:
    """The rows that were set aside go too, and the causes that quote them."""
    lake.manifest.execute("PRAGMA secure_delete = ON")
    purged = """
        UPDATE deliveries
        SET purged_at = ?, header = NULL, problems = iif(refused_by IS NULL, '[]', '[[0, "it was purged."]]')
        WHERE sha256 = ? RETURNING id"""
    with lake.transaction():
        for (number,) in lake.manifest.execute(purged, (clock.now(), sha256)).fetchall():
            lake.set_aside_file(number).unlink(missing_ok=True)
