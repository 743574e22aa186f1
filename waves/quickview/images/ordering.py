"""Turns the counters that an instrument sends into rows of a picture."""

from collections.abc import Callable
from itertools import pairwise
from typing import Generic, TypeVar

T = TypeVar("T")

_OPENING = 16
"""Tiles that are held at the start, to learn which row is the first."""
_RESTART_GAP = 1


class Ordering(Generic[T]):
    """Calls `draw(row, tile)`. Counters wrap at `modulus`, and may come up to `reach` rows out of order.

    A longer jump is believed once the next tile bears it out, so one damaged counter moves nothing. Forward by at most
    `longest_gap`, it leaves a gap. Otherwise the instrument has begun to count anew, and the picture goes on below.
    So it has if a tile's place `is_taken` by another, however short the step back.
    """

    def __init__(
        self,
        draw: Callable[[int, T], None],
        modulus: int,
        reach: int,
        longest_gap: int,
        is_taken: Callable[[int, T], bool] = lambda row, tile: False,
    ) -> None:
        self._draw = draw
        self._is_taken = is_taken
        self._modulus = modulus
        self._reach = reach
        self._longest_gap = longest_gap
        self._opening: list[tuple[int, T]] | None = []
        self._doubted: tuple[int, T] | None = None
        self._counter = self._row = self._top = 0
        self.strays = 0
        """Tiles that had no place."""

    def add(self, counter: int, tile: T) -> None:
        if self._opening is not None:
            self._opening.append((counter, tile))
            if len(self._opening) == _OPENING:
                self._open()
            return
        if doubted := self._doubted:
            self._settle(abs(self._step(doubted[0], counter)) < abs(self._step(self._counter, counter)))
        step = self._step(self._counter, counter)
        if abs(step) <= self._reach and not self._is_taken(self._row + step, tile):
            self._place(counter, tile)
        else:
            self._doubted = counter, tile

    def finish(self) -> None:
        if self._opening:
            self._open()
        if self._doubted:
            self._settle(self._is_gap(self._doubted[0]))

    def _open(self) -> None:
        held, self._opening = self._opening or [], None
        counters = [counter for counter, _ in held]
        borne_out = (a for a, b in pairwise(counters) if -self._reach <= self._step(a, b) <= self._longest_gap)
        first = next(borne_out, counters[0])
        self._counter = first - max(step for each in counters if (step := self._step(each, first)) <= self._reach)
        for counter, tile in held:
            self.add(counter, tile)

    def _settle(self, is_believed: bool) -> None:
        assert self._doubted
        (counter, tile), self._doubted = self._doubted, None
        if not is_believed:
            self.strays += 1
            return
        if not self._is_gap(counter):
            self._counter = counter
            self._row = self._top = self._row + 1 + _RESTART_GAP
        self._place(counter, tile)

    def _place(self, counter: int, tile: T) -> None:
        row = self._row + self._step(self._counter, counter)
        if row < self._top:
            self.strays += 1
            return
        self._draw(row, tile)
        if row > self._row:
            self._counter, self._row = counter, row

    def _is_gap(self, counter: int) -> bool:
        return 0 < self._step(self._counter, counter) <= self._longest_gap

    def _step(self, start: int, end: int) -> int:
        half = self._modulus // 2
        return (end - start + half) % self._modulus - half
