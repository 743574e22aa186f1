"""Writes a draft as TOML that a person can read, and a large fleet as CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from waves.onboarding.boundaries import Boundary, Districts
from waves.onboarding.conventions import Setting
from waves.onboarding.meanings import Guess
from waves.onboarding.samples import measures_of
from waves.site.units import STORED_UNITS
from waves.text import printable

MARK = "CHECK:"

_MOST_LISTED = 50
_FLEET_KEYS = ("measures", "unit", "node", "sector", "rollover", "customer")
_SENSORS = """\
# A sensor is named by its tag in the exports. A unit in a file overrides the one here.
# measures is flow, pressure, level, index (a meter's running total), volume, chlorine or temperature."""
_SENSOR_EXAMPLES = """\
# F1 = { measures = "flow", unit = "m3/h" }
# F2 = { measures = "flow", unit = "L/s", aliases = ["FT_102"] }
# T1 = { measures = "level", unit = "m" }
# P1 = { measures = "pressure", unit = "bar", sector = "North" }"""
_SECTORS = "# Leaks are looked for in each sector's net inflow: `in`, less `out`, less what its tanks store."
_SECTOR_EXAMPLES = """\
# North = { in = ["F1"], out = ["F2"] }
# South = { in = ["F2"], tanks = { T1 = { area_m2 = 200 } } }"""
_ASSUMED = f"""\
# {MARK} each of these meters is taken to feed a sector alone. If its water comes from another sector,
# add it to that one's `out`. If two meters feed one sector, list both in its `in`."""


def settings_text(settings: Mapping[str, Setting], districts: Districts, fleet: str | None) -> str:
    lines = [f'# Drafted by waves init. Confirm each line that says "{MARK[:-1]}", then run waves check.', ""]
    for key, setting in settings.items():
        line = f"{key} = {toml_value(setting.value)}" if setting.value else f"# {key} is not set."
        if setting.value or setting.doubt:
            lines.append(_marked(line, setting.doubt))
    lines += ["", *_sensor_lines(districts.sensors, fleet), "", *_sector_lines(districts)]
    return "\n".join(lines) + "\n"


def fleet_text(sensors: list[Guess]) -> str:
    entries = [{"id": each.id} | _entry(each) for each in sensors if each.measures]
    text = io.StringIO()
    writer = csv.DictWriter(text, [key for key in ("id", *_FLEET_KEYS) if any(key in each for each in entries)])
    writer.writeheader()
    # A space keeps a spreadsheet from running a name as a formula, and is not part of the name.
    writer.writerows({key: re.sub(r"^(?=[-=+@])", " ", str(cell)) for key, cell in each.items()} for each in entries)
    return text.getvalue()


def sensor_line(sensor: Guess) -> str:
    """A tag that is left out gets the line that would declare it as the first thing that its unit allows."""
    measure = sensor.measures or next(iter(measures_of(sensor.unit)), "flow")
    entry = _entry(sensor) | {"measures": measure, "unit": sensor.unit or STORED_UNITS[measure]}
    return f"{_key(sensor.id)} = {toml_value({'measures': measure} | entry)}"


def toml_value(value: object) -> str:
    match value:
        case dict():
            return "{ " + ", ".join(f"{_key(key)} = {toml_value(each)}" for key, each in value.items()) + " }"
        case list():
            return "[" + ", ".join(map(toml_value, value)) + "]"
        case str():
            quoted = json.dumps(value.encode(errors="replace").decode(), ensure_ascii=False)
            return "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in quoted)
    return json.dumps(value)


def _sensor_lines(sensors: list[Guess], fleet: str | None) -> Iterator[str]:
    declared = [each for each in sensors if each.measures]
    yield _SENSORS
    if fleet:
        yield f"sensors = {toml_value(fleet)}"
        kinds = Counter(
            (each.measures, each.unit, re.sub(r' near [^;]*| "[^;]*', " …", "; ".join(each.doubts)))
            for each in declared
        )
        for (measure, unit, doubts), count in kinds.most_common(_MOST_LISTED):
            yield _marked(_comment(f"{count} of {measure}, in {unit}."), doubts)
    else:
        yield "[sensors]"
        yield from [_marked(sensor_line(each), "; ".join(each.doubts)) for each in declared] or [_SENSOR_EXAMPLES]
    if left_out := sorted((each for each in sensors if not each.measures), key=lambda each: each.is_other):
        remedy = f"add it to {fleet}" if fleet else 'correct its line and remove the first "#"'
        yield "\n" + _comment(f"Left out. To use one, {remedy}.")
        for each in left_out[:_MOST_LISTED]:
            line = _comment(f"{_key(each.id)}: {each.doubts[0]}." if each.is_other else sensor_line(each))
            yield _marked(line, None if each.is_other else each.doubts[0])
        if more := len(left_out[_MOST_LISTED:]):
            yield f"# And {more} more."


def _sector_lines(districts: Districts) -> Iterator[str]:
    yield _SECTORS
    yield "[sectors]"
    if districts.cut:
        yield f"# {MARK} these come from cutting the model at its meters and closed links. Give them your own names."
        yield "# A meter is taken to count positive from its link's first node to its second."
        yield from (_sector_line(*each) for each in districts.cut.items())
    yield from (_comment(f"{MARK} {doubt}") for doubt in districts.doubts)
    if districts.assumed:
        yield _ASSUMED
        yield from (_sector_line(*each) for each in districts.assumed.items())
    if not districts.cut and not districts.assumed:
        yield _SECTOR_EXAMPLES


def _sector_line(name: str, boundary: Boundary) -> str:
    tanks = {sensor: {"area_m2": area} for sensor, area in boundary.tank_areas_m2.items()}
    entry = {"in": boundary.inlets, "out": boundary.outlets, "tanks": tanks}
    line = f"{_key(name)} = {toml_value({key: value for key, value in entry.items() if value})}"
    return _marked(line, "; ".join(boundary.doubts))


def _entry(sensor: Guess) -> dict[str, object]:
    return {key: value for key in _FLEET_KEYS if (value := getattr(sensor, key))}


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def _marked(line: str, doubt: str | None) -> str:
    return f"{line}  {_comment(f'{MARK} {doubt}')}" if doubt else line


def _comment(text: str) -> str:
    return "# " + printable(text)
