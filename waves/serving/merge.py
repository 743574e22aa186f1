"""Batch supersedes speed: merges the lake's alerts into the journal, and judges the live ones of the days published."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import starmap

from waves import clock
from waves.digests import digest
from waves.ingest import trim_archive
from waves.lake import Days, Lake
from waves.locate import locate
from waves.results import Alert, evidence
from waves.serving.breaches import with_last_breaches
from waves.serving.doubts import Doubts
from waves.serving.identity import carried_on, is_same_event, pair, raised
from waves.serving.journal import Journal, open_journal
from waves.serving.news import circumstances, news_of
from waves.serving.records import LAPSED, UNFOLLOWED, Publication, Published
from waves.site import Site
from waves.timeline import ALWAYS, ONE_DAY, Instant


def merge_alerts(lake: Lake) -> None:
    """All that is slow is done before the transaction, which merges anew only what the speed layer has a word on."""
    publication = publication_of(lake)
    midnight = publication.until if publication else ALWAYS
    with open_journal(lake.site) as journal:
        news = news_of(lake, journal)
        finder, merger = _Finder(lake, news.since), _Merger(lake.site, midnight, Doubts(lake, midnight), journal)
        known = _by_subject(alerts := journal.alerts_about(news.subjects))
        found = _by_subject(finder.found(news.subjects, alerts))
        changes = {subject: merger.changes(known[subject], found[subject]) for subject in news.subjects}
        with journal.transaction():
            for subject in journal.live_subjects():
                its = journal.alerts_on(subject)
                changes[subject] = merger.changes(
                    its, found[subject] if subject in news.subjects else [*finder.found([subject], its)]
                )
            journal.save(each for some in changes.values() for each in some)
            journal.set_merged(news.commits, "" if finder.has_failed else circumstances(lake))
            if publication:
                journal.set_publication(publication)
    if publication:
        trim_archive(lake, publication.until)


def publication_of(lake: Lake) -> Publication | None:
    """A day that is run before it is over stays the speed layer's, which would otherwise be deaf until midnight."""
    days, calendar = Days(lake), lake.site.calendar
    last = days.last_whole(before=calendar.day_of(clock.now()))
    return Publication(calendar.span(last).end, digest(last, days.commit_of(last))) if last else None


@dataclass
class _Finder:
    lake: Lake
    since: Instant
    """A loss that was last seen before this keeps its pipe."""
    has_failed: bool = False
    """To use the model, which the next merge then tries again for every loss."""

    def found(self, subjects: Iterable[str], known: Iterable[Published]) -> Iterator[Published]:
        """The lake's alerts on these subjects, as yet without ids."""
        lake, days = self.lake, Days(self.lake)
        until = self._end_of(self._last) or ALWAYS
        old = (each for each in known if each.verdict == "confirmed" and each.seen_until < self.since)
        pipes = {each.alert: each.pipe for each in old}
        for each in with_last_breaches(lake, starmap(self._as_seen, days.alerts(subjects=subjects)), until):
            if each.alert in pipes:
                yield replace(each, pipe=pipes[each.alert])
            elif location := locate(lake, each.alert, self._losses, until):
                self.has_failed |= location.failed
                yield replace(each, pipe=location.pipe)
            else:
                yield each

    def _as_seen(self, alert: Alert, day: date) -> Published:
        seen_until = self._end_of(day) or ALWAYS
        # An open alert that later days do not mention was its rule's, and the rule has been removed.
        is_orphan = (
            alert.ended_at is None
            and (self._end_of(day + ONE_DAY) or ALWAYS) > self.lake.site.calendar.span(day).end
            and alert.filter not in self._failing
        )
        return Published("", replace(alert, ended_at=seen_until) if is_orphan else alert, seen_until)

    def _end_of(self, day: date) -> Instant | None:
        """How far it has been run."""
        inputs = Days(self.lake).committed(day, day).get(day)
        return (inputs.cut_at or self.lake.site.calendar.span(day).end) if inputs else None

    @cached_property
    def _last(self) -> date:
        return Days(self.lake).last() or date.min

    @cached_property
    def _failing(self) -> dict[str, str]:
        return Days(self.lake).failures(self._last)

    @cached_property
    def _losses(self) -> list[Alert]:
        """Only the search in a model needs them."""
        days = Days(self.lake)
        subjects = days.loss_subjects() if self.lake.site.settings.network else ()
        return [self._as_seen(*each).alert for each in days.alerts(subjects=subjects)]


def _by_subject(alerts: Iterable[Published]) -> dict[str, list[Published]]:
    subjects = defaultdict(list)
    for each in alerts:
        subjects[each.alert.subject].append(each)
    return subjects


@dataclass(frozen=True)
class _Merger:
    site: Site
    midnight: Instant
    doubts: Doubts
    journal: Journal

    def changes(self, known: list[Published], found: list[Published]) -> list[Published]:
        """Those of one subject's alerts that the journal must be told of. None is ever deleted."""
        matches = pair(known, found, lambda old, new: is_same_event(old, new.period))
        claimed = {old.id for old in matches if old}
        merged = [
            *(self._confirmed(old, new) for old, new in zip(matches, found, strict=True)),
            *(self._not_found(old) for old in known if old.id not in claimed),
        ]
        before = {(each, each.heard_until) for each in known}
        return [each for each in merged if (each, each.heard_until) not in before]

    def _confirmed(self, known: Published | None, found: Published) -> Published:
        day = self.site.calendar.day_of(found.alert.detected_at - 1)
        if known is None:
            return _judged(raised(found, self.site.name, self.journal.has_alert), "confirmed", day)
        if known.verdict == "provisional" and found.alert.detected_at > self.midnight:
            return known  # Its day is not over.
        origin = ("id", "raised_layer", "raised_filter", "raised_at", "recorded_at")
        merged = _judged(replace(found, **{name: getattr(known, name) for name in origin}), "confirmed", day)
        if known.verdict == "confirmed" and known.judged_on == merged.judged_on:
            merged = replace(merged, judged_at=known.judged_at)
        if known.heard_until <= self.midnight:
            return merged
        if known.verdict == "confirmed":
            return carried_on(merged, known) or merged
        # The live figures may rest on readings that have been corrected, but an alert that has ended must not reopen.
        is_over = known.alert.ended_at is not None and found.alert.ended_at is None
        return (carried_on(merged, replace(known, layer="batch")) if is_over else None) or merged

    def _not_found(self, known: Published) -> Published:
        alert = known.alert
        if known.verdict == "confirmed":
            return _judged(known, "retracted", self.site.calendar.day_of(alert.detected_at - 1))
        if known.verdict == "retracted" or alert.detected_at > self.midnight:
            return known
        version = self.doubts.version(alert)
        doubt = known.doubt if known.doubt_version == version else self.doubts.about(alert)
        if doubt is None:
            # What it claimed of the next day must not make a real event of that day its heir.
            known = replace(known, seen_until=min(known.seen_until, self.midnight))
            return _judged(known, "retracted", self.doubts.days(alert)[-1])
        if (alert.ended_at is None or known.has_lapsed) and self.midnight - known.seen_until >= UNFOLLOWED:
            figures = json.loads(doubt)
            alert, doubt = (
                replace(alert, ended_at=known.seen_until),
                evidence(figures.pop("phrases")[0], LAPSED, **figures),
            )
        return replace(known, alert=alert, doubt=doubt, doubt_version=version)


def _judged(published: Published, verdict: str, day: date) -> Published:
    settled = replace(published, verdict=verdict, layer="batch", heard_until=0, doubt=None, doubt_version=None)
    return replace(settled, judged_on=str(day), judged_at=clock.now())
