"""When a query is evaluated, and which stretch of its streams each window then holds."""

from dataclasses import dataclass
from datetime import date, timedelta
from math import gcd

import numpy as np
import pyarrow as pa

from waves.errors import InputError
from waves.query.algebra import Window
from waves.results import END, START
from waves.timeline import DAY, MINUTE, Calendar, Instant, Span

MAX_PANES = 3_000
MAX_RANGE = 31 * DAY
PANE = "@pane"

_EPOCH = date(1970, 1, 1)
# Every time zone's midnight falls on a quarter of an hour.
_ZONE_GRAIN = 15 * MINUTE


@dataclass(frozen=True)
class Windows:
    """A query's windows. It runs at each step of any, on the latest contents of each.

    The first one declared gives the start that `waves:windowStart()` returns and at which the knowledge base is read.
    """

    windows: tuple[Window, ...]
    calendar: Calendar

    def __post_init__(self) -> None:
        for window in self.windows:
            if window.step < MINUTE or max(window.range, window.step) > MAX_RANGE:
                cause = "a window's STEP must be at least PT1M, and its RANGE and STEP at most P31D."
                raise InputError(cause, line=window.line)
            if window.range // pane_length(window) > MAX_PANES:
                cause = f"RANGE is more than {MAX_PANES:,} times what it has in common with STEP. Lengthen STEP."
                raise InputError(cause, line=window.line)

    @property
    def shortest_step(self) -> int:
        return min(window.step for window in self.windows)

    def ends(self, span: Span) -> list[Instant]:
        """The evaluations in (start, end]."""
        return sorted({end for window in self.windows for end in self._ends(window, span)})

    def bounds(self, window: Window, at: Instant) -> Span:
        """What the window holds at an instant. Steps of whole days follow the site's midnight."""
        if window.step % DAY:
            end = at - at % window.step
            return Span(end - window.range, end)
        day = self.calendar.day_of(at)
        day -= timedelta(days=(day - _EPOCH).days % (window.step // DAY))
        end = self.calendar.midnight(day)
        if window.range % DAY:
            return Span(end - window.range, end)
        return Span(self.calendar.midnight(day - timedelta(days=window.range // DAY)), end)

    def reach(self, window: Window, watermark: Instant) -> Instant:
        """The earliest instant that an evaluation after the watermark can still need."""
        # A day can have more than 24 hours, so a step of days can be longer than it says.
        following = self.ends(Span(watermark, watermark + 2 * self.shortest_step))[0]
        return min(watermark, self.bounds(window, following).start)

    def ticks(self, ends: list[Instant]) -> pa.Table:
        """One row an evaluation."""
        starts = [self.bounds(self.windows[0], end).start for end in ends]
        return pa.table({END: pa.array(ends, pa.int64()), START: pa.array(starts, pa.int64())})

    def panes(self, window: Window, ticks: pa.Table) -> pa.Table:
        """One row for each evaluation and each pane that it sees, so that rows find their windows by an equi-join."""
        held = (self.bounds(window, end) for end in ticks[END].to_pylist())
        panes = [np.arange(span.start, span.end, pane_length(window), dtype=np.int64) for span in held]
        evaluations = np.repeat(np.arange(len(panes)), [len(each) for each in panes])
        return ticks.take(evaluations).append_column(PANE, pa.array(np.concatenate(panes)))

    def _ends(self, window: Window, span: Span) -> list[Instant]:
        if window.step % DAY:
            return list(range(span.start - span.start % window.step + window.step, span.end + 1, window.step))
        return [end for end in self.calendar.midnights(span) if self.bounds(window, end).end == end]


def pane_length(window: Window) -> int:
    """The longest stretch of time that no bound of the window ever cuts."""
    return gcd(window.range, window.step if window.step % DAY else _ZONE_GRAIN)
