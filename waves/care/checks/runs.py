"""Whether the mornings run, on time, with all their rules."""

from collections.abc import Iterator

from waves.care.airflow import dag_url
from waves.care.findings import Finding, first_few
from waves.care.morning import morning_state
from waves.care.stores import last_day_run, peek_lake
from waves.filters.definitions import site_definitions
from waves.lake import Days
from waves.rdf.identifiers import Identifiers
from waves.runs import RecordedRun, morning_runs, recent_runs
from waves.site import Site


def mornings(site: Site) -> Iterator[Finding]:
    """This morning's run"""
    morning = morning_state(site)
    problem = f"The report of {morning.day} was due at {morning.deadline:%H:%M}"
    if morning.state == "never_started":
        yield Finding(
            "run_missing",
            f"The run for {morning.day} was due at {morning.due_at:%H:%M}, and has not started.",
            "Run waves run now. To have it run each morning, keep waves up running.",
        )
    elif morning.late and morning.ready_at:
        remedy = "If it happens again, move start or cutoff earlier under [schedule]."
        yield Finding("run_late", f"{problem}, and was ready at {morning.ready_at:%H:%M}.", remedy, "note")
    elif morning.late and morning.state in ("waiting", "running"):
        remedy = "Let it end. If it does not move, stop it and run waves run: what it has committed stands."
        yield Finding("run_late", f"{problem}, and its run is still at the step {morning.step}.", remedy)
    latest = {run.id: run for run in (*morning_runs(site, morning.day)[:1], *recent_runs(site, 1))}
    for run in latest.values():
        yield from _failure(site, run)


def last_run(site: Site) -> Iterator[Finding]:
    """The last run"""
    for run in recent_runs(site, 1):
        yield from _failure(site, run)


def rules(site: Site) -> Iterator[Finding]:
    """The site's rules"""
    mistakes = dict(site_definitions(site.folder, Identifiers(site.name)).failures)
    found = [Finding.of("rule", error, "Correct it, and try it with waves rules.") for error in mistakes.values()]
    if day := last_day_run(site):
        with peek_lake(site) as lake:
            failures = Days(lake).failures(day)
        found += [
            Finding("rule", f"The rule {name} did not run on {day}: {cause}", "Mend it, and run that day again.")
            for name, cause in failures.items()
            if name not in mistakes
        ]
    yield from first_few(found)


def _failure(site: Site, run: RecordedRun) -> Iterator[Finding]:
    step = run.steps[-1]
    again = f"waves run SITE --day {run.first_day}" + (f" --to {run.last_day}" if run.last_day != run.first_day else "")
    if run.scheduler_run and (page := dag_url(site)):
        again += f", or clear the task at {page}"
    if run.outcome == "failed":
        problem = f"The run for {run.last_day} failed at the step {step.name}: {step.cause}"
        yield Finding("run_failed", problem, f"Once that is mended, run {again}")
    elif run.outcome == "stopped":
        problem = f"The run for {run.last_day} was cut short at the step {step.name}, in process {step.process}."
        yield Finding("run_failed", problem, f"If nobody stopped it, check the machine's memory. Then run {again}")
