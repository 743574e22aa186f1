"""Takes all sectors through an hour: forecasts it, learns from it, and tests it."""

import numpy as np

from waves.arrays import Flags, Floats
from waves.detect.arrays import clip
from waves.detect.losses.bursts import SETTLING_HOURS, Bursts
from waves.detect.losses.leaks import Leaks
from waves.detect.losses.noise import OUTLIER
from waves.detect.losses.profile import Slot
from waves.detect.losses.register import Register
from waves.detect.losses.state import Context, State
from waves.detect.losses.steps import ONSETS
from waves.results import Alert
from waves.timeline import HOUR, Instant

LEARNING_HOURS = 14 * 24
# The tests begin to learn their own scales once the noise is known.
_NOISE_HOURS = 10 * 24
_HOLIDAY_NOISE = 1.5
_LAST_NIGHT_HOUR = 4
# A sector that raises more doubtful alerts a year than this, at the default sensitivity, is held to stricter tests.
_ALLOWANCE = 10.0
_STRICTER_STEPS, _STRICTER_TREND = 2.0, 0.3
# Real misses have a long tail: it takes more to halve the alerts than it saves to double them.
_TAIL = 1.0
# A supply is cut off under this share of the usual inflow, if that is this many standard deviations from nothing.
_TRICKLE, _CLEAR = 0.05, 6.0
# The share of its mean that a sector must usually draw in its quietest hour.
_NEVER_STOPS = 0.1


class Sectors:
    def __init__(self, state: State, context: Context) -> None:
        self._state, self._strictness = state, context.strictness
        self._register = Register(state, context.filter)
        self._bursts, self._leaks = Bursts(state, self._register, context), Leaks(state, self._register, context)

    def alerts(self) -> list[Alert]:
        return self._register.alerts()

    @property
    def hours_to_learn(self) -> Floats:
        """NaN for a sector that has never had an hourly inflow, and may never have."""
        hours = self._state.profile.hours
        return np.where(hours > 0, np.maximum(0, LEARNING_HOURS - hours), np.nan)

    def follow_layouts(self, rows: np.ndarray, layouts: np.ndarray) -> None:
        """A sector with a new boundary draws another flow, so it is learnt anew."""
        known = self._state.memory.layout
        changed = np.zeros(len(known), dtype=bool)
        changed[rows] = known[rows] != layouts
        self.forget(changed)
        known[rows] = layouts

    def forget(self, sectors: Flags) -> None:
        if sectors.any():
            self._register.abandon(sectors)
            self._state.forget(sectors)

    def observe(self, inflow: Floats, slot: Slot, end: Instant) -> tuple[Floats, Floats]:
        """Take one hour. Return the inflow expected without the open losses, and its standard deviation."""
        state, profile, forecast = self._state, self._state.profile, self._state.forecast
        shape, is_learnt = profile.shape(slot), profile.hours >= LEARNING_HOURS
        spread, noise = (each.at(slot.hour, profile.mean) for each in (state.spread, state.noise))
        expected = np.where(is_learnt, forecast.level + shape - state.losses.total, np.nan)
        inflow = np.where(self._is_cut_off(inflow, expected, spread), np.nan, inflow)
        excess = np.where(profile.knows(slot), inflow - shape, np.nan)
        doubt = _HOLIDAY_NOISE if slot.is_holiday else 1

        prediction = forecast.predict(excess, doubt * spread, noise)
        follows_gap = np.isnan(forecast.excess[:, 0])
        deviation = doubt * np.where(follows_gap, np.maximum(noise, spread), noise)
        state.steps.add(prediction.miss, deviation, prediction.weights)

        forecast.learn(excess, doubt * spread, prediction)
        miss = inflow - shape - forecast.level
        state.spread.learn(slot.hour, excess - forecast.level, spread)
        state.noise.learn(slot.hour, prediction.miss, noise)
        profile.learn(slot, inflow, np.where(profile.knows(slot), clip(miss, OUTLIER * spread), miss))
        state.memory.seen_until[~np.isnan(inflow)] = end

        judged = ~np.isnan(prediction.miss) & (profile.hours >= _NOISE_HOURS)
        self._test_hour(judged, is_learnt, end)
        if slot.hour == _LAST_NIGHT_HOUR:
            self._test_night(end)
        self._register.close_faded(judged & (state.step.drop == 0), end)
        return expected, spread

    def _is_cut_off(self, inflow: Floats, expected: Floats, spread: Floats) -> Flags:
        """A sector with no supply says nothing of its demand or its losses, and its return is no burst."""
        if not (is_dry := (np.abs(inflow) < _TRICKLE * expected) & (expected > _CLEAR * spread)).any():
            return is_dry
        # To skip the zeros of a pump or a coarse meter would leave only their high hours.
        state = self._state
        quietest = state.forecast.level + state.profile.week().min(axis=(1, 2)) - state.losses.total
        return np.asarray(is_dry & (quietest > _NEVER_STOPS * state.profile.mean))

    def _test_hour(self, judged: Flags, is_learnt: Flags, end: Instant) -> None:
        state = self._state
        state.step.age = np.minimum(state.step.age + 1, ONSETS)
        strictness = self._strictness + _TAIL * max(0, self._strictness) + _STRICTER_STEPS * state.memory.overspent
        verdict = state.steps.test(judged, state.profile.mean, state.losses.flow, strictness)
        if (stepped := is_learnt & (verdict.direction != 0)).any():
            self._bursts.take(verdict, stepped, end)
        if (settling := judged & ~stepped & (state.step.age < SETTLING_HOURS)).any():
            self._bursts.settle(settling)
        self._bursts.conclude()

    def _test_night(self, end: Instant) -> None:
        state, memory = self._state, self._state.memory
        state.forecast.refit()
        spent = state.losses.doubtful_a_year(end) / _ALLOWANCE * np.exp(self._strictness)
        memory.overspent = np.log(np.maximum(1, spent))
        fresh = (memory.seen_until > end - 12 * HOUR) & (state.profile.hours >= _NOISE_HOURS)
        strictness = self._strictness + _STRICTER_TREND * memory.overspent
        self._leaks.take_night(fresh, state.step.age >= SETTLING_HOURS, strictness, end)
