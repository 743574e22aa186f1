"""Posts urgent alerts, and their retractions.

They are read from the journal, and not handed over by the layer that raised them. So a worker waits for nothing, and
its death loses nothing: what the journal has and the outbox lacks is posted by the next look, from any process.
"""

from collections.abc import Sequence
from dataclasses import replace

from waves import clock
from waves.delivery.notices import Entry, Notice
from waves.delivery.outbox import Outbox
from waves.delivery.readers import Reader, readers_of
from waves.delivery.reports import is_recent
from waves.delivery.wording import MOST_ENTRIES, entry_of, fields_of, flow_of, footer_of
from waves.report.titles import title_of
from waves.serving.journal import open_journal
from waves.serving.records import Publication, Published
from waves.serving.triage import Case, triage
from waves.site import Site
from waves.timeline import DAY, HOUR, MINUTE

# Against a storm: past so many messages within the hour, a recipient gets one digest in each pause.
IN_AN_HOUR, PAUSE = 5, 10 * MINUTE
# Long enough for a weekend's outage.
_LOOK_BACK = 3 * DAY


def post_urgent(outbox: Outbox, site: Site) -> None:
    readers = readers_of(site, "urgent")
    if not readers or not site.journal_file.exists():
        return
    cases, fresh = _lately(site, {kind for reader in readers for kind in reader.wishes.urgent_kinds})
    for reader in readers:
        # The first look takes no lock, since it seldom finds anything.
        if any(_untold(outbox, reader, cases, fresh).values()):
            with outbox.transaction():
                for news, some in _untold(outbox, reader, cases, fresh).items():
                    _post(outbox, reader, news, some)


def _lately(site: Site, kinds: set[str]) -> tuple[list[Case], set[str]]:
    """By rank, the alerts that were lately raised or judged, and the ids of those that are fresh."""
    since = clock.now() - _LOOK_BACK
    with open_journal(site) as journal:
        lately, publication = journal.open_or_retracted(since), journal.publication()
        fresh = {each.id for each in lately if each.alert.kind in kinds and _is_fresh(site, each, publication, since)}
        wanted = [each for each in lately if each.verdict == "retracted" or each.alert.kind in kinds]
        if not wanted:
            return [], fresh
        # A dismissal reaches forward, so each is judged with its subject's past.
        subjects, ids = {each.alert.subject for each in wanted}, {each.id for each in wanted}
        alerts = [each for subject in subjects for each in journal.alerts_on(subject)]
        cases = triage(alerts, journal.statuses_of(alerts), journal.works())
    return sorted((case for case in cases if case.id in ids), key=lambda case: case.rank), fresh


def _is_fresh(site: Site, published: Published, publication: Publication | None, since: int) -> bool:
    """What a run finds in the days that it catches up on, or in history, is for the report to tell."""
    if published.raised_layer == "speed":
        return (published.recorded_at or 0) >= since
    day = site.calendar.day_of(published.alert.detected_at - 1)
    return publication is not None and publication.until == site.calendar.span(day).end and is_recent(site, day)


def _untold(outbox: Outbox, reader: Reader, cases: Sequence[Case], fresh: set[str]) -> dict[str, list[Case]]:
    untold: dict[str, list[Case]] = {"raised": [], "retracted": [], "restored": []}
    for case in cases:
        if (news := _news_of(outbox, reader, case, case.id in fresh)) and not outbox.state_of(
            reader.key(news, case.id)
        ):
            untold[news].append(case)
    return untold


def _news_of(outbox: Outbox, reader: Reader, case: Case, is_fresh: bool) -> str | None:
    if outbox.state_of(reader.key("raised", case.id)) not in ("pending", "sent"):
        is_urgent = is_fresh and case.alert.kind in reader.wishes.urgent_kinds
        return "raised" if is_urgent and case.needs_action and reader.wants(case.alert) else None
    if not reader.wishes.customers and reader.site.is_personal(case.alert):
        return None
    if case.published.verdict == "retracted":
        return "retracted"
    return "restored" if case.needs_action and outbox.state_of(reader.key("retracted", case.id)) else None


def _post(outbox: Outbox, reader: Reader, news: str, cases: list[Case]) -> None:
    """One message each while the hour's allowance lasts. What is held back is found again by a later look."""
    topic, now = "retraction" if news == "retracted" else "urgent", clock.now()
    earlier = outbox.queued_times(reader.wishes.address, topic, now - HOUR)
    if not cases or (len(earlier) >= IN_AN_HOUR and now - earlier[-1] < PAUSE):
        return
    for some in [[case] for case in cases] if len(earlier) + len(cases) <= IN_AN_HOUR else [cases]:
        earlier.append(now)
        notice = _notice(reader, news, some)
        if len(earlier) >= IN_AN_HOUR and topic == "urgent":
            notice = replace(notice, cautions=[*notice.cautions, reader.say("delivery_storm", n=PAUSE // MINUTE)])
        reader.post(outbox, topic, [reader.key(news, case.id) for case in some], notice)


def _notice(reader: Reader, news: str, cases: list[Case]) -> Notice:
    site, say, first = reader.site, reader.say, cases[0].alert
    title = ", ".join(filter(None, [title_of(first, say), "" if news == "retracted" else flow_of(first, say)]))
    headline = say(f"delivery_{news}", n=len(cases), title=title)
    paragraphs = [say(f"delivery_{news}_detail", n=len(cases))] if news != "raised" else []
    if news == "raised" and any(case.published.verdict == "provisional" for case in cases):
        paragraphs.append(say("delivery_provisional"))
    if len(cases) > MOST_ENTRIES:
        paragraphs.append(say("delivery_first_of", n=MOST_ENTRIES))
    return Notice(
        f"alert.{news}",
        say.code,
        say("delivery_subject", site=site.name, headline=headline),
        site.name,
        headline,
        "calm" if news == "retracted" else "alarm",
        paragraphs,
        [_entry(reader, case) for case in cases[:MOST_ENTRIES]],
        link=Entry(say("delivery_open_console"), reader.url()),
        footer=footer_of(reader, [case.alert for case in cases]),
        data={
            "site": site.name,
            "alerts": [
                fields_of(reader, case.id, case.alert, case.published.pipe, case.published.verdict) for case in cases
            ],
        },
        is_confidential=len(cases) == 1 and site.is_personal(first),
    )


def _entry(reader: Reader, case: Case) -> Entry:
    entry, why = entry_of(reader, case.id, case.alert, case.published.pipe), case.ruling.why
    if case.published.verdict == "retracted":
        return replace(entry, lines=entry.lines[:1])
    return replace(entry, lines=[*entry.lines, reader.say.evidence(why)]) if why else entry
