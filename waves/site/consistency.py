"""Checks that the parts of a site agree with each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from waves.site.model import Sector, Sensor, Site
from waves.text import did_you_mean

KeyPath = tuple[str | int, ...]
Mistake = tuple[KeyPath, str]


def mistakes(site: Site) -> Iterator[Mistake]:
    yield from _periods("sensors", site.sensors)
    yield from _periods("sectors", site.sectors)
    yield from _shared_tags(site)
    for sensor in site.sensors:
        if (sector := sensor.entry.sector) and sector not in site.settings.sectors:
            yield ("sensors", sensor.id, "sector"), _no_sector(site, sector)
    for each in site.sectors:
        yield from _boundary(site, each)
        for name in (name for name in each.entry.neighbours if name not in site.settings.sectors):
            yield ("sectors", each.id, "neighbours"), _no_sector(site, name)
    yield from _recipients(site)
    if site.settings.network and not (site.folder / site.settings.network).is_file():
        yield ("network",), f'there is no file "{site.settings.network}". Give its path from the site\'s folder.'


def _no_sector(site: Site, name: str) -> str:
    hint = did_you_mean(name, site.settings.sectors) or " Declare it under [sectors]."
    return f'there is no sector "{name}".{hint}'


def _periods(table: str, parts: Sequence[Sensor | Sector]) -> Iterator[Mistake]:
    for name, entries in groupby(parts, key=lambda part: part.id):
        periods = sorted((entry.period for entry in entries), key=lambda period: period.start)
        if not all(periods):
            yield (table, name), "until must come after from."
        if any(earlier & later for earlier, later in pairwise(periods)):
            yield (table, name), "two entries overlap. Give the earlier one an until that is the later one's from."


def _shared_tags(site: Site) -> Iterator[Mistake]:
    for sensors in site.sensors_by_tag.values():
        for one, other in pairwise(sorted(sensors, key=lambda sensor: sensor.period.start)):
            if one.id != other.id and one.period & other.period:
                yield ("sensors", other.id), f'exports could not tell it from "{one.id}". Rename one, or its alias.'


def _boundary(site: Site, sector: Sector) -> Iterator[Mistake]:
    entry = sector.entry
    for name, count in Counter([*entry.inlets, *entry.outlets]).items():
        if count > 1:
            yield ("sectors", sector.id), f'"{name}" is listed twice. A meter crosses a boundary once.'
    meters = ("flow", "index", "volume")
    for key, names, measures in (
        ("in", entry.inlets, meters),
        ("out", entry.outlets, meters),
        ("tanks", entry.tanks, ("level",)),
    ):
        path = ("sectors", sector.id, key)
        for name in names:
            if name not in site.settings.sensors:
                hint = did_you_mean(name, site.settings.sensors) or " Declare it under [sensors]."
                yield path, f'there is no sensor "{name}".{hint}'
            for sensor in site.settings.sensors.get(name, ()):
                if sensor.measures not in measures:
                    yield path, f'"{name}" measures {sensor.measures}. Name a sensor of {" or ".join(measures)}.'


def _recipients(site: Site) -> Iterator[Mistake]:
    settings, seen = site.settings, set()
    for number, recipient in enumerate(settings.recipients):
        path = ("recipients", number, "email" if recipient.email else "webhook")
        if recipient.email and not settings.mail:
            yield path, "no mail server is named. Add [mail], with host and from."
        if recipient.address.lower() in seen:
            yield path, f"{recipient.label} is listed twice. Give it one entry."
        seen.add(recipient.address.lower())
        for name in (name for name in recipient.sectors if name not in settings.sectors):
            yield ("recipients", number, "sectors"), _no_sector(site, name)
