"""What operators have entered on a sector or a sensor: planned work, meter swaps and exclusions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from waves.serving.records import Work
from waves.serving.work import list_work
from waves.site import Site
from waves.site.amendments import Amendment, read_amendments
from waves.timeline import FOREVER

_SHOWN = 20


class Entry(BaseModel):
    id: str
    kind: Literal["work", "swap", "exclusion"]
    sectors: list[str] = []
    sensor: str | None = None
    since: datetime
    until: datetime | None
    note: str | None
    flow_m3h: float | None = None
    device: str | None = None
    tag: str | None = None
    unit: str | None = None
    rollover: float | None = None
    pulse: float | None = None
    author: str | None
    entered_at: datetime


class Entries(BaseModel):
    sector: str | None
    sensor: str | None
    meters: list[str]
    """Those on which a swap or an exclusion can be entered from here."""
    counts: bool
    """Whether one of them has an index or a volume."""
    entries: list[Entry]
    """The latest first."""


def entries_on(
    site: Site, sector: str | None = None, sensor: str | None = None, works: Sequence[Work] | None = None
) -> Entries:
    """A sector has those of its boundary meters too, customers' apart. The board's `works` spare reading them all."""
    sensors = site.settings.sensors
    boundary = (
        name
        for each in site.settings.sectors.get(sector or "", ())
        for name in (*each.inlets, *each.outlets, *each.tanks)
    )
    meters = [sensor] if sensor in sensors else [name for name in dict.fromkeys(boundary) if not site.is_customer(name)]
    if works is None:
        works = list_work(site, sector) if sector else ()
    entries = [work_entry(site, work) for work in works if sector in work.sectors and not work.removed_by]
    amendments = (each for each in read_amendments(site.folder) if each.sensor in meters and not each.removed_by)
    entries += (amendment_entry(site, each) for each in amendments)
    return Entries(
        sector=sector,
        sensor=sensor,
        meters=meters,
        counts=any(each.observes == "volume" for name in meters for each in sensors[name]),
        entries=sorted(entries, key=lambda entry: entry.since, reverse=True)[:_SHOWN],
    )


def work_entry(site: Site, work: Work) -> Entry:
    local = site.calendar.local
    return Entry(
        id=work.id,
        kind="work",
        sectors=list(work.sectors),
        since=local(work.period.start),
        until=local(work.period.end),
        note=work.note,
        flow_m3h=work.flow_m3h,
        author=work.author,
        entered_at=local(work.set_at),
    )


def amendment_entry(site: Site, amendment: Amendment) -> Entry:
    local = site.calendar.local
    return Entry(
        **amendment.model_dump(exclude={"since", "until"}),
        since=local(amendment.since),
        until=None if amendment.until == FOREVER else local(amendment.until),
        entered_at=local(amendment.set_at),
    )
