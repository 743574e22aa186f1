"""Guesses the conventions that the samples follow: their time zone, order of dates, and language."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from waves.errors import InputError
from waves.ingest import read_export
from waves.onboarding.samples import Sample, Survey, with_settings
from waves.onboarding.words import language_of
from waves.timeline import HOUR, moment

# One for each usual way to change the clocks, and each usual offset.
_ZONES = (
    *("Europe/Paris", "Europe/London", "Europe/Athens"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Australia/Sydney", "Pacific/Auckland", "America/Santiago", "Asia/Kolkata"),
)
_WITH_OFFSET = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?[-+]\d\d(?::?\d\d)?")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([-/.])(\d\d?)\2(?:20\d\d(?!\d)|(?<=[/.])\d\d(?!\d))")


@dataclass(frozen=True)
class Setting:
    value: str | None
    doubt: str | None = None
    """Why a person should confirm it."""


def guess_language(texts: Iterable[str]) -> Setting:
    if language := language_of(" ".join(texts)):
        return Setting(language, 'by the files\' words. The report can be in "en" or "fr"')
    spoken = os.environ.get("LC_ALL") or os.environ.get("LANG", "")
    return Setting("fr" if spoken.startswith("fr") else "en", 'as on this machine. The report can be in "en" or "fr"')


def guess_date_order(surveys: Iterable[Survey], glimpses: Iterable[str]) -> Setting:
    """It is set even if no sample needs it, since a file of the month's first days will."""
    dates = [(int(a), int(b)) for text in glimpses for a, _, b in _YEAR_LAST.findall(text)]
    shown = {"dmy" if a > b else "mdy" for a, b in dates if min(a, b) <= 12 < max(a, b) <= 31}
    open_files = [each for each in surveys if None not in each.days]
    if len(shown) == 1:
        return Setting(shown.pop(), "some samples show it, and others leave it open" if open_files else None)
    if not open_files:
        return Setting(None)
    days = {order: [day for each in open_files for day in each.days[order]] for order in ("dmy", "mdy")}
    spans = {order: max(each) - min(each) if each else timedelta.max for order, each in days.items()}
    order, other = sorted(spans, key=spans.__getitem__)
    begin = (
        f'The files begin on {min(days[order])}, or with "{other}" on {min(days[other])}' if all(days.values()) else ""
    )
    return Setting(order, f"the dates could have their day or their month first. {begin}".strip(". "))


def guess_zone(samples: Sequence[Sample], glimpses: Iterable[str]) -> Setting:
    """The samples were read in UTC."""
    own = _machine_zone()
    usual = list(dict.fromkeys((own, *_ZONES)))
    if zone := _by_offsets(glimpses, usual):
        return Setting(zone, "it fits the offsets in the files, as other zones may")
    if zone := next((zone for zone in usual if _follows_clock_changes(samples, zone)), None):
        return Setting(zone, "the files' clocks change as in this zone, and in others. Name your own")
    denied = (each for each in samples if any(hour in each.hours for hour in _changes(each, own, forward=True)))
    if (sample := next(denied, None)) and _bad_rows(sample, own) > sample.bad_rows:
        time = moment(min(sample.hours) * HOUR).astimezone(ZoneInfo(own))
        hours = ((time.utcoffset() or timedelta()) - (time.dst() or timedelta())) // timedelta(hours=1)
        return Setting(
            f"Etc/GMT{-hours:+}" if hours else "UTC", f"this machine is in {own}, but the files have no summer time"
        )
    return Setting(own, 'that of this machine. Use the network\'s, such as "Europe/Paris"')


def _machine_zone() -> str:
    for name in (os.environ.get("TZ", "").lstrip(":"), str(Path("/etc/localtime").resolve())):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(re.sub(r".*zoneinfo[^/]*/", "", name)).key.replace("Etc/UTC", "UTC")
    return "UTC"


def _by_offsets(glimpses: Iterable[str], usual: list[str]) -> str | None:
    stamps = {}
    for text in (text for glimpse in glimpses for text in _WITH_OFFSET.findall(glimpse)):
        with suppress(ValueError):
            # A network anywhere may export in UTC.
            if (stamp := datetime.fromisoformat(text)).utcoffset() and 2000 <= stamp.year < 2100:
                stamps[stamp.date(), stamp.utcoffset()] = stamp

    def zones() -> Iterator[str]:
        yield from usual
        yield from sorted(available_timezones(), key=lambda name: (not name.startswith("Etc/"), name))

    def fits(zone: str) -> bool:
        return all(stamp.astimezone(ZoneInfo(zone)).utcoffset() == stamp.utcoffset() for stamp in stamps.values())

    return next(filter(fits, zones()), None) if stamps else None


def _follows_clock_changes(samples: Sequence[Sample], zone: str) -> bool:
    """Whether the hours that the zone skips are missing, or else one that it repeats comes twice."""
    hours = {hour for each in samples for hour in each.hours}
    skipped = {hour for each in samples for hour in _changes(each, zone, forward=True)}
    if skipped & hours:
        return False
    if any({hour - 1, hour + 1} <= hours and {hour - 24, hour + 24} & hours for hour in skipped):
        return True
    # Read in UTC, an hour that comes twice contradicts itself.
    twice = (each for each in samples if each.bad_rows and each.hours & set(_changes(each, zone, forward=False)))
    return bool((sample := next(twice, None)) and _bad_rows(sample, zone) < sample.bad_rows)


def _changes(sample: Sample, name: str, forward: bool) -> Iterator[int]:
    """The wall-clock hours that a zone skips, or repeats, in the sample's days."""
    zone = ZoneInfo(name)

    def offset(hour: int, fold: int = 0) -> timedelta:
        return datetime.fromtimestamp(3600 * hour, UTC).replace(tzinfo=zone, fold=fold).utcoffset() or timedelta()

    for midnight in sorted({hour - hour % 24 for hour in sample.hours}):
        if offset(midnight - 1) != offset(midnight + 24):
            for hour in range(midnight, midnight + 24):
                if offset(hour) != offset(hour, 1) and (offset(hour) < offset(hour, 1)) == forward:
                    yield hour


def _bad_rows(sample: Sample, zone: str) -> float:
    try:
        with read_export(with_settings(sample.site, timezone=zone), sample.path) as preview:
            return preview.export.bad_rows
    except InputError:
        return float("inf")
