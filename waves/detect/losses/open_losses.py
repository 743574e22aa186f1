"""The rises that are open in each sector, and what becomes of them."""

from enum import IntEnum

import numpy as np

from waves.arrays import Flags, Floats
from waves.timeline import DAY, HOUR, Instant

SLOTS = 16
_LIKE = 2
_NEW = 2 * DAY
_MOMENT = 2 * HOUR
_RECENT_DAYS = 180


class Cause(IntEnum):
    BURST = 0
    LEAK = 1
    TRANSFER = 2
    WEATHER = 3
    """It raises no alert, and is followed only so that neither it nor its end is taken for something else."""


class OpenLosses:
    """A row a sector, a slot a loss. A free slot has no flow. Levels are night flows."""

    def __init__(self, size: int) -> None:
        shape = size, SLOTS
        self.cause = np.zeros(shape, dtype=np.int8)
        self.flow = np.zeros(shape)
        self.first_flow = np.zeros(shape)
        self.last_flow = np.zeros(shape)
        """Of a loss or a part of one that has ended, whose slot is left as it is in case it comes back."""
        self.level_before = np.zeros(shape)
        self.mean_before = np.zeros(shape)
        self.clarity = np.zeros(shape)
        """1 at the threshold."""
        self.unspent = np.zeros(shape)
        """The m3 by which its present flow, had it run since the onset, overstates what was lost."""
        self.started_at = np.zeros(shape, dtype=np.int64)
        self.detected_at = np.zeros(shape, dtype=np.int64)
        self.grew_at = np.zeros(shape, dtype=np.int64)
        self.ended_at = np.zeros(shape, dtype=np.int64)
        self.source = np.full(shape, "", dtype=object)
        """The sector that a transfer comes from."""

    @property
    def top(self) -> Floats:
        """The night flow that the open losses account for."""
        return np.asarray(np.where(self.flow > 0, self.level_before + self.flow, -np.inf).max(axis=1))

    @property
    def total(self) -> Floats:
        return np.asarray((self.flow * (self.cause != Cause.WEATHER)).sum(axis=1))

    def open(
        self, at: tuple[int, int], cause: Cause, flow: float, before: float, mean: float, onset: Instant, now: Instant
    ) -> None:
        self.cause[at], self.flow[at], self.level_before[at], self.mean_before[at] = cause, flow, before, mean
        self.started_at[at], self.detected_at[at], self.grew_at[at] = onset, now, now
        self.first_flow[at], self.last_flow[at], self.ended_at[at] = flow, 0, 0
        self.clarity[at], self.source[at] = 1, ""
        self.unspent[at] = flow * (now - onset) / HOUR / 2 if cause is Cause.LEAK else 0

    def vacancy(self, sector: int) -> int:
        """The slot that has been free the longest. With all of them taken, that of the least loss."""
        return int(np.lexsort((self.ended_at[sector], self.flow[sector]))[0])

    def grow(self, at: tuple[int, int], flow: float, now: Instant) -> None:
        self.clarity[at] *= flow / self.flow[at]
        self._change(at, flow - self.flow[at], now)
        self.grew_at[at] = now

    def revise(self, at: tuple[int, int], gain: float, since: Instant) -> None:
        """Add to its flow, and leave what it lost before then as it was."""
        self.unspent[at] += gain * max(0, since - self.started_at[at]) / HOUR
        self.flow[at] += gain

    def _change(self, at: tuple[int, int], gain: float, since: Instant) -> None:
        self.revise(at, gain, since)
        self.level_before[at[0], self.later(*at)] += gain

    def later(self, sector: int, slot: int) -> Flags:
        """The losses that were found after this one, and stand on its flow."""
        return np.asarray(self.detected_at[sector] > self.detected_at[sector, slot])

    def doubtful_a_year(self, now: Instant) -> Floats:
        """The recent rate of bursts and leaks, in which one that stands well clear of the noise counts for little."""
        weights = np.exp((self.detected_at - now) / (_RECENT_DAYS * DAY)) / np.maximum(1, self.clarity) ** 2
        return np.asarray((weights * (self.cause <= Cause.LEAK)).sum(axis=1) * 365 / _RECENT_DAYS)

    def last_ended(self, sector: int, since: Instant, flow: float) -> int | None:
        """A loss that has ended since then, of that flow within a factor of two."""
        last = self.last_flow[sector]
        slots = np.flatnonzero((self.ended_at[sector] >= since) & (last < _LIKE * flow) & (flow < _LIKE * last))
        return int(slots[self.ended_at[sector, slots].argmax()]) if len(slots) else None

    def resume(self, at: tuple[int, int], flow: float, before: float, onset: Instant) -> None:
        if self.flow[at]:
            self._change(at, flow, onset)
        else:
            pause, last = max(0, onset - self.ended_at[at]), self.last_flow[at]
            # After a moment's dip, the part that never fell is still its own.
            kept = max(0, min(before - self.level_before[at], last - flow)) if pause <= _MOMENT else 0
            self.flow[at], self.level_before[at] = last, before - kept
            self.revise(at, -last, int(self.ended_at[at]))
            self.revise(at, flow + kept, int(self.ended_at[at] + pause))
        self.first_flow[at], self.last_flow[at], self.ended_at[at] = self.flow[at], 0, 0

    def reduce(self, at: tuple[int, int], drop: float, when: Instant) -> None:
        """End a part of a loss, which may come back as a whole one may."""
        self._change(at, -drop, when)
        self.first_flow[at], self.last_flow[at], self.ended_at[at] = self.flow[at], drop, when

    def repaired_by(self, sector: int, drop: float, at: Instant) -> int | None:
        """The loss whose flow is nearest to a fall, within a factor of two. Rises are mostly brief: a new one wins."""
        slots = np.flatnonzero((self.flow[sector] < _LIKE * drop) & (drop < _LIKE * self.flow[sector]))
        mismatch = np.abs(np.log2(self.flow[sector, slots] / drop)) - (at - self.started_at[sector, slots] < _NEW)
        return int(slots[mismatch.argmin()]) if len(slots) else None

    def faded(self, level: Floats) -> Flags:
        """The losses of which less than a third still shows."""
        return (self.flow > 0) & (level[:, None] < self.level_before + self.flow / 3)

    def close(self, sector: int, slot: int, ended_at: Instant) -> None:
        later = self.later(sector, slot)
        at, levels = (sector, slot), self.level_before[sector, later]
        self.level_before[sector, later] = np.maximum(levels - self.flow[at], np.minimum(levels, self.level_before[at]))
        self.flow[at], self.last_flow[at], self.ended_at[at] = 0, self.flow[at], ended_at
