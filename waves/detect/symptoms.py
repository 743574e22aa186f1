"""Judges each sensor's hour: silent, out of range, frozen, stuck at zero or reversed.

docs/reference/health.md has the method.
"""

from typing import NamedTuple

import numpy as np

from waves.arrays import Flags, Floats
from waves.detect.roster import Network
from waves.detect.spells import DIP, FILLING, FROZEN, RANGE, REVERSED, SILENT, ZERO, Spells
from waves.timeline import DAY, HOUR, Instant

_NEW_FOR = 7 * DAY
# So many sensors that fall silent in one hour are an export that is missing.
_TOGETHER = 10
_MOVING_HOURS = 6
_STOPS = [REVERSED, ZERO, DIP]
# By symptom: the hours that make a fault. A frozen or silent sensor's depend on it.
_SURE_AFTER = np.array([3, 3, 3, 6, 0, 0, np.inf])


class Hour(NamedTuple):
    """Each sensor's figures. Where it has no reading, the counts are zero and the rest NaN."""

    good: Floats
    suspect: Floats
    usable: Floats
    mean: Floats
    low: Floats
    high: Floats


class Past:
    """What each sensor has lately read. A `value` is an hour's mean, or for a volume meter its m3/h."""

    def __init__(self, size: int) -> None:
        self.first_at = np.zeros(size, dtype=np.int64)
        self.heard_at = np.zeros(size, dtype=np.int64)
        self.step_hours = np.zeros(size)
        self.was_held = np.zeros(size, dtype=bool)
        self.value = np.full(size, np.nan)
        self.low = np.full(size, np.nan)
        self.high = np.full(size, np.nan)
        self.bottom = np.full(size, np.nan)
        self.top = np.full(size, np.nan)
        self.is_trusted_still = np.zeros(size, dtype=bool)
        self.moves = np.zeros(size, dtype=np.int64)
        self.moved = np.full((size, 2 * _MOVING_HOURS), np.nan)
        """The least and greatest reading of the last hours in which it moved."""


class Usual:
    """The daily curve of each sensor's rate: its value, or for a level its rise."""

    def __init__(self, size: int) -> None:
        self.today = np.full((size, 24), np.nan)
        self.curve = np.full((size, 24), np.nan)
        self.noise = np.full(size, np.nan)
        self.peak = np.zeros(size)
        self.direction = np.ones(size)

    def close_day(self, is_sound: Flags) -> None:
        today = np.where(is_sound[:, None], self.today, np.nan)
        errors = np.abs(today - self.curve)
        hours = (~np.isnan(errors)).sum(axis=1)
        self.noise = _blend(self.noise, np.nansum(errors, axis=1) / np.where(hours, hours, np.nan))
        self.curve = _blend(self.curve, today)
        # A pump that has stood for a week has not become a smaller pump, nor a meter a larger one after a burst.
        peak = np.fmax.reduce(np.abs(self.curve), axis=1, initial=0)
        self.peak = np.where(self.peak > 0, np.clip(peak, 0.98 * self.peak, 1.5 * self.peak), peak)
        self.direction = np.where(np.nansum(self.curve, axis=1) < 0, -1.0, 1.0)
        self.today = np.full_like(today, np.nan)


def _blend(old: Floats, new: Floats) -> Floats:
    return np.where(np.isnan(old), new, np.where(np.isnan(new), old, 0.8 * old + 0.2 * new))


def examine(hour: Hour, past: Past, usual: Usual, spells: Spells, network: Network, slot: int, end: Instant) -> Flags:
    """Take an hour in which some sensor was heard. Return the symptoms that put a sensor's readings in doubt."""
    heard = hour.usable + hour.suspect > 0
    waited = (end - past.heard_at) / HOUR
    value = np.where(network.is_volume, hour.mean * hour.usable / np.clip(past.step_hours, 1, None), hour.mean)
    rate = np.where(network.is_level, (value - past.value) / waited, value)
    past.first_at[heard & (past.first_at == 0)] = end

    readings, is_flat = hour.good + hour.suspect, hour.low == hour.high
    is_still = is_flat & ((readings >= 3) | ((hour.low == past.low) & (hour.low == past.high)))
    # After some hours cleaning finds a still sensor's readings suspect, which does not put them out of range.
    is_trusted = (hour.usable > hour.suspect) | (past.is_trusted_still & (hour.low == past.low))
    np.copyto(past.is_trusted_still, is_still & is_trusted, where=heard)
    is_metering = network.is_meter & network.judged & (hour.usable > hour.suspect)
    # A volume meter's readings are not rates, so only an exact zero counts.
    nothing = np.where(network.is_volume, 0, 0.005 * usual.peak)
    forward, least = usual.direction * value, np.where(usual.direction > 0, hour.low, -hour.high)

    shown = np.zeros(spells.hours.shape)
    shown[:, RANGE] = (hour.suspect > hour.usable) & ~past.is_trusted_still
    shown[:, ZERO] = is_zero = is_metering & (np.maximum(hour.high, -hour.low) <= nothing)
    shown[:, REVERSED] = is_metering & (forward < -0.05 * usual.peak)
    shown[:, DIP] = is_metering & (least <= nothing)
    shown[:, FROZEN] = past.is_trusted_still & (readings > 0) & network.can_freeze & (hour.low != 0) & ~is_zero
    if is_zero.any():
        shown[:, FILLING] = _fills_a_tank(is_zero, hour, past, usual, spells, network, waited)
    if not heard.all():
        shown[:, SILENT] = _hours_missed(heard, waited, past, spells)
    cleared = heard[:, None] & (shown == 0)
    cleared[:, REVERSED] &= ~is_zero
    cleared[:, FILLING] &= ~is_zero
    cleared[:, FROZEN] &= ~(is_still & (readings == 0))
    spells.advance(shown, cleared, past.first_at + _NEW_FOR, end)

    doubted = np.zeros(shown.shape, dtype=bool)
    if shown.any():
        _explain(shown > 0, rate, hour, past, usual, spells, network, slot)
        doubted = _judge(shown > 0, value, past, usual, spells, network)
    doubted |= spells.faulty
    doubted[:, SILENT] = False
    usual.today[:, slot] = np.where(doubted.any(axis=1), np.nan, rate)
    _remember(hour, value, heard, is_still, waited, past, end)
    return doubted


def _hours_missed(heard: Flags, waited: Floats, past: Past, spells: Spells) -> Floats:
    """Only the time in which most sensors were heard counts, or a late export would be a fault in each."""
    missing = ~heard & (past.step_hours > 0)
    if not missing.any():
        return np.zeros(len(heard))
    overdue = missing & (waited >= past.step_hours)
    lately = overdue & ~spells.faulty[:, SILENT]
    if lately.sum() > max(2, (past.step_hours > 0).sum() / 2):
        return np.zeros(len(heard))
    if overdue.sum() >= _TOGETHER:
        _, cohort, sizes = np.unique(past.heard_at[overdue], return_inverse=True, return_counts=True)
        missing[overdue] = sizes[cohort] < _TOGETHER
    return np.where(missing, min(waited.min(), past.step_hours[past.step_hours > 0].min()), 0.0)


def _fills_a_tank(
    is_zero: Flags, hour: Hour, past: Past, usual: Usual, spells: Spells, network: Network, waited: Floats
) -> Flags:
    """A pump may stand for hours, but not while the tank that nothing else feeds goes on rising."""
    sensor, is_inlet, is_tank = network.sensor, network.weight > 0, network.is_level[network.sensor]
    if not is_tank.any():
        return np.zeros(len(is_zero), dtype=bool)
    # A level that is seldom read still shows the pumping of the hour before.
    stands = is_zero & ((hour.good >= 6) | (spells.hours[:, ZERO] > 0))
    rise = np.where((waited == 1) & (hour.suspect == 0), hour.high - past.high, np.nan)[sensor]
    lags = (hour.good[sensor] < 6) & is_tank
    flowing = network.by_sector(1.0 * (~is_tank & ~stands[sensor] & (is_inlet | ~(hour.low[sensor] >= 0))))
    settled = (spells.hours[sensor, ZERO] > 0) | (network.by_sector(1.0 * lags) == 0)[network.sector]
    stored = network.by_sector(np.where(is_tank, -network.weight * (rise - 0.02), 0))
    fills = (flowing == 0)[network.sector] & (stored[network.sector] > 0.25 * usual.peak[sensor])
    return network.at_any(is_inlet & settled & fills & (usual.peak[sensor] > 0))


def _explain(
    shown: Flags, rate: Floats, hour: Hour, past: Past, usual: Usual, spells: Spells, network: Network, slot: int
) -> None:
    """Mark the spells that have just begun and have an innocent cause."""
    if len(rows := np.flatnonzero(shown[:, FROZEN] & (spells.hours[:, FROZEN] == 1))):
        is_coarse = (np.diff(np.sort(past.moved[rows], axis=1), axis=1) > 0).sum(axis=1) < 4
        level, top, bottom = hour.low[rows], past.top[rows], past.bottom[rows]
        margin = 0.02 * (top - bottom)
        is_full_or_empty = network.is_level[rows] & ((level >= top - margin) | (level <= bottom + margin))
        spells.explained[rows, FROZEN] = is_coarse | is_full_or_empty | (network.is_pressure[rows] & (level == top))
    begun = shown[:, _STOPS] & (spells.hours[:, _STOPS] <= 2)
    if (stopped := (begun & (spells.habit[:, _STOPS] < 1)).any(axis=1)).any():
        stopped &= _is_borne_out(shown[:, DIP] & stopped, rate - usual.curve[:, slot], usual.noise, network)
    spells.explained[:, _STOPS] |= begun & (stopped | (usual.peak == 0))[:, None]


def _is_borne_out(stopped: Flags, excess: Floats, noise: Floats, network: Network) -> Flags:
    """Water has really stopped or turned if a sector's other meters make up for it, or show a burst that draws it."""
    sensor, sector = network.sensor, network.sector
    terms = np.nan_to_num(network.weight * excess[sensor])
    others = network.by_sector(terms * ~stopped[sensor])[sector]
    spread = np.sqrt(network.by_sector(np.nan_to_num(network.weight * noise[sensor]) ** 2 * ~stopped[sensor]))[sector]
    own = network.by_sector(terms * stopped[sensor])[sector]
    balances = (np.abs(others + own) < 0.5 * np.abs(own)) & (np.abs(others) > 3 * spread)
    return network.at_any(balances | (others > np.maximum(6 * spread, 0.5 * np.abs(own))))


def _judge(shown: Flags, value: Floats, past: Past, usual: Usual, spells: Spells, network: Network) -> Flags:
    """Mark the spells that have become faults, and return those that are already unlike their sensor."""
    needed = np.maximum(_SURE_AFTER, 2.5 * spells.habit)
    needed[:, RANGE] = _SURE_AFTER[RANGE]
    needed[:, FROZEN] = np.maximum(needed[:, FROZEN], network.frozen_hours)
    patience = np.where(past.heard_at - past.first_at < DAY, 48, np.where(past.was_held, 24, 6))
    needed[:, SILENT] = np.maximum(needed[:, SILENT], np.maximum(patience, 2 * past.step_hours))
    # Until a week has shown otherwise, a meter may stop or turn for a weekend.
    is_early = spells.since[:, _STOPS] - past.first_at[:, None] < _NEW_FOR
    needed[:, _STOPS] = np.maximum(needed[:, _STOPS], 72 * is_early)
    counts = shown & ~spells.explained
    counts[:, REVERSED] &= spells.habit[:, REVERSED] < 0.5
    spells.faulty |= counts & (spells.hours >= needed)

    doubted = counts & (spells.hours > 1.5 * spells.habit)
    doubted[:, _STOPS] &= ~is_early
    doubted[:, RANGE] = False
    doubted[:, DIP] &= spells.hours[:, DIP] == 1
    # A burst can hold a meter at the end of its scale.
    doubted[:, FROZEN] &= ~(network.is_meter & (np.abs(value) > 1.25 * usual.peak))
    return doubted


def _remember(
    hour: Hour, value: Floats, heard: Flags, is_still: Flags, waited: Floats, past: Past, end: Instant
) -> None:
    rows = np.flatnonzero(~is_still & (hour.usable > 0) & (hour.suspect == 0))
    column = 2 * (past.moves[rows] % _MOVING_HOURS)
    past.moved[rows, column], past.moved[rows, column + 1] = hour.low[rows], hour.high[rows]
    past.moves[rows] += 1
    past.bottom[rows] = np.fmin(past.bottom[rows], hour.low[rows])
    past.top[rows] = np.fmax(past.top[rows], hour.high[rows])
    # One gap does not change how often a sensor reports.
    step = np.where(past.step_hours > 0, np.minimum(waited, past.step_hours + 1), waited)
    np.copyto(past.step_hours, step, where=heard & (past.heard_at > 0))
    np.copyto(past.was_held, hour.good + hour.suspect == 0, where=heard)
    for kept, new in ((past.value, value), (past.low, hour.low), (past.high, hour.high)):
        np.copyto(kept, new, where=heard)
    past.heard_at[heard] = end
