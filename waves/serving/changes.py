"""Journals what feedback has changed in the knowledge base, and lets an operator take a change back."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import pyarrow as pa

from waves.errors import InputError
from waves.filters.feedback import Change, Exclusion, as_facts, in_force
from waves.lake import Days, Lake
from waves.rdf.identifiers import Identifiers
from waves.rdf.network import Fact
from waves.results import END, EXCLUSIONS
from waves.serving.journal import open_journal
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import FOREVER, ONE_DAY


def journal_changes(lake: Lake) -> None:
    found = {change.id: change for change in _changes_in(lake)}
    with open_journal(lake.site) as journal:
        known = [replace(change, undone=False) for change in journal.changes()]
        gone = (replace(change, withdrawn=True) for change in known if change.id not in found)
        journal.save_changes({*found.values(), *gone} - set(known))


def _changes_in(lake: Lake) -> Iterator[Change]:
    """The lake has the exclusions that stood at each midnight. One ends at the first midnight that lacks it."""
    days, calendar = Days(lake), lake.site.calendar
    if not (last := days.last_whole(before=date.max)):
        return
    latest: dict[tuple[str, str, int], tuple[str, int]] = {}
    for part in days.results(EXCLUSIONS, calendar.span(days.first() or last, last)):
        for row, midnight in zip(part.to_pylist(), part[END].cast(pa.int64()).to_pylist(), strict=True):
            latest[row["rule"], row["sensor"], row["since"]] = row["reason"], midnight
    for (rule, sensor, since), (reason, midnight) in latest.items():
        day = calendar.day_of(midnight)
        is_whole = days.last_whole(before=day + ONE_DAY) == day
        exclusion = Exclusion(rule, sensor, reason, since, calendar.span(day).end if is_whole else FOREVER)
        yield Change("exclude", exclusion)
        if exclusion.until < FOREVER:
            yield Change("readmit", exclusion)


def list_changes(site: Site) -> list[Change]:
    if not site.journal_file.exists():
        return []
    with open_journal(site) as journal:
        return journal.changes()


def undone_changes(site: Site) -> list[Change]:
    return [change for change in list_changes(site) if change.undone]


def fed_back(site: Site) -> list[Fact]:
    """What feedback has added to the knowledge base, up to the last publication."""
    changes = list_changes(site)
    made = (change.exclusion for change in changes if change.action == "exclude" and not change.withdrawn)
    return as_facts(
        in_force(made, (change for change in changes if change.undone and not change.withdrawn)), Identifiers(site.name)
    )


def set_undone(site: Site, change_id: str, undone: bool) -> Change:
    known = {change.id.lower(): change for change in list_changes(site)}
    if change_id.lower() not in known:
        hint = did_you_mean(change_id, [each.id for each in known.values()]) or " waves rules changes lists them."
        raise InputError(f'there is no change "{change_id}".{hint}')
    with open_journal(site) as journal:
        journal.add_undo(known[change_id.lower()].id, undone)
    return known[change_id.lower()]
