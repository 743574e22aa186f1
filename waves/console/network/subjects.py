"""What the page of one sector or sensor says, besides its charts."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from waves.console.alerts import AlertRow, row_of
from waves.console.described import Described
from waves.console.maps import has_map
from waves.console.network.exclusions import exclusions_of
from waves.console.network.lists import SectorRow, SensorRow, sector_row, sensor_row
from waves.console.network.states import sector_states, sensor_states
from waves.console.network.view import View
from waves.serving.triage import Case
from waves.timeline import ALWAYS, FOREVER, Span

RECENT_DAYS = 30
_MOST_ALERTS, _MOST_SENSORS = 8, 50


class Period(Described):
    since: datetime | None
    until: datetime | None


class Installation(Period):
    device: str | None
    unit: str
    """Of its exports."""
    aliases: list[str]
    node: str | None


class Exclusion(Period):
    sensor: str
    reason: str
    rule: str | None
    """That excluded it, unless a person did."""


class Subject(Described):
    day: date | None
    """That the figures are of: the last that was run whole."""
    days_missing: int
    """How many later days should have been run by now."""
    first_day: date | None
    days_left: int
    """Of the history, that the server has yet to prepare."""
    recent_days: int
    """The last 30 days, or as many as have been run."""
    recent_coverage: float | None
    exclusions: list[Exclusion]
    alerts: list[AlertRow]
    """A few: those that need action, and then the newest."""
    alert_count: int
    hidden_alerts: int


class SectorDetail(SectorRow, Subject):
    recent_assessments: dict[str, int]
    """How many of the recent days are final, provisional and not_assessable."""
    night_use_m3h: float | None
    mains_km: float | None
    connections: int | None
    sensors: list[SensorRow]
    """Its boundary first, and 50 at most."""
    sensor_count: int
    hidden_sensors: int
    has_map: bool


class SensorDetail(SensorRow, Subject):
    recent_suspect: int
    last_heard_on: date | None
    installations: list[Installation]


def sector_detail(view: View, name: str) -> SectorDetail:
    entry, ranking, recent = view.roster.sectors[name][-1].entry, sensor_states(view), _recent(view)
    days = view.rollup.sector_days(name, *recent) if recent else []
    sensors = [each for each in view.roster.sensors_of[name] if view.may_see(each)]
    every_case = view.cases_of_sector(name, view.boards.whole)
    cases = [case for case in every_case if view.sees_customers or not view.site.is_personal(case.alert)]
    subject = _subject(view, [day.coverage for day in days], view.roster.boundary(name), cases, len(every_case))
    return SectorDetail(
        **vars(sector_row(view, sector_states(view), name)),
        **vars(subject),
        recent_assessments=Counter(day.assessment for day in days),
        night_use_m3h=entry.night_use_m3h,
        mains_km=entry.mains_km,
        connections=entry.connections,
        sensors=[sensor_row(view, ranking, each) for each in sensors[:_MOST_SENSORS]],
        sensor_count=len(sensors),
        hidden_sensors=len(view.roster.sensors_of[name]) - len(sensors),
        has_map=has_map(view.site, name),
    )


def sensor_detail(view: View, name: str) -> SensorDetail:
    recent, cases = _recent(view), view.cases_of_sensor(name)
    days = view.rollup.sensor_days(name, *recent) if recent and name not in view.site.customers else []
    installations: list[Installation] = []
    for sensor in view.roster.sensors[name]:
        entry, period = sensor.entry, _period(view, sensor.period)
        own = Installation(**period, device=entry.device, unit=entry.unit, aliases=[*entry.aliases], node=entry.node)
        # An exclusion cuts an entry in parts, with the same device in each.
        if (
            installations
            and installations[-1].model_copy(update=period) == own
            and installations[-1].until == own.since
        ):
            own.since = installations.pop().since
        installations.append(own)
    return SensorDetail(
        **vars(sensor_row(view, sensor_states(view), name)),
        **vars(_subject(view, [day.coverage for day in days], [name], cases, len(cases))),
        recent_suspect=sum(day.suspect for day in days),
        last_heard_on=view.rollup.last_heard(name),
        installations=installations,
    )


def _recent(view: View) -> tuple[date, date] | None:
    days = view.day and view.days(view.day - timedelta(days=RECENT_DAYS - 1), view.day)
    return (days.first, days.last) if days else None


def _subject(view: View, coverages: list[float], sensors: list[str], cases: Sequence[Case], count: int) -> Subject:
    exclusions = exclusions_of(view.site)
    excluded = [(name, each) for name in sensors if view.may_see(name) for each in exclusions.get(name, ())]
    shown = sorted(cases, key=lambda case: not case.needs_action)[:_MOST_ALERTS]
    return Subject(
        day=view.day,
        days_missing=view.days_missing,
        first_day=view.extent and view.extent[0],
        days_left=view.days_left,
        recent_days=len(coverages),
        recent_coverage=sum(coverages) / len(coverages) if coverages else None,
        exclusions=[
            Exclusion(**_period(view, each.period), sensor=name, reason=each.reason, rule=each.rule)
            for name, each in sorted(excluded, key=lambda pair: -pair[1].period.start)
        ],
        alerts=[row_of(view.site, case, view.say) for case in shown],
        alert_count=len(cases),
        hidden_alerts=count - len(cases),
    )


def _period(view: View, span: Span) -> dict[str, datetime | None]:
    local = view.site.calendar.local
    return {
        "since": None if span.start == ALWAYS else local(span.start),
        "until": None if span.end == FOREVER else local(span.end),
    }
