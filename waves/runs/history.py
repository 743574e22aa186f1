"""Reads the record of runs. It never waits for one."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from waves import clock
from waves.database import open_sqlite
from waves.errors import WavesError
from waves.runs.signs import is_alive
from waves.site import Site
from waves.timeline import MINUTE, Instant

StepName = Literal["wait", "collect", "ingest", "replay", "publish", "report"]
Outcome = Literal["waiting", "running", "done", "failed", "stopped"]
"""What was killed, interrupted or left by its scheduler is `stopped`."""

# Airflow starts a task within seconds of the one before, and looks for exports twice a minute.
_LONGEST_PAUSE = 15 * MINUTE


@dataclass(frozen=True)
class Step:
    name: StepName
    started_at: Instant
    ended_at: Instant | None
    outcome: Outcome
    cause: str | None
    """Why it failed, or what it went on without. It may name files and settings."""
    process: int
    number: int = 0
    """Rises with each step of any run."""


@dataclass(frozen=True)
class RecordedRun:
    id: str
    scheduler_run: str | None
    """Airflow's name for it, unless it was started by `waves run`."""
    first_day: date
    last_day: date
    author: str
    engine: str
    awaited: list[str]
    """The first of the `awaited_count` sensors whose readings had not come at the last look. None is a customer's."""
    awaited_count: int
    steps: list[Step]
    """Each try, in order. There is at least one."""

    @property
    def started_at(self) -> Instant:
        return self.steps[0].started_at

    @property
    def ended_at(self) -> Instant | None:
        return None if self.outcome in ("waiting", "running") else self.steps[-1].ended_at

    @property
    def reported_at(self) -> Instant | None:
        return next((step.ended_at for step in self.steps if (step.name, step.outcome) == ("report", "done")), None)

    @property
    def outcome(self) -> Outcome:
        """That of its last step, unless the next is still to come."""
        last = self.steps[-1]
        if last.ended_at is None or last.outcome in ("failed", "stopped") or last.name == "report":
            return last.outcome
        if clock.now() - last.ended_at > _LONGEST_PAUSE:
            return "stopped"
        return "waiting" if last.outcome == "waiting" else "running"


def record_path(site: Site) -> Path:
    return site.var / "runs.sqlite"


def recent_runs(site: Site, limit: int) -> list[RecordedRun]:
    """The one that was last at work comes first."""
    return _select(site, "SELECT * FROM runs ORDER BY active_at DESC, rowid DESC LIMIT ?", limit)


def morning_runs(site: Site, day: date) -> list[RecordedRun]:
    """Those that report on a day and were at work after its end. The one that was last at work comes first."""
    query = "SELECT * FROM runs WHERE last_day = ? AND active_at >= ? ORDER BY active_at DESC, rowid DESC"
    return _select(site, query, str(day), site.calendar.span(day).end)


def runs_since(site: Site, step: int, unfinished: Sequence[str]) -> list[RecordedRun]:
    """Those that have begun a step after the one of that number, and those named, oldest first."""
    query = """
        SELECT * FROM runs WHERE id IN (SELECT run FROM steps WHERE id > ? UNION SELECT value FROM json_each(?))
        ORDER BY rowid"""
    return _select(site, query, step, json.dumps(unfinished))


def _select(site: Site, query: str, *values: object) -> list[RecordedRun]:
    if not (path := record_path(site)).exists():
        return []
    try:
        with closing(open_sqlite(path, "runs")) as record:
            return [_run(site, record, row) for row in record.execute(query, values).fetchall()]
    except (sqlite3.Error, OSError) as error:
        raise WavesError(f"{path} cannot be read: {error}. It holds no results, and can be moved away.") from None


def _run(site: Site, record: sqlite3.Connection, row: sqlite3.Row) -> RecordedRun:
    steps = record.execute("SELECT * FROM steps WHERE run = ? ORDER BY id", (row["id"],)).fetchall()
    return RecordedRun(
        row["id"],
        row["scheduler_run"],
        date.fromisoformat(row["first_day"]),
        date.fromisoformat(row["last_day"]),
        row["author"],
        row["engine"],
        json.loads(row["awaited"]),
        row["awaited_count"],
        [_step(site, record, step) for step in steps],
    )


def _step(site: Site, record: sqlite3.Connection, row: sqlite3.Row) -> Step:
    outcome = row["outcome"]
    if outcome == "running" and not is_alive(site, row["sign"]):
        # It may have ended well since its row was read.
        row = record.execute("SELECT * FROM steps WHERE id = ?", (row["id"],)).fetchone()
        outcome = "stopped" if row["outcome"] == "running" else row["outcome"]
    elif (row["name"], outcome) == ("wait", "running"):
        outcome = "waiting"
    return Step(row["name"], row["started_at"], row["ended_at"], outcome, row["cause"], row["process"], row["id"])
