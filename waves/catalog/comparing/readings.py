"""Compares two exports by their readings, so that a change of layout, unit or format alone is no difference."""

from waves.catalog.comparing.model import MOST_DAYS, MOST_EXAMPLES, ChangedReading, ReadingChanges, SensorDay
from waves.catalog.exports import opened
from waves.catalog.model import Node
from waves.catalog.store import Catalog
from waves.confinement import scratch_folder
from waves.database import open_duckdb
from waves.ingest.listing import plain_readings

_PAIRS = """
    CREATE TABLE pairs AS
    SELECT sensor, time, coalesce(b.unit, a.unit) AS unit, a.value AS old, b.value AS new,
        a.quality AS was, b.quality AS now,
        CASE WHEN a.sensor IS NULL THEN 'added' WHEN b.sensor IS NULL THEN 'removed'
             WHEN abs(a.value - b.value) > 1e-9 * abs(a.value) OR a.quality <> b.quality THEN 'changed'
             ELSE 'same' END AS change
    FROM before a FULL JOIN after b USING (sensor, time)"""
_COUNTS = ", ".join(f"count(*) FILTER (change = '{each}')" for each in ("added", "removed", "changed"))
_BY_DAY = f"""
    SELECT sensor, timezone($zone, time)::DATE::VARCHAR AS day, {_COUNTS},
        printf('%.6g', arg_max(new - old, abs(new - old)))::DOUBLE, count(*) OVER ()
    FROM pairs WHERE change <> 'same' GROUP BY 1, 2 ORDER BY day, sensor LIMIT {MOST_DAYS}"""
_EXAMPLES = f"""
    SELECT sensor, epoch_us(time), unit, old, new, was, now FROM pairs WHERE change <> 'same'
    ORDER BY change <> 'changed', time, sensor LIMIT {MOST_EXAMPLES}"""


def compare_readings(catalog: Catalog, before: Node, after: Node, notes: list[str]) -> ReadingChanges:
    """Both are read under today's settings. What gave no reading is told in `notes`."""
    with scratch_folder() as scratch, open_duckdb(scratch) as db:
        for table, version in (("before", before), ("after", after)):
            with opened(catalog, version) as export:
                db.from_arrow(plain_readings(export)).create(table)
                left_out = {"rows set aside": export.export.bad_rows, "unknown tags": len(export.unknown_tags)}
            if counts := ", ".join(f"{what}: {count:,}" for what, count in left_out.items() if count):
                notes.append(f"Left out of {catalog.reference(version)}: {counts}.")
        db.execute(_PAIRS)
        totals = db.sql(f"SELECT {_COUNTS}, count(*) FILTER (change = 'same') FROM pairs").fetchall()[0]
        days = db.execute(_BY_DAY, {"zone": catalog.site.settings.timezone}).fetchall()
        examples = [ChangedReading(*row) for row in db.sql(_EXAMPLES).fetchall()]
    added, removed, changed, same = totals
    listed = [SensorDay(*row[:-1]) for row in days]
    return ReadingChanges(added, removed, changed, same, days[0][-1] if days else 0, listed, examples)
