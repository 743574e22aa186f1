"""Meter swaps and exclusions that operators enter. They lie over `site.toml`, which WAVES never writes."""

import json
import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from waves.errors import InputError, NewerFormat
from waves.files import replacing, stamp_of
from waves.site.consistency import mistakes
from waves.site.model import Sensor, Site
from waves.site.settings import SensorEntry
from waves.timeline import ALWAYS, FOREVER, Instant, Span, moment

log = logging.getLogger(__name__)

AMENDMENTS = Path("var", "amendments.json")
_FORMAT = 1


class Amendment(BaseModel, frozen=True):
    """What a swap leaves out stays as it was, except the device's name."""

    id: str
    kind: Literal["swap", "exclusion"]
    sensor: str
    since: Instant
    until: Instant = FOREVER
    note: str | None = None
    device: str | None = None
    tag: str | None = None
    unit: str | None = None
    rollover: float | None = None
    pulse: float | None = None
    author: str = ""
    set_at: Instant = 0
    ended_by: str | None = None
    removed_by: str | None = None


def read_amendments(folder: Path) -> tuple[Amendment, ...]:
    """All that were ever entered, in that order."""
    file = folder / AMENDMENTS
    return _read(file, stamp) if (stamp := stamp_of(file)) else ()


@lru_cache(maxsize=4)
def _read(file: Path, _stamp: object) -> tuple[Amendment, ...]:
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > _FORMAT:
            raise NewerFormat(file, stored["format"])
        return tuple(map(Amendment.model_validate, stored["amendments"]))
    except (ValueError, KeyError, TypeError):
        raise InputError("it is damaged. Restore it from a backup.", file) from None


@contextmanager
def editing_amendments(folder: Path) -> Iterator[list[Amendment]]:
    """The list is stored as the block leaves it."""
    file = folder / AMENDMENTS
    file.parent.mkdir(exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        before = read_amendments(folder)
        yield (listed := list(before))
        if tuple(listed) != before:
            rows = [each.model_dump(exclude_defaults=True) for each in listed]
            with replacing(file) as draft:
                draft.write_text(json.dumps({"format": _FORMAT, "amendments": rows}, indent=1), encoding="ascii")


def with_amendments(site: Site) -> Site:
    standing = [each for each in read_amendments(site.folder) if not each.removed_by]
    if orphans := [each.id for each in standing if each.sensor not in site.settings.sensors]:
        log.warning("site.toml no longer has the sensor of %s. waves meter remove takes that back.", ", ".join(orphans))
    with suppress(InputError):
        return amended(site, standing)
    return amended(site, in_force(site, standing))


def in_force(site: Site, amendments: Sequence[Amendment]) -> list[Amendment]:
    """One that an edit of `site.toml` has made wrong is passed over, so that it cannot stop the morning run."""
    standing = [each for each in amendments if not each.removed_by]
    try:
        amended(site, standing)
    except InputError:
        # The fewest that fail end with the one at fault.
        wrong = standing.pop(bisect_left(range(len(standing)), True, key=lambda n: _fails(site, standing[: n + 1])))
        log.warning("%s no longer fits site.toml, and is passed over. waves meter remove takes it back.", wrong.id)
        return in_force(site, standing)
    return standing


def _fails(site: Site, amendments: Sequence[Amendment]) -> bool:
    with suppress(InputError):
        return not amended(site, amendments)
    return True


def amended(site: Site, amendments: Sequence[Amendment]) -> Site:
    """Raises InputError if the site that results has a mistake."""
    names = {each.sensor for each in amendments} & site.settings.sensors.keys()
    if not names:
        return site
    history = {name: list(parts) for name, parts in groupby(site.sensors, lambda each: each.id) if name in names}
    # A swap holds to the end of the entry that it falls in, so exclusions must not have cut that entry yet.
    for each in sorted(amendments, key=lambda each: (each.kind != "swap", each.since)):
        if each.sensor in history:
            history[each.sensor] = [part for sensor in history[each.sensor] for part in _split(sensor, each)]
    sensors = site.settings.sensors | {name: tuple(map(_dated, parts)) for name, parts in history.items()}
    site = replace(site, settings=site.settings.model_copy(update={"sensors": sensors}))
    for path, cause in mistakes(site):
        raise InputError(f"{path[1]}: {cause}")
    return site


def _split(sensor: Sensor, amendment: Amendment) -> list[Sensor]:
    whole = sensor.period
    touched = whole & Span(amendment.since, amendment.until)
    if not touched or (amendment.kind == "swap" and amendment.since < whole.start):
        return [sensor]
    if amendment.kind == "swap":
        entry = _swapped(sensor.entry, amendment)
    else:
        entry = sensor.entry.model_copy(update={"excluded": amendment.note or "no reason given"})
    before, after = (
        replace(sensor, period=each) for each in (Span(whole.start, touched.start), Span(touched.end, whole.end))
    )
    return [part for part in (before, Sensor(sensor.id, touched, entry), after) if part.period]


def _swapped(old: SensorEntry, swap: Amendment) -> SensorEntry:
    given = swap.model_dump(include={"unit", "rollover", "pulse"}, exclude_none=True)
    try:
        SensorEntry.model_validate({"measures": old.measures, "unit": old.unit, **given})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error") or f"{first['loc'][0]}: {first['msg']}"
        raise InputError(f"{cause}.") from None
    # These are written in the exports' unit, and would be read in the new one.
    dropped = dict.fromkeys(("min", "max", "rollover", "pulse") if swap.unit not in (None, old.unit) else ())
    aliases = tuple(dict.fromkeys([*old.aliases, *filter(None, [swap.tag])]))
    return old.model_copy(update={**dropped, **given, "device": swap.device, "aliases": aliases})


def _dated(sensor: Sensor) -> SensorEntry:
    start, end = sensor.period.start, sensor.period.end
    bounds = {"since": None if start == ALWAYS else moment(start), "until": None if end == FOREVER else moment(end)}
    return sensor.entry.model_copy(update=bounds)
