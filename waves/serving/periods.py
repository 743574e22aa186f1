"""Reads the times that an operator types."""

import re
from datetime import date, datetime, time

from waves.errors import InputError
from waves.timeline import FIRST_DAY, LAST_DAY, ONE_DAY, Calendar, Instant, Span, instant

_WHEN = re.compile(r"(\d{4}-\d\d-\d\d)?(?:(?:^|T| +)(\d{1,2})[:h](\d\d)?(:\d\d)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?")


def read_start(calendar: Calendar, text: str) -> Instant:
    return min(_instants(calendar, text, "the start", None))


def read_end(calendar: Calendar, text: str, start: Instant) -> Instant:
    if (end := max(_instants(calendar, text, "the end", start))) <= start:
        raise InputError(f'the end, "{text}", is not after the start, {calendar.local(start):%Y-%m-%d %H:%M}.')
    return end


def read_period(calendar: Calendar, since: str, until: str) -> Span:
    """An hour that the clocks repeat or skip is taken so that the period is the longer."""
    start = read_start(calendar, since)
    return Span(start, read_end(calendar, until, start))


def _instants(calendar: Calendar, text: str, what: str, start: Instant | None) -> list[Instant]:
    """An end, which is given its `start`, may be a whole day, or an hour alone: the next such."""
    try:
        day_text, hour, minute, second, offset = found.groups() if (found := _WHEN.fullmatch(text.strip())) else ()
        day = calendar.day_of(start) if start and hour and not day_text else date.fromisoformat(day_text or "")
        if not FIRST_DAY <= day <= LAST_DAY:
            raise InputError(f"{what} must lie between {FIRST_DAY} and {LAST_DAY}. Check the date.")
        if not hour or (hour, minute or "00", second, offset) == ("24", "00", None, None):
            return [calendar.midnight(day + ONE_DAY if hour or start else day)]
        clock = time.fromisoformat(f"{hour:0>2}:{minute or '00'}{second or ''}{offset or ''}")
    except ValueError:
        raise InputError(f'{what} takes a time such as "2024-01-15 09:00", or a date, not "{text}".') from None
    if start and not day_text and clock.replace(tzinfo=None) < calendar.local(start).time():
        day += ONE_DAY
    local = datetime.combine(day, clock, clock.tzinfo or calendar.zone)
    return [instant(local.replace(fold=fold)) for fold in (0, 1)]
