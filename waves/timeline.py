"""Event time: instants, spans, and a site's local days of 23, 24 or 25 hours."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

from waves.errors import InputError

Instant = int
"""Microseconds since the Unix epoch. Both engines do the same integer arithmetic on it, in any session time zone."""

MILLISECOND = 1_000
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
_UNITS = {
    spelling: length
    for length, spellings in (
        (7 * DAY, "w week weeks"),
        (DAY, "d day days"),
        (HOUR, "h hr hrs hour hours"),
        (MINUTE, "m min mins minute minutes"),
        (SECOND, "s sec secs second seconds"),
        (MILLISECOND, "ms msec millisecond milliseconds"),
    )
    for spelling in spellings.split()
}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,6})?)"
_ISO_DURATION = re.compile(rf"p(?:{_AMOUNT}w)?(?:{_AMOUNT}d)?(?:t(?:{_AMOUNT}h)?(?:{_AMOUNT}m)?(?:{_AMOUNT}s)?)?")


def instant(moment: datetime) -> Instant:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def moment(at: Instant) -> datetime:
    return _EPOCH + timedelta(microseconds=at)


def days_between(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def _as_day(given: date | str) -> date:
    # Through its text, so that a datetime, which Python counts as a date, is refused with the rest.
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise InputError(f'"{given}" is not a day. Give a date, or text such as "2024-01-15".') from None


def check_days(first: date | str, last: date | str) -> tuple[date, date]:
    first, last = _as_day(first), _as_day(last)
    if last < first:
        raise InputError(f"the range ends on {last}, before it begins on {first}. Swap --day and --to.")
    if not FIRST_DAY <= first <= last <= LAST_DAY:
        raise InputError(f"days must lie between {FIRST_DAY} and {LAST_DAY}. Check the date.")
    return first, last


def parse_duration(text: str, zero: bool = False) -> int:
    """Read "15min", "1 h 30 min" or ISO 8601's "PT15M". Months and years have no fixed length, and are refused."""
    spelt = text.strip().lower()
    parts: list[tuple[str, str]] = []
    if iso := _ISO_DURATION.fullmatch(spelt):
        parts = [(amount, unit) for amount, unit in zip(iso.groups(), "wdhms", strict=True) if amount]
    elif re.fullmatch(rf"({_AMOUNT}\s*[a-z]+\s*)+", spelt):
        parts = re.findall(rf"{_AMOUNT}\s*([a-z]+)", spelt)
    elif spelt == "0":
        parts = [("0", "s")]
    if parts and all(unit in _UNITS for _, unit in parts):
        length = int(sum(Decimal(amount) * _UNITS[unit] for amount, unit in parts))
        if length or zero:
            return length
    raise InputError(f'"{text.strip()}" is not a duration. Write it as 15min, 1h or 7d, or as PT15M, PT1H or P7D.')


def spell_duration(length: int) -> str:
    units = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))
    whole = (f"{length // unit} {name}" for unit, name in units if length and not length % unit)
    return next(whole, f"{Decimal(length) / SECOND:f} s")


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
