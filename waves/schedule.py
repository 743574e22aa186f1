"""The morning run as a scheduler sees it: steps that can each be retried, and the hours that bound them."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path

from waves import clock, morning
from waves.clock import Pace
from waves.delivery.sending import send_late, send_morning
from waves.engines import load_engine
from waves.errors import WavesError
from waves.ingest import ingest
from waves.lake import Days, Lake, open_lake
from waves.lake.coverage import awaited_sensors
from waves.lineage import cataloguing, keep_settings
from waves.report import report_path
from waves.runs import Attempt, Recorder, StepName
from waves.serving import publish
from waves.serving.journal import open_journal
from waves.site import Site
from waves.timeline import ONE_DAY, SECOND, Instant, instant

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Morning:
    site: Site
    day: date
    scheduler_run: str = "manual"
    """The scheduler's name for the run, by which its steps and their retries are recorded as one."""

    @classmethod
    def launched_at(cls, launch: datetime, site: Site, scheduler_run: str = "manual") -> "Morning":
        """A run is for the local day before its launch."""
        return cls(site, site.calendar.day_of(instant(launch)) - ONE_DAY, scheduler_run)

    def may_start(self) -> bool:
        """Whether the day's exports have all arrived, or it is too late to wait for them."""
        cutoff = self.site.settings.schedule.cutoff
        with ExitStack() as held, self._step("wait") as attempt:
            attempt.cause = morning.collect(self.site, repeatedly=True)
            lake = self._hold(held)
            # Only reading the files shows how far they go. None is read twice.
            ingest(lake, self.day)
            awaited = awaited_sensors(lake, self.day)
            attempt.awaited = awaited or []
            if awaited is None:
                return True
            if clock.now() < self._at(cutoff):
                log.info("Waiting until %s for the exports of %s", f"{cutoff:%H:%M}", self.day)
                attempt.outcome = "waiting"
                return False
        log.warning("The exports of %s are incomplete after %s. Going on without them.", self.day, f"{cutoff:%H:%M}")
        return True

    def ingest(self) -> None:
        with self._working("ingest") as lake:
            ingest(lake, self.day)

    def replay(self) -> int:
        schedule = self.site.settings.schedule
        # The hour is that of the day's own morning, so a backfill finds it long past and does not wait for it.
        pace = Pace(schedule.speed, None if schedule.finish_by is None else self._at(schedule.finish_by))
        with self._working("replay") as lake:
            return morning.replay(lake, morning.graph_of(lake), self.day, self.day, load_engine(schedule.engine), pace)

    def publish(self) -> None:
        with self._working("publish") as lake:
            keep_settings(lake)
            publish(lake)

    def report(self) -> Path:
        with self._working("report") as lake:
            if self.day not in Days(lake).committed():
                # The site was restored between two steps, and a report would pass for one of a day with no data.
                raise WavesError(f"{self.day} has not been replayed. Run it again: waves run --day {self.day}.")
            page = morning.report(lake, morning.graph_of(lake), self.day, self.day)
        send_morning(self.site, self.day)
        return page

    def is_delivered(self) -> bool:
        """Whether the report was written in time. If it is too late, journal and tell it, and raise WavesError."""
        hour, report = self.site.settings.schedule.deadline, report_path(self.site, self.day)
        # A report made before the day was over is not the morning's.
        if report.exists() and self._at(time()) <= report.stat().st_mtime * SECOND <= self._at(hour):
            return True
        if clock.now() < self._at(hour):
            return False
        # First, since a damaged journal may be why it is late.
        send_late(self.site, self.day)
        with open_journal(self.site) as journal:
            journal.add_missed_deadline(self.day, self._at(hour))
        raise WavesError(f"{self.site.name}: the report of {self.day} was not ready at {hour:%H:%M}.")

    @contextmanager
    def _working(self, name: StepName) -> Iterator[Lake]:
        with ExitStack() as held, self._step(name):
            yield self._hold(held)

    def _hold(self, held: ExitStack) -> Lake:
        """The lake is held past the end of the step, so that the catalog has its outcome."""
        lake = held.enter_context(open_lake(self.site))
        held.enter_context(cataloguing(lake))
        return lake

    def _step(self, name: StepName) -> AbstractContextManager[Attempt]:
        return Recorder(self.site, self.day, self.day, self.site.settings.schedule.engine, self.scheduler_run).step(
            name
        )

    def _at(self, hour: time) -> Instant:
        return self.site.calendar.at(self.day + ONE_DAY, hour)
