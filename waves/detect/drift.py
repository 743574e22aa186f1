"""Finds a sensor that moves away, over days, from what others say of the same water.

docs/reference/health.md has the method.
"""

import numpy as np

from waves.arrays import Flags, Floats, Integers
from waves.detect.roster import Network
from waves.timeline import DAY, Instant

_LEAST_GAIN, _LEAST_BAR = 0.05, 0.2
_LEAST_HOURS = 20
_LEARNING_DAYS, _SURE_AFTER_DAYS, _LONGEST_DAYS = 7, 3, 90
# A day's figures: the mean and the swing of the sensor and of its witness, and how closely they move together.
_MEAN, _SWING, _WITNESS, _WITNESS_SWING, _LIKENESS = range(5)


class Drift:
    def __init__(self, size: int) -> None:
        self.layout = np.zeros(size, dtype=np.int64)
        self.days = np.zeros(size, dtype=np.int64)
        self.before = np.zeros((size, 5))
        self.lately = np.zeros((size, 5))
        self.yesterday = np.zeros(size)
        self.noise = np.zeros(size)
        self.jump = np.zeros(size)
        self.change = np.zeros(size)
        """A meter's gain, or a pressure's offset in bar."""
        self.agreed_at = np.zeros(size, dtype=np.int64)
        self.suspect_days = np.zeros(size, dtype=np.int64)

    @property
    def faulty(self) -> Flags:
        return self.suspect_days >= _SURE_AFTER_DAYS

    def close_day(self, rates: Floats, network: Network, end: Instant) -> None:
        """`rates` has each sensor's hours of the day."""
        anew = (self.layout != network.layouts) | (self.suspect_days > _LONGEST_DAYS) | ~network.judged
        self.days[anew], self.suspect_days[anew], self.layout = 0, 0, network.layouts.copy()
        witness, is_outlet = _witnesses(rates, network)
        today = _figures(rates, witness)
        known = ~np.isnan(today[:, _MEAN]) & (network.is_pressure | ~np.isnan(today[:, _WITNESS]))
        if not known.any():
            return
        first = known & (self.days == 0)
        self.before[first] = self.lately[first] = today[first]
        self.yesterday[first], self.jump[first], self.agreed_at[first] = 0, 0, end - DAY
        self.days += known
        rate = np.where(self.days <= _LEARNING_DAYS, 1 / np.maximum(self.days, 1), 1 / 60)
        _move(self.lately, today, known * np.maximum(rate, 1 / 3))

        _, gap = self._compare(today, is_outlet, known, network)
        change, apart = self._compare(self.lately, is_outlet, known, network)
        jump = np.nan_to_num(np.abs(gap - self.yesterday))
        self.jump = np.where(known, np.maximum(0.98 * self.jump, jump), self.jump)
        self.yesterday = np.where(np.isfinite(gap), gap, self.yesterday)

        least, size = np.where(network.is_pressure, _LEAST_BAR, _LEAST_GAIN), np.abs(apart)
        begins = (self.days > _LEARNING_DAYS) & (size >= np.maximum(least, 6 * self.noise))
        begins &= (np.abs(change - apart) <= 0.25 * size) & self._has_the_shape(apart, is_outlet, network)
        # Once it is sure, a change of season no longer ends it. Only agreement does, which one day can show.
        goes_on = self.faulty & (gap * np.sign(self.change) > np.maximum(least, np.abs(self.change)) / 2)
        suspect = np.where(self.faulty, goes_on, begins & (gap * np.sign(apart) > size / 2))
        mended = known & self.faulty & ~suspect
        self.lately[mended] = today[mended]
        self.suspect_days = np.where(known, (self.suspect_days + 1) * suspect, self.suspect_days)
        self.change = np.where(known & suspect, apart, self.change)
        self.agreed_at[known & ~suspect & (mended | ~(np.abs(gap) > np.maximum(least / 4, 2 * self.noise)))] = end
        learns = known & ~suspect & ~mended
        _move(self.before, today, learns * rate)
        self.noise += learns * np.maximum(rate, 1 / 30) * (jump - self.noise)

    def _compare(self, figures: Floats, is_outlet: Flags, known: Flags, network: Network) -> tuple[Floats, Floats]:
        """How far each sensor has moved, and how much of that its witness has not seen."""
        moved, witnessed = (figures[:, each] - self.before[:, each] for each in (_MEAN, _WITNESS))
        gain = _share(moved, self.before[:, _MEAN])
        seen = _share(witnessed, np.where(is_outlet, self.before[:, _MEAN], self.before[:, _WITNESS]))
        peers = _medians(np.where(network.is_pressure & known, moved, np.nan), network.located)
        change = np.where(known, np.where(network.is_pressure, moved, gain), np.nan)
        return change, change - np.where(network.is_pressure, peers, seen)

    def _has_the_shape(self, apart: Floats, is_outlet: Flags, network: Network) -> Flags:
        """A meter's error scales its whole curve, which a leak only lifts. A gauge's error only lifts it."""
        moved, size = self.lately - self.before, np.abs(apart)
        gains = _share(moved, self.before)
        scales = np.abs(gains[:, _SWING] - apart) <= 0.35 * size
        unseen = np.where(is_outlet, _share(moved[:, _WITNESS_SWING], self.before[:, _SWING]), gains[:, _WITNESS_SWING])
        is_meter_drift = scales & (np.abs(unseen) <= 0.35 * size) & (is_outlet | (self.before[:, _LIKENESS] > 0.98))
        # A leak lowers the pressure near it too, but it also draws more water.
        no_leak = (apart > 0) | (gains[:, _WITNESS] < 0.02)
        is_gauge_drift = (np.abs(moved[:, _SWING]) <= 0.1 * size) & (self.jump <= 0.5 * size) & no_leak
        return np.where(network.is_pressure, is_gauge_drift, is_meter_drift)


def _witnesses(rates: Floats, network: Network) -> tuple[Floats, Flags]:
    """For an outlet, all that its sector takes in. For an inlet, the sector's others. For a pressure, its inflow."""
    sensor, sector = network.sensor, network.sector
    terms = network.weight[:, None] * rates[sensor]
    is_inlet, is_outlet = network.weight > 0, (network.weight < 0) & network.is_meter[sensor]
    net, taken = network.by_sector(terms), network.by_sector(np.where(is_inlet[:, None], terms, 0))
    witness = np.full(rates.shape, np.nan)
    shared = is_inlet & (network.by_sector(is_inlet.astype(float)) > 1)[sector]
    witness[sensor[shared]] = taken[sector[shared]] - terms[shared]
    witness[sensor[is_outlet]] = net[sector[is_outlet]] - terms[is_outlet]
    whole = net.sum(axis=0) if network.sectors else np.full(rates.shape[1], np.nan)
    witness[network.is_pressure] = np.vstack([net, whole])[network.located[network.is_pressure]]
    witness[~network.judged] = np.nan
    return witness, network.at_any(is_outlet)


def _figures(rates: Floats, witness: Floats) -> Floats:
    def centred(hours: Floats) -> tuple[Floats, Floats, Floats]:
        count = (~np.isnan(hours)).sum(axis=1)
        count = np.where(count >= _LEAST_HOURS, count, np.nan)
        mean = np.nansum(hours, axis=1) / count
        rest = np.nan_to_num(hours - mean[:, None])
        return mean, np.sqrt((rest**2).sum(axis=1) / count), rest / np.sqrt(count)[:, None]

    (mean, swing, own), (witnessed, witness_swing, other) = centred(rates), centred(witness)
    likeness = np.nan_to_num(_share((own * other).sum(axis=1), swing * witness_swing))
    return np.column_stack([mean, swing, witnessed, witness_swing, likeness])


def _move(kept: Floats, figures: Floats, rate: Floats) -> None:
    np.copyto(kept, figures, where=np.isnan(kept))
    kept += rate[:, None] * np.nan_to_num(figures - kept)


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(np.abs(whole) > 1e-6, whole, np.nan)


def _medians(values: Floats, groups: Integers) -> Floats:
    """Each value's group's, where that has three: with two, nothing says which is right."""
    known = np.flatnonzero(~np.isnan(values))
    order = known[np.lexsort((values[known], groups[known]))]
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    middles = (values[order[starts + (sizes - 1) // 2]] + values[order[starts + sizes // 2]]) / 2
    medians = np.full(len(values), np.nan)
    medians[order] = np.repeat(np.where(sizes >= 3, middles, np.nan), sizes)
    return medians
