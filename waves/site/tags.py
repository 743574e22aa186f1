"""Matches a tag, as an export spells it, to the site's sensors."""

import heapq
import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from waves.site.model import Sensor, Site, tag_key
from waves.site.units import Conversion, conversion, is_unit

# A serial number is no unit, and asking of each in a fleet would take seconds.
_SUFFIXES = (
    re.compile(r"(.*?)\s*[(\[]([^()\[\]]+)[)\]]"),
    re.compile(r"(.*\S)[\s_]++(?!\S*\d{3})([^\s_]+_[^\s_]+)"),
    re.compile(r"(.*\S)[\s_]++(?!\S*\d{3})([^\s_]{2,}|m)"),
)
_PULSES = re.compile(r"(?i)pulses?|imp\.?|impulsions?|counts?")
_LONGEST_HEADING = 300
_SHORTLIST = 20


@dataclass(frozen=True)
class TagMatch:
    """A sensor's entry, and how to convert the tag's values. There is none if the unit is of another measure."""

    sensor: Sensor
    unit: str
    conversion: Conversion | None
    is_stated: bool
    """Whether the file gave the unit."""


def split_unit(heading: str) -> tuple[str, str]:
    """Take "P1 [kPa]" or "F1_l_s" apart. A heading that does not end in a unit stays whole."""
    for pattern in _SUFFIXES if len(heading) < _LONGEST_HEADING else ():
        match = pattern.fullmatch(heading)
        if match and (is_unit(unit := match[2].strip().replace("_", "/")) or _PULSES.fullmatch(unit)):
            return match[1], unit
    return heading, ""


def match_tag(site: Site, tag: str, unit: str = "") -> list[TagMatch]:
    """One match for each period in which the tag stands for a sensor. A unit in the file overrides the site's."""
    sensors = site.sensors_by_tag.get(tag_key(tag))
    if sensors is None:
        name, suffix = split_unit(tag)
        sensors, unit = site.sensors_by_tag.get(tag_key(name), []), unit or suffix
    units = ["" if sensor.entry.pulse and _PULSES.fullmatch(unit) else unit for sensor in sensors]
    return [
        TagMatch(
            sensor, each or sensor.entry.unit, conversion(each or sensor.entry.unit, sensor.entry.measures), bool(each)
        )
        for sensor, each in zip(sensors, units, strict=True)
    ]


def nearest_sensor(site: Site, tag: str) -> str | None:
    """The id of the sensor that an unknown tag most looks like, if any does. It is never a customer's."""
    known = {
        _bare(name): sensor.id
        for sensor in reversed(site.sensors)
        if sensor.id not in site.customers
        for name in (*sensor.entry.aliases, sensor.id)
    }
    wanted = _bare(tag)
    # difflib is too slow for a whole fleet, so it sees only the names that share the most pairs of letters.
    pairs = {wanted[n : n + 2] for n in range(len(wanted) - 1)}
    shortlist = heapq.nlargest(_SHORTLIST, known, lambda name: (sum(map(name.__contains__, pairs)), -len(name)))
    close = get_close_matches(wanted, shortlist, n=1) if wanted else []
    return known[close[0]] if close else None


@lru_cache(2**16)
def _bare(name: str) -> str:
    """Without case, accents, separators, leading zeros or unit: "Débit_01 (L/s)" is "debit1"."""
    letters = unicodedata.normalize("NFKD", split_unit(name[:_LONGEST_HEADING])[0]).casefold()
    return "".join(filter(str.isalnum, re.sub(r"(?<!\d)0+(?=\d)", "", letters)))
