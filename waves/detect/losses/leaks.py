"""Opens a slow leak when the night flow has crept up, and follows it as it grows."""

import numpy as np

from waves.arrays import Flags, Floats
from waves.detect.losses.open_losses import Cause
from waves.detect.losses.register import Register
from waves.detect.losses.state import Context, State
from waves.detect.losses.trend import NIGHTS
from waves.timeline import DAY, Instant

# While a leak gains a twentieth every few days, a further rise is its own. Once it has trebled, that is news.
_GROWTH, _GROWING, _MOST_GROWTH = 1.05, 4 * DAY, 3
# A loss that the night flow shows again within this time had not ended.
_RELAPSE = 5 * DAY


class Leaks:
    def __init__(self, state: State, register: Register, context: Context) -> None:
        self._state, self._register, self._context = state, register, context

    def take_night(self, fresh: Flags, settled: Flags, strictness: Floats, now: Instant) -> None:
        """The `fresh` sectors have a night to add. In the `settled`, no step is being measured."""
        state, trend, losses = self._state, self._state.trend, self._state.losses
        state.memory.night_shape, whole_shape = state.profile.means()
        trend.add(
            *(np.where(fresh, each, np.nan) for each in (state.night_flow, whole_shape - state.memory.night_shape))
        )
        latest = trend.latest
        self._follow(latest, now)

        before, threshold = np.maximum(trend.earlier, losses.top), trend.threshold(state.profile.mean, strictness)
        for sector in np.flatnonzero(settled & (latest - before - trend.added_use > threshold)).tolist():
            level = max(before[sector], self._context.night_use(state.names[sector], now) or -np.inf)
            if (flow := latest[sector] - level) <= threshold[sector]:
                continue
            onset = now - DAY * trend.nights_since(sector, level, flow)
            if (slot := losses.last_ended(sector, now - _RELAPSE, flow)) is not None:
                losses.resume((sector, slot), flow, level, onset)
            else:
                slot = self._register.open(sector, Cause.LEAK, flow, level, onset, now)
                losses.clarity[sector, slot] = flow / threshold[sector]

    def _follow(self, latest: Floats, now: Instant) -> None:
        losses = self._state.losses
        # By then the trend has forgotten what came before the weather.
        losses.flow[(losses.cause == Cause.WEATHER) & (now - losses.started_at > NIGHTS * DAY)] = 0
        growing = (losses.flow > 0) & (losses.cause == Cause.LEAK) & (now - losses.grew_at <= _GROWING)
        for sector, slot in np.argwhere(growing).tolist():
            at = sector, slot
            flow = latest[sector] - losses.level_before[at] - losses.flow[sector] @ losses.later(*at)
            if _GROWTH * losses.flow[at] < flow < _MOST_GROWTH * losses.first_flow[at]:
                losses.grow(at, flow, now)
