"""One alert whole, for the terminal: its columns, and all that has happened to it."""

from datetime import datetime

from waves.language import Language
from waves.serving.alerts import COLUMNS, find_case, list_cases
from waves.serving.cost import cost_of_water
from waves.serving.graphs import alert_row
from waves.serving.journal import open_journal
from waves.site import Site
from waves.timeline import Instant

Entry = tuple[datetime, str, str | None, str | None]
"""When, what, by whom, and the note."""


def dossier(site: Site, alert_id: str) -> tuple[dict[str, str], list[Entry]]:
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

    with open_journal(site) as journal:
        words, works = journal.history(case.id), journal.works()
    events: list[tuple[Instant, str, str | None, str | None]] = [
        (at, what, None, None)
        for what, at in (("began", row["started_at"]), ("detected", row["detected_at"]), ("ended", row["ended_at"]))
        if at is not None
    ]
    if (published := case.published).raised_layer == "speed" and published.recorded_at:
        first = f"detected at {say.iso(published.raised_at or case.alert.detected_at)}"
        events.append((published.recorded_at, "raised live", published.raised_filter, first))
    if published.judged_at and (published.raised_layer == "speed" or published.verdict == "retracted"):
        events.append((published.judged_at, published.verdict, f"run of {published.judged_on}", None))
    events += [(word.set_at, word.status, word.author, word.note) for word in words]
    events += [
        (each.set_at, f"{each.id} entered", each.author, each.note) for each in works if each.id == row["explained_by"]
    ]
    events += [
        (each.alert.detected_at, f"repeated as {each.id}", None, None)
        for each in cases
        if each.ruling.explained_by == case.id
    ]
    return fields, [
        (site.calendar.local(at), what, by, note) for at, what, by, note in sorted(events, key=lambda event: event[0])
    ]
