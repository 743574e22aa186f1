"""The water that a repair has saved, from the sector's flow before and after it.

docs/reference/alerts.md has the method.
"""

import math
from calendar import FRIDAY, SATURDAY, SUNDAY
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from itertools import pairwise
from statistics import mean, median
from typing import Literal

from waves.filters.watches import evidence_table
from waves.lake import Days, Lake
from waves.lake.series import last_midnight, series
from waves.language import Language
from waves.results import LOSSES, SECTOR_DAYS, Alert
from waves.serving.triage import Case
from waves.timeline import DAY, HOUR, Instant, Span

HORIZON_DAYS = 365
_WEEK = 7 * DAY
# A slow leak grows, so only its last nights show what was stopped.
_NIGHTS_OF_A_LEAK = 3
_FEWEST_HOURS_AFTER = 6
# Shares of the loss's flow by which the sector's must fall.
_PARTLY, _GONE = 1 / 3, 2 / 3

Outcome = Literal["not_yet", "unmeasurable", "gone", "partly", "persists"]


@dataclass(frozen=True)
class Comparison:
    """By `inflow`, each flow is what exceeded that of the same hours in the week before the loss."""

    method: Literal["night_flow", "inflow"]
    before_m3h: float
    after_m3h: float
    count_before: int
    count_after: int
    margin_m3h: float
    """Two standard errors of the fall."""

    @property
    def fall_m3h(self) -> float:
        return self.before_m3h - self.after_m3h


@dataclass(frozen=True)
class Saving:
    outcome: Outcome
    loss_m3h: float
    comparison: Comparison | None = None
    counted: Span | None = None
    """The time for which water counts as saved so far."""

    @property
    def flow_m3h(self) -> float | None:
        return self.comparison.fall_m3h if self.comparison and self.counted else None

    @property
    def volume_m3(self) -> float | None:
        return (
            self.flow_m3h * (self.counted.end - self.counted.start) / HOUR if self.flow_m3h and self.counted else None
        )

    def verdict(self, say: Language) -> str:
        fall = self.comparison.fall_m3h if self.comparison else 0
        return say(f"saving_{self.outcome}", fall=say.number(fall), loss=say.number(self.loss_m3h))

    def method(self, say: Language) -> str:
        if not (found := self.comparison):
            return ""
        unit, is_signed = f"saving_count_{found.method}", found.method == "inflow"
        return say(
            f"saving_by_{found.method}",
            before=say.number(found.before_m3h, sign=is_signed),
            after=say.number(found.after_m3h, sign=is_signed),
            count_before=say(unit, n=found.count_before),
            count_after=say(unit, n=found.count_after),
        )


def saving_of(lake: Lake, case: Case, nearby: Iterable[Case]) -> Saving | None:
    """None unless it is a loss that was marked repaired. `nearby` has the other alerts of its sector."""
    if not is_repaired_loss(case):
        return None
    known_until = last_midnight(lake)
    stopped_at = max(case.status.as_of, case.alert.ended_at or 0)
    before, after = _periods(case, nearby, stopped_at, known_until)
    loss = max(case.status.flow_m3h or 0, case.alert.flow_m3h or 0)
    found = _by_night(lake, case.alert, before, after) or _by_hour(lake, case.alert, before, after)
    if not found or found.margin_m3h >= max(loss, found.fall_m3h):
        return Saving("not_yet" if known_until < stopped_at + _WEEK else "unmeasurable", loss, found)
    if found.fall_m3h <= _PARTLY * loss:
        return Saving("persists", loss, found)
    is_gone = found.fall_m3h >= _GONE * loss or case.alert.ended_at is not None
    counted = Span(stopped_at, min(known_until, stopped_at + HORIZON_DAYS * DAY))
    return Saving("gone" if is_gone else "partly", loss, found, counted)


def is_repaired_loss(case: Case) -> bool:
    return case.status.status == "repaired" and case.group == "loss" and case.published.verdict != "retracted"


def _periods(case: Case, nearby: Iterable[Case], stopped_at: Instant, known_until: Instant) -> tuple[Span, Span]:
    """A week of the loss and a week without it, cut short where another flow of the sector begins or ends."""
    alert = case.alert
    others = (each for each in nearby if each.id != case.id and each.published.verdict != "retracted")
    flows = [each.alert for each in others if each.alert.kind in (*LOSSES, "transfer")]
    steps = [at for each in flows for at in (each.started_at, each.ended_at) if at]
    ran_until = min(case.status.as_of, alert.ended_at or case.status.as_of)
    length = _NIGHTS_OF_A_LEAK * DAY if alert.kind == "leak" else _WEEK
    # Losses that are mended together end within hours of each other.
    since = max(alert.started_at, ran_until - length, *(at for at in steps if at < ran_until - DAY / 4))
    until = min([known_until, *(at for at in steps if at > stopped_at + DAY / 4)])
    # While the detector still sees the loss, it is the latest nights that can gainsay it.
    start = stopped_at if alert.ended_at else max(stopped_at, until - _WEEK)
    return Span(since, ran_until), Span(start, min(until, start + _WEEK))


def _by_night(lake: Lake, alert: Alert, before: Span, after: Span) -> Comparison | None:
    calendar = lake.site.calendar

    def nights(span: Span) -> dict[date, float]:
        whole = calendar.span(calendar.day_of(span.start), calendar.day_of(span.end))
        parts = Days(lake).results(SECTOR_DAYS, whole, [("sector", "=", alert.sector)])
        flows = {row["day"]: row["night_flow_m3h"] for part in parts for row in part.to_pylist()}
        inside = (day for day in flows if span.start <= calendar.at(day, time(2)) <= span.end - 2 * HOUR)
        return {day: flows[day] for day in sorted(inside) if flows[day] is not None}

    losing, mended = like_nights(nights(before), nights(after), lake.site.holidays)
    if not losing:
        return None
    noise = _noise(losing, mended, [*nights(Span(alert.started_at - _WEEK, alert.started_at)).values()])
    margin = 2 * noise * math.sqrt(1 / len(losing) + 1 / len(mended))
    return Comparison("night_flow", median(losing), median(mended), len(losing), len(mended), margin)


def like_nights(
    before: Mapping[date, float], after: Mapping[date, float], holidays: Container[date]
) -> tuple[list[float], list[float]]:
    """Those of working days, or else of Saturdays, or of Sundays. A weekend's late evening can hide a whole repair."""
    for kind in (FRIDAY, SATURDAY, SUNDAY):
        losing, mended = (
            [
                flow
                for day, flow in nights.items()
                if kind == (SUNDAY if day in holidays else max(FRIDAY, day.weekday()))
            ]
            for nights in (before, after)
        )
        if losing and mended:
            return losing, mended
    return [], []


def _by_hour(lake: Lake, alert: Alert, before: Span, after: Span) -> Comparison | None:
    """For a burst that was mended before a night had passed, or whose nights are of unlike days."""
    calendar = lake.site.calendar

    def hours(span: Span) -> list[tuple[str, float]]:
        whole = Span(span.start + HOUR - 1, span.end)
        (flows,) = series(lake, evidence_table(alert.filter), whole, ("sector", alert.sector), "measured_m3h")
        return [(f"{calendar.local(end):%u %H}", flow) for end, flow in flows.items() if flow is not None]

    if alert.kind != "burst" or not before or not after:
        return None
    usual = dict(hours(Span(alert.started_at - _WEEK - 2 * HOUR, alert.started_at - HOUR)))
    losing, mended = ([flow - usual[slot] for slot, flow in hours(span) if slot in usual] for span in (before, after))
    if not losing or len(mended) < _FEWEST_HOURS_AFTER:
        return None
    # Demand strays for hours on end, so the hours of the loss are worth about one sample.
    scatter = 1.4826 * median(abs(each - median(mended)) for each in mended)
    return Comparison("inflow", mean(losing), mean(mended), len(losing), len(mended), 2 * scatter)


def _noise(*runs: Sequence[float]) -> float:
    """The standard deviation of a night, from the median change between one and the next."""
    changes = [abs(later - earlier) for run in runs for earlier, later in pairwise(run)]
    return 1.048 * median(changes) if changes else 0.0
