"""Learns each source's rate, and shares a budget of requests among them (RoSeS §3, Freshness).

A source shows only its last entries, so what it publishes beyond that length between two polls is lost, and the rest
is late. Both costs fall as it is polled more often. Their sum over all sources is least when one more request would
gain as much at any source as at any other: that gain is the price of a request, and the budget sets it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from waves.arrays import Floats
from waves.feeds.acquisition.settings import AcquisitionSettings
from waves.timeline import DAY, HOUR, Instant

# An item that is lost costs as much as one that is this many hours late.
_LOSS_IN_HOURS = 200
# With budget to spare, this price gives a source with one item an hour a period of 15 minutes.
_LOWEST_PRICE = (1 / 4) ** 2 / 2
# The spread of the logarithm of a count around its forecast, beyond chance: days and nights, and bursts.
_SURPRISE = 0.5
_HALF_LIFE_HOURS = 72
_STEPS = 128
_LONGEST_BACK_OFF = 6 * HOUR


@dataclass(frozen=True)
class Activity:
    """`items` in `hours`, both fading with age. Until it is known, a source is taken to give an item an hour."""

    items: float = 1
    hours: float = 1
    length: int = 0
    ttl: int | None = None
    """How long the source says that it may be cached."""

    @property
    def rate(self) -> float:
        """Items an hour. The half keeps a silent source from being written off."""
        return (self.items + 0.5) / (self.hours + 0.5)

    def first(self, dates: Sequence[Instant], length: int, now: Instant) -> Self:
        """What the dates of a first poll tell. The older half is left out, as it may hold a pinned entry."""
        recent = sorted(dates)[len(dates) // 2 :]
        if len(set(recent)) < min(2, len(dates)) or not recent:
            return replace(self, length=length)
        hours = (now - recent[0]) / HOUR
        weight = min(1, _HALF_LIFE_HOURS / max(hours, 1))
        return replace(self, items=len(recent) * weight, hours=hours * weight, length=length)

    def after(self, elapsed: int, new: int, length: int, overflow: bool) -> Self:
        hours = max(0, elapsed) / HOUR
        kept = 0.5 ** (hours / _HALF_LIFE_HOURS)
        if overflow:
            # More came than can be counted, and the past is a poor guide.
            return replace(
                self, items=self.items * kept / 2 + 1.5 * new, hours=self.hours * kept / 2 + hours, length=new
            )
        return replace(
            self, items=self.items * kept + new, hours=self.hours * kept + hours, length=max(length, self.length)
        )


def has_overflowed(new: int, length: int, length_before: int) -> bool:
    """Whether a poll found a full document of new entries, so that others may have come and gone."""
    return new == length >= length_before > 1


def periods(sources: Sequence[Activity], settings: AcquisitionSettings) -> list[int]:
    """Each source's period. Together they keep within the budget, even if that takes them past the longest."""
    if not sources:
        return []
    if settings.refresh == "fixed":
        hours = np.full(len(sources), settings.period / HOUR)
    else:
        hours = _adaptive_hours(sources, settings)
    stretch = max(1, (1 / hours).sum() / settings.budget)
    return [round(min(each, 365 * DAY)) for each in (hours * stretch * HOUR).tolist()]


def back_off(period: int, failures: int, settings: AcquisitionSettings) -> int:
    """A first failure is soon tried again, and each further one doubles the wait."""
    first = min(period, max(period // 4, settings.shortest_period))
    return min(first << min(failures - 1, 7), max(period, _LONGEST_BACK_OFF))


def _adaptive_hours(sources: Sequence[Activity], settings: AcquisitionSettings) -> Floats:
    choices = np.geomspace(settings.shortest_period / HOUR, settings.longest_period / HOUR, _STEPS)
    rate = np.array([each.rate for each in sources])
    length = np.array([each.length or np.inf for each in sources])
    gains = _gains(rate[:, None], np.minimum(length, 1e6)[:, None], choices)
    # A source's own hint is followed as far as it loses nothing.
    hint = np.array([(each.ttl or 0) / HOUR for each in sources])
    floor = np.minimum(np.minimum(hint, length / rate / 4), choices[-1])

    def at(price: float) -> Floats:
        return np.asarray(np.maximum(choices[np.minimum((gains < price).sum(axis=1), _STEPS - 1)], floor))

    cheap, dear = _LOWEST_PRICE, max(_LOWEST_PRICE, 2 * float(gains.max()))
    if (1 / at(cheap)).sum() <= settings.budget:
        return at(cheap)
    while dear > cheap * 1.001:
        price = (cheap * dear) ** 0.5
        cheap, dear = (price, dear) if (1 / at(price)).sum() > settings.budget else (cheap, price)
    return at(dear)


def _gains(rate: Floats, length: Floats, hours: Floats) -> Floats:
    """The hours of delay that one more request saves, for each source at each period.

    For Poisson arrivals the items saved are the length times the chance of an overflow. That chance is taken as
    logistic in the logarithm of the expected count, which gives it the heavier tail of real feeds.
    """
    spread = np.sqrt(_SURPRISE**2 + 1 / length)
    overflow = 1 / (1 + ((length + 0.5) / (rate * hours)) ** (1.7 / spread))
    return np.asarray(_LOSS_IN_HOURS * length * overflow + rate * hours**2 / 2)
