"""Cleans readings, some days at a time, into files that last as long as the run.

docs/reference/cleaning.md has the method.

Nothing is stored: the lake keeps the raw values, so a better method or a corrected setting applies to all history.
"""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import duckdb
import pyarrow as pa

from waves.database import as_written, read_parquet, sql
from waves.files import unique_name
from waves.lake.bindings import Bindings, Query
from waves.timeline import DAY, ONE_DAY, Calendar, Span, days_between

_LONGEST_FROZEN = 30 * DAY
_CONTEXT = 2 * ONE_DAY
_MOST_ROWS = 3_000_000
# Below this, a block costs the same whatever its size, so it takes in the days that a replay will ask for next.
_FEW_ROWS = 100_000


@dataclass(frozen=True)
class Cleaner:
    db: duckdb.DuckDBPyConnection
    bindings: Bindings
    calendar: Calendar
    sizes: Mapping[date, int]
    expose: Callable[[Span], None]
    """Makes the view `stored` hold at least a span."""
    scratch: Path
    hindsight: bool = False
    """Whether a reading may be judged by those of later hours and days, as in a file that is cleaned whole."""
    counts: dict[date, int] = field(default_factory=dict)
    """The readings that were delivered for each day cleaned so far."""
    _blocks: dict[Path, Span] = field(default_factory=dict)

    def query(self, span: Span) -> Query:
        """SQL and parameters for a span's readings, with `raw` and `reason`. They hold until the next call."""
        # A value can hold into a day that has no reading.
        known = sorted({*self.sizes, *(day + ONE_DAY for day in self.sizes)})
        first, last = self.calendar.day_of(span.start), self.calendar.day_of(span.end - 1)
        for folder in [folder for folder, block in self._blocks.items() if block.end <= span.start][:-1]:
            del self._blocks[folder]
            shutil.rmtree(folder)
        for place, day in enumerate(known):
            if first <= day <= last and not self._has(day):
                with as_written(self.db):
                    self._clean(day, self._block_end(known[place:], last))
        files = [file for folder, block in self._blocks.items() if block & span for file in sorted(folder.iterdir())]
        if not files:
            self.expose(Span(span.start, span.start + 1))
            return self.bindings.only(()).as_read(self.db, span)
        read_parquet(self.db, files).create_view("cleaned")
        return self.bindings.observed(self.db, ("FROM cleaned", {}), span)

    def _has(self, day: date) -> bool:
        midnight = self.calendar.midnight(day)
        return any(block.start <= midnight < block.end for block in self._blocks.values())

    def _block_end(self, days: list[date], needed: date) -> date:
        rows, last = self.sizes.get(days[0], 0), days[0]
        for day in days[1:]:
            rows += self.sizes.get(day, 0)
            if rows > (_MOST_ROWS if day <= needed else _FEW_ROWS) or self._has(day):
                break
            last = day
        return last

    def _clean(self, first: date, last: date) -> None:
        (folder := self.scratch / unique_name()).mkdir()
        groups = enumerate(self.bindings.groups())
        counts = [self._clean_group(group, first, last, folder / str(number)) for number, group in groups]
        self.counts.update({day: sum(each.get(day, 0) for each in counts) for day in days_between(first, last)})
        self._blocks[folder] = self.calendar.span(first, last)

    def _clean_group(self, bindings: Bindings, first: date, last: date, stem: Path) -> dict[date, int]:
        db, calendar = self.db, self.calendar
        block, around = calendar.span(first, last), calendar.span(first - _CONTEXT, last + _CONTEXT * self.hindsight)
        deep = Span(calendar.midnight(calendar.day_of(around.start - _LONGEST_FROZEN)), around.start)
        db.execute(sql("cleaning/macros"))
        db.register("entries", bindings.entries)
        db.register("days", _days(calendar, Span(deep.start, around.end)))

        self._make("hours", *self._on_measured("hours", bindings, around))
        # Only a sensor that was still all yesterday can have frozen before these hours begin.
        yesterday = "FROM hours JOIN entries USING (entry) WHERE day = ? AND judged AND frozen_hours IS NOT NULL"
        still = f"SELECT entry {yesterday} GROUP BY entry HAVING min(low) = max(high) AND min(low) <> 0"
        if entries := [entry for (entry,) in db.execute(still, [first - ONE_DAY]).fetchall()]:
            query, parameters = self._on_measured("hours", bindings.only(entries), deep)
            db.execute(f"INSERT INTO hours {query}", parameters)
        hindsight = {"hindsight": self.hindsight}
        self._make("frozen", sql("cleaning/frozen"), {**hindsight, "longest": _LONGEST_FROZEN})
        self._make("usual", sql("cleaning/usual"), hindsight)
        self._make("sound", sql("cleaning/sound"), hindsight)
        unsound = "SELECT DISTINCT entry FROM hours ANTI JOIN sound USING (entry, day) WHERE day BETWEEN ? AND ?"
        doubted = bindings.only([entry for (entry,) in db.execute(unsound, [first, last]).fetchall()])
        self._make("judged", *self._on_measured("judged", doubted, block))
        self._make("cadences", sql("cleaning/cadences"), {})

        parts: list[Query] = [(sql("cleaning/cleaned"), {}), self._on_measured("untouched", bindings, block)]
        for name, (query, parameters) in enumerate(parts):
            db.execute(f"COPY ({query}) TO $file (FORMAT parquet)", {**parameters, "file": f"{stem}-{name}"})
        counts = dict(db.execute("SELECT day, sum(readings) FROM hours GROUP BY day").fetchall())
        for table in ("hours", "frozen", "usual", "sound", "judged", "cadences"):
            db.execute(f"DROP TABLE {table}")
        db.unregister("days")
        return counts

    def _make(self, table: str, query: str, parameters: Mapping[str, object]) -> None:
        self.db.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS {query}", parameters)

    def _on_measured(self, step: str, bindings: Bindings, span: Span) -> Query:
        self.expose(Span(span.start - bindings.look_back, span.end))
        measured, parameters = bindings.measured(self.db, span, self.hindsight)
        return f"WITH measured AS NOT MATERIALIZED ({measured}) FROM ({sql(f'cleaning/{step}')})", parameters


def _days(calendar: Calendar, span: Span) -> pa.Table:
    days = days_between(calendar.day_of(span.start), calendar.day_of(span.end))
    midnights = [calendar.midnight(day) for day in days]
    return pa.table({"day": days[:-1], "midnight": midnights[:-1], "day_end": midnights[1:]})
