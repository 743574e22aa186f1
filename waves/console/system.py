"""The state of the system, as the console shows it. What names files and settings is for admins only."""

from dataclasses import replace
from datetime import date, datetime

from pydantic import BaseModel, Field

from waves.access.rights import Person, Right
from waves.care.findings import Finding, Kind, Level
from waves.care.morning import MorningState, morning_state
from waves.care.rounds import Rounds
from waves.care.status import Status
from waves.errors import WavesError
from waves.report.editions import has_customers
from waves.runs import Outcome, RecordedRun, StepName, recent_runs
from waves.site import Site

# Their details may quote an export, a message or a rule.
_QUOTING: tuple[Kind, ...] = (
    "settings",
    "set_aside",
    "collect",
    "run_failed",
    "rule",
    "program",
    "speed_layer",
    "feed_source",
    "unchecked",
)
_MOST_STEPS = 30
_ADMINS = "For admins only."


class FindingRow(BaseModel):
    kind: Kind
    level: Level
    problem: str | None = Field(description=_ADMINS)
    remedy: str | None = Field(description=_ADMINS)


class System(BaseModel):
    morning: MorningState
    checking: bool = Field(description="Checks are under way. Ask again in a few seconds for their findings.")
    checked_at: datetime | None
    findings: list[FindingRow]
    status: Status | None = Field(description="As of checked_at. Addresses, paths and causes are for admins only.")


class StepRow(BaseModel):
    name: StepName
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome
    cause: str | None = Field(description=_ADMINS)


class RunRow(BaseModel):
    id: str
    first_day: date
    last_day: date
    author: str
    engine: str
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome
    steps: list[StepRow] = Field(description=f"Each try, in order: at most the last {_MOST_STEPS}.")


def sees_causes(site: Site, person: Person) -> bool:
    """Why something failed may quote a customer's data."""
    return person.may(Right.ADMINISTER) and (person.may(Right.CUSTOMERS) or not has_customers(site))


def system_of(site: Site, rounds: Rounds, person: Person) -> System:
    latest, is_admin, causes = rounds.latest(site), person.may(Right.ADMINISTER), sees_causes(site, person)
    morning = morning_state(site, causes)
    rows = [_finding(each, causes if each.kind in _QUOTING else is_admin) for each in latest.findings]
    return System(
        morning=morning,
        checking=latest.is_checking,
        checked_at=site.calendar.local(latest.at) if latest.at else None,
        findings=[row for n, row in enumerate(rows) if row.problem or row not in rows[:n]],
        status=latest.status and _status(latest.status, morning, is_admin, causes),
    )


def run_rows(site: Site, person: Person, limit: int) -> list[RunRow]:
    try:
        runs = recent_runs(site, limit)
    except WavesError:
        # It is among the findings.
        return []
    causes = sees_causes(site, person)
    return [_run(site, run, causes) for run in runs]


def _finding(finding: Finding, details: bool) -> FindingRow:
    problem, remedy = (finding.problem, finding.remedy) if details else (None, None)
    return FindingRow(kind=finding.kind, level=finding.level, problem=problem, remedy=remedy)


def _status(status: Status, morning: MorningState, is_admin: bool, causes: bool) -> Status:
    shown = status.model_copy(deep=True, update={"morning": morning})
    if not causes:
        shown.troubles = []
        shown.programs = [replace(each, last_failure=None) for each in shown.programs]
    if not is_admin:
        shown.programs = [replace(each, address=None, log=None) for each in shown.programs]
        if shown.report:
            shown.report.path = None
        if shown.speed_layer:
            shown.speed_layer.trouble = None
    return shown


def _run(site: Site, run: RecordedRun, causes: bool) -> RunRow:
    local = site.calendar.local
    steps = [
        StepRow(
            name=step.name,
            started_at=local(step.started_at),
            ended_at=local(step.ended_at) if step.ended_at else None,
            outcome=step.outcome,
            cause=step.cause if causes else None,
        )
        for step in run.steps[-_MOST_STEPS:]
    ]
    return RunRow(
        id=run.id,
        first_day=run.first_day,
        last_day=run.last_day,
        author=run.author,
        engine=run.engine,
        started_at=local(run.started_at),
        ended_at=local(run.ended_at) if run.ended_at else None,
        outcome=run.outcome,
        steps=steps,
    )
