"""Tells people that there is no report at the deadline, and why."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

from waves import clock
from waves.delivery.notices import Entry, Notice
from waves.delivery.outbox import Outbox
from waves.delivery.readers import Reader, readers_of
from waves.delivery.reports import is_recent
from waves.delivery.wording import footer_of, listed
from waves.errors import WavesError
from waves.report import report_days, report_summary
from waves.runs import RecordedRun, Step, morning_runs
from waves.site import Site
from waves.timeline import ONE_DAY, Instant

_LONGEST_CAUSE = 600
_REPORTS_LOOKED_AT = 7
# A report written later than this after its day replayed history.
_IN_SERVICE = timedelta(days=2)


def post_late(outbox: Outbox, site: Site, day: date, airflow: Callable[[], str] = lambda: "healthy") -> None:
    """To each who has not been told. `airflow` gives the scheduler's state, and is called only if it is needed."""
    deadline = site.calendar.at(day + ONE_DAY, site.settings.schedule.deadline)
    if clock.now() < deadline or not is_recent(site, day):
        return
    readers = [each for each in readers_of(site, "late") if not outbox.state_of(each.key("late", day))]
    if not readers or _has_report(site, day):
        return
    runs: list[RecordedRun] = []
    with suppress(WavesError):
        runs = morning_runs(site, day)
    if not _was_expected(site, day, deadline, runs):
        return
    run = next(iter(runs), None)
    scheduler = airflow() if run is None or run.scheduler_run else None
    with outbox.transaction():
        # Airflow may have been slow to answer, and this notice must not follow the report.
        for reader in () if _has_report(site, day) else readers:
            reader.post(outbox, "late", [reader.key("late", day)], _notice(reader, day, deadline, run, scheduler))


def _has_report(site: Site, day: date) -> bool:
    summary = report_summary(site, day)
    return summary is not None and summary.written_at >= site.calendar.span(day).end


def _was_expected(site: Site, day: date, deadline: Instant, runs: list[RecordedRun]) -> bool:
    """Not on a site that was set up after the deadline, nor on one that has only replayed history."""
    if any(run.started_at <= deadline or (run.scheduler_run and _failure(run)) for run in runs):
        return True
    earlier = [each for each in report_days(site) if each < day][:_REPORTS_LOOKED_AT]
    return any(
        summary.written_at <= min(deadline, site.calendar.span(summary.day + _IN_SERVICE).end)
        for each in earlier
        if (summary := report_summary(site, each))
    )


def _failure(run: RecordedRun) -> Step | None:
    """The last failure of the step that the run has not got past."""
    last = run.steps[-1]
    tries = (step for step in reversed(run.steps) if step.name == last.name and step.outcome == "failed")
    return None if last.outcome == "done" else next(tries, None)


def _notice(reader: Reader, day: date, deadline: Instant, run: RecordedRun | None, scheduler: str | None) -> Notice:
    site, say = reader.site, reader.say
    reason, sentences = _why(reader, run)
    if scheduler and (run is None or scheduler in ("unreachable", "unhealthy")):
        sentences.append(say(f"delivery_airflow_{scheduler}"))
    headline = say("delivery_late", hour=say.hour(deadline))
    return Notice(
        "report.late",
        say.code,
        say("delivery_report_subject", site=site.name, day=say.short_day(day), headline=headline),
        f"{site.name} · {say('title')} · {say.long_day(day)}",
        headline,
        "caution",
        [*sentences, say("delivery_late_meaning")],
        link=Entry(say("delivery_open_system"), reader.url("system")),
        footer=footer_of(reader)[-1:],
        data={
            "site": site.name,
            "day": day,
            "deadline": say.iso(deadline),
            "reason": reason,
            "step": run.steps[-1].name if run else None,
            "airflow": scheduler,
            "detail": " ".join(sentences),
            "url": reader.url("system"),
        },
    )


def _why(reader: Reader, run: RecordedRun | None) -> tuple[str, list[str]]:
    say, site = reader.say, reader.site
    if run is None:
        return "never_started", [say("delivery_never_started", hour=f"{site.settings.schedule.start:%H:%M}")]
    failure, step = _failure(run), run.steps[-1]
    reason = "failed" if failure else run.outcome
    values = {"step": say(f"delivery_step_{step.name}"), "hour": say.hour((failure or step).started_at)}
    sentences = [say(f"delivery_run_{'running' if reason == 'done' else reason}", **values)]
    if failure and failure.cause:
        # A cause may quote an export.
        is_shown = reader.wishes.customers or not site.customers or failure.name in ("replay", "publish", "report")
        cause = failure.cause[:_LONGEST_CAUSE]
        sentences.append(say("delivery_cause", cause=cause) if is_shown else say("delivery_cause_withheld"))
    if failure and run.outcome == "running":
        sentences.append(say("delivery_tried_again"))
    if run.awaited_count:
        names = f" ({listed(run.awaited, say, run.awaited_count)})" if run.awaited else ""
        sentences.append(say("delivery_exports_missing", n=run.awaited_count, names=names))
    return reason, sentences
