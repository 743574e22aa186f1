"""Writes the record of a run. A record that cannot be written is told, and does not stop the run."""

import json
import logging
import os
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date

from waves import clock
from waves.author import author
from waves.database import open_sqlite, transaction
from waves.errors import WavesError, explaining_full_disk
from waves.runs.history import Outcome, StepName, record_path
from waves.runs.signs import is_alive, sign_of_life
from waves.site import Sensor, Site

log = logging.getLogger(__name__)

_NAMES_KEPT = 20
_LONGEST_CAUSE = 2000
_JOIN_RUN = """
    INSERT INTO runs (id, scheduler_run, first_day, last_day, author, engine, active_at) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET active_at = excluded.active_at, engine = excluded.engine RETURNING id"""
_LOOK_AGAIN = """
    UPDATE steps SET outcome = 'running', ended_at = NULL, process = ?, sign = ?
    WHERE id = (SELECT max(id) FROM steps WHERE run = ?) AND outcome = 'waiting' AND name = ?"""
_BEGIN = "INSERT INTO steps (process, sign, run, name, started_at, outcome) VALUES (?, ?, ?, ?, ?, 'running')"
_END = "UPDATE steps SET ended_at = ?, outcome = ?, cause = ? WHERE sign = ?"
_AWAIT = "UPDATE runs SET awaited = ?, awaited_count = ? WHERE id = (SELECT run FROM steps WHERE sign = ?)"


@dataclass
class Attempt:
    """What a step may say of itself before it ends."""

    outcome: Outcome = "done"
    cause: str | None = None
    awaited: Sequence[Sensor] | None = None


@dataclass(frozen=True)
class Recorder:
    """Recorders with the same `scheduler_run` and last day write to one run, from any process."""

    site: Site
    first_day: date
    last_day: date
    engine: str
    scheduler_run: str | None = None
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    @contextmanager
    def step(self, name: StepName) -> Iterator[Attempt]:
        attempt = Attempt()
        disk, remedy = f"the disk of {self.site.var}", "Committed days stand. Free some space, and run again."
        with sign_of_life(self.site) as sign:
            self._begin(name, sign)
            try:
                with explaining_full_disk(disk, remedy):
                    yield attempt
            except Exception as error:
                attempt.outcome, attempt.cause = "failed", _cause(error)
                raise
            except BaseException:
                attempt.outcome = "stopped"
                raise
            finally:
                self._end(attempt, sign)

    def _begin(self, name: StepName, sign: str) -> None:
        who = "airflow" if self.scheduler_run else author()
        row = self.id, self.scheduler_run, str(self.first_day), str(self.last_day), who, self.engine, clock.now()

        def begin(record: sqlite3.Connection) -> None:
            self._bury(record)
            ((run,),) = record.execute(_JOIN_RUN, row).fetchall()
            if not record.execute(_LOOK_AGAIN, (os.getpid(), sign, run, name)).rowcount:
                record.execute(_BEGIN, (os.getpid(), sign, run, name, clock.now()))

        self._write(begin)

    def _end(self, attempt: Attempt, sign: str) -> None:
        def end(record: sqlite3.Connection) -> None:
            record.execute(_END, (clock.now(), attempt.outcome, attempt.cause, sign))
            if attempt.awaited is not None:
                names = [sensor.id for sensor in attempt.awaited if not sensor.entry.customer]
                record.execute(_AWAIT, (json.dumps(names[:_NAMES_KEPT]), len(attempt.awaited), sign))

        self._write(end)

    def _bury(self, record: sqlite3.Connection) -> None:
        """Close the steps of processes that were killed."""
        for (sign,) in record.execute("SELECT sign FROM steps WHERE outcome = 'running'").fetchall():
            if not is_alive(self.site, sign):
                record.execute(_END, (None, "stopped", None, sign))
                (self.site.var / "running" / sign).unlink(missing_ok=True)

    def _write(self, change: Callable[[sqlite3.Connection], None]) -> None:
        try:
            with closing(open_sqlite(record_path(self.site), "runs")) as record, transaction(record):
                change(record)
        except (WavesError, sqlite3.Error) as error:
            log.warning("The run goes on, but is not recorded: %s", error)


def _cause(error: Exception) -> str:
    text = str(error) if isinstance(error, WavesError | OSError) else f"{type(error).__name__}: {error}"
    return text[:_LONGEST_CAUSE].encode(errors="backslashreplace").decode()
