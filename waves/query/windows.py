"""When a query on a site's streams is evaluated, and which stretch of them each window then holds."""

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
        if not self.windows:
            hint = "FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT1H STEP PT1H]"
            raise InputError(f"a rule needs a window. Declare one before WHERE: {hint}.")
        for window in self.windows:
            if window.step_in != "time":
                cause = "a site's streams have no first event to count from. Write [ELEMENTS 100 STEP PT1H]."
                raise InputError(cause, line=window.line)
            if window.step < MINUTE or max(length_of(window), window.step) > MAX_RANGE:
                cause = "on a site's streams, a window steps by at least PT1M, and lasts and steps at most P31D."
                raise InputError(cause, line=window.line)

    @property
    def shortest_step(self) -> int:
        return min(window.step for window in self.windows)

    @property
    def is_regular(self) -> bool:
        """Whether arithmetic alone gives the windows that an event falls in."""
        return len({window.step for window in self.windows}) == 1 and self.shortest_step % DAY != 0

    def ends(self, span: Span) -> list[Instant]:
        """The evaluations in (start, end]."""
        return sorted({end for window in self.windows for end in self._ends(window, span)})

    def latest(self, at: Instant) -> Instant:
        """The last evaluation at or before an instant."""
        return max(self.bounds(window, at).end for window in self.windows)

    def following(self, at: Instant) -> Instant:
        # A day can have more than 24 hours, so a step of days can be longer than it says.
        return self.ends(Span(at, at + 2 * self.shortest_step))[0]

    def bounds(self, window: Window, at: Instant) -> Span:
        return bounds(window, at, self.calendar)

    def starts(self, ends: list[Instant]) -> list[Instant]:
        return [self.bounds(self.windows[0], end).start for end in ends]

    def ticks(self, ends: list[Instant]) -> pa.Table:
        """One row an evaluation."""
        return pa.table({END: pa.array(ends, pa.int64()), START: pa.array(self.starts(ends), pa.int64())})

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


def bounds(window: Window, at: Instant, calendar: Calendar) -> Span:
    """What a window that steps in time holds at an instant. Steps of whole days follow the site's midnight."""
    length = length_of(window)
    if window.step % DAY:
        end = at - at % window.step
        return Span(end - length, end)
    day = calendar.day_of(at)
    day -= timedelta(days=(day - _EPOCH).days % (window.step // DAY))
    end = calendar.midnight(day)
    return Span(end - length if length % DAY else calendar.midnight(day - timedelta(days=length // DAY)), end)


def length_of(window: Window) -> int:
    """On a site's streams, a count window takes its events from the last day."""
    return window.range if window.range_in == "time" else DAY


def pane_length(window: Window) -> int:
    """The longest stretch of time that no bound of the window ever cuts."""
    return gcd(length_of(window), window.step if window.step % DAY else _ZONE_GRAIN)
