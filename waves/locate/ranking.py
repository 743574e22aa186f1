"""Weighs each pipe by how well a leak on it would explain the change, and chooses where to begin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waves.arrays import Floats
from waves.locate.change import Change
from waves.locate.district import District
from waves.locate.signatures import Signatures

# The flows that are tried, as the logarithm of a multiple of the alert's, and how far that is trusted.
SIZES = np.linspace(-0.6, 0.6, 9)
_SIZE_ERROR = 0.25
# What a model gets wrong, as a share of a signature: as a whole, at each logger, and like a leak somewhere else.
_SCALE_ERROR, _OWN_ERROR, _SHARED_ERROR = 0.15, 0.01, 0.03
# As a share of how much a signature varies through the model's day.
_STATE_ERROR = 0.5
# Of Student's law, which widens the search when even the best fit is poor.
_FREEDOM = 4
# A model may be this many times worse, and still be of use.
_POOR_MODEL = 5
_STRAY, _LOGGERS_A_STRAY = 6, 6
_SPACING_M, _MOST_POINTS = 25, 12
_MOST_WEIGHED = 400


@dataclass(frozen=True)
class Ranking:
    probabilities: Floats
    """By pipe."""
    first: int
    distances_m: Floats
    """From the middle of the first pipe to that of each."""
    loggers: NDArray[np.intp]
    """Those that were believed."""
    signal: float
    """How far the best signature stands out of the noise, in standard deviations."""
    beyond_demand: float
    """The same, for what tells it from customers drawing more."""
    stir: float
    """What demand leaves unexplained, as a multiple of the noise."""
    misfit: float
    """What the best signature leaves, as a multiple of what noise and a poor model would."""


def rank(district: District, signatures: Signatures, change: Change, flows_m3h: Floats) -> Ranking:
    pipes, along, metres = _points(district)
    starts, ends = district.ends[pipes].T
    mean, middle = signatures.during(change.demands), len(flows_m3h) // 2

    def on_pipes(values: Floats) -> Floats:
        return np.asarray(values[starts] * (1 - along[:, None]) + values[ends] * along[:, None])

    change = _without_strays(change, signatures.at(mean, flows_m3h[middle]), middle)
    at_nodes = [signatures.at(mean[..., change.loggers], flow) for flow in flows_m3h]
    loggers, prior = len(change.loggers), -((SIZES[:, None] / _SIZE_ERROR) ** 2) / 2
    # The model's error grows with the signature, which the first pass takes from the readings.
    best, swing = change.metres[middle], np.zeros((1, loggers))
    for _ in range(2):
        whiten = _whitener(change.covariance + _model_error(best, at_nodes[middle]) + swing.T @ swing)
        fits = [
            _fit(on_pipes(each @ whiten), seen @ whiten) for each, seen in zip(at_nodes, change.metres, strict=True)
        ]
        squares, costs = np.array(fits).transpose(1, 0, 2)
        scores = prior - costs - (_FREEDOM + loggers) / 2 * np.log1p(squares / _FREEDOM)
        size, point = np.unravel_index(scores.argmax(), scores.shape)
        best, seen = on_pipes(at_nodes[size])[point], change.metres[size]
        # Pumps and tanks may not have been as in the model's day, whose hours show what that can change.
        hourly = signatures.at(signatures.per_m3h[:, :, [starts[point], ends[point]]], float(flows_m3h[size]))
        hourly = np.average(hourly[..., change.loggers], 1, (1 - along[point], along[point]))
        swing = _STATE_ERROR * (hourly - best) / np.sqrt(len(hourly))

    weights = np.exp(scores - scores.max()).sum(0) * metres
    probabilities = np.bincount(pipes, weights / weights.sum()).astype(float)
    whiten = _whitener(change.covariance + _model_error(best, at_nodes[middle]) * _POOR_MODEL**2)
    # Demand, or a meter's error, could be of any size.
    demand = seen - change.beyond_demand_m
    noise = change.covariance + 100 * np.outer(demand, demand)
    return Ranking(
        probabilities,
        *_nearest_on_average(district, probabilities),
        change.loggers,
        signal=_along(change.metres[middle], best, change.covariance),
        beyond_demand=_along(seen, best, noise),
        stir=float(np.sqrt(seen @ np.linalg.solve(noise, seen) / loggers)),
        misfit=float(np.sqrt(_fit(best[None] @ whiten, seen @ whiten)[0][0] / loggers)),
    )


def _model_error(signature: Floats, others: Floats) -> Floats:
    shapes = others / np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-12)
    own = _OWN_ERROR**2 * np.diag(signature**2 + np.mean(signature**2))
    return np.asarray(own + _SHARED_ERROR**2 * (signature @ signature) * shapes.T @ shapes / len(shapes))


def _whitener(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).T)


def _along(seen: Floats, direction: Floats, covariance: Floats) -> float:
    weights = np.linalg.solve(covariance, direction)
    return float(seen @ weights / np.sqrt(max(float(direction @ weights), 1e-12)))


def _without_strays(change: Change, at_nodes: Floats, size: int) -> Change:
    """Leave out a logger that alone stands in the way of a good fit, as one does whose zero has slipped."""
    for _ in range(len(change.loggers) // _LOGGERS_A_STRAY):
        signatures, seen = at_nodes[:, change.loggers], change.metres[size]
        # Clipped, or a wild logger would excuse itself.
        most = np.sort(np.abs(seen))[-2]
        covariance = change.covariance + _model_error(seen.clip(-most, most), signatures)
        misfits = []
        for kept in (np.arange(len(seen)) != place for place in range(-1, len(seen))):
            whiten = _whitener(covariance[kept][:, kept])
            misfits.append(_fit(signatures[:, kept] @ whiten, seen[kept] @ whiten)[0].min())
        whole, *parts = misfits
        if whole - min(parts) < _STRAY**2 * max(min(parts) / len(seen), 1):
            break
        change = change.without(int(np.argmin(parts)))
    return change


def _points(district: District) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Where a leak is tried: on which pipe, how far along it, and for how many of its metres. Joints are included."""
    pieces = np.clip(np.ceil(district.lengths_m / _SPACING_M), 1, _MOST_POINTS).astype(np.intp)
    pipes = np.repeat(np.arange(len(pieces)), pieces + 1)
    along = (np.arange(len(pipes)) - np.searchsorted(pipes, pipes)) / pieces[pipes]
    return pipes, along, (district.lengths_m / pieces)[pipes] * np.where(along % 1, 1, 0.5)


def _fit(signatures: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """Both are whitened. Gives the squares left by each signature, softly scaled, and the cost of that freedom."""
    left = seen - signatures
    room = 1 + _SCALE_ERROR**2 * (signatures**2).sum(1)
    return (left**2).sum(1) - _SCALE_ERROR**2 * (left * signatures).sum(1) ** 2 / room, np.log(room) / 2


def _nearest_on_average(district: District, probabilities: Floats) -> tuple[int, Floats]:
    likely = np.argsort(-probabilities, kind="stable")[:_MOST_WEIGHED]
    ends, halves = district.ends, district.lengths_m / 2
    to_nodes = np.minimum(district.distances_m(ends[likely, 0]), district.distances_m(ends[likely, 1]))
    between = np.minimum(to_nodes[:, ends[:, 0]], to_nodes[:, ends[:, 1]]) + halves + halves[likely, None]
    # A leak on the pipe itself is a quarter of its length from the middle.
    between[np.arange(len(likely)), likely] = halves[likely] / 2
    choice = int((between @ probabilities).argmin())
    between[choice, likely[choice]] = 0
    return int(likely[choice]), between[choice]
