"""What an operator says of an alert: its status, its crew, or a note."""

from dataclasses import replace
from datetime import datetime

from waves import clock
from waves.errors import InputError
from waves.serving.alerts import find_case, list_cases
from waves.serving.journal import open_journal
from waves.serving.records import STATUSES, Published, Status, standing
from waves.site import Site
from waves.timeline import DAY, MINUTE, Instant, instant

LONGEST_NOTE, LONGEST_NAME = 10_000, 80
_RECENT = 14 * DAY
# The operator's watch may be ahead.
_LEEWAY = 5 * MINUTE


def set_status(site: Site, alert_id: str, status: str, note: str | None = None) -> None:
    record(site, alert_id, status=status, note=note)


def record(
    site: Site,
    alert_id: str,
    *,
    status: str | None = None,
    assignee: str | None = None,
    note: str | None = None,
    repaired_at: datetime | None = None,
) -> None:
    """All that is given, or after a mistake none of it. An empty `assignee` takes the alert back from its crew."""
    note = (note or "").strip() or None
    assignee = assignee and " ".join(assignee.split())
    _check(status, assignee, note, repaired_at)
    with open_journal(site) as journal:
        published = journal.alert(alert_id) or find_case(list_cases(site), alert_id).published
        as_of = _time_of_repair(site, published, repaired_at) if repaired_at else present_of(published)
        with journal.transaction():
            current = status or standing(journal.history(published.id)).status
            word = Status(current, None, as_of, published.alert.flow_m3h, excess=published.excess)
            words = [word] if status else []
            if assignee is not None:
                words.append(replace(word, act="assign", assignee=assignee or None))
            first, *others = words or [replace(word, act="note")]
            for each in (replace(first, note=note), *others):
                journal.add_status(published.id, each)


def present_of(published: Published) -> Instant:
    """Where history is replayed, the wall clock says nothing of when a word is given."""
    now = clock.now()
    return now if 0 <= now - published.seen_until <= _RECENT else published.seen_until


def _check(status: str | None, assignee: str | None, note: str | None, repaired_at: datetime | None) -> None:
    if status not in (None, *STATUSES):
        raise InputError(f'"{status}" is not a status. Choose among {", ".join(STATUSES)}.')
    if repaired_at and status != "repaired":
        raise InputError("a time of repair goes with the status repaired. Give that too, or leave the time out.")
    if status is None and assignee is None and note is None:
        raise InputError("the note is empty. Write something in it.")
    for what, text, most in (("note", note, LONGEST_NOTE), ("crew's name", assignee, LONGEST_NAME)):
        if text and len(text) > most:
            raise InputError(f"the {what} has {len(text):,} characters, and the most is {most:,}. Shorten it.")


def _time_of_repair(site: Site, published: Published, when: datetime) -> Instant:
    at, began = instant(when if when.tzinfo else when.replace(tzinfo=site.calendar.zone)), published.alert.started_at
    if at < began // MINUTE * MINUTE:
        onset = site.calendar.local(began).isoformat()
        raise InputError(f"the repair is dated before the alert began, at {onset}. Check its day and hour.")
    if at > max(clock.now(), published.seen_until) + _LEEWAY:
        raise InputError("the repair is dated in the future. Mark it once it is done.")
    return at
