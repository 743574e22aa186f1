"""Decides when a stretch of event time is complete. docs/reference/live.md gives the rules.

The sensors vote, so that neither one that is silent nor one whose clock is ahead decides for the others. The outcome
depends on the order of the readings alone, never on how they were batched or on when they are read.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waves.lake.spool import Columns, joined, take
from waves.timeline import ALWAYS, DAY, FOREVER, HOUR, MINUTE, Instant

NEAR = DAY
"""A sensor keeps its vote this long. It takes a majority to move the watermark farther than this at once."""
MOST_WAITING = 5_000_000

_NEVER = 2**62
_ON_TIME = 5 * MINUTE
_ROUNDS = 3


@dataclass(frozen=True)
class Closing:
    """After so many of the readings given, all before `watermark` counts as having arrived."""

    readings: int
    watermark: Instant


class Watermark:
    def __init__(
        self,
        at: Instant,
        votes: NDArray[np.bool_],
        expected: NDArray[np.bool_],
        grain: int,
        lateness: int,
        is_set: bool = True,
    ) -> None:
        """`votes` has a place for each sensor, and `expected` says which are waited for at first.

        Unless `is_set`, `at` is only a time before any reading.
        """
        self.at = at
        self._votes, self._grain, self._lateness, self._is_set = votes, grain, lateness, is_set
        self._sent = np.where(votes & expected, at - 1, ALWAYS)
        self._stands = self._sent.copy()
        self._waiting: list[Columns] = []
        self._count, self._start = 0, at
        self._arrived, self._outage, self._limit = FOREVER, (ALWAYS, ALWAYS), FOREVER

    @property
    def _next(self) -> Instant:
        return self.at - self.at % self._grain + self._grain

    def feed(
        self, sensors: NDArray[np.integer], times: NDArray[np.int64], arrived: NDArray[np.int64]
    ) -> Iterator[Closing]:
        on_time = np.abs(arrived - times) <= _ON_TIME
        given = {"sensor": sensors, "time": times, "on_time": on_time, "limit": self._limits(times, arrived)}
        given = take({**given, "nth": np.arange(len(times))}, times >= self.at)
        self._waiting.append(given)
        self._count += len(given["time"])
        if self._count < MOST_WAITING and not (given["time"] >= self._next).any():
            return
        waiting, taken = joined(self._waiting, given), 0
        while (closing := self._first_closing(waiting)) is not None:
            place, watermark = closing
            if place >= 0:
                taken = int(waiting["nth"][place]) + 1
            self.at = watermark
            waiting = take(waiting, slice(place + 1, None))
            waiting = take(waiting, waiting["time"] >= watermark)
            yield Closing(taken, watermark)
        self._waiting, self._count = [waiting], len(waiting["time"])

    def _limits(self, times: NDArray[np.int64], arrived: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each reading, the time up to which a sensor can be called overdue.

        If nothing has come for long, and then old readings do, the fault was on the way. Senders empty their backlogs
        one after another, and have `lateness` to do so.
        """
        before, delay = np.append(self._arrived, arrived), arrived - times
        resumes = (arrived - before[:-1] > max(self._lateness, _ON_TIME)) & (delay > _ON_TIME) & (delay < NEAR)
        began = np.maximum.accumulate(np.append(self._outage[0], np.where(resumes, before[:-1], ALWAYS)))
        ended = np.maximum.accumulate(np.append(self._outage[1], np.where(resumes, arrived, ALWAYS)))
        self._arrived, self._outage = int(before[-1]), (int(began[-1]), int(ended[-1]))
        return np.where(arrived < ended[1:] + self._lateness, began[1:], FOREVER)

    def _first_closing(self, waiting: Columns) -> tuple[int, Instant] | None:
        """The reading that closes the next stretch, or -1 if none is needed, and how far the watermark then goes."""
        boundary, overdue = self._next, self._next + self._lateness
        places = np.flatnonzero(self._votes[waiting["sensor"][:MOST_WAITING]])
        sensors, times, on_time, limits = (waiting[name][places] for name in ("sensor", "time", "on_time", "limit"))
        is_past, is_near = np.minimum(times, limits) >= overdue, times < overdue + NEAR
        previous = _previous(sensors)
        # A sensor stands at its last reading. One far ahead counts only once the next bears it out.
        stands = np.where(
            is_near, times, np.minimum(times, np.where(previous < 0, self._sent[sensors], times[previous]))
        )
        stood = np.where(previous < 0, self._stands[sensors], stands[previous])

        def reaching(instant: Instant, among: NDArray[np.bool_]) -> NDArray[np.int64]:
            """How many stand at or past an instant: at first, and after each reading."""
            moves = ((stands >= instant).astype(np.int64) - (stood >= instant)) * among[sensors]
            return np.cumsum(np.append((self._stands[among] >= instant).sum(), moves))

        voters, awaited = self._stands >= self.at - NEAR, self._stands >= boundary - HOUR
        half = int(voters.sum()) // 2
        by_all = _first((reaching(boundary, awaited) == awaited.sum()) & (reaching(boundary, voters) > half)) - 1
        by_most = _first((reaching(overdue, voters) > half) & np.append(self._limit >= overdue, is_past)) - 1
        by_the_broker = _first(is_past & is_near & on_time)
        # Most have fallen silent if the others have gone on alone for some rounds.
        alone = np.cumsum(is_past & (is_near | on_time | (not self._is_set)), dtype=np.int64)
        by_the_rest = _first(alone - np.maximum.accumulate(alone * ~is_past) >= _ROUNDS * max(1, voters.sum()))
        if (last := min(by_all, by_most, by_the_broker, by_the_rest)) < len(times):
            place = int(places[last]) if last >= 0 else -1
        elif len(waiting["time"]) >= MOST_WAITING:
            place = MOST_WAITING - 1
        else:
            return None

        finals = np.flatnonzero(~np.isin(np.arange(min(last + 1, len(times))), previous[: last + 1]))
        self._sent[sensors[finals]], self._stands[sensors[finals]] = times[finals], stands[finals]
        self._limit = int(limits[finals[-1]]) if len(finals) else self._limit
        if last in (by_the_rest, by_the_broker):
            self._stands[self._stands < (boundary if last == by_the_rest else self._start)] = ALWAYS
        vouched = min(int(times[last]), self._limit) - self._lateness if last == by_the_broker else 0
        reached = max(self._reached(boundary), vouched)
        return place, max(boundary, reached - reached % self._grain)

    def _reached(self, boundary: Instant) -> Instant:
        """The same rules, on the sensors' last readings. They spare a long gap being crossed a grain at a time."""
        if not len(latest := np.sort(self._stands[self._stands >= self.at - NEAR])):
            return boundary
        most = int(latest[(len(latest) - 1) // 2])
        return max(min(most, self._limit) - self._lateness, int(latest[latest >= boundary - HOUR].min(initial=most)))


def _previous(sensors: NDArray[np.integer]) -> NDArray[np.int64]:
    """For each reading, the place of its sensor's last one before it, or -1."""
    order, previous = np.argsort(sensors, kind="stable"), np.full(len(sensors), -1)
    follows = np.diff(sensors[order]) == 0
    previous[order[1:][follows]] = order[:-1][follows]
    return previous


def _first(holds: NDArray[np.bool_]) -> int:
    return int(holds.argmax()) if holds.any() else _NEVER
