"""A site's sectors and sensors by name, so that a page of one need not go through them all."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from waves.console.latest import latest
from waves.site import Sector, Sensor, Site
from waves.site.model import tag_key

Role = Literal["in", "out", "tank", "within"]


@dataclass(frozen=True)
class Roster:
    """Names are in the order in which people count, D2 before D10, and entries in order of time."""

    sectors: Mapping[str, Sequence[Sector]]
    sensors: Mapping[str, Sequence[Sensor]]
    sensors_of: Mapping[str, Mapping[str, Role]]
    """For each sector, all that have served it, its boundary first."""
    sectors_of: Mapping[str, Mapping[str, Role]]
    sector_keys: Mapping[str, str]
    """The text in which a search looks."""
    sensor_keys: Mapping[str, str]

    def boundary(self, sector: str) -> list[str]:
        return [name for name, role in self.sensors_of[sector].items() if role != "within"]


@latest
def roster_of(site: Site) -> Roster:
    sectors, sensors = defaultdict(list), defaultdict(list)
    sensors_of: dict[str, dict[str, Role]] = {name: {} for name in site.settings.sectors}
    sectors_of: dict[str, dict[str, Role]] = {name: {} for name in site.settings.sensors}
    for sector in sorted(site.sectors, key=lambda each: (_counted(each.id), each.period.start)):
        sectors[sector.id].append(sector)
        for name, weight in sector.weights.items():
            role: Role = "tank" if name in sector.entry.tanks else "in" if weight > 0 else "out"
            sensors_of[sector.id][name] = sectors_of[name][sector.id] = role
    for sensor in sorted(site.sensors, key=lambda each: (_counted(each.id), each.period.start)):
        sensors[sensor.id].append(sensor)
        if home := sensor.entry.sector:
            sensors_of[home].setdefault(sensor.id, "within")
            sectors_of[sensor.id].setdefault(home, "within")
    sensor_keys = {
        name: "\n".join(
            map(search_key, [name, *sectors_of[name], *(tag for each in own for tag in each.entry.aliases)])
        )
        for name, own in sensors.items()
    }
    sector_keys = {name: search_key(name) for name in sectors}
    return Roster(dict(sectors), dict(sensors), sensors_of, sectors_of, sector_keys, sensor_keys)


def search_key(text: str) -> str:
    """As tags are matched, and without accents."""
    return "".join(each for each in unicodedata.normalize("NFD", tag_key(text)) if not unicodedata.combining(each))


def _counted(name: str) -> tuple[list[str | int], str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", search_key(name)))], name
