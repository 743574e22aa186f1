"""Lays hourly figures out as days of 24 values, by the hour that the site's clocks show."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.arrays import Flags, Floats
from waves.timeline import Calendar

Dates = NDArray[np.datetime64]

HOURS = 24
LEAST_HOURS = 20
# A mean's last bits differ between engines, and must not decide a tie.
_BITS = 36


@dataclass(frozen=True)
class Profiles:
    """`values` goes by subject, day and hour. A hole is NaN, and so is the whole of a day with too many."""

    subjects: pa.Array
    days: Dates
    values: Floats

    def on(self, days: Dates) -> Floats:
        values = np.full((len(self.subjects), len(days), HOURS), np.nan)
        held = np.isin(days, self.days)
        values[:, held] = self.values[:, np.searchsorted(self.days, days[held])]
        return values


def daily_profiles(
    subjects: pa.ChunkedArray, figures: pa.ChunkedArray, ends: pa.ChunkedArray, calendar: Calendar
) -> Profiles:
    """`ends` has the instant at which each hour ends. The hour that a day has twice gives the mean of the two."""
    known = pc.and_(subjects.is_valid(), pc.is_finite(figures))
    subjects, figures, ends = (each.filter(known) for each in (subjects, figures, ends))
    names = subjects.unique().sort()
    instants, hour_of = np.unique(ends.to_numpy(), return_inverse=True)
    clocks = [calendar.local(end - 1) for end in instants.tolist()]
    days, day_of = np.unique(np.array([each.date() for each in clocks], "datetime64[D]"), return_inverse=True)
    slots = day_of * HOURS + np.array([each.hour for each in clocks], np.int64)
    cells = pc.index_in(subjects, names).to_numpy().astype(np.int64) * len(days) * HOURS + slots[hour_of]
    shape = len(names), len(days), HOURS
    sums, counts = (np.bincount(cells, each, np.prod(shape)).reshape(shape) for each in (figures.to_numpy(), None))
    fraction, exponent = np.frexp(sums / np.where(counts, counts, np.nan))
    values = np.ldexp(np.round(fraction * 2**_BITS), exponent - _BITS)
    values[(counts > 0).sum(axis=2) < LEAST_HOURS] = np.nan
    return Profiles(names, days, values)


def is_usable(values: Floats) -> Flags:
    return np.asarray(~np.isnan(values).all(axis=-1))


def without_holes(values: Floats) -> Floats:
    """Draw a line across each hole, and hold the nearest value at either end of the day."""
    hours, known = np.arange(HOURS), ~np.isnan(values)
    before = np.maximum.accumulate(np.where(known, hours, -1), axis=-1)
    after = np.minimum.accumulate(np.where(known, hours, HOURS)[..., ::-1], axis=-1)[..., ::-1]
    before, after = np.where(before < 0, after, before) % HOURS, np.where(after == HOURS, before, after) % HOURS
    low, high = (np.take_along_axis(values, each, -1) for each in (before, after))
    return np.asarray(low + (high - low) * (hours - before) / np.maximum(after - before, 1))
