"""How far each logger's head has moved from what the hours before the loss would predict, and how surely."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waves.arrays import Flags, Floats
from waves.locate.hours import Hours
from waves.timeline import DAY

FEWEST_BEFORE, FEWEST_DURING = 48, 3
# No mean is surer than this, however many readings it has.
_DRIFT_M = 0.001
_RIDGE = 1e-5
_ROUNDS = 30
_MOST_PREDICTORS = 40
_CLOCK = slice(3, 7)


@dataclass(frozen=True)
class Change:
    loggers: NDArray[np.intp]
    """Those that have enough hours."""
    metres: Floats
    """By supposed flow of the leak, and logger."""
    beyond_demand_m: Floats
    """By logger, supposing that there is no leak and customers drew all the inflow."""
    covariance: Floats
    demands: Floats
    """In each hour of the loss, as a multiple of the usual demand."""

    def without(self, place: int) -> "Change":
        kept = np.arange(len(self.loggers)) != place
        parts = self.loggers[kept], self.metres[:, kept], self.beyond_demand_m[kept], self.covariance[kept][:, kept]
        return Change(*parts, self.demands)


def measure_change(hours: Hours, flows_m3h: Floats) -> Change | None:
    """The inflow includes the leak, so the head that is expected depends on the flow that is supposed.

    The middle one of `flows_m3h` is the likeliest. None if no logger has enough hours.
    """
    if (~hours.during).sum() < FEWEST_BEFORE or hours.during.sum() < FEWEST_DURING:
        return None
    designs, middle = _designs(hours, np.append(flows_m3h, 0)), len(flows_m3h) // 2
    known = np.isfinite(hours.heads_m) & np.isfinite(designs[0]).all(1)[:, None]
    counts = known[~hours.during].sum(0), known[hours.during].sum(0)
    if not len(loggers := np.flatnonzero((counts[0] >= FEWEST_BEFORE) & (counts[1] >= FEWEST_DURING))):
        return None
    rows = known[:, loggers].any(1)
    before, during = rows & ~hours.during, rows & hours.during
    heads, design = hours.heads_m[:, loggers] - np.nanmean(hours.heads_m[before][:, loggers], 0), designs[middle]

    drift = _DRIFT_M**2 * np.eye(len(loggers))
    past, scatter = _filled(heads[before], design[before], drift)
    # The time of day competes with demand, whose slope the answer leans on. So it is kept only if it earns its place.
    plain = np.ones(design.shape[1], bool)
    plain[_CLOCK] = False
    if _schwarz(design[before][:, plain], past) < _schwarz(design[before], past):
        designs, design = designs[..., plain], design[:, plain]
        past, scatter = _filled(heads[before], design[before], drift)
    fit = _least_squares(design[before], past)
    expected = design[during] @ fit
    # The signature itself rises and falls through the day, so these hours have a scatter of their own.
    errors, _ = _filled(heads[during] - expected, np.ones((len(expected), 1)), scatter)
    metres = (errors + expected).mean(0) - designs[:, during].mean(1) @ fit

    # Each day is predicted from the others, so that a slow wander counts as the error that it is.
    days = (hours.times[before].max() - hours.times[before]) // DAY
    wander = np.zeros_like(scatter)
    for out in (days == day for day in np.unique(days)):
        error = (past[out] - design[before][out] @ _least_squares(design[before][~out], past[~out])).mean(0)
        wander += np.outer(error, error) * out.mean()
    typical, step = designs[:, during].mean(1), metres[middle + 1] - metres[middle]
    leverage = (typical @ _inverse(design[before]) * typical).sum(1).min()
    # The true flow lies between two of those supposed.
    covariance = np.outer(step, step) / 12 + scatter * leverage + wander
    covariance += _covariance_of_mean(np.isnan(heads[during]), scatter) + drift
    demands = (hours.inflow_m3h[during] - flows_m3h[middle]) / (hours.inflow_m3h[before].mean() or 1)
    return Change(loggers, metres[:-1], metres[-1], covariance, demands)


def _filled(heads: Floats, design: Floats, floor: Floats) -> tuple[Floats, Floats]:
    """The heads with each gap inferred from the other loggers, and their covariance about the regression (EM).

    Loggers move together far more than apart, so means over different hours would differ by more than a leak.
    """
    gaps = np.isnan(heads)
    filled = np.where(gaps, np.nanmean(heads, 0), heads)
    scatter, hidden = floor, np.zeros_like(floor)
    for _ in range(_ROUNDS if gaps.any() else 1):
        expected = design @ _least_squares(design, filled)
        errors = filled - expected
        scatter = (errors.T @ errors + hidden) / (len(heads) - design.shape[1]) + floor
        precision, hidden = np.linalg.inv(scatter), np.zeros_like(floor)
        for lost, rows in _patterns(gaps):
            spread = np.linalg.inv(precision[np.ix_(lost, lost)])
            inferred = -errors[np.ix_(rows, ~lost)] @ precision[np.ix_(~lost, lost)] @ spread
            filled[np.ix_(rows, lost)] = expected[np.ix_(rows, lost)] + inferred
            hidden[np.ix_(lost, lost)] += spread * rows.sum()
    # With few hours for each logger, some blend of them would look noiseless by chance.
    own = np.minimum(np.diag(scatter), np.median(np.linalg.eigvalsh(scatter)))
    return filled, scatter + np.diag(own) * heads.shape[1] / len(heads)


def _covariance_of_mean(gaps: Flags, scatter: Floats) -> Floats:
    precision = np.zeros_like(scatter)
    for lost, rows in _patterns(gaps):
        precision[np.ix_(~lost, ~lost)] += np.linalg.inv(scatter[np.ix_(~lost, ~lost)]) * rows.sum()
    return np.linalg.inv(precision).astype(float)


def _patterns(gaps: Flags) -> Iterator[tuple[Flags, Flags]]:
    """Each set of loggers that were silent together, and its hours."""
    patterns, which = np.unique(gaps, axis=0, return_inverse=True)
    return ((lost, which.ravel() == n) for n, lost in enumerate(patterns))


def _schwarz(design: Floats, heads: Floats) -> float:
    """The Bayesian information criterion."""
    hours, loggers = heads.shape
    errors = heads - design @ _least_squares(design, heads)
    spread = np.linalg.slogdet(errors.T @ errors / hours + _DRIFT_M**2 * np.eye(loggers))[1]
    return float(hours * spread + design.shape[1] * loggers * np.log(hours))


def _least_squares(design: Floats, heads: Floats) -> Floats:
    return _inverse(design) @ design.T @ heads


def _inverse(design: Floats) -> Floats:
    return np.asarray(np.linalg.inv(design.T @ design + _RIDGE * len(design) * np.eye(design.shape[1])))


def _designs(hours: Hours, flows_m3h: Floats) -> Floats:
    """What predicts a head, by supposed flow, hour and predictor."""
    before = ~hours.during

    def varying(columns: Floats) -> Floats:
        """Centred and scaled. One that is often unknown would cost more hours than it explains."""
        known = np.isfinite(columns)
        often = (known[before].sum(0) > 0.8 * before.sum()) & (known[~before].sum(0) > 0.8 * (~before).sum())
        columns = columns[:, often]
        spread = np.nanstd(columns[before], 0)
        return np.asarray((columns - np.nanmean(columns[before], 0))[:, spread > 1e-9] / spread[spread > 1e-9])

    switches, others = varying(hours.switches), varying(hours.others)
    angle = hours.times % DAY / DAY * 2 * np.pi
    clock = [wave(angle * n) for n in (1, 2) for wave in (np.sin, np.cos)]
    designs = []
    for flow in flows_m3h:
        demand = hours.inflow_m3h - flow * hours.during
        demand = (demand - demand[before].mean()) / (demand[before].std() or 1)
        terms = [np.ones(len(demand)), demand, demand**2, *clock, switches, others, switches * demand[:, None]]
        designs.append(np.column_stack(terms)[:, : min(before.sum() // 3, _MOST_PREDICTORS)])
    return np.array(designs)
