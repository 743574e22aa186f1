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


@dataclass(frozen=True)
class WindowChange:
    """To store it, delete the uids of `dropped` and then insert `added`."""

    key: str
    added: tuple[Item, ...]
    dropped: tuple[str, ...]


class Contents:
    def __init__(self, duration: int | None, count: int | None) -> None:
        self.duration, self._count = duration, count
        self._held: dict[str, Fields] = {}
        self._departures: list[tuple[Instant, str]] = []
        self._horizon = ALWAYS
        self._indexes: dict[Facet, Index[str]] = {}
        self._readers: Counter[Facet] = Counter()
        self._added: dict[str, Item] = {}
        self._dropped: list[str] = []

    def __len__(self) -> int:
        return len(self._held)

    def index(self, facet: Facet) -> None:
        self._readers[facet] += 1
        if facet not in self._indexes:
            index = self._indexes[facet] = Index()
            for uid, fields in self._held.items():
                index.add(uid, facet.of(fields))

    def unindex(self, facet: Facet) -> None:
        self._readers[facet] -= 1
        if not self._readers[facet]:
            del self._readers[facet], self._indexes[facet]

    def candidates(self, fields: Fields, probes: Iterable[tuple[Facet, Facet]] | None) -> Iterable[Fields]:
        if probes is None or not self._held:
            return self._held.values()
        found: set[str] = set()
        for own, held in probes:
            self._indexes[held].find(own.of(fields), found)
        return map(self._held.__getitem__, found)

    def expire(self, now: Instant) -> None:
        if self.duration:
            self._horizon = now - self.duration
            while self._departures and self._departures[0][0] <= self._horizon:
                self._drop_first()

    def admit(self, arrivals: Iterable[Fields]) -> None:
        """A copy of an item that is held, or that came earlier among these, is passed over."""
        for fields in arrivals:
            if fields.item.uid not in self._held and fields.item.seen_at > self._horizon:
                self._hold(fields)
                self._added[fields.item.uid] = fields.item
        while self._count and len(self._held) > self._count:
            self._drop_first()

    def restore(self, stored: Iterable[Fields]) -> None:
        for fields in stored:
            if fields.item.uid not in self._held:
                self._hold(fields)
        self.admit(())

    def clear(self) -> None:
        while self._held:
            self._drop_first()

    def take_change(self, key: str) -> WindowChange | None:
        if not self._added and not self._dropped:
            return None
        change = WindowChange(key, tuple(self._added.values()), tuple(self._dropped))
        self._added, self._dropped = {}, []
        return change

    def _hold(self, fields: Fields) -> None:
        item = fields.item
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
