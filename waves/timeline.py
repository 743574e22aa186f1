"""Event time: instants, spans, and a site's local days of 23, 24 or 25 hours."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa

from waves.errors import InputError

Instant = int
"""Microseconds since the Unix epoch. Both engines do the same integer arithmetic on it, in any session time zone."""

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
ALWAYS: Instant = -(2**62)
FOREVER: Instant = 2**62
TIMESTAMP = pa.timestamp("us", "UTC")
ONE_DAY = timedelta(days=1)

# What the 41 bits of time in an event's identifier can hold.
FIRST_DAY = date(2000, 1, 2)
LAST_DAY = date(2068, 12, 31)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY}


def instant(moment: datetime) -> Instant:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment(at: Instant) -> datetime:
    return _EPOCH + timedelta(microseconds=at)


def days_between(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def parse_duration(text: str) -> int:
    match = re.fullmatch(r"(\d{1,6})\s*([a-z]+)", text.strip().lower())
    if not match or match[2] not in _UNITS or not int(match[1]):
        raise InputError(f'"{text}" is not a duration. Write it as 15min, 1h or 7d.')
    return int(match[1]) * _UNITS[match[2]]


@dataclass(frozen=True)
class Span:
    """Readings belong to it in [start, end); windows belong to it if they end in (start, end]."""

    start: Instant = ALWAYS
    end: Instant = FOREVER

    def __bool__(self) -> bool:
        return self.start < self.end

    def __and__(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo

    def at(self, day: date, time_of_day: time) -> Instant:
        return instant(datetime.combine(day, time_of_day, self.zone))

    def midnight(self, day: date) -> Instant:
        """The day's first instant, which is 01:00 where the clocks skip midnight."""
        return self.at(day, time())

    def span(self, first: date, last: date | None = None) -> Span:
        return Span(self.midnight(first), self.midnight((last or first) + ONE_DAY))

    def local(self, at: Instant) -> datetime:
        return moment(at).astimezone(self.zone)

    def day_of(self, at: Instant) -> date:
        return self.local(at).date()

    def midnights(self, span: Span) -> list[Instant]:
        """Those in (start, end]."""
        return [self.midnight(day) for day in days_between(self.day_of(span.start) + ONE_DAY, self.day_of(span.end))]
