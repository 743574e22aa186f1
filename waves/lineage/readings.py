"""Finds which deliveries a day's readings come from. Each stored reading names its own."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from waves.catalog import Catalog
from waves.lake import Lake
from waves.lineage.marks import Marks

# Reading all exports again empties the table, whose rows are then numbered from 1.
_RENUMBERED = """
    SELECT EXISTS (SELECT 1 FROM reading_days WHERE rowid = ? AND (day, revision) <> (?, ?))
        OR ? > (SELECT coalesce(max(rowid), 0) FROM reading_days)"""


def count_readings(catalog: Catalog, lake: Lake) -> set[tuple[int, int]]:
    """Look at the days whose readings have changed. Return each delivery that came to a day, with each that lost."""
    marks, db, replaced = Marks(catalog), catalog.db, set[tuple[int, int]]()
    row, day, revision = marks.get("readings") or (0, None, None)
    if lake.manifest.execute(_RENUMBERED, (row, day, revision, row)).fetchone()[0]:
        row = 0
    days = lake.manifest.execute("SELECT rowid, * FROM reading_days WHERE rowid > ? ORDER BY rowid", (row,)).fetchall()
    for _, day, revision in days:
        if readings_of(catalog, day, revision):
            continue
        before = dict(db.execute("SELECT delivery, readings FROM pipeline_readings WHERE day = ?", (day,)).fetchall())
        counts = Counter[int]()
        for table in _stored(lake, day, day, ["delivery"]):
            counts.update({each["values"]: each["counts"] for each in pc.value_counts(table["delivery"]).to_pylist()})
        db.execute("DELETE FROM pipeline_readings WHERE day = ?", (day,))
        rows = [(day, delivery, revision, count) for delivery, count in counts.items()]
        db.executemany("INSERT INTO pipeline_readings VALUES (?, ?, ?, ?)", rows)
        lost = [delivery for delivery, count in before.items() if counts[delivery] < count]
        replaced.update((new, old) for new in counts.keys() - before.keys() for old in lost if old < new)
    if days:
        marks.set("readings", tuple(days[-1]))
    return replaced


def readings_of(catalog: Catalog, day: str, revision: str) -> list[int]:
    """The deliveries of that revision of a day's readings. None, if it was replaced before it was looked at."""
    query = "SELECT delivery FROM pipeline_readings WHERE day = ? AND revision = ?"
    return [delivery for (delivery,) in catalog.db.execute(query, (day, revision))]


def stored_series(lake: Lake, delivery: sqlite3.Row) -> set[int]:
    """For one that was read by a release that did not record them: those of its readings that still count."""
    found = set[int]()
    for table in _stored(lake, delivery["first_day"], delivery["last_day"], ["series", "delivery"]):
        found.update(table["series"].filter(pc.equal(table["delivery"], delivery["id"])).unique().to_pylist())
    return found


def _stored(lake: Lake, first: str, last: str, columns: list[str]) -> Iterator[pa.Table]:
    paths = lake.manifest.execute("SELECT path FROM reading_files WHERE day BETWEEN ? AND ?", (first, last)).fetchall()
    for (path,) in paths:
        # One damaged file must not keep all that follows out of the catalog.
        with suppress(OSError, pa.ArrowInvalid), (lake.folder / path).open("rb") as file:
            yield pq.ParquetFile(file).read(columns, use_threads=False)
