"""The state of every sector and sensor, worked out once for each change of the alerts or the days."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Generic, Literal, TypeVar, get_args

from waves.console.assessment import Assessment, assessment_of
from waves.console.latest import latest
from waves.console.maps import Tone
from waves.console.network.exclusions import Excluded, exclusions_of
from waves.console.network.view import View
from waves.serving.triage import Case
from waves.timeline import Span

SectorState = Literal["loss", "alert", "unassessed", "unsure", "stale", "calm", "retired"]
SensorState = Literal["fault", "silent", "partial", "excluded", "stale", "sound", "unassessed", "retired", "customer"]
S = TypeVar("S", bound=str)

TONES: Mapping[str, Tone] = {
    **dict.fromkeys(("loss", "fault", "silent"), "alarm"),
    **dict.fromkeys(("alert", "partial"), "caution"),
    **dict.fromkeys(("calm", "sound"), "calm"),
    **dict.fromkeys(("unassessed", "unsure", "stale", "excluded", "retired", "customer"), "quiet"),
}
# An hour that a logger drops is not worth an operator's time.
_NEARLY_WHOLE = 0.95
_ASSESSABLE = 0.5


@dataclass(frozen=True)
class Ranking(Generic[S]):
    states: Mapping[str, S]
    """By name, those that most need a look first."""
    cases: Mapping[str, Sequence[Case]]
    """Those that need action. None is a customer's."""

    @cached_property
    def counts(self) -> dict[S, int]:
        return dict(Counter(self.states.values()))

    @cached_property
    def names(self) -> Mapping[S | None, Sequence[str]]:
        """In each state, and under None in any."""
        return {
            state: [name for name, own in self.states.items() if state in (None, own)] for state in (None, *self.counts)
        }

    @cached_property
    def tones(self) -> Mapping[str, Tone]:
        return {name: TONES[state] for name, state in self.states.items()}


@dataclass(frozen=True)
class _Grounds:
    """Equal while nothing that states depend on has changed."""

    marks: tuple[object, ...]
    view: View = field(compare=False)


def _grounds(view: View) -> _Grounds:
    return _Grounds((view.site, view.edition, view.day, view.days_missing, view.boards.public), view)


def sector_states(view: View) -> Ranking[SectorState]:
    return _sector_states(_grounds(view), assessment_of(view.site, view.boards.publication))


def sensor_states(view: View) -> Ranking[SensorState]:
    exclusions = exclusions_of(view.site)
    return _sensor_states(_grounds(view), exclusions)


def lost_m3h(cases: Sequence[Case]) -> float:
    return sum(case.alert.flow_m3h or 0 for case in cases if case.group == "loss")


@latest
def _sector_states(grounds: _Grounds, assessment: Assessment | None) -> Ranking[SectorState]:
    view, cases = grounds.view, defaultdict(list)
    for case in view.boards.public.needing_action():
        for name in {case.alert.sector, *view.roster.sectors_of.get(case.alert.sensor or "", ())} - {None}:
            cases[str(name)].append(case)
    coverage = view.rollup.coverage_on("sector", view.day) if view.day else {}
    day = _span(view, view.day)
    blind = {each.sector for each in assessment.blind} if assessment else set()

    def state_of(name: str) -> SectorState:
        groups, is_known = {case.group for case in cases.get(name, ())}, coverage.get(name, 0) >= _ASSESSABLE
        if "loss" in groups:
            return "loss"
        # That a faulty meter leaves the sector unwatched matters more than the fault.
        if groups and (is_known or groups != {"sensor_fault"}):
            return "alert"
        if view.roster.sectors[name][-1].period.end <= day.start:
            return "retired"
        if not is_known:
            return "unassessed"
        return "stale" if view.days_missing else "unsure" if name in blind else "calm"

    states, order = {name: state_of(name) for name in view.roster.sectors}, get_args(SectorState)
    ranked = sorted(states, key=lambda name: (order.index(states[name]), -lost_m3h(cases.get(name, ()))))
    return Ranking({name: states[name] for name in ranked}, dict(cases))


@latest
def _sensor_states(grounds: _Grounds, exclusions: Mapping[str, Sequence[Excluded]]) -> Ranking[SensorState]:
    view, cases = grounds.view, defaultdict(list)
    for case in view.boards.public.needing_action():
        cases[case.alert.sensor or ""].append(case)
    coverage = view.rollup.coverage_on("sensor", view.day) if view.day else {}
    day = _span(view, view.day)

    def state_of(name: str) -> SensorState:
        entries = view.roster.sensors[name]
        if name in view.site.customers:
            return "customer"
        if any(case.group == "sensor_fault" for case in cases.get(name, ())):
            return "fault"
        if entries[-1].period.end <= day.start:
            return "retired"
        if any(each.period.start <= day.end < each.period.end for each in exclusions.get(name, ())):
            return "excluded"
        if view.day is None or entries[0].period.start >= day.end:
            return "unassessed"
        if (share := coverage.get(name, 0)) < _NEARLY_WHOLE:
            return "partial" if share else "silent"
        return "stale" if view.days_missing else "sound"

    states, order = {name: state_of(name) for name in view.roster.sensors}, get_args(SensorState)
    return Ranking(dict(sorted(states.items(), key=lambda each: order.index(each[1]))), dict(cases))


def _span(view: View, day: date | None) -> Span:
    return view.site.calendar.span(day) if day else Span()
