"""Decides what a step in the inflow is: a burst, a repair, a transfer, the weather, or the end of a dip or a bump."""

import numpy as np

from waves.arrays import Flags
from waves.detect.losses.neighbours import is_shared, source_of
from waves.detect.losses.open_losses import Cause
from waves.detect.losses.register import Register
from waves.detect.losses.state import Context, State
from waves.detect.losses.steps import Verdict
from waves.timeline import HOUR, Instant

SETTLING_HOURS = 36
_LASTING_HOURS = 24
# The first hour of a fall shows only part of it, and would match it with the wrong loss.
_FALLING_HOURS = 4
# A loss that is back within this time is the same one.
_RELAPSE = 36 * HOUR
# A repair is partial if it leaves this share of the mean inflow, of a loss that was measured with this clarity.
_LEAST_LEFT, _SURE = 0.1, 3
_TOGETHER, _SAME_SIZE = 2 * HOUR, 0.15
# A rise on a loss that is still being measured is another loss if it comes this long after the onset, and is this many
# times that loss's flow, and this many standard deviations.
_SHOWN, _FAR_LARGER, _BEYOND_NOISE = 3 * HOUR, 3, 10


class Bursts:
    def __init__(self, state: State, register: Register, context: Context) -> None:
        self._state, self._register, self._context = state, register, context

    def take(self, verdict: Verdict, sectors: Flags, now: Instant) -> None:
        """Take the steps that the tests have found in some sectors."""
        state, step = self._state, self._state.step
        state.steps.restart(sectors)
        before, size, precision = state.forecast.change(verdict.age)
        sectors = sectors & (size * verdict.direction > 0)
        nights_before = before + state.memory.night_shape
        for sector in np.flatnonzero(sectors & (size > 0) & (step.drop > 0)).tolist():
            self._end_fall(sector, nights_before[sector])
        state.forecast.lift(verdict.age, before, size, sectors)
        for sector in np.flatnonzero(sectors).tolist():
            age, sign = int(verdict.age[sector]), verdict.direction[sector]
            onset = now - HOUR * (age + 1)
            step.on_trial[sector] = step.age[sector] >= _LASTING_HOURS or step.sign[sector] != -sign
            slot = step.slot[sector] if step.age[sector] < SETTLING_HOURS else -1
            at = sector, int(slot)
            if slot >= 0 and (rise := self._another(at, size[sector], precision[sector], age, onset)):
                earlier, since = rise
                state.losses.revise(at, -earlier, since)
                whole, level = size[sector] + earlier, nights_before[sector] - earlier
                step.slot[sector] = self._on_rise(sector, whole, level, since, now)
            elif slot >= 0 and size[sector] > -state.losses.flow[at] / 2:
                state.losses.revise(at, size[sector], onset)  # Its first hours misjudged it.
            elif sign > 0:
                step.slot[sector] = self._on_rise(sector, size[sector], nights_before[sector], onset, now)
            else:
                step.dropped_at[sector] = step.dropped_at[sector] if step.drop[sector] else onset
                step.drop[sector], step.slot[sector] = step.drop[sector] - size[sector], -1
            step.age[sector], step.sign[sector] = age, sign

    def settle(self, sectors: Flags) -> None:
        """Measure the last step again, until it has been seen by day and by night."""
        state, step, losses = self._state, self._state.step, self._state.losses
        before, size, precision = state.forecast.change(step.age, limit=3)
        state.forecast.lift(step.age, before, size, sectors)
        step.drop = np.where(sectors & (step.drop > 0), np.maximum(0, step.drop - size), step.drop)
        for sector in np.flatnonzero(sectors & (step.slot >= 0)).tolist():
            at, now = (sector, int(step.slot[sector])), int(state.memory.seen_until[sector])
            if (flow := losses.flow[at] + size[sector]) < losses.first_flow[at] / 3:
                self._register.close(*at, now)
            else:
                losses.revise(at, size[sector], now - HOUR * int(step.age[sector] + 1))
                losses.clarity[at] = max(1, flow * np.sqrt(precision[sector]) / 10)

    def conclude(self) -> None:
        """Act on the steps that have lasted long enough."""
        state, step = self._state, self._state.step
        for sector in np.flatnonzero((step.drop > 0) & (step.age >= _FALLING_HOURS)).tolist():
            self._end_fall(sector, state.night_flow[sector])
        for sector in np.flatnonzero(step.on_trial & (step.age >= _LASTING_HOURS)).tolist():
            step.on_trial[sector] = False
            state.steps.explain(sector, int(step.age[sector]))

    def _another(
        self, at: tuple[int, int], size: float, precision: float, age: int, onset: Instant
    ) -> tuple[float, Instant] | None:
        """If a rise is a loss of its own: how much of it has already been added to the one at hand, and its onset."""
        state, losses, sector = self._state, self._state.losses, at[0]
        earlier = 0.0
        # A burst that begins within an hour shows as two steps, and the first may have been too small to tell.
        if state.step.sign[sector] > 0 and state.step.age[sector] == age + 1:
            earlier, onset = float(state.forecast.lifted[sector, age + 2] - size), onset - HOUR
        own, whole = losses.flow[at] - earlier, size + earlier
        has_shown = onset - losses.started_at[at] >= _SHOWN and own >= losses.first_flow[at] / 3
        is_clear = size > 0 and whole > _FAR_LARGER * own and whole * np.sqrt(precision) > _BEYOND_NOISE
        return (earlier, onset) if has_shown and is_clear else None

    def _on_rise(self, sector: int, size: float, before: float, onset: Instant, now: Instant) -> int:
        """The slot of the loss that it opens, or -1."""
        state, step, losses = self._state, self._state.step, self._state.losses
        hours = (now - onset) // HOUR
        rises, precision = state.forecast.rises(hours - 1)
        neighbours = self._context.neighbours(state.names[sector])
        near = np.array([name in neighbours for name in state.names])
        if size / 2 < step.lent[sector] < 2 * size and source_of(sector, rises, precision, hours, near) is not None:
            losses.level_before[sector] += step.lent[sector]
            step.lent[sector] = 0
            state.trend.lift(sector, size, before + size)
            return -1
        if (slot := losses.last_ended(sector, onset - _RELAPSE, size)) is not None:
            losses.resume((sector, slot), size, before, onset)
            return slot
        # Most of the rise must lie above the usual night flow, or it is only the end of a dip.
        if before + size / 2 < state.trend.usual[sector]:
            return -1
        if is_shared(sector, size, rises, state.profile.mean):
            return self._register.open(sector, Cause.WEATHER, size, before, onset, now)
        # A neighbour's repair is a fall too, but of just the size of its loss.
        source = source_of(sector, rises, precision, hours, near & (step.repaired_at < onset - _TOGETHER))
        if source is None or (np.abs(losses.flow[source] / -rises[source] - 1) < _SAME_SIZE).any():
            return self._register.open(sector, Cause.BURST, size, before, onset, now)
        slot = self._register.open(sector, Cause.TRANSFER, size, before, onset, now)
        losses.source[sector, slot] = state.names[source]
        losses.level_before[source] += rises[source]
        step.lent[source], step.lent_at[source] = -rises[source], onset
        return slot

    def _end_fall(self, sector: int, after: float) -> None:
        state, step, losses = self._state, self._state.step, self._state.losses
        drop, dropped_at, step.drop[sector] = float(step.drop[sector]), int(step.dropped_at[sector]), 0
        if abs(dropped_at - step.lent_at[sector]) <= _TOGETHER:
            return
        slot = losses.repaired_by(sector, drop, dropped_at)
        # Half of the loss must be gone from the usual night flow, or the fall is only the end of a bump.
        usual = np.fmax(state.trend.usual[sector], losses.top[sector])
        if slot is None or after < state.dip_below[sector] or not after < usual - losses.flow[sector, slot] / 2:
            return
        flow, step.repaired_at[sector] = losses.flow[sector, slot], dropped_at
        left = min(flow - drop, after - losses.level_before[sector, slot])
        if left > max(flow / 4, _LEAST_LEFT * state.profile.mean[sector]) and losses.clarity[sector, slot] > _SURE:
            self._register.reduce(sector, slot, drop, dropped_at)
        else:
            self._register.close(sector, slot, dropped_at)
