"""Enters meter swaps and exclusions, and takes them back. The next run redoes the days that they touch."""

from typing import Any

from waves import clock
from waves.author import author
from waves.errors import InputError
from waves.serving.periods import read_end, read_start
from waves.site import Site
from waves.site.amendments import Amendment, amended, editing_amendments, in_force
from waves.site.load import site_as_written
from waves.site.model import tag_key
from waves.text import did_you_mean
from waves.timeline import FOREVER, Span

_LONGEST_NAME = 200
_STAMPS = {"id", "author", "set_at"}


def swap_meter(
    site: Site,
    sensor: str,
    at: str,
    *,
    device: str | None = None,
    tag: str | None = None,
    unit: str | None = None,
    rollover: float | None = None,
    pulse: float | None = None,
    note: str | None = None,
) -> Amendment:
    """From then on another device serves the measuring point, which keeps its history."""
    since, texts = read_start(site.calendar, at), _texts(device=device, tag=tag, unit=unit, note=note)
    return _enter(site, sensor, Span(since, since + 1), kind="swap", rollover=rollover, pulse=pulse, **texts)


def exclude_sensor(site: Site, sensor: str, since: str, until: str | None, reason: str) -> Amendment:
    if not (note := _texts(reason=reason)["reason"]):
        raise InputError("give a reason: the report shows it for as long as the sensor is left out.")
    start = read_start(site.calendar, since)
    end = read_end(site.calendar, until, start) if until else FOREVER
    return _enter(site, sensor, Span(start, end), kind="exclusion", until=end, note=note)


def end_exclusion(site: Site, amendment_id: str, until: str) -> Amendment:
    with editing_amendments(site.folder) as listed:
        place = _place(listed, amendment_id)
        if (old := listed[place]).kind != "exclusion" or old.removed_by:
            raise InputError(f"{old.id} is not an exclusion that stands, so it has no end to set.")
        listed[place] = old.model_copy(
            update={"until": read_end(site.calendar, until, old.since), "ended_by": author()}
        )
        return listed[place]


def remove_amendment(site: Site, amendment_id: str) -> Amendment:
    """It stays on record, and holds for no day."""
    with editing_amendments(site.folder) as listed:
        place = _place(listed, amendment_id)
        listed[place] = listed[place].model_copy(update={"removed_by": listed[place].removed_by or author()})
        return listed[place]


def _enter(site: Site, name: str, needed: Span, **fields: Any) -> Amendment:
    """What is entered twice is recorded once."""
    sensor = find_sensor(site, name)
    if not any(each.period & needed for each in site.sensors if each.id == sensor):
        raise InputError(f"{sensor} is not in service then, by its from and until in site.toml. Check the date.")
    with editing_amendments(site.folder) as listed:
        stamps: dict[str, Any] = {"id": f"M-{len(listed) + 1}", "author": author(), "set_at": clock.now()}
        new = Amendment(sensor=sensor, since=needed.start, **stamps, **fields)
        for known in listed:
            if known.model_dump(exclude=_STAMPS) == new.model_dump(exclude=_STAMPS):
                return known
        for known in listed:
            same_time = (known.sensor, known.since) == (sensor, new.since)
            if same_time and known.kind == new.kind == "swap" and not known.removed_by:
                raise InputError(
                    f"{sensor} already has a swap at that time, {known.id}. To correct it, take it back first."
                )
        written = site_as_written(site.folder)
        amended(written, [*in_force(written, listed), new])
        listed.append(new)
    return new


def find_sensor(site: Site, name: str) -> str:
    if name in site.settings.sensors:
        return name
    if len(alike := {each.id for each in site.sensors_by_tag.get(tag_key(name), ())}) == 1:
        return alike.pop()
    hint = did_you_mean(name, {each.id for each in site.sensors if not each.entry.customer})
    raise InputError(f'there is no sensor "{name}".{hint or " Name it as site.toml does."}')


def _texts(**texts: str | None) -> dict[str, Any]:
    for name, text in texts.items():
        if text and len(text) > _LONGEST_NAME:
            raise InputError(f"the {name} has at most {_LONGEST_NAME} characters. Shorten it.")
    return {name: (text or "").encode(errors="replace").decode().strip() or None for name, text in texts.items()}


def _place(listed: list[Amendment], amendment_id: str) -> int:
    for place, each in enumerate(listed):
        if each.id == amendment_id.upper():
            return place
    raise InputError(f'there is no swap or exclusion "{amendment_id}". waves meter list shows the ids.')
