"""Brings the rollup in step with the lake. Each day names the commits that it copies, so a crash loses nothing."""

import sqlite3
from collections.abc import Iterator
from datetime import date
from itertools import groupby

import pyarrow as pa

from waves.database import sql, transaction
from waves.digests import digest
from waves.filters.rules import rule_table
from waves.lake import Days, Lake
from waves.lake.days import COMMIT
from waves.lake.store import read_lake
from waves.rdf.identifiers import Identifiers
from waves.results import END, SECTOR_DAYS, conform
from waves.rollup.store import Kind, Rollup, SectorDay, day_of, number_of
from waves.site import Site
from waves.timeline import HOUR, ONE_DAY, TIMESTAMP, days_between

SENSOR_HOURS = rule_table("sensor-hours")
HOUR_COLUMNS = pa.schema(
    [(END, TIMESTAMP), ("sensor", pa.string())]
    + [(name, pa.float64()) for name in ("usable", "suspect", "mean", "low", "high")]
)

# Each batch rewrites a page for every subject, so few and large ones are cheaper. This bounds their memory.
_SENSOR_DAYS_AT_ONCE = 40_000
_MOST_DAYS_AT_ONCE = 200


def fill(site: Site, rollup: Rollup) -> Iterator[int]:
    """The latest days first. Yields how many are left, at the start and after each batch, where it may be dropped."""
    with read_lake(site) as lake:
        copy = rollup.connection
        copy.execute("PRAGMA journal_mode = WAL")
        copy.execute("PRAGMA synchronous = NORMAL")
        copy.execute("PRAGMA secure_delete = FAST")
        customers = site.customers
        with transaction(copy):
            _withhold(copy, customers)
        wanted, held = _versions(lake), dict(copy.execute("SELECT day, version FROM days"))
        stale = sorted((day for day in {*wanted, *held} if wanted.get(day) != held.get(day)), reverse=True)
        size = min(_MOST_DAYS_AT_ONCE, 1 + _SENSOR_DAYS_AT_ONCE // max(1, len(site.sensors) - len(customers)))
        left = len(stale)
        yield left
        for _, run in groupby(enumerate(stale), lambda each: (each[0] + each[1], each[0] // size)):
            days = [day for _, day in run]
            first, last = day_of(days[-1]), day_of(days[0])
            sectors, sensors = _sector_days(lake, first, last), _sensor_days(lake, first, last)
            with transaction(copy):
                _replace(copy, "sector", days, sectors)
                _replace(copy, "sensor", days, sensors)
                _withhold(copy, customers)
                copy.execute("DELETE FROM days WHERE day BETWEEN ? AND ?", (days[-1], days[0]))
                copy.executemany("INSERT INTO days VALUES (?, ?)", ((day, wanted[day]) for day in wanted.keys() & days))
            left -= len(days)
            yield left


def _versions(lake: Lake) -> dict[int, str]:
    """The next day's readings can complete a summary. The commit tells of a rerun, which may have mended a file."""
    rows = lake.manifest.execute(f"SELECT day, lineage, {COMMIT} FROM days")
    commits = {number_of(date.fromisoformat(day)): commit for day, *commit in rows}
    return {day: digest(commit, commits.get(day + 1)) for day, commit in commits.items()}


def _withhold(copy: sqlite3.Connection, customers: frozenset[str]) -> None:
    """A meter may be declared a customer's after its days were run. If that is taken back, all are copied again."""
    for number, kind, name in copy.execute("SELECT * FROM subjects WHERE kind <> 'sector'").fetchall():
        if kind == "sensor" and name in customers:
            copy.execute("DELETE FROM sensor_days WHERE subject = ?", (number,))
            copy.execute("UPDATE OR REPLACE subjects SET kind = 'withheld' WHERE number = ?", (number,))
        elif kind == "withheld" and name not in customers:
            copy.execute("DELETE FROM subjects WHERE number = ?", (number,))
            copy.execute("UPDATE days SET version = ''")


def _sector_days(lake: Lake, first: date, last: date) -> pa.Table | None:
    """In order of knowledge, so that a row which completes a day replaces the first."""
    span, wanted = lake.site.calendar.span(first, last + ONE_DAY), [("day", ">=", first), ("day", "<=", last)]
    if not (parts := Days(lake).results(SECTOR_DAYS, span, wanted)):
        return None
    rows = pa.concat_tables(parts, promote_options="default").sort_by([(each, "ascending") for each in ("sector", END)])
    figures = {name: rows[name] for name in SectorDay._fields}
    return pa.table({"name": rows["sector"], "day": rows["day"].cast(pa.int32()), **figures})


def _sensor_days(lake: Lake, first: date, last: date) -> pa.Table:
    calendar, day_hours = lake.site.calendar, list[dict[str, int]]()
    for day in days_between(first - ONE_DAY, last):
        span = calendar.span(day)
        ends = range(span.start - span.start % HOUR + HOUR, span.end + 1, HOUR)
        day_hours += (
            {"hour_end": end, "day": number_of(day), "hour": hour, "day_length": len(ends)}
            for hour, end in enumerate(ends)
        )
    parts = Days(lake).results(SENSOR_HOURS, calendar.span(first - ONE_DAY, last))
    hours = pa.concat_tables([HOUR_COLUMNS.empty_table(), *(conform(part, HOUR_COLUMNS) for part in parts)])
    lake.db.register("hours", hours.set_column(0, "hour_end", hours[END].cast(pa.int64())))
    lake.db.register("day_hours", pa.Table.from_pylist(day_hours))
    days = lake.db.sql(sql("rollup/sensor_days"), params={"first": number_of(first)}).to_arrow_table()
    return days.set_column(0, "name", Identifiers(lake.site.name).names("sensor", days["name"]).cast(pa.string()))


def _replace(copy: sqlite3.Connection, kind: Kind, days: list[int], rows: pa.Table | None) -> None:
    subjects = "SELECT number FROM subjects WHERE kind = ?"
    copy.execute(
        f"DELETE FROM {kind}_days WHERE subject IN ({subjects}) AND day BETWEEN ? AND ?", (kind, min(days), max(days))
    )
    if rows:
        names, *columns = rows.to_pydict().values()
        new = ((kind, name) for name in dict.fromkeys(names))
        copy.executemany("INSERT OR IGNORE INTO subjects (kind, name) VALUES (?, ?)", new)
        numbers = dict(copy.execute("SELECT name, number FROM subjects WHERE kind = ?", (kind,)))
        query = f"INSERT OR REPLACE INTO {kind}_days VALUES (?{', ?' * len(columns)})"
        copy.executemany(query, zip(map(numbers.get, names), *columns, strict=True))
