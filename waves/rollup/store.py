"""Reads the rollup. A reader never waits for the one who fills it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

from waves.database import open_sqlite
from waves.errors import WavesError
from waves.site import Site

Kind = Literal["sector", "sensor"]

_EPOCH = date(1970, 1, 1).toordinal()


class Damaged(WavesError):
    """The rollup itself, and not another file that its reader had open."""


class SectorDay(NamedTuple):
    coverage: float = 0
    assessment: str = "not_assessable"
    volume_m3: float | None = None
    mean_inflow_m3h: float | None = None
    night_flow_m3h: float | None = None


class SensorDay(NamedTuple):
    coverage: float = 0
    """The share of its hours that usable readings stand for."""
    usable: int = 0
    suspect: int = 0
    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def total(self) -> float | None:
        return None if self.mean is None else self.mean * self.usable


@dataclass(frozen=True)
class Rollup:
    connection: sqlite3.Connection

    def extent(self) -> tuple[date, date] | None:
        query = "SELECT (SELECT min(day) FROM days), (SELECT max(day) FROM days)"
        first, last = self._rows(query)[0]
        return None if first is None else (day_of(first), day_of(last))

    def sector_days(self, name: str, first: date, last: date) -> list[SectorDay]:
        """One for each day, which is blank if the lake has nothing on it."""
        return self._days("sector", SectorDay, name, first, last)

    def sensor_days(self, name: str, first: date, last: date) -> list[SensorDay]:
        return self._days("sensor", SensorDay, name, first, last)

    def coverage_on(self, kind: Kind, day: date) -> dict[str, float]:
        query = f"SELECT name, coverage FROM subjects CROSS JOIN {kind}_days ON subject = number AND day = ?"
        return dict(self._rows(f"{query} WHERE kind = ?", number_of(day), kind))

    def last_heard(self, sensor: str) -> date | None:
        subject = "SELECT number FROM subjects WHERE kind = 'sensor' AND name = ?"
        ((day,),) = self._rows(f"SELECT max(day) FROM sensor_days WHERE subject = ({subject})", sensor)
        return None if day is None else day_of(day)

    def _days(self, kind: Kind, row: Any, name: str, first: date, last: date) -> list[Any]:
        query = f"""
            SELECT day, {", ".join(row._fields)} FROM {kind}_days
            WHERE subject = (SELECT number FROM subjects WHERE kind = ? AND name = ?) AND day BETWEEN ? AND ?"""
        start, end = number_of(first), number_of(last)
        days = [row()] * (end - start + 1)
        for found in self._rows(query, kind, name, start, end):
            days[found[0] - start] = row._make(found[1:])
        return days

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self.connection.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise Damaged(str(error)) from None


def number_of(day: date) -> int:
    return day.toordinal() - _EPOCH


def day_of(number: int) -> date:
    return date.fromordinal(number + _EPOCH)


def rollup_path(site: Site) -> Path:
    return site.var / "rollup.sqlite"


@contextmanager
def open_rollup(site: Site) -> Iterator[Rollup]:
    with closing(open_sqlite(rollup_path(site), "rollup")) as connection:
        connection.row_factory = None
        yield Rollup(connection)
