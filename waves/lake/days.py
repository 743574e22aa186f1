"""Committed days: their results and state, and what each was computed from."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from waves import clock
from waves.digests import digest
from waves.files import flush, stamp_of, unique_name
from waves.lake.store import RESULTS, Lake
from waves.results import ALERTS, END, FAILURES, Alert, Results
from waves.timeline import ONE_DAY, TIMESTAMP, Instant, Span

ALERT_COLUMNS = [field.name for field in fields(Alert)]
ROW_GROUP = 20_000
COMMIT = "coalesce(moved_from, folder)"
"""SQL for a name that changes whenever a day is computed again, and not when it is compacted."""
_COMMIT_DAY = """
    INSERT OR REPLACE INTO days (day, folder, engine, follows, readings, settings, rules, lineage, committed_at)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""


@dataclass(frozen=True)
class Inputs:
    """The versions of all that a day's results depend on. `follows` is the lineage of the day before."""

    follows: str
    readings: str
    settings: str
    rules: str

    @property
    def lineage(self) -> str:
        """Empty until the first reading, so that running an earlier, empty day leaves the later ones valid."""
        return digest(self.follows, self.readings, self.settings, self.rules) if self.follows or self.readings else ""

    @property
    def cut_at(self) -> Instant | None:
        """For a day that was run before it was over, the time up to which its alerts go."""
        _, _, cut = self.settings.partition("@")
        return int(cut) if cut else None

    def cut(self, at: Instant | None) -> "Inputs":
        """The time goes with the settings, so that it is stored with them and counts in the lineage."""
        return self if at is None else replace(self, settings=f"{self.settings}@{at}")


class Days:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake

    def committed(self, first: date = date.min, last: date = date.max) -> dict[date, Inputs]:
        query = "SELECT day, follows, readings, settings, rules FROM days WHERE day BETWEEN ? AND ? ORDER BY day"
        rows = self._lake.manifest.execute(query, (str(first), str(last)))
        return {date.fromisoformat(day): Inputs(*inputs) for day, *inputs in rows}

    def first(self) -> date | None:
        (day,) = self._lake.manifest.execute("SELECT min(day) FROM days").fetchone()
        return date.fromisoformat(day) if day else None

    def last(self) -> date | None:
        (day,) = self._lake.manifest.execute("SELECT max(day) FROM days").fetchone()
        return date.fromisoformat(day) if day else None

    def last_whole(self, before: date) -> date | None:
        """The last that was run once it was over."""
        query = "SELECT day FROM days WHERE day < ? AND NOT instr(settings, '@') ORDER BY day DESC LIMIT 1"
        row = self._lake.manifest.execute(query, (str(before),)).fetchone()
        return date.fromisoformat(row["day"]) if row else None

    def commits(self) -> dict[str, str]:
        """By day, in ISO 8601."""
        return dict(self._lake.manifest.execute(f"SELECT day, {COMMIT} FROM days").fetchall())

    def commit_of(self, day: date) -> str:
        return str(self._lake.manifest.execute(f"SELECT {COMMIT} FROM days WHERE day = ?", (str(day),)).fetchone()[0])

    def purged_before(self) -> date:
        """Earlier days have lost customers' readings. Their results stand, since they could not be made again."""
        (day,) = self._lake.manifest.execute("SELECT max(before) FROM purges").fetchone()
        return date.fromisoformat(day) if day else date.min

    def first_unlinked(self) -> date | None:
        """The first day that does not follow from the one before it, as a redo that was killed leaves."""
        for (day, inputs), (following, later) in pairwise(self.committed().items()):
            if later.follows != (inputs.lineage if following == day + ONE_DAY else ""):
                return following
        return None

    def commit(self, days: Mapping[date, Inputs], results: Results, engine: str) -> None:
        """Store whole days, in place of any earlier run of them: all of it, or after a crash none."""
        name = unique_name()
        folder = self._lake.folder / RESULTS / name
        folder.mkdir(parents=True)
        for table, rows in results.items():
            if table != ALERTS and len(rows):
                pq.write_table(rows, folder / f"{table}.parquet", compression="zstd", row_group_size=ROW_GROUP)
        flush(folder)

        manifest, calendar, now = self._lake.manifest, self._lake.site.calendar, clock.now()
        with self._lake.transaction():
            for day, inputs in days.items():
                row = (str(day), name, engine, *vars(inputs).values(), inputs.lineage, now)
                manifest.execute(_COMMIT_DAY, row)
                manifest.execute("DELETE FROM alerts WHERE day = ?", (str(day),))
            # A day's rows come in time order, so the last word on each alert replaces the others.
            ends = results[ALERTS][END].cast(pa.int64()).to_pylist()
            for end, values in zip(ends, results[ALERTS].select(ALERT_COLUMNS).to_pylist(), strict=True):
                row = (str(calendar.day_of(end - 1)), Alert(**values).subject, *values.values())
                manifest.execute(f"INSERT OR REPLACE INTO alerts VALUES ({', '.join('?' * len(row))})", row)

    def results(self, table: str, span: Span, where: Sequence[tuple[str, str, Any]] = ()) -> list[pa.Table]:
        """The rows of a table whose windows end in a span, in parts, whose columns follow the rules of their day."""
        runs, tried, found = self._runs(span), None, list[pa.Table | None]()
        while runs != tried:
            found, tried = [self._read(folder, table, part, where) for folder, part in runs], runs
            if any(each is None for each in found):
                # A table without rows has no file. Nor has one that a run has just swept away, which is now elsewhere.
                runs = self._runs(span)
        return [each for each in found if each is not None and len(each)]

    def _runs(self, span: Span) -> list[tuple[str, Span]]:
        """The parts of a span that are committed, each with its folder."""
        calendar = self._lake.site.calendar
        bounds = str(calendar.day_of(span.start)), str(calendar.day_of(span.end))
        runs: list[tuple[str, date, date]] = []
        for text, folder in self._lake.manifest.execute(
            "SELECT day, folder FROM days WHERE day BETWEEN ? AND ? ORDER BY day", bounds
        ):
            first = day = date.fromisoformat(text)
            if runs and runs[-1][0] == folder and runs[-1][2] + ONE_DAY == day:
                first = runs.pop()[1]
            runs.append((folder, first, day))
        return [(folder, part) for folder, first, last in runs if (part := calendar.span(first, last) & span)]

    def _read(self, folder: str, table: str, span: Span, where: Sequence[tuple[str, str, Any]]) -> pa.Table | None:
        start, end = pa.scalar(span.start, TIMESTAMP), pa.scalar(span.end, TIMESTAMP)
        try:
            with (self._lake.folder / RESULTS / folder / f"{table}.parquet").open("rb") as source:
                return pq.read_table(source, filters=[(END, ">", start), (END, "<=", end), *where])
        except FileNotFoundError:
            return None

    def failures(self, first: date, last: date | None = None) -> dict[str, str]:
        """The rules that did not run at some time in these days, each with the first cause."""
        causes: dict[str, str] = {}
        for part in self.results(FAILURES, self._lake.site.calendar.span(first, last)):
            for row in part.to_pylist():
                causes.setdefault(row["rule"], row["cause"])
        return causes

    def alerts(self, until: date = date.max, subjects: Iterable[str] | None = None) -> list[tuple[Alert, date]]:
        """Every alert detected by the end of a day, as it then stood, with the last day on which it was open."""
        chosen = "" if subjects is None else "AND subject IN (SELECT value FROM json_each(:subjects))"
        # SQLite takes the other columns from the row that has the maximum.
        query = f"""
            SELECT max(day), {", ".join(ALERT_COLUMNS)} FROM alerts WHERE +day <= :until {chosen}
            GROUP BY subject, detected_at ORDER BY detected_at, subject"""
        rows = self._lake.manifest.execute(query, {"until": str(until), "subjects": json.dumps([*(subjects or ())])})
        return [(Alert(*alert), date.fromisoformat(day)) for day, *alert in rows]

    def subjects(self, first: date, last: date = date.max) -> set[str]:
        """Of the alerts that were open on one of these days."""
        query = "SELECT subject FROM alerts WHERE day BETWEEN ? AND ?"
        return {subject for (subject,) in self._lake.manifest.execute(query, (str(first), str(last)))}

    def loss_subjects(self) -> set[str]:
        query = "SELECT DISTINCT subject FROM alerts WHERE subject GLOB 'loss *'"
        return {subject for (subject,) in self._lake.manifest.execute(query)}

    def subjects_of(self, rules: Iterable[str]) -> set[str]:
        query = "SELECT DISTINCT subject FROM alerts WHERE filter = ?"
        return {subject for rule in rules for (subject,) in self._lake.manifest.execute(query, (rule,))}


def committed_at(lake: Lake, day: sqlite3.Row) -> Instant | None:
    """When a row of `days` was computed, by the wall clock. An older manifest leaves that to the folder."""
    if day["committed_at"]:
        return int(day["committed_at"])
    stamp = stamp_of(lake.folder / RESULTS / day["folder"])
    return stamp[1] // 1000 if stamp else None
