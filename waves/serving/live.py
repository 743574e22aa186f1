"""The speed layer's side of the journal. Nothing here waits for the lake."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from waves.errors import WavesError
from waves.results import Alert
from waves.serving.identity import carried_on, is_same_event, pair, raised
from waves.serving.journal import open_journal
from waves.serving.records import Publication, Published
from waves.site import Site
from waves.timeline import ALWAYS, Instant, Span

__all__ = ["Fenced", "Publication", "last_publication", "record_live"]


class Fenced(WavesError):
    """Another worker has taken the filter over."""


def last_publication(site: Site) -> Publication | None:
    if not site.journal_file.exists():
        return None
    with open_journal(site) as journal:
        return journal.publication()


def record_live(site: Site, filter_name: str, token: int, alerts: Sequence[Alert], until: Instant) -> list[Published]:
    """Journal a filter's word after a step that ends at `until`, and return the alerts that are new.

    The outcome depends neither on how time is cut into steps, nor on steps that are repeated.
    """
    words: dict[str, dict[Instant, Published]] = defaultdict(dict)
    for alert in alerts:
        words[alert.subject][alert.detected_at] = _word(alert, until)
    new, changed = [], []
    with open_journal(site) as journal, journal.transaction():
        if (highest := journal.raise_fence(filter_name, token)) > token:
            raise Fenced(f"{filter_name} has passed to another worker: token {highest} has followed {token}.")
        publication = journal.publication()
        if until <= (midnight := publication.until if publication else ALWAYS):
            return []
        for subject, latest in words.items():
            told = list(latest.values())
            known = journal.alerts_on(subject, min(each.alert.started_at for each in told))
            for word, old in zip(told, pair(known, told, _may_be), strict=True):
                if old is None and not _was_over(word, midnight):
                    new.append(raised(word, site.name, journal.has_alert))
                elif old and _is_later(word, old) and (updated := _updated(old, word, midnight)):
                    changed.append(updated)
        journal.save([*changed, *new])
    return sorted(new, key=lambda each: (each.alert.detected_at, each.id))


def _word(alert: Alert, until: Instant) -> Published:
    word = Published("", alert, alert.ended_at or until, "provisional", "speed", heard_until=until)
    if alert.kind in ("pressure", "water_quality") and alert.ended_at is None:
        return replace(word, breached_at=word.figures.get("breached_at"))
    return word


def _may_be(known: Published, word: Published) -> bool:
    """Whether a replay has found the known event again, at another instant."""
    old, new = known.alert, word.alert
    # What a detector finds after it has told an alert's end is another event, as one long step would show.
    follows = old.ended_at is not None and new.detected_at > max(known.heard_until, known.seen_until)
    if old.filter != new.filter or (follows and (old.kind, old.started_at) != (new.kind, new.started_at)):
        return False
    # A replay that has not caught up has yet to tell how long the event lasts.
    return is_same_event(known, Span(new.started_at, new.ended_at or max(word.seen_until, known.seen_until)))


def _was_over(word: Published, midnight: Instant) -> bool:
    return word.alert.ended_at is not None and word.alert.ended_at <= midnight


def _is_later(word: Published, known: Published) -> bool:
    reopens = word.alert.ended_at is None and known.alert.ended_at is not None
    return word.heard_until > known.heard_until or (word.heard_until == known.heard_until and not reopens)


def _updated(known: Published, word: Published, midnight: Instant) -> Published | None:
    # An end shows only hours later, so one that lies before midnight is news for an alert that is still open.
    if _was_over(word, midnight) and known.alert.ended_at is not None:
        return None
    if known.verdict == "confirmed":
        return carried_on(known, word)
    spoken = {name: getattr(word, name) for name in ("alert", "seen_until", "breached_at", "heard_until", "layer")}
    if word.alert.detected_at > midnight:
        spoken |= dict.fromkeys(("retracted_on", "judged_on", "judged_at", "doubt", "doubt_version"))
        return replace(known, verdict="provisional", **spoken)
    return None if known.verdict == "retracted" else replace(known, **spoken)
