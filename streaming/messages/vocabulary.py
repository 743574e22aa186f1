"""What the names in a message mean at one site. The words are those of exports, and a few that only devices use."""

import re
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import ClassVar

import pyarrow as pa

from waves.ingest.columns import Coded
from waves.ingest.flags import read_flags
from waves.ingest.formats.keys import is_wrapper, kind_of, role_in, words_in
from waves.ingest.headings import MEASURE_WORDS, says_only, unit_in
from waves.ingest.spellings import looks_like_date
from waves.ingest.zones import offset_in
from waves.site import Site
from waves.site.sources import Source
from waves.site.tags import match_tag, split_unit
from waves.site.units import STORED_UNITS
from waves.text import printable

LONGEST_CELL = 200
_SHOWN = 40
_REMEMBERED = 2**18
_MEASURES = MEASURE_WORDS | {each: each for each in STORED_UNITS} | {"chlore": "chlorine", "flowrate": "flow"}
_DEVICES = {"device", "dev", "eui", "deveui", "deviceid", "serial", "imei", "logger", "station", "site", "dma"}
_LABELS = {"name", "nom", "variable"}
_NO_SOURCE = Source(files=("*",))


@dataclass(frozen=True)
class Value:
    """Where a row has a reading. `name` is empty if its key only says "value"."""

    place: int
    name: str = ""
    stated_unit: str = ""
    unit: int | None = None
    quality: int | None = None
    quality_key: str = ""


@dataclass(frozen=True)
class Layout:
    """The places of a row's fields."""

    values: tuple[Value, ...]
    sensors: tuple[int, ...] = ()
    parameter: int | None = None
    times: tuple[int, ...] = ()
    zone: int | None = None
    stated_zone: str = ""
    unnamed: tuple[tuple[int, str], ...] = ()
    """If no key says "time", the fields that may hold it all the same."""


class Vocabulary:
    """It remembers its answers, since a fleet repeats the same names in every batch."""

    _last: ClassVar["Vocabulary | None"] = None

    def __init__(self, site: Site) -> None:
        self.site = site
        self.measures = lru_cache(_REMEMBERED)(self._measures)
        self.tag = lru_cache(_REMEMBERED)(self._tag)
        self.fault = lru_cache(_REMEMBERED)(self._fault)
        self.owner = lru_cache(_REMEMBERED)(self._owner)
        # A fleet that sends {"time": ..., "F1": ...} has a layout for each sensor.
        self._narrow_layout = lru_cache(2**15)(self._layout)
        self._wide_layout = lru_cache(64)(self._layout)

    @classmethod
    def of(cls, site: Site) -> "Vocabulary":
        if (last := cls._last) is None or last.site is not site:
            last = cls._last = cls(site)
        return last

    def layout(self, keys: tuple[str, ...]) -> Layout:
        return self._narrow_layout(keys) if len(keys) <= 5 else self._wide_layout(keys)

    def role(self, key: str) -> str | None:
        return None if key in self.site.settings.sensors and key not in ("time", "value") else _role(key)

    def _measures(self, tag: str) -> frozenset[str]:
        """Empty if the site does not know the tag."""
        return frozenset(match.sensor.entry.measures for match in match_tag(self.site, tag))

    def _tag(self, owners: tuple[str, ...], parameter: str, name: str) -> str:
        """The "pressure" of F1 is F1 only if that is what F1 measures."""
        owner = next(filter(self.measures, owners), "") or next(filter(None, owners), "")
        says_nothing = len(parameter) > 1 and is_wrapper(parameter) and not measure_in(parameter)
        if parameter and not says_nothing:
            owner = self._part_of(owner, parameter)
        return self._part_of(owner, name) if name else owner

    def _owner(self, key: str) -> str:
        """A key may be the levels of a topic. "north/F1/flow" is F1, and "north/F1/battery" is not."""
        if "/" not in key or self.measures(key):
            return key
        return reduce(lambda owner, level: self._tag((owner,), level, ""), key.split("/"))

    def _part_of(self, owner: str, name: str) -> str:
        both = f"{owner} {name}".strip()
        if self.measures(both) or self.measures(name):
            return both if self.measures(both) else name
        if measures := self.measures(owner):
            return owner if measure_in(name) in measures else both
        return name if re.search(r"\d", name) else both

    def _fault(self, tag: str, unit: str) -> str | None:
        """Why no reading can be kept under this tag and unit."""
        if not tag:
            return 'no sensor is named. Add "sensor", or give the message a key.'
        for text in tag, unit:
            if len(text) > LONGEST_CELL:
                return f"{quoted(text)} is longer than {LONGEST_CELL} characters. Shorten it."
            if re.search(r"[\x00-\x1f\x7f\ufffd]", text):
                return f"{quoted(text)} is not plain text. Send it in UTF-8."
        matches = match_tag(self.site, tag, unit)
        if matches and not any(match.conversion for match in matches):
            sensor = matches[0].sensor
            cause = f"{quoted(matches[0].unit)} is not a unit of {sensor.entry.measures} that WAVES knows."
            return f'{cause} Correct it in the message, or "{sensor.id}" in site.toml.'
        if not matches and (looks_like_date(tag) or re.fullmatch(r"-?\d+[.,]\d+", tag)):
            return f"{quoted(tag)} stands where the sensor should. Write sensor,time,value, or add a header."
        if unit.isdigit() and not matches:
            return f'{quoted(unit)} stands where the unit should. With decimal commas, separate fields by ";".'
        return None

    def _layout(self, keys: tuple[str, ...]) -> Layout:
        places: dict[str | None, list[int]] = {}
        for place, key in enumerate(keys):
            places.setdefault(self.role(key), []).append(place)
        sensors, labels, devices = (places.get(role, []) for role in ("sensor", "label", "device"))
        parameters = places.get("parameter", [])
        # Beside a device, a name tells its channels apart.
        if devices and labels and not sensors:
            parameters, labels = parameters or labels, []
        times, others = places.get("time", []), [place for place in places.get(None, []) if keys[place]]
        zone = offset_in(keys[times[-1]]) if times else None
        return Layout(
            self._values(keys, places, others),
            (*sensors, *labels, *devices, *places.get("id", [])),
            next(iter(parameters), None),
            tuple(times),
            next(iter(places.get("zone", [])), None),
            str(zone or ""),
            () if times else tuple((place, keys[place]) for place in others if not self.measures(keys[place])),
        )

    def _values(
        self, keys: tuple[str, ...], places: dict[str | None, list[int]], others: list[int]
    ) -> tuple[Value, ...]:
        shared = {role: places[role][0] for role in ("unit", "quality") if role in places}
        own = {
            (match[1], _role(match[2])): place
            for place in others
            if (match := re.fullmatch(r"(.+)[ _.-](\w+)", keys[place])) and _role(match[2]) in ("unit", "quality")
        }

        def value(place: int, name: str, stated_unit: str) -> Value:
            unit, quality = (own.get((keys[place], role), shared.get(role)) for role in ("unit", "quality"))
            return Value(place, name, stated_unit, unit, quality, "" if quality is None else keys[quality])

        if "value" in places:
            return (value(place := places["value"][0], "", unit_in(keys[place])),)
        companions = {place for (owner, _), place in own.items() if self.measures(owner) or measure_in(owner)}
        return tuple(
            value(place, *(split_unit(keys[place]) if measure_in(keys[place]) else (keys[place], "")))
            for place in others
            if place not in companions
        )


@lru_cache(8192)
def _role(key: str) -> str | None:
    words, kind = words_in(key), kind_of(key)
    if words & _DEVICES and words <= _DEVICES | {"id", "name", "number"} and not re.search(r"\d", key):
        return "device"
    if key.lower() in ("sensorid", "tagid", "meterid", "sensorname"):
        return "sensor"
    if kind == "sensor":
        return "id" if words == {"id"} else "label" if words <= _LABELS else kind
    if kind == "value":
        return kind if (len(key) == 1 or says_only(kind, key)) and not measure_in(key) else None
    # An offset is as often a calibration's.
    return None if kind == "zone" and words == {"offset"} else kind


@lru_cache(8192)
def measure_in(key: str) -> str | None:
    """That of "flow_rate" or "Pression (bar)", but not of "battery level"."""
    words = words_in(split_unit(key)[0]) - {"rate", "value", "water"}
    return _MEASURES.get(min(words)) if len(words) == 1 and not re.search(r"\d", split_unit(key)[0]) else None


def may_name_time(key: str) -> bool:
    return role_in(key) == "time" or "at" in words_in(key)


@lru_cache(4096)
def quality_of(key: str, flag: str) -> int:
    return int(read_flags(Coded.of(pa.array([flag])), key, _NO_SOURCE)[0][0]) if flag else 0


def quoted(text: str) -> str:
    return f'"{printable(text[:_SHOWN])}"'
