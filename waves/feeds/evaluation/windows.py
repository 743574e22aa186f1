"""What a window holds, indexed for the joins that read it, with the changes that are yet to be stored."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import heappop, heappush

from waves.feeds.evaluation.index import Index
from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.evaluation.predicates import Facet
from waves.feeds.items import Item
from waves.timeline import ALWAYS, Instant

SCANS_AN_INDEX = 16
"""Filing an item under its words, and later removing it, costs about as much as passing over it this many times."""


@dataclass(slots=True)
class WindowChange:
    """To store it, delete the uids of `dropped` and then insert `added`."""

    key: str
    added: tuple[Item, ...]
    dropped: tuple[str, ...]


class Contents:
    __slots__ = (
        *("_added", "_admitted", "_count", "_departures", "_dropped", "_held", "_indexes", "_scanned"),
        *("_calendar", "due", "duration", "key"),
    )

    def __init__(self, key: str, duration: int | None, count: int | None, calendar: "Calendar") -> None:
        self.key, self.duration, self._count, self._calendar = key, duration, count, calendar
        self.due: Instant | None = None
        """When the calendar is to have it expire."""
        self._held: dict[str, Fields] = {}
        self._departures: list[tuple[Instant, str]] = []
        self._indexes: dict[Facet, Index[str]] = {}
        self._scanned: Counter[Facet] = Counter()
        self._admitted = 0
        self._added: dict[str, Item] = {}
        self._dropped: list[str] = []

    def __len__(self) -> int:
        return len(self._held)

    def unindex(self, facet: Facet) -> None:
        """A join that still reads it has it built again."""
        self._indexes.pop(facet, None)

    def candidates(self, fields: Fields, probes: Iterable[tuple[Facet, Facet]] | None) -> Iterable[Fields]:
        if probes is None or not self._held:
            return self._held.values()
        found: set[str] = set()
        for own, held in probes:
            self._find(held, own.of(fields), found)
        return map(self._held.__getitem__, found)

    def expire(self) -> None:
        horizon = self._horizon()
        while self._departures and self._departures[0][0] <= horizon:
            self._drop_first()
        self._report()

    def admit(self, arrivals: Iterable[Fields]) -> None:
        """A copy of an item that is held, or that came earlier among these, is passed over."""
        horizon = self._horizon()
        for fields in arrivals:
            if (item := fields.item).uid not in self._held and item.seen_at > horizon:
                self._hold(fields)
                self._added[item.uid] = item
        while self._count and len(self._held) > self._count:
            self._drop_first()
        self._report()

    def restore(self, stored: Iterable[Fields]) -> None:
        for fields in stored:
            if fields.item.uid not in self._held:
                self._hold(fields)
        self.admit(())

    def clear(self) -> None:
        self._indexes.clear()
        while self._held:
            self._drop_first()
        self._report()

    def take_change(self) -> WindowChange | None:
        if not self._added and not self._dropped:
            return None
        change = WindowChange(self.key, tuple(self._added.values()), tuple(self._dropped))
        self._added, self._dropped = {}, []
        return change

    def _horizon(self) -> Instant:
        return self._calendar.now - self.duration if self.duration else ALWAYS

    def _report(self) -> None:
        due = self._departures[0][0] + self.duration if self.duration and self._departures else None
        self._calendar.note(self, due)

    def _find(self, facet: Facet, members: set[str], found: set[str]) -> None:
        """Most windows take many more items than they meet. One is indexed once its scans would have paid for that."""
        if facet not in self._indexes:
            self._scanned[facet] += len(self._held)
            if self._scanned[facet] <= SCANS_AN_INDEX * self._admitted:
                name, form = facet
                found.update(
                    uid for uid, held in self._held.items() if not members.isdisjoint(getattr(held[name], form))
                )
                return
            self._indexes[facet] = Index()
            for uid, held in self._held.items():
                self._indexes[facet].add(uid, facet.of(held))
        self._indexes[facet].find(members, found)

    def _hold(self, fields: Fields) -> None:
        item = fields.item
        self._admitted += 1
        self._held[item.uid] = fields
        heappush(self._departures, (item.seen_at if self.duration else item.time, item.uid))
        for facet, index in self._indexes.items():
            index.add(item.uid, facet.of(fields))

    def _drop_first(self) -> None:
        _, uid = heappop(self._departures)
        fields = self._held.pop(uid)
        for facet, index in self._indexes.items():
            index.remove(uid, facet.of(fields))
        if self._added.pop(uid, None) is None:
            self._dropped.append(uid)


class Calendar:
    """When each window next loses an item, and which have changed, so that a batch visits no other."""

    def __init__(self) -> None:
        self.now = ALWAYS
        self._dates: list[tuple[Instant, int, Contents]] = []
        self._changed: dict[Contents, None] = {}

    def note(self, window: Contents, due: Instant | None) -> None:
        self._changed[window] = None
        if due != window.due:
            window.due = due
            if due is not None:
                heappush(self._dates, (due, id(window), window))

    def advance(self, now: Instant) -> None:
        self.now = now
        while self._dates and self._dates[0][0] <= now:
            due, _, window = heappop(self._dates)
            if due == window.due:
                window.expire()

    def take_changes(self) -> list[WindowChange]:
        changed, self._changed = self._changed, {}
        return list(filter(None, map(Contents.take_change, changed)))
