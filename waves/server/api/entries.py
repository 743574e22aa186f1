"""Planned work, meter swaps and exclusions."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, ConfigDict, Field

from waves.access.rights import Person, Right
from waves.console.entries import Entry, amendment_entry, work_entry
from waves.server.guard import Operator, Viewer, require_customers
from waves.server.protocol import Refused
from waves.server.state import Served, State
from waves.serving import meters, work
from waves.site.amendments import Amendment, read_amendments

router = APIRouter(tags=["entries"])

Name = Annotated[str, Field(min_length=1, max_length=200)]
When = Annotated[
    str, Field(max_length=40, description="In the site's zone, or with an offset.", examples=["2024-01-15T09:00"])
]
Positive = Annotated[float, Field(gt=0, le=1e15)]
Id = Annotated[str, Path(max_length=20)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NewWork(_Body):
    sectors: Annotated[list[Name], Field(min_length=1, max_length=100)]
    since: When
    until: When
    note: Annotated[str, Field(max_length=2000)] | None = None
    flow_m3h: Positive | None = None


class NewSwap(_Body):
    sensor: Name
    at: When
    device: Name | None = None
    tag: Name | None = None
    unit: Name | None = None
    rollover: Positive | None = None
    pulse: Positive | None = None
    note: Name | None = None


class NewExclusion(_Body):
    sensor: Name
    since: When
    until: When | None = None
    reason: Name


class End(_Body):
    until: When


@router.get("/entries")
def list_entries(
    served: State,
    person: Viewer,
    sector: Annotated[str | None, Query(max_length=200)] = None,
    sensor: Annotated[str | None, Query(max_length=200)] = None,
) -> list[Entry]:
    """The planned work, meter swaps and exclusions that stand, latest first."""
    site = served.site
    works = [] if sensor else [work_entry(site, each) for each in work.list_work(site, sector) if not each.removed_by]
    amendments = [
        amendment_entry(site, each)
        for each in (() if sector else read_amendments(site.folder))
        if sensor in (None, each.sensor) and not each.removed_by
        if _may_see(served, person, each.sensor)
    ]
    return sorted([*works, *amendments], key=lambda entry: entry.since, reverse=True)


@router.post("/entries/work", status_code=201)
def enter_work(new: NewWork, served: State, _: Operator) -> Entry:
    """Enter planned work, which explains the alerts that it causes."""
    site = served.site
    return work_entry(site, work.add_work(site, new.sectors, new.since, new.until, new.note, new.flow_m3h))


@router.post("/entries/swaps", status_code=201)
def enter_swap(new: NewSwap, served: State, person: Operator) -> Entry:
    """Record that another device serves a measuring point. The next run redoes the days since."""
    _check(served, person, meters.find_sensor(served.site, new.sensor))
    return _taken_in(served, meters.swap_meter(served.site, **new.model_dump()))


@router.post("/entries/exclusions", status_code=201)
def enter_exclusion(new: NewExclusion, served: State, person: Operator) -> Entry:
    """Leave a sensor's readings out of the rules for a period. The next run redoes the days since."""
    _check(served, person, meters.find_sensor(served.site, new.sensor))
    return _taken_in(served, meters.exclude_sensor(served.site, **new.model_dump()))


@router.patch("/entries/{id}")
def end_exclusion(id: Id, end: End, served: State, person: Operator) -> Entry:
    """Set the end of an exclusion."""
    _check(served, person, _amendment(served, id).sensor)
    return _taken_in(served, meters.end_exclusion(served.site, id, end.until))


@router.delete("/entries/{id}")
def remove_entry(id: Id, served: State, person: Operator) -> Entry:
    """Take an entry back. It stays on record, and holds for no day."""
    if any(each.id == id.upper() for each in work.list_work(served.site)):
        return work_entry(served.site, work.remove_work(served.site, id))
    _check(served, person, _amendment(served, id).sensor)
    return _taken_in(served, meters.remove_amendment(served.site, id))


def _amendment(served: Served, amendment_id: str) -> Amendment:
    for each in read_amendments(served.site.folder):
        if each.id == amendment_id.upper():
            return each
    raise Refused(404, f'there is no such entry as "{amendment_id}".')


def _may_see(served: Served, person: Person, sensor: str) -> bool:
    """A sensor that site.toml no longer has may have been a customer's."""
    site = served.site
    return person.may(Right.CUSTOMERS) or (sensor in site.settings.sensors and not site.is_customer(sensor))


def _check(served: Served, person: Person, sensor: str) -> None:
    require_customers(person, not _may_see(served, person, sensor))


def _taken_in(served: Served, amendment: Amendment) -> Entry:
    """So that the very next page shows it."""
    served.read_settings()
    return amendment_entry(served.site, amendment)
