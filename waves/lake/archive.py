"""The archive of live readings, in their order of arrival. The speed layer appends to it while a run has the lake."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from waves.database import open_sqlite, transaction
from waves.site import Site
from waves.timeline import ALWAYS, DAY, Instant, Span

SCHEMA = pa.schema(
    [
        ("tag", pa.string()),
        ("unit", pa.string()),
        ("time", pa.int64()),
        ("value", pa.float64()),
        ("quality", pa.int8()),
        ("arrived", pa.int64()),
    ]
)
"""Tag, unit and value are as they were sent, and no unit is "". `quality` is a place in `QUALITIES`."""
_PACKED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
# The speed layer waits while segments are deleted.
_DELETED_AT_ONCE = 200


class Overtaken(Exception):
    """Another process has archived those messages."""


class Archive:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def position(self, source: str) -> int | None:
        """The offset of the first message that has not been archived."""
        row = self._connection.execute("SELECT next_offset FROM positions WHERE source = ?", (source,)).fetchone()
        return int(row[0]) if row else None

    def append(self, source: str, expected: int | None, next_offset: int, readings: pa.Table) -> int | None:
        """Store readings and the new position together, unless that has moved. Return their segment, if any."""
        packed = pack(readings.cast(SCHEMA))
        with transaction(self._connection):
            if self.position(source) != expected:
                raise Overtaken
            self._connection.execute("INSERT OR REPLACE INTO positions VALUES (?, ?)", (source, next_offset))
            if not len(readings):
                return None
            first, last = pc.min_max(readings["time"]).as_py().values()
            query = "INSERT INTO segments (first_time, last_time, readings) VALUES (?, ?, ?)"
            return self._connection.execute(query, (first, last, packed)).lastrowid

    def segments(self, after: int = 0, since: Instant = ALWAYS) -> Iterator[tuple[int, pa.Table]]:
        """Those that follow a segment and reach an instant, in order. No lock is held between two."""
        query = "SELECT id, readings FROM segments WHERE id > ? AND +last_time >= ? ORDER BY id LIMIT 1"
        while rows := self._connection.execute(query, (after, since)).fetchall():
            after, packed = rows[0]
            yield after, unpack(packed)

    def to_replay(self, since: Instant = ALWAYS) -> Iterator[pa.Table]:
        """The segments that reach an instant, apart from those that were skipped."""
        ((after,),) = self._connection.execute("SELECT coalesce(max(through), 0) FROM skipped").fetchall()
        return (readings for _, readings in self.segments(after, since))

    def skip(self) -> None:
        """Leave all that has come so far out of the speed layer's replays."""
        self._connection.execute("INSERT INTO skipped SELECT coalesce(max(id), 0) FROM segments")

    @cached_property
    def name(self) -> str:
        return str(self._connection.execute("SELECT name FROM identity").fetchall()[0][0])

    def days(self, after: int) -> list[Instant]:
        """The UTC midnights of the days on which later segments begin or end, in order."""
        ends = (f"SELECT {end} / {DAY} * {DAY} FROM segments WHERE id > :after" for end in ("first_time", "last_time"))
        return sorted(day for (day,) in self._connection.execute(" UNION ".join(ends), {"after": after}))

    def last_within(self, span: Span, after: int) -> int:
        """The last segment that has a reading in a span, or `after` if no later one has."""
        later = self._ids("id > ? AND first_time < ? AND +last_time >= ?", after, span.end, span.start)
        return next((number for number in reversed(later) if self._reaches(number, span)), after)

    def trim(self, through: int, needed: Span) -> None:
        """Delete the segments up to one that have no reading in a span. A clock in the future keeps none alive."""
        old = self._ids("+id <= ? AND last_time < ?", through, needed.start)
        ahead = self._ids("+id <= ? AND last_time >= ?", through, needed.end)
        old += [number for number in ahead if not self._reaches(number, needed)]
        for start in range(0, len(old), _DELETED_AT_ONCE):
            with transaction(self._connection):
                some = [(number,) for number in old[start : start + _DELETED_AT_ONCE]]
                self._connection.executemany("DELETE FROM segments WHERE id = ?", some)

    def purge(self, before: Instant, is_private: Callable[[pa.Table], pa.ChunkedArray]) -> None:
        """Take the private readings before an instant out of every segment, and out of SQLite's log."""
        for number in self._ids("first_time < ?", before):
            table = self._read(number)
            if len(kept := table.filter(pc.invert(pc.and_(pc.less(table["time"], before), is_private(table))))) == 0:
                self._connection.execute("DELETE FROM segments WHERE id = ?", (number,))
            elif len(kept) < len(table):
                row = *pc.min_max(kept["time"]).as_py().values(), pack(kept), number
                query = "UPDATE segments SET first_time = ?, last_time = ?, readings = ? WHERE id = ?"
                self._connection.execute(query, row)
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _ids(self, condition: str, *values: int) -> list[int]:
        return sorted(row[0] for row in self._connection.execute(f"SELECT id FROM segments WHERE {condition}", values))

    def _read(self, number: int) -> pa.Table:
        return unpack(
            self._connection.execute("SELECT readings FROM segments WHERE id = ?", (number,)).fetchall()[0][0]
        )

    def _reaches(self, number: int, span: Span) -> bool:
        times = self._read(number)["time"].to_numpy()
        return bool(((span.start <= times) & (times < span.end)).any())


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_PACKED) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue())


def unpack(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(packed).read_all()


def archive_path(site: Site) -> Path:
    return site.lake_folder / "live.sqlite"


@contextmanager
def open_archive(site: Site) -> Iterator[Archive]:
    with closing(open_sqlite(archive_path(site), "archive")) as connection:
        _log_ahead(connection)
        # Kafka's offset is committed after an append, and customers' readings must not linger in free pages.
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        yield Archive(connection)


def _log_ahead(connection: sqlite3.Connection) -> None:
    """With a write-ahead log, no reader delays an append. SQLite does not wait its turn to switch to one."""
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.01)
