"""Reads the lake's readings: Parquet files by local day, with customers' meters on a shelf of their own."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from pathlib import Path

from waves.database import as_written, read_parquet
from waves.lake.bindings import Bindings, Query
from waves.lake.cleaning import Cleaner
from waves.lake.shelves import SCHEMA
from waves.lake.spool import QUALITIES
from waves.lake.store import NETWORK, Lake
from waves.rdf.identifiers import EVENT_NUMBERS
from waves.site.units import STORED_UNITS
from waves.timeline import Span, days_between

CODES = {"quality": QUALITIES, "measures": tuple(STORED_UNITS)}
"""The columns that `write` gives as a place in a list of words."""

_FOR_RULES = "SELECT * EXCLUDE (raw, reason) FROM"


class Readings:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake

    def revisions(self, first: date = date.min, last: date = date.max) -> dict[date, str]:
        """For each day that has readings, a name that changes when one of them does."""
        query = "SELECT day, revision FROM reading_days WHERE day BETWEEN ? AND ?"
        rows = self._lake.manifest.execute(query, (str(first), str(last)))
        return {date.fromisoformat(day): revision for day, revision in rows}

    def sizes(self) -> dict[date, int]:
        rows = self._lake.manifest.execute("SELECT day, sum(readings) FROM reading_files GROUP BY day")
        return {date.fromisoformat(day): size for day, size in rows}

    def network_tags(self, day: date) -> list[tuple[str, str]]:
        """The tags and units under which a day's readings came, customers' meters apart."""
        manifest = self._lake.manifest
        paths = manifest.execute("SELECT path FROM reading_files WHERE day = ? AND shelf = ?", (str(day), NETWORK))
        self.expose(path for (path,) in paths)
        present = {number for (number,) in self._lake.db.execute("SELECT DISTINCT series FROM stored").fetchall()}
        return [
            (tag, unit)
            for number, tag, unit in manifest.execute("SELECT id, tag, unit FROM series")
            if number in present
        ]

    def load(self, span: Span) -> None:
        """Make a span's readings the table `readings` of the lake's DuckDB."""
        query, parameters = self.cleaned(span)
        self._lake.db.execute(f"CREATE OR REPLACE TEMP TABLE readings AS {_FOR_RULES} ({query})", parameters)

    def write(self, span: Span, path: Path) -> None:
        """As Parquet, with `CODES` for words, and the sensor's `number` in place of the far larger `event`."""
        query, parameters = self.cleaned(span)
        # A tuple of plain words prints as SQL writes them.
        codes = ", ".join(f"enum_code({name}::ENUM{words})::TINYINT AS {name}" for name, words in CODES.items())
        columns = f"* EXCLUDE (raw, reason, event) REPLACE ({codes}), (event % {EVENT_NUMBERS})::INT AS number"
        rows = f"SELECT {columns} FROM ({query})"
        self._lake.db.execute(f"COPY ({rows}) TO $path (FORMAT parquet)", {**parameters, "path": str(path)})

    def count(self, span: Span) -> int:
        """Those that were delivered, not those that cleaning adds."""
        calendar, cleaner = self._lake.site.calendar, self._lake.derived.get(Cleaner)
        days = days_between(calendar.day_of(span.start), calendar.day_of(span.end - 1))
        if cleaner and span == calendar.span(days[0], days[-1]) and cleaner.counts.keys() >= set(days):
            return sum(cleaner.counts[day] for day in days)
        self.expose_span(Span(span.start - self.bindings.look_back, span.end))
        db = self._lake.db
        queries = (group.as_read(db, span) for group in self.bindings.groups())
        with as_written(db):
            return sum(db.execute(f"SELECT count(*) FROM ({query})", each).fetchall()[0][0] for query, each in queries)

    def cleaned(self, span: Span) -> Query:
        """SQL and parameters for a span's readings, with `raw` and `reason`. They hold until the next call."""
        lake = self._lake
        if Cleaner not in lake.derived:
            lake.derived[Cleaner] = Cleaner(
                lake.db, self.bindings, lake.site.calendar, self.sizes(), self.expose_span, lake.scratch
            )
        cleaner: Cleaner = lake.derived[Cleaner]
        return cleaner.query(span)

    def expose_span(self, span: Span) -> None:
        days = [str(self._lake.site.calendar.day_of(each)) for each in (span.start, span.end - 1)]
        rows = self._lake.manifest.execute("SELECT path FROM reading_files WHERE day BETWEEN ? AND ?", days)
        self.expose(path for (path,) in rows)

    def expose(self, paths: Iterable[str]) -> None:
        """Make some of the lake's files the view `stored`."""
        files = [self._lake.reading_file(path) for path in paths]
        db = self._lake.db
        (read_parquet(db, files) if files else db.from_arrow(SCHEMA.empty_table())).create_view("stored")

    @cached_property
    def bindings(self) -> Bindings:
        series = self._lake.manifest.execute("SELECT id, tag, unit FROM series").fetchall()
        return Bindings.of(self._lake.site, series, self._lake.numbers)
