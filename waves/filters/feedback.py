"""Feedback: a check that finds a sensor faulty excludes it from the next local midnight, and later readmits it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.detect.protocol import Detection
from waves.digests import digest
from waves.query.windows import MAX_RANGE
from waves.rdf.identifiers import Identifiers
from waves.rdf.network import Fact, exclusion
from waves.rdf.vocabulary import WAVES
from waves.results import END, stamped
from waves.timeline import ALWAYS, FOREVER, Calendar, Instant, Span

_STATE = pa.schema(
    [(name, pa.string()) for name in ("sensor", "reason")]
    + [(name, pa.int64()) for name in ("breached_at", "passed_at", "since", "until")]
)
_STANDING = pa.schema([("rule", pa.string()), ("sensor", pa.string()), ("reason", pa.string()), ("since", pa.int64())])


@dataclass(frozen=True)
class Exclusion:
    """`sensor` is what its IRI ends in."""

    rule: str
    sensor: str
    reason: str
    since: Instant
    until: Instant = FOREVER

    def id(self, action: str) -> str:
        """Of the change that began it, "exclude", or ended it, "readmit". A rerun gives the same."""
        return "C-" + digest(self.rule, self.sensor, self.since, action)[:8].upper()


@dataclass(frozen=True)
class Change:
    """A change to the knowledge base, as the journal has it."""

    action: str
    exclusion: Exclusion
    undone: bool = False
    withdrawn: bool = False
    """Corrected data or rules no longer give it."""

    @property
    def id(self) -> str:
        return self.exclusion.id(self.action)

    @property
    def at(self) -> Instant:
        return self.exclusion.since if self.action == "exclude" else self.exclusion.until


def in_force(exclusions: Iterable[Exclusion], undone: Iterable[Change]) -> Iterator[Exclusion]:
    """An exclusion that was undone never held. One whose readmission was undone holds on."""
    taken_back = {change.id: change for change in undone}
    yield from (each for each in exclusions if each.id("exclude") not in taken_back)
    for each in (change.exclusion for change in taken_back.values() if change.action == "readmit"):
        if each.id("exclude") not in taken_back:
            yield Exclusion(each.rule, each.sensor, each.reason, each.until)


def as_facts(exclusions: Iterable[Exclusion], ids: Identifiers) -> list[Fact]:
    return [exclusion(ids, each.sensor, each.reason, Span(each.since, each.until)) for each in exclusions]


@dataclass(frozen=True)
class Excluder:
    """At each midnight it excludes the sensors whose last check failed, and readmits those that have passed since.

    It is a detector, so its state is stored and redone with the days. Its evidence is what stands at each midnight.
    """

    name: str
    reason: str
    readmit_after: int
    lapses_after: int | None
    """For a rule that gives only breaches: the time without one that counts as a pass."""
    calendar: Calendar
    prefix: str
    retired: Mapping[str, Instant]
    state_format: int = 1

    @property
    def reads(self) -> Mapping[str, tuple[NamedNode, pa.DataType]]:
        return {"sensor": (WAVES.sensor, pa.string()), "breached": (WAVES.breached, pa.bool_())}

    def exclusions(self, state: pa.Table | None) -> list[Exclusion]:
        rows = (row for row in (state.to_pylist() if state else ()) if row["since"] is not None)
        return [Exclusion(self.name, row["sensor"], row["reason"], row["since"], row["until"]) for row in rows]

    def step(self, state: pa.Table | None, events: pa.Table, until: Instant) -> Detection:
        rows = state.to_pylist() if state else []
        # A long window can begin before a readmission, and must then still see the exclusion.
        past = [row for row in rows if until - 2 * MAX_RANGE < row["until"] < FOREVER]
        watched = {row["sensor"]: row for row in rows if row["until"] == FOREVER}
        for sensor, at in self._latest(events, breached=True).items():
            new = {"sensor": sensor, "reason": self.reason, "passed_at": ALWAYS, "since": None, "until": FOREVER}
            watched.setdefault(sensor, new)["breached_at"] = at
        for sensor, at in self._latest(events, breached=False).items():
            if sensor in watched:
                watched[sensor]["passed_at"] = at

        if self._is_midnight(until):
            for sensor, row in list(watched.items()):
                is_retired = self.retired.get(unquote(sensor), FOREVER) <= until
                if self._is_faulty(row, until) and not is_retired:
                    row["since"] = row["since"] or until
                elif row["since"] is None:
                    del watched[sensor]
                elif is_retired or until - row["breached_at"] >= self.readmit_after:
                    past.append({**watched.pop(sensor), "until": until})
        kept = sorted([*past, *watched.values()], key=lambda row: (row["sensor"], row["until"]))
        state = pa.Table.from_pylist(kept, _STATE)
        return Detection(state, self.standing(state, until), [])

    def standing(self, state: pa.Table, at: Instant) -> pa.Table:
        rows = [vars(each) for each in self.exclusions(state) if each.until == FOREVER and self._is_midnight(at)]
        return stamped(pa.Table.from_pylist(rows, _STANDING), at)

    def _is_midnight(self, at: Instant) -> bool:
        return self.calendar.midnight(self.calendar.day_of(at)) == at

    def _is_faulty(self, row: Mapping[str, Any], at: Instant) -> bool:
        passed_at = row["passed_at"] if self.lapses_after is None else at - self.lapses_after
        return bool(row["breached_at"] > passed_at)

    def _latest(self, events: pa.Table, breached: bool) -> dict[str, Instant]:
        outcome = pc.field("breached") if self.lapses_after is None else pc.scalar(True)
        checks = events.filter((outcome == breached) & pc.starts_with(pc.field("sensor"), self.prefix))
        latest = (
            pa.table({"sensor": checks["sensor"], "at": checks[END].cast(pa.int64())})
            .group_by("sensor")
            .aggregate([("at", "max")])
        )
        return {row["sensor"].removeprefix(self.prefix): row["at_max"] for row in latest.to_pylist()}
