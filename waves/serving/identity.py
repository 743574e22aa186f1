"""Keeps an alert's id, and so its status, when the event is found again, by either layer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from waves import clock
from waves.digests import digest
from waves.serving.records import Published
from waves.timeline import DAY, HOUR, Span


def pair(
    known: Sequence[Published], found: Sequence[Published], may_be: Callable[[Published, Published], bool]
) -> list[Published | None]:
    """For each alert found on one subject, the known one that it is, if any. None is claimed twice.

    That is the one detected at the same instant, or else the nearest that it `may_be`.
    """
    by_instant = {each.alert.detected_at: each for each in sorted(known, key=lambda each: each.verdict != "retracted")}
    matches = [by_instant.pop(each.alert.detected_at, None) for each in found]
    claimed = {each.id for each in matches if each}
    choices = [
        (old.verdict == "retracted", abs(old.alert.detected_at - new.alert.detected_at), place, old.id, old)
        for place, new in enumerate(found)
        if matches[place] is None
        for old in known
        if old.id not in claimed and may_be(old, new)
    ]
    for *_, place, name, old in sorted(choices):
        if matches[place] is None and name not in claimed:
            matches[place] = old
            claimed.add(name)
    return matches


def is_same_event(known: Published, period: Span) -> bool:
    """Once an alert has had a verdict, a brief overlap is not enough.

    A real burst must not inherit the dismissal of a false one that ran up to it.
    """
    own = known.period
    shared, longer = own & period, max(own.end - own.start, period.end - period.start)
    return bool(shared) and (
        known.verdict == "provisional"
        or abs(own.start - period.start) <= DAY
        or 2 * (shared.end - shared.start) >= longer
    )


def raised(found: Published, site_name: str, is_taken: Callable[[str], bool]) -> Published:
    """Its id is short enough to read out, and longer only if an alert that has since moved holds the short form."""
    alert = found.alert
    whole = "A-" + digest(site_name, alert.subject, alert.detected_at)
    return replace(
        found,
        id=next(whole[:length] for length in range(12, len(whole)) if not is_taken(whole[:length])),
        raised_layer=found.layer,
        raised_filter=alert.filter,
        raised_at=alert.detected_at,
        recorded_at=clock.now(),
    )


def carried_on(confirmed: Published, word: Published) -> Published | None:
    """A confirmed alert with the figures and the end that the speed layer has given it since.

    The batch layer's end stands, unless the loss has stopped and come back.
    """
    old, new = confirmed.alert, word.alert
    if old.ended_at is not None and not confirmed.heard_until:
        has_come_back = new.detected_at == old.detected_at and word.paused > confirmed.paused + HOUR
        if not has_come_back:
            return None
    ended_at = new.ended_at and max(new.ended_at, old.detected_at)
    figures = {name: getattr(new, name) for name in ("flow_m3h", "volume_m3", "confidence", "evidence")}
    return replace(
        confirmed,
        alert=replace(old, ended_at=ended_at, **figures),
        seen_until=max(word.seen_until, old.detected_at),
        breached_at=word.breached_at,
        heard_until=word.heard_until,
        layer=word.layer,
    )
