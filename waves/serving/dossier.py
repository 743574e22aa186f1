"""One alert whole: its columns, and all that has happened to it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from waves.lake.store import read_lake
from waves.language import Language
from waves.serving.alerts import COLUMNS, find_case, list_cases
from waves.serving.cost import cost_of_water
from waves.serving.graphs import alert_row
from waves.serving.journal import Journal, open_journal
from waves.serving.records import Published, Status
from waves.serving.savings import is_repaired_loss, saving_of
from waves.serving.triage import Case
from waves.site import Site
from waves.timeline import Instant

Entry = tuple[datetime, str, str | None, str | None]
"""When, what, by whom, and the note."""

_IN_THE_TERMINAL = {
    "raised_live": "raised live",
    "assigned": "assigned to {about}",
    "work": "{about} entered",
    "repeated": "repeated as {about}",
}


@dataclass(frozen=True)
class Event:
    at: Instant
    what: str
    by: str | None = None
    note: str | None = None
    about: str | None = None
    """A crew, the id of a work or of a repeat, the filter that raised the alert, or the day whose run judged it."""
    dated: Instant | None = None
    """The event time of a live detection or of a repair. `at` is then when that was recorded."""


def history_of(journal: Journal, case: Case, alike: Iterable[Case]) -> list[Event]:
    """Oldest first. `alike` has the alerts on its subject, among which are its repeats."""
    works = (
        [each for each in journal.works() if each.id == case.ruling.explained_by] if case.ruling.explained_by else []
    )
    events = [
        *_own_events(case.published),
        *map(_told, journal.history(case.id)),
        *(Event(work.set_at, "work", work.author, work.note, work.id) for work in works),
        *(
            Event(each.alert.detected_at, "repeated", about=each.id)
            for each in alike
            if each.ruling.explained_by == case.id
        ),
    ]
    return sorted(events, key=lambda event: event.at)


def _own_events(published: Published) -> Iterator[Event]:
    alert, is_live = published.alert, published.raised_layer == "speed"
    times = ("began", alert.started_at), ("detected", alert.detected_at), ("ended", alert.ended_at)
    yield from (Event(at, what) for what, at in times if at is not None)
    if is_live and published.recorded_at:
        first = published.raised_at or alert.detected_at
        yield Event(published.recorded_at, "raised_live", about=published.raised_filter, dated=first)
    if published.judged_at and (is_live or published.verdict == "retracted"):
        yield Event(published.judged_at, published.verdict, about=published.judged_on)


def _told(word: Status) -> Event:
    what = {"status": word.status, "note": "noted", "assign": "assigned" if word.assignee else "unassigned"}[word.act]
    return Event(word.set_at, what, word.author, word.note, word.assignee, word.as_of if what == "repaired" else None)


def dossier(site: Site, alert_id: str) -> tuple[dict[str, str], list[Entry]]:
    """For the terminal."""
    cases, say = list_cases(site), Language(site.settings.language, site.calendar)
    case = find_case(cases, alert_id)
    row, cost = alert_row(site, case, say), cost_of_water(site)
    fields = {
        name: say.iso(value)
        if name.endswith("_at")
        else f"{value:.{2 if abs(value) >= 0.1 else 4}f}"
        if isinstance(value, float)
        else value
        for name in (*COLUMNS, "filter")
        if (value := row[name]) is not None
    }
    if "cost_per_day" in fields:
        assumed = "" if site.settings.cost else ", which is assumed: set [cost] in site.toml"
        fields["cost_per_day"] += f" {cost.currency}, at {cost.per_m3:g} a cubic metre{assumed}"
    fields["needs_action"] = "yes" if case.needs_action else "no"
    if is_repaired_loss(case):
        fields |= _repair(site, case, cases, say)
    with open_journal(site) as journal:
        return fields, [_entry(site, event, say) for event in history_of(journal, case, cases)]


def _repair(site: Site, case: Case, cases: Iterable[Case], say: Language) -> dict[str, str]:
    with read_lake(site) as lake:
        saving = saving_of(lake, case, (each for each in cases if each.alert.sector == case.alert.sector))
    assert saving
    fields = {"repaired_at": say.iso(case.status.as_of), "repair": f"{saving.verdict(say)} {saving.method(say)}"}
    return fields | ({} if saving.volume_m3 is None else {"saved_m3": f"{saving.volume_m3:.0f}"})


def _entry(site: Site, event: Event, say: Language) -> Entry:
    what = _IN_THE_TERMINAL.get(event.what, event.what).format(about=event.about)
    by, note = event.by, event.note
    if event.what == "raised_live" and event.dated:
        by, note = event.about, f"detected at {say.iso(event.dated)}"
    elif event.what in ("confirmed", "retracted"):
        by = f"run of {event.about}"
    return site.calendar.local(event.at), what, by, note
