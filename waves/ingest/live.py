"""Takes the archive of live readings into the lake, and lets go of what the speed layer will not replay."""

import sqlite3
from collections.abc import Iterator
from datetime import date

import pyarrow as pa

from waves import clock
from waves.errors import InputError
from waves.files import flush, sha256_of
from waves.ingest.deliveries import READINGS_A_COMMIT, merge_exports, read_delivery
from waves.ingest.live_files import parse_live, write_live
from waves.ingest.raw import keep
from waves.lake import Days, Lake, Readings
from waves.lake.archive import Archive, archive_path, open_archive
from waves.lake.precedence import Owners
from waves.timeline import DAY, FIRST_DAY, Instant, Span

# A reading older than this is far more often a clock that was reset than a logger that has caught up.
_LATEST = 40 * DAY
_AHEAD = DAY
_REPLAYED = 2 * DAY
_NEW_DELIVERY = """
    INSERT INTO deliveries (name, sha256, received_at, run_day, archive, last_segment, believed_from, believed_until)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *"""


def take_live(lake: Lake, day: date) -> None:
    """Segments that hold only later days wait for their own run, so that looking again costs nothing."""
    if not archive_path(lake.site).exists():
        return
    with open_archive(lake.site) as archive:
        taken = _taken(lake, archive)
        believed = Span(_earliest(lake, archive, taken, day), clock.now() + _AHEAD)
        needed = believed & Span(end=lake.site.calendar.span(max([day, *Days(lake).committed()])).end)
        last = archive.last_within(needed, taken)
        while taken < last:
            taken = _deliver(lake, archive, taken, last, day, believed)


def _taken(lake: Lake, archive: Archive) -> int:
    query = "SELECT coalesce(max(last_segment), 0) FROM deliveries WHERE archive = ?"
    return int(lake.manifest.execute(query, (archive.name,)).fetchone()[0])


def _earliest(lake: Lake, archive: Archive, taken: int, day: date) -> Instant:
    """Before any day has been run, the archive is believed as far back as it goes without a long silence."""
    calendar, committed = lake.site.calendar, Days(lake).committed()
    archived = [] if committed else archive.days(taken)
    known = [calendar.midnight(each) for each in committed or Readings(lake).revisions()]
    start = min(calendar.midnight(day), max(known or archived, default=calendar.midnight(day)))
    for each in reversed(archived):
        start = each if start - _LATEST <= each < start else start
    return calendar.midnight(max(FIRST_DAY, calendar.day_of(max(0, start - _LATEST))))


def _deliver(lake: Lake, archive: Archive, after: int, last: int, day: date, believed: Span) -> int:
    """Make one delivery of the next segments, and return the last of them."""
    reached, copy = last, lake.scratch / "live"

    def tables() -> Iterator[pa.Table]:
        nonlocal reached
        rows = 0
        for number, table in archive.segments(after):
            if number > last:
                return
            yield table
            if (rows := rows + len(table)) >= READINGS_A_COMMIT:
                reached = number
                return

    write_live(tables(), copy)
    flush(copy)
    name, sha256 = f"live readings {archive.name[:4]}/{after + 1}-{reached}", sha256_of(copy)
    with lake.transaction():
        row = name, sha256, clock.now(), str(day), archive.name, reached, believed.start, believed.end
        delivery = lake.manifest.execute(_NEW_DELIVERY, row).fetchone()
        merge_exports(lake, {delivery["id"]: read_delivery(lake, delivery, file=copy)})
        # Last, since a raw file that no delivery names would escape the purges.
        keep(lake, copy, sha256)
    return reached


def weigh_again(lake: Lake) -> None:
    """When a sensor gains or loses a tag, other exports overrule its live readings, which are read again."""
    query = "SELECT * FROM deliveries WHERE archive IS NOT NULL AND refused_by IS NULL ORDER BY id"
    with lake.transaction():
        deliveries: list[sqlite3.Row] = lake.manifest.execute(query).fetchall()
        if deliveries and (tags := Owners(lake).note()):
            exports = {}
            for each in deliveries:
                try:
                    exports[each["id"]] = parse_live(lake, each, lake.raw_file(each["sha256"]), tags)
                except InputError as error:
                    raise error.within(each["name"]) from None
            merge_exports(lake, exports)


def trim_archive(lake: Lake, midnight: Instant) -> None:
    """Delete the segments that are in the lake, and end well before the midnight from which the speed layer replays."""
    if archive_path(lake.site).exists():
        with open_archive(lake.site) as archive:
            archive.trim(_taken(lake, archive), Span(midnight - _REPLAYED, clock.now() + _AHEAD))
