"""Matches a tag, as an export spells it, to the site's sensors."""

import re
from dataclasses import dataclass

from waves.site.model import Sensor, Site, tag_key
from waves.site.units import Conversion, conversion, is_unit

_SUFFIXES = (
    re.compile(r"(.*?)\s*[(\[]([^()\[\]]+)[)\]]"),
    re.compile(r"(.*\S)[\s_]+([^\s_]+_[^\s_]+)"),
    re.compile(r"(.*\S)[\s_]+([^\s_]{2,}|m)"),
)
_LONGEST_HEADING = 300


@dataclass(frozen=True)
class TagMatch:
    """A sensor's entry, and how to convert the tag's values. There is none if the unit is of another measure."""

    sensor: Sensor
    unit: str
    conversion: Conversion | None


def split_unit(heading: str) -> tuple[str, str]:
    """Take "P1 [kPa]" or "F1_l_s" apart. A heading that does not end in a unit stays whole."""
    for pattern in _SUFFIXES if len(heading) < _LONGEST_HEADING else ():
        if (match := pattern.fullmatch(heading)) and is_unit(unit := match[2].strip().replace("_", "/")):
            return match[1], unit
    return heading, ""


def match_tag(site: Site, tag: str, unit: str = "") -> list[TagMatch]:
    """One match for each period in which the tag stands for a sensor. A unit in the file overrides the site's."""
    sensors = site.sensors_by_tag.get(tag_key(tag))
    if sensors is None:
        name, suffix = split_unit(tag)
        sensors, unit = site.sensors_by_tag.get(tag_key(name), []), unit or suffix
    units = [unit or sensor.entry.unit for sensor in sensors]
    return [
        TagMatch(sensor, each, conversion(each, sensor.entry.measures))
        for sensor, each in zip(sensors, units, strict=True)
    ]
