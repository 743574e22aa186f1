"""Commands that tell what is running, what is wrong, and how to mend it. They change nothing."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from waves.cli.conventions import TextOrJson, UnheldSite, print_json
from waves.text import printable

if TYPE_CHECKING:
    from waves.care.morning import MorningState
    from waves.care.status import Status


def status(site: UnheldSite, format: TextOrJson = "text") -> None:
    """Tell what is running, how this morning's run stands, and what was last published and sent."""
    from waves.care.status import status_of
    from waves.care.stores import site_at_any_cost

    found = status_of(*site_at_any_cost(site))
    if format == "json":
        print_json(found.model_dump(mode="json"))
        return
    lines = list(_lines(found))
    width = max(len(label) for label, _ in lines)
    for label, text in lines:
        print(f"{label:{width}}  {printable(text)}".rstrip())


def doctor(site: UnheldSite, format: TextOrJson = "text") -> None:
    """Tell what is wrong, and how to mend it. The exit code is 1 if there is a fault."""
    from waves.care.doctor import diagnose

    findings = diagnose(site)
    faults = sum(each.level == "fault" for each in findings)
    if format == "json":
        print_json([asdict(each) for each in findings])
    else:
        for each in findings:
            print(f"{each.level.upper():5}  {printable(each.problem)}\n       {printable(each.remedy)}\n")
        print(f"{faults} fault{'s' * (faults > 1)}." if faults else "Nothing is wrong.")
    raise typer.Exit(bool(faults))


def _lines(found: "Status") -> Iterator[tuple[str, str]]:
    yield "Site", found.site
    yield "waves up", "running" if found.up else "not running"
    for each in found.programs:
        log = f"see {each.log}" if each.state != "running" else None
        yield f"  {each.name}", "  ".join(filter(None, (each.state, each.address, log)))
    if layer := found.speed_layer:
        unread = None if layer.unread is None else f"{layer.unread:,} messages unread"
        reached = f"all filters at {layer.reached.isoformat(timespec='minutes')}" if layer.reached else None
        yield "Speed layer", ", ".join(filter(None, (layer.trouble or layer.state, unread, reached)))
    if airflow := found.airflow:
        yield "Airflow", f"{airflow.state}  {airflow.url or ''}"
    if found.morning:
        yield "This morning", _morning(found.morning)
    if found.published_day or not found.troubles:
        yield "Published", f"up to {found.published_day}" if found.published_day else "nothing yet"
    yield "Last report", str(found.report.path) if found.report else "none yet"
    if outbox := found.outbox:
        last = (
            f"last sent {outbox.last_sent_at.isoformat(timespec='minutes')}"
            if outbox.last_sent_at
            else "nothing sent yet"
        )
        counts = f"{outbox.pending:,} waiting, {outbox.failed:,} failed, {last}"
        yield "Outbox", counts if outbox.recipients or outbox.pending else "no recipients"
    if feeds := found.feeds:
        counts = f"{feeds.sources:,} source{'s' * (feeds.sources != 1)}, {feeds.failing:,} failing"
        yield "Feeds", f"{'running' if feeds.running else 'not running'}, {counts}"
    for trouble in found.troubles:
        yield "Unreadable", trouble


def _morning(morning: "MorningState") -> str:
    names = ", ".join(morning.awaited[:5] + ["…"] * (morning.awaited_count > len(morning.awaited[:5])))
    said = {
        "not_due": f"due at {morning.due_at:%H:%M}",
        "never_started": f"due at {morning.due_at:%H:%M}, and not started",
        "waiting": f"waiting until {morning.cutoff:%H:%M} for {names or 'exports'}",
        "running": f"running {morning.step}",
        "done": f"done at {morning.ready_at or morning.due_at:%H:%M}",
        "failed": f"failed at {morning.step}",
        "stopped": f"cut short at {morning.step}",
    }[morning.state]
    said += ", but nothing seems to schedule it" * (morning.state == "not_due" and not morning.scheduled)
    return said + ", late" * morning.late + (f": {morning.cause}" if morning.cause else "")
