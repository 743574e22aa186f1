"""Every case, indexed in memory, so that what a page costs does not depend on how many there are."""

import unicodedata
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from waves.serving.triage import Case
from waves.timeline import Instant

Shelf = tuple[str, str | None]
"""What its cases have in common, as a facet and its value: `("sector", "North")`."""

# The shelves on which a case lies newest first, each by what names it.
_FACETS: dict[str, Callable[[Case], str | None]] = {
    "subject": attrgetter("published.alert.subject"),
    "kind": attrgetter("published.alert.kind"),
    "group": attrgetter("group"),
    "sector": attrgetter("published.alert.sector"),
    "sensor": attrgetter("published.alert.sensor"),
    "status": attrgetter("status.status"),
    "assignee": lambda case: case.status.assignee and folded(case.status.assignee),
}
# Past this many cases, sorting all again is quicker than placing each.
_MOST_PLACED = 500


@dataclass(frozen=True)
class Board:
    """It never changes, so a request sees one state throughout. Lists are newest first, unless they say otherwise."""

    by_id: Mapping[str, Case] = field(default_factory=dict)
    shelves: Mapping[Shelf, Sequence[Case]] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    """By id, what a search for words looks through."""

    def case(self, alert_id: str) -> Case | None:
        return self.by_id.get(alert_id.lower())

    def shelf(self, facet: str, value: str | None = None) -> Sequence[Case]:
        return self.shelves.get((facet, value), ())

    @staticmethod
    def among(cases: Sequence[Case], shelf: Shelf) -> list[Case]:
        """Those of them that lie on a shelf."""
        value_of, value = _FACETS[shelf[0]], shelf[1]
        return [case for case in cases if value_of(case) == value]

    @property
    def cases(self) -> Sequence[Case]:
        return self.shelf("all")

    def of_sector(self, name: str) -> Sequence[Case]:
        return self.shelf("sector", name)

    def of_sensor(self, name: str) -> Sequence[Case]:
        return self.shelf("sensor", name)

    def needing_action(self, group: str | None = None) -> Sequence[Case]:
        """In order of rank."""
        return self.shelf("action", group)

    def over_and_recorded_after(self, at: Instant) -> Sequence[Case]:
        """Those that were raised after an instant of the wall clock, and ended by themselves. The last raised first."""
        cases = self.shelf("recorded", "over")
        return cases[: bisect_left(cases, (-at,), key=_last_recorded)]

    @property
    def recorded_until(self) -> Instant:
        """Whatever is raised from now on is recorded later than this."""
        cases = self.shelf("recorded")
        return (cases[0].published.recorded_at or 0) if cases else 0

    def replacing(self, old: Sequence[Case], new: Sequence[Case]) -> "Board":
        arriving = {case.id.lower(): case for case in new}
        by_id = {**self.by_id, **arriving}
        # A dictionary from which nothing was deleted is copied several times faster.
        for name in {case.id.lower() for case in old} - arriving.keys():
            by_id.pop(name, None)
        texts = {**self.texts, **{case.id: _text(case) for case in new}}
        if len(old) + len(new) > _MOST_PLACED:
            return Board(by_id, _shelved(by_id), texts)
        leaving = [case for case in old if self.case(case.id)]
        touched = {shelf for case in (*leaving, *new) for shelf in _shelves_of(case)}
        copies = {shelf: list(self.shelf(*shelf)) for shelf in touched}
        for case in leaving:
            for shelf in _shelves_of(case):
                order = _order(shelf)
                del copies[shelf][bisect_left(copies[shelf], order(case), key=order)]
        for case in new:
            for shelf in _shelves_of(case):
                insort(copies[shelf], case, key=_order(shelf))
        return Board(by_id, {**self.shelves, **copies}, texts)


def folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))


def _text(case: Case) -> str:
    alert, status = case.alert, case.status
    parts = case.id, alert.filter, alert.sector, alert.sensor, case.published.pipe, status.assignee, status.note
    return folded(" ".join(filter(None, parts)))


def _shelves_of(case: Case) -> Iterator[Shelf]:
    yield from (("all", None), ("recorded", None))
    yield from ((facet, value) for facet, value_of in _FACETS.items() if (value := value_of(case)))
    if case.needs_action:
        yield from (("action", None), ("action", case.group))
    elif case.published.verdict != "retracted" and not case.ruling.sets_aside:
        yield "recorded", "over"


def _shelved(by_id: Mapping[str, Case]) -> dict[Shelf, list[Case]]:
    shelves: dict[Shelf, list[Case]] = defaultdict(list)
    for case in by_id.values():
        for shelf in _shelves_of(case):
            shelves[shelf].append(case)
    return {shelf: sorted(cases, key=_order(shelf)) for shelf, cases in shelves.items()}


def _order(shelf: Shelf) -> Callable[[Case], tuple[Any, ...]]:
    return {"action": _by_rank, "recorded": _last_recorded}.get(shelf[0], newest_first)


def newest_first(case: Case) -> tuple[Any, ...]:
    return -case.alert.detected_at, case.id


def _by_rank(case: Case) -> tuple[Any, ...]:
    return *case.rank, case.id


def _last_recorded(case: Case) -> tuple[Any, ...]:
    return -(case.published.recorded_at or 0), case.id
