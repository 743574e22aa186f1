"""A validated site. Sensors and sectors are lists of entries, each valid for a period."""

import unicodedata
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Protocol
from zoneinfo import ZoneInfo

from waves.digests import digest
from waves.site.holidays import holidays_in, holidays_of
from waves.site.settings import Dated, SectorEntry, SensorEntry, Settings
from waves.timeline import ALWAYS, FOREVER, Calendar, Instant, Span, instant

# No day's results depend on these. A device is often named only when it is swapped, places serve the feeds,
# and the rest the balance.
_NO_RESULT = ("device", "places", "mains_km", "connections", "service_km", "pressure_m")
# Among more sectors than this, one would often fall by chance just as another bursts.
_SMALL_SITE = 20
_UNDATED = Span()


def tag_key(tag: str) -> str:
    """What is left of a name once case, spaces and Unicode form are ignored."""
    return "".join(unicodedata.normalize("NFKC", tag).casefold().replace("\0", "").split())


@dataclass(frozen=True, slots=True)
class Sensor:
    """A measuring point during one period, in which one device serves it."""

    id: str
    period: Span
    entry: SensorEntry


@dataclass(frozen=True)
class Sector:
    """A district of the network during one period, in which its boundary does not change."""

    id: str
    period: Span
    entry: SectorEntry

    @property
    def weights(self) -> dict[str, float]:
        """What each sensor's rate counts for in the net inflow. A rising tank holds back its area times the rise."""
        tanks = {sensor: -tank.area_m2 for sensor, tank in self.entry.tanks.items()}
        return dict.fromkeys(self.entry.inlets, 1.0) | dict.fromkeys(self.entry.outlets, -1.0) | tanks


class _Alert(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def sensor(self) -> str | None: ...


@dataclass(frozen=True)
class Site:
    folder: Path
    settings: Settings
    elsewhere: Path | None = None
    """Takes the place of `var/`, for a trial that must leave the site as it is."""
    is_draft: bool = False
    """Its time zone is a guess, against which no file can be checked."""
    read_from: tuple[tuple[Path, object], ...] = field(default=(), compare=False)
    """The files that it was loaded from, each with its stamp just before."""
    has_network: bool = True
    """False for a feeds' state or a pass's folder that is served by itself."""

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def inbox(self) -> Path:
        return self.folder / "inbox"

    @property
    def collected(self) -> Path:
        """Exports fetched from servers. They are read like the inbox's, by a trial too."""
        return self.folder / "var" / "collected"

    @property
    def var(self) -> Path:
        return self.elsewhere or self.folder / "var"

    @property
    def lake_folder(self) -> Path:
        return self.var / "lake"

    @property
    def manifest_file(self) -> Path:
        return self.lake_folder / "manifest.sqlite"

    @property
    def catalog_file(self) -> Path:
        return self.lake_folder / "catalog.sqlite"

    @property
    def journal_file(self) -> Path:
        return self.var / "journal.sqlite"

    @property
    def run_lock(self) -> Path:
        return self.var / "run.lock"

    @property
    def feeds_state(self) -> Path:
        return self.var / "feeds" if self.has_network else self.folder

    @property
    def passes(self) -> Path:
        return self.var / "passes" if self.has_network else self.folder

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(ZoneInfo(self.settings.timezone))

    @cached_property
    def sensors(self) -> list[Sensor]:
        listed = self.settings.sensors.items()
        return [Sensor(name, self._period(entry), entry) for name, entries in listed for entry in entries]

    @cached_property
    def sectors(self) -> list[Sector]:
        listed = self.settings.sectors.items()
        return [Sector(name, self._period(entry), entry) for name, entries in listed for entry in entries]

    @cached_property
    def sensors_by_tag(self) -> dict[str, list[Sensor]]:
        found = defaultdict(list)
        for sensor in self.sensors:
            for key in {tag_key(name) for name in (sensor.id, *sensor.entry.aliases)}:
                found[key].append(sensor)
        return dict(found)

    @cached_property
    def checked_tags(self) -> dict[tuple[str, str], tuple[tuple[str, str], str | None]]:
        """For the readers of exports, since each file names the whole fleet again: a tag's one copy, and its fault."""
        return {}

    @cached_property
    def customers(self) -> frozenset[str]:
        """The sensors that are, or once were, customers' meters."""
        return frozenset(sensor.id for sensor in self.sensors if sensor.entry.customer)

    @cached_property
    def customers_version(self) -> str:
        """Changes when the names of customers' meters do."""
        return digest(*((each.id, *each.entry.aliases) for each in self.sensors if each.id in self.customers))

    def is_customer(self, sensor: str) -> bool:
        """By its name or its pseudonym."""
        return sensor in self.customers or (sensor.startswith("customer/") and sensor not in self.settings.sensors)

    def is_personal(self, alert: _Alert) -> bool:
        """Whether it takes the right to customers' data."""
        return alert.kind == "customer_leak" or self.is_customer(alert.sensor or "")

    @cached_property
    def holidays(self) -> Container[date]:
        country = self.settings.country
        return holidays_of(country) if country else holidays_in(self.settings.timezone)

    def neighbours(self, name: str) -> set[str]:
        """Those that have ever shared a meter with it, or that either lists. On a small site, all others."""
        entries = self.settings.sectors.get(name, ())
        listed = {other for entry in entries for other in entry.neighbours}
        meters = {meter for entry in entries for meter in (*entry.inlets, *entry.outlets)}
        is_small = len(self.settings.sectors) <= _SMALL_SITE and not any(each.entry.neighbours for each in self.sectors)
        touching = (
            each for each in self.sectors if is_small or name in each.entry.neighbours or meters & set(each.weights)
        )
        return (listed | {each.id for each in touching}) - {name}

    def version(self, day: date) -> str:
        """Names the network as that day saw it. A change dated after the day leaves it as it is."""
        whole = self.calendar.span(day)
        total, dated = self._digests
        for period, content in dated:
            if seen := period & whole:
                # An entry that begins at this midnight counts as a change too: an index is cut there.
                unbroken = seen == whole and period.start < whole.start
                total += int(content if unbroken else digest(content, seen), 16)
        return digest(self.name, self.settings.timezone, total)

    @cached_property
    def _digests(self) -> tuple[int, list[tuple[Span, str]]]:
        # Digests are summed so that the undated ones, which are most, are added up once for all days.
        undated, dated = 0, []
        parts: list[Sensor | Sector] = [*self.sensors, *self.sectors]
        for part in parts:
            entry = part.entry.model_dump_json(exclude={"since", "until", *_NO_RESULT}, exclude_defaults=True)
            content = digest(part.id, entry)
            if part.period == _UNDATED:
                undated += int(content, 16)
            else:
                dated.append((part.period, content))
        return undated, dated

    def _period(self, entry: Dated) -> Span:
        if entry.since is None and entry.until is None:
            return _UNDATED
        return Span(self._instant(entry.since, ALWAYS), self._instant(entry.until, FOREVER))

    def _instant(self, when: date | None, default: Instant) -> Instant:
        # Databases write 9999-12-31 for no end, which no calendar can add a day to.
        if when and when.year == date.max.year:
            return FOREVER
        if isinstance(when, datetime):
            return instant(when if when.tzinfo else when.replace(tzinfo=self.calendar.zone))
        return default if when is None else self.calendar.midnight(when)
