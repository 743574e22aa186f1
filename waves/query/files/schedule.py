"""When a query on stream files is evaluated. A file's time can have long gaps, so empty windows are skipped."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from waves.query.algebra import Window
from waves.query.files.events import Events
from waves.query.syntax.extents import NOW
from waves.query.windows import bounds
from waves.timeline import FOREVER, Calendar, Instant, Span


@dataclass(frozen=True)
class Tick:
    bounds: Span
    held: tuple[Span, ...]
    """For each window, the positions of its events."""
    is_empty: bool


def ticks(windows: Sequence[tuple[Window, Events]], calendar: Calendar, with_first_empty: bool) -> Iterator[Tick]:
    """Each step of any window at which one holds an event, until the end of the files has closed them all."""
    cursors = [
        (_TimeSteps if window.step_in == "time" else _CountSteps)(window, events, calendar)
        for window, events in windows
    ]
    was_live = False
    while (at := min(cursor.next_step(was_live) for cursor in cursors)) < FOREVER:
        for cursor in cursors:
            cursor.move(at)
        is_live = any(cursor.is_live for cursor in cursors)
        if is_live or (was_live and with_first_empty):
            end = max(cursor.bounds.end for cursor in cursors)
            yield Tick(Span(min(cursors[0].bounds.start, end), end), tuple(each.held for each in cursors), not is_live)
        was_live = is_live


class _Cursor(ABC):
    def __init__(self, window: Window, events: Events, calendar: Calendar) -> None:
        self._window, self._times, self._calendar = window, events.times, calendar
        counts = events.sizes if window.range_in == "triples" else np.ones(len(events.times), np.int64)
        self._totals = np.cumsum(counts)
        """How many events or triples have come, with each event."""
        self.held = Span(0, 0)
        self.bounds = Span(FOREVER, -FOREVER)
        self.is_live = False

    @abstractmethod
    def next_step(self, is_query_live: bool) -> Instant:
        """The next instant at which this window asks for an evaluation, or FOREVER."""

    @abstractmethod
    def move(self, at: Instant) -> None:
        """Take the window's latest contents at an instant."""

    def _latest(self, end: int) -> Span:
        """The fewest events before a position that fill the window. None is ever split."""
        start = np.searchsorted(self._totals, self._totals[end - 1] - self._window.range, "right") if end else 0
        return Span(min(int(start), max(end - 1, 0)), end)


class _TimeSteps(_Cursor):
    def next_step(self, is_query_live: bool) -> Instant:
        # [NOW] has a step each millisecond, and only its own events make one worth taking.
        if self.is_live or (is_query_live and self._window.range != NOW):
            return self._after(self.bounds.end)
        return self._after(int(self._times[self.held.end])) if self.held.end < len(self._times) else FOREVER

    def move(self, at: Instant) -> None:
        before, self.bounds = self.held, bounds(self._window, at, self._calendar)
        self.held = Span(*np.searchsorted(self._times, [self.bounds.start, self.bounds.end]).tolist())
        self.is_live = bool(self.held)
        if self._window.range_in != "time":
            self.held = self._latest(self.held.end)
            self.bounds = Span(int(self._times[self.held.start]) if self.held else self.bounds.end, self.bounds.end)
            # It would hold its events for ever, so the end of the file closes it.
            self.is_live = bool(self.held) and before.end < len(self._times)

    def _after(self, at: Instant) -> Instant:
        # Half a step more, since local days differ in length.
        later = bounds(self._window, at, self._calendar).end + self._window.step * 3 // 2
        return bounds(self._window, later, self._calendar).end


class _CountSteps(_Cursor):
    def next_step(self, is_query_live: bool) -> Instant:
        return int(self._times[self._following().end - 1]) + 1 if self.held.end < len(self._times) else FOREVER

    def move(self, at: Instant) -> None:
        self.is_live = self.next_step(False) == at
        if self.is_live:
            self.held = self._following()
            self.bounds = Span(int(self._times[self.held.start]), at - 1)

    def _following(self) -> Span:
        step, counted = self._window.step, self._totals[self.held.end - 1] if self.held.end else 0
        end = int(np.searchsorted(self._totals, (counted // step + 1) * step)) + 1
        if end <= len(self._times):
            return self._latest(end)
        # At the end of the file, a window that does not overlap the one before has only what is left.
        last = self._latest(len(self._times))
        return last if step < self._window.range else last & Span(self.held.end)
