"""A site's hourly inflows as its detector saw them. Days that no run has seen are computed in a copy of the lake."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves import clock
from waves.arrays import Flags, Floats
from waves.clock import Pace
from waves.detect import LossDetector
from waves.engines.duckdb import DuckDBEngine
from waves.errors import InputError
from waves.filters import build_graph
from waves.filters.watches import evidence_table
from waves.ingest import ingest
from waves.lake import Days, Lake, Readings, open_lake
from waves.lake.store import CUSTOMERS, NETWORK, RESULTS, exclusive
from waves.replay import replay_days
from waves.replay.backlog import first_stale_day
from waves.results import END
from waves.serving.changes import undone_changes
from waves.site import Site
from waves.timeline import DAY, FIRST_DAY, HOUR, Instant, Span

_FEWEST_DAYS = 28
_DAYS_AT_ONCE = 92


@dataclass(frozen=True)
class History:
    start: Instant
    sectors: list[str]
    inflow: Floats
    """In m3/h, with a row for each hour from `start` and a column for each sector. NaN is unknown."""

    @property
    def span(self) -> Span:
        return Span(self.start, self.instant(len(self.inflow)))

    @property
    def known(self) -> Flags:
        return np.isfinite(self.inflow)

    def instant(self, hour: int) -> Instant:
        return self.start + int(hour) * HOUR

    def hours(self, span: Span) -> slice:
        """Those that a span touches."""
        return slice(max(0, (span.start - self.start) // HOUR), max(0, -((self.start - span.end) // HOUR)))

    def cells(self, evidence: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The hour and the sector of each row."""
        hours = (evidence[END].cast(pa.int64()).to_numpy() - self.start) // HOUR - 1
        return hours, pc.index_in(evidence["sector"].cast(pa.string()), pa.array(self.sectors)).to_numpy()


def history_of(site: Site, first: date | None, last: date | None) -> History:
    last = min(last or date.max, site.calendar.day_of(clock.now()))
    with _copy_of_lake(site) as lake:
        ingest(lake, last)
        days = sorted(day for day in Readings(lake).revisions() if (first or FIRST_DAY) <= day <= last)
        if not days:
            raise InputError("there is no reading to replay. Put exports in the inbox, and check --day and --to.")
        graph = build_graph(lake.site, lake.knowledge, undone_changes(site))
        if stale := first_stale_day(lake, graph, days[-1]):
            begin = min(max(stale, Days(lake).purged_before()), days[-1])
            replay_days(lake, graph, begin, days[-1], DuckDBEngine(), Pace())
        history = _read(lake, site.calendar.span(days[0], days[-1]))
    hours = np.flatnonzero(history.known.any(axis=1))
    if len(hours) < 24 * _FEWEST_DAYS:
        cause = f"sectors' inflows are known for {len(hours) // 24} days, and a back-test needs {_FEWEST_DAYS}."
        raise InputError(f"{cause} Put older exports in the inbox. waves check tells which meters are missing.")
    return History(history.instant(hours[0]), history.sectors, history.inflow[hours[0] : hours[-1] + 1])


def _read(lake: Lake, span: Span) -> History:
    names = list(lake.site.settings.sectors)
    # Windows end on the hours of UTC, which are not those of every zone.
    start = span.start // HOUR * HOUR
    history = History(start, names, np.full(((span.end - start) // HOUR, len(names)), np.nan))
    for at in range(span.start, span.end, _DAYS_AT_ONCE * DAY) if names else ():
        part = Span(at, at + _DAYS_AT_ONCE * DAY) & span
        for rows in Days(lake).results(evidence_table(LossDetector.name), part, [("sector", "in", names)]):
            history.inflow[history.cells(rows)] = rows["measured_m3h"].to_numpy()
    return history


@contextmanager
def _copy_of_lake(site: Site) -> Iterator[Lake]:
    """The site is held only while it is copied, so a back-test never makes a morning late."""
    copy = site.var / "backtests" / "scratch"
    with exclusive(copy.with_suffix(".lock"), "another back-test"):
        shutil.rmtree(copy, ignore_errors=True)
        try:
            with exclusive(site.run_lock, "a run on this site"):
                if site.manifest_file.exists():
                    _copy(site.lake_folder, copy / "lake")
            with open_lake(replace(site, elsewhere=copy)) as lake:
                yield lake
        finally:
            shutil.rmtree(copy, ignore_errors=True)


def _copy(lake: Path, to: Path) -> None:
    to.mkdir(parents=True)
    with (
        closing(sqlite3.connect(lake / "manifest.sqlite")) as source,
        closing(sqlite3.connect(to / "manifest.sqlite")) as target,
    ):
        source.backup(target)
    for folder in (name for name in ("raw", NETWORK, CUSTOMERS, RESULTS) if (lake / name).exists()):
        shutil.copytree(lake / folder, to / folder, copy_function=_link)


def _link(source: str, target: str) -> None:
    """A data file is never written twice, so the copy can share it."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
