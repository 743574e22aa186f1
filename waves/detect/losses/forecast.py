"""Predicts what a sector draws beyond its weekly shape, from its last days and from the other sectors.

Demand wanders: a warm day is high for hours on end, and so is the next. A regression takes that out, and so leaves
misses that are independent enough to be added up as evidence.
"""

from dataclasses import dataclass

import numpy as np

from waves.arrays import Flags, Floats
from waves.detect.arrays import clip, push
from waves.detect.losses.noise import OUTLIER

HOURS = 96
_AGES = np.arange(HOURS)
_FADING = np.exp(-_AGES / 72)
_FEWEST_HOURS = 12
_FARTHEST = 3.0

# Each regressor is the mean over some of the hours before. The last one, beyond these, is the other sectors' miss.
_SPANS = ((1, 1), (2, 2), (3, 6), (7, 22), (23, 25), (24, 24), (26, 72), (48, 48))
_LAGS = np.stack([((first - 1 <= _AGES) & (last > _AGES)) / (last - first + 1) for first, last in _SPANS])
_TERMS = len(_SPANS) + 1
_PRIOR = np.array([0.5, *[0] * (_TERMS - 1)])
_PRIOR_HOURS = 30
_REGRESSION_HOURS = 2000
_LOADING_HOURS = 500


@dataclass(frozen=True)
class Prediction:
    miss: Floats
    """NaN where the hour is unknown, or too little is known of those before."""
    weights: Floats
    """What each earlier hour counted for. They add up to one."""
    regressors: Floats
    own_score: Floats


class Forecast:
    """Follows the `excess` over the shape. Past hours are `lifted` by the steps since, as if those had always been."""

    def __init__(self, size: int) -> None:
        self.level = np.zeros(size)
        self.excess = np.full((size, HOURS), np.nan)
        self.lifted = np.zeros((size, HOURS))
        self.spread = np.ones((size, HOURS))
        self.gram = np.zeros((size, _TERMS * _TERMS))
        self.moments = np.zeros((size, _TERMS))
        self.coefficients = np.tile(_PRIOR, (size, 1))
        self.loading = np.full(size, 0.05)
        """How much of the site's common miss shows in this sector."""

    def predict(self, excess: Floats, spread: Floats, noise: Floats) -> Prediction:
        """`spread` is the standard deviation around the level at this hour, and `noise` that of a miss."""
        known, present = ~np.isnan(self.excess), ~np.isnan(excess)
        hours = np.count_nonzero(known, axis=1)
        # The level is a robust mean in which the steadiest hours, those of the night, count most.
        precision = known * _FADING / self.spread**2
        precision /= np.maximum(precision.sum(axis=1), 1e-300)[:, None]
        self.level += present * (precision * clip(self._deviations(known), OUTLIER * self.spread)).sum(axis=1)
        self.level = np.where(present & (hours == 0), excess, self.level)

        lagged = clip(self._deviations(known) / self.spread, _FARTHEST) @ _LAGS.T
        weights = known * (self.coefficients[:, :-1] @ _LAGS) * spread[:, None] / self.spread
        weights += (1 - weights.sum(axis=1))[:, None] * precision
        miss = excess - self.level - spread * (lagged * self.coefficients[:, :-1]).sum(axis=1)
        miss[hours < _FEWEST_HOURS] = np.nan

        score = np.where(np.isnan(miss), 0, clip(miss / noise, OUTLIER))
        others = _others(score, self.loading * ~np.isnan(miss))
        miss -= spread * self.coefficients[:, -1] * others
        return Prediction(miss, weights, np.column_stack([lagged, others]), score)

    def learn(self, excess: Floats, spread: Floats, prediction: Prediction) -> None:
        taught = ~np.isnan(prediction.miss)
        terms = prediction.regressors * taught[:, None]
        target = np.where(taught, clip((excess - self.level) / spread, _FARTHEST), 0)
        kept = (1 - taught / _REGRESSION_HOURS)[:, None]
        self.gram = kept * self.gram + (terms[:, :, None] * terms[:, None, :]).reshape(self.gram.shape)
        self.moments = kept * self.moments + terms * target[:, None]
        shared = terms[:, -1] * prediction.own_score
        self.loading = np.maximum(0.01, self.loading + taught * (shared - self.loading) / _LOADING_HOURS)
        push(self.excess, excess)
        push(self.lifted, 0)
        push(self.spread, np.where(np.isnan(excess), 1, spread))

    def refit(self) -> None:
        gram = self.gram.reshape(-1, _TERMS, _TERMS) + _PRIOR_HOURS * np.eye(_TERMS)
        self.coefficients = np.linalg.solve(gram, (self.moments + _PRIOR_HOURS * _PRIOR)[..., None])[..., 0]

    def change(self, ages: np.ndarray, limit: float = np.inf) -> tuple[Floats, Floats, Floats]:
        """For a step that began `ages` hours before the last: the level before it, its size, and that size's precision.

        The size is zero where either side has no hour. No hour counts for more than `limit` standard deviations.
        """
        known, since = ~np.isnan(self.excess), ages[:, None] >= _AGES
        precision, deviations = known / self.spread**2, clip(self._deviations(known), limit * self.spread)
        sides = precision * ~since * _FADING, precision * since
        totals = [side.sum(axis=1) for side in sides]
        before, after = (
            (side * deviations).sum(axis=1) / np.maximum(total, 1e-300)
            for side, total in zip(sides, totals, strict=True)
        )
        return self.level + before, (after - before) * (totals[0] > 0) * (totals[1] > 0), totals[1]

    def lift(self, ages: np.ndarray, before: Floats, size: Floats, sectors: Flags) -> None:
        """Take a step as the new normal, so that the next is seen against it."""
        self.lifted += (sectors * size)[:, None] * (ages[:, None] < _AGES)
        self.level = np.where(sectors, before + size, self.level)

    def rises(self, age: int) -> tuple[Floats, Floats]:
        """What every sector has gained since `age` hours before the last, against the day before; and its precision."""
        precision, excess = ~np.isnan(self.excess) / self.spread**2, np.nan_to_num(self.excess)
        since, before = slice(age + 1), slice(age + 1, age + 25)
        with np.errstate(invalid="ignore"):
            now, then = ((precision * excess)[:, s].sum(axis=1) / precision[:, s].sum(axis=1) for s in (since, before))
        return now - then, precision[:, since].sum(axis=1)

    def _deviations(self, known: Flags) -> Floats:
        return np.where(known, self.excess + self.lifted - self.level[:, None], 0)


def _others(score: Floats, loading: Floats) -> Floats:
    """For each sector, the score that all the others have in common."""
    return np.asarray((loading @ score - loading * score) / np.sqrt(loading @ loading - loading**2 + 1e-6))
