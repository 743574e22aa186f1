"""A leak that the detector ought to find, and what became of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from waves.arrays import Flags
from waves.backtest.history import History
from waves.results import Alert
from waves.timeline import HOUR, Instant, Span

Apart = Literal["learning", "gap", "outside", "no_sector", "no_date"]
Outcome = Literal["caught", "missed", "anyway"] | Apart
LOGGED = "logged"


@dataclass(frozen=True)
class Leak:
    kind: str
    """Logged, sudden or slow."""
    sector: str
    started_at: Instant | None
    repaired_at: Instant | None
    reported_at: Instant | None = None
    flow_m3h: float | None = None
    share: float | None = None
    """An added leak's full flow, as a share of the sector's mean inflow."""
    line: int | None = None
    """A logged one's place in its file."""

    @property
    def known_at(self) -> Instant | None:
        """When the utility knew of it, at the latest."""
        return self.reported_at or self.repaired_at


@dataclass(frozen=True)
class Fate:
    leak: Leak
    outcome: Outcome
    alert: Alert | None = None

    @property
    def is_judged(self) -> bool:
        return self.outcome in ("caught", "missed", "anyway")

    @property
    def delay_h(self) -> float | None:
        if self.outcome == "caught" and self.alert and self.leak.started_at:
            return (self.alert.detected_at - self.leak.started_at) / HOUR
        return None

    @property
    def lead_h(self) -> float | None:
        """Negative if the utility knew first."""
        if self.outcome == "caught" and self.alert and self.leak.kind == LOGGED and self.leak.known_at:
            return (self.leak.known_at - self.alert.detected_at) / HOUR
        return None


def why_apart(history: History, watched: Flags, sector: str, window: Span) -> Apart | None:
    """Why a leak that had to be found in a window cannot be judged. No alert has a say in it."""
    if sector not in history.sectors:
        return "no_sector"
    if not history.start <= window.start < history.span.end:
        return "outside"
    cells = history.hours(window), history.sectors.index(sector)
    known = np.isfinite(history.inflow[cells])
    if 2 * known.sum() <= len(known):
        return "gap"
    return None if watched[cells][known.argmax()] else "learning"
