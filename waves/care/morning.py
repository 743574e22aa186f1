"""How this morning's run stands. It costs two small queries, so that each view of Today can ask."""

from contextlib import suppress
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from waves import clock
from waves.care.airflow import dag_url
from waves.errors import WavesError
from waves.report import report_path
from waves.runs import Outcome, RecordedRun, StepName, morning_runs, recent_runs
from waves.site import Site
from waves.timeline import MINUTE, ONE_DAY, Instant

# The time that a scheduler may take to begin.
_GRACE = 10 * MINUTE


class MorningState(BaseModel):
    day: date = Field(description="The day that this morning's run is for: yesterday.")
    state: Outcome | Literal["not_due", "never_started"]
    step: StepName | None = Field(description="The step that is running, or at which the run ended.")
    due_at: datetime
    cutoff: datetime
    deadline: datetime
    started_at: datetime | None
    ready_at: datetime | None = Field(description="When the report was first written.")
    late: bool = Field(description="There was no report at the deadline.")
    awaited: list[str] = Field(description="The first of the sensors whose readings had not come.")
    awaited_count: int
    cause: str | None = Field(description="Why it failed. For admins only.")
    airflow_url: str | None
    scheduled: bool = Field(description="An Airflow is known or made the last run, or something ran the last morning.")


def morning_state(site: Site, details: bool = False) -> MorningState:
    """A failure's cause may name files and settings, and is given only with `details`."""
    calendar, schedule, now = site.calendar, site.settings.schedule, clock.now()
    today = calendar.day_of(now)
    due_at, cutoff, deadline = (calendar.at(today, at) for at in (schedule.start, schedule.cutoff, schedule.deadline))
    day = today - ONE_DAY
    runs: list[RecordedRun] = []
    url, is_habit = dag_url(site), False
    # The doctor tells of a damaged record. The report's file still shows whether the morning is done.
    with suppress(WavesError):
        runs = morning_runs(site, day)
        is_habit = bool(runs) or any(
            each.scheduler_run or each.last_day >= day - ONE_DAY for each in recent_runs(site, 1)
        )
    run, ready_at = next(iter(runs), None), _ready_at(site, day, runs)
    return MorningState(
        day=day,
        state=run.outcome if run else "done" if ready_at else "not_due" if now < due_at + _GRACE else "never_started",
        step=run.steps[-1].name if run else None,
        due_at=calendar.local(due_at),
        cutoff=calendar.local(cutoff),
        deadline=calendar.local(deadline),
        started_at=calendar.local(run.started_at) if run else None,
        ready_at=calendar.local(ready_at) if ready_at else None,
        late=(ready_at or now) > deadline,
        awaited=run.awaited if run else [],
        awaited_count=run.awaited_count if run else 0,
        cause=run.steps[-1].cause if run and details else None,
        airflow_url=url,
        scheduled=bool(url) or is_habit,
    )


def _ready_at(site: Site, day: date, runs: list[RecordedRun]) -> Instant | None:
    times = [run.reported_at for run in runs if run.reported_at]
    with suppress(OSError):
        times.append(report_path(site, day).stat().st_mtime_ns // 1000)
    # A report made before the day was over is not the morning's.
    return min((at for at in times if at >= site.calendar.span(day).end), default=None)
