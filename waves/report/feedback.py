"""The sensors that rules had excluded during a day, and those that they exclude or readmit at its end."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from waves.serving.journal import Journal
from waves.timeline import Calendar, Instant


@dataclass(frozen=True)
class Note:
    id: str
    action: str
    name: str
    reason: str
    at: Instant


def feedback_of_day(journal: Journal, day: date, calendar: Calendar) -> list[Note]:
    midnight, changes = calendar.span(day).end, {change.id: change for change in journal.changes()}
    notes = []
    for change in changes.values():
        exclusion = change.exclusion
        if change.action != "exclude" or change.undone or exclusion.since > midnight:
            continue
        readmission = changes.get(exclusion.id("readmit"))
        is_kept = readmission is not None and readmission.undone and not readmission.withdrawn
        if is_kept or (not change.withdrawn and midnight <= exclusion.until):
            shown = readmission if readmission and not is_kept and exclusion.until == midnight else change
            notes.append(Note(shown.id, shown.action, unquote(exclusion.sensor), exclusion.reason, shown.at))
    return sorted(notes, key=lambda note: (-note.at, note.name))
