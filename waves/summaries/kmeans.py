"""Seeded k-means, for many subjects at once. What one subject gets never depends on the others.

Days go by subject, day and hour, and centres by subject, cluster and hour. What does not exist is NaN.
"""

import numpy as np

from waves.arrays import Flags, Floats, Integers
from waves.summaries.profiles import is_usable, without_holes

MOST_CHOSEN = 6
_STARTS, _ROUNDS = 10, 100
_DAYS_A_CLUSTER = 3
_WEAKEST_SILHOUETTE = 0.25
_DAYS_AT_ONCE = 20_000


def centres_of(days: Floats, count: int | None, seed: int) -> Floats:
    """The largest cluster comes first. Every subject must have a usable day."""
    width = count or MOST_CHOSEN
    centres, size = np.full((len(days), width, days.shape[2]), np.nan), max(1, _DAYS_AT_ONCE // (days.shape[1] or 1))
    for first in range(0, len(days), size):
        points, chosen = without_holes(days[first : first + size]), centres[first : first + size]
        usable = is_usable(points)
        # Distances are found from products, which would lose a small swing on a high level.
        level = np.nanmean(points, axis=1, keepdims=True)
        points = np.nan_to_num(points - level)
        starts = _starts(points, usable, width, seed)
        chosen[:, : count or 1] = _fit(points, usable, starts[:, : count or 1])
        best = np.full(len(points), _WEAKEST_SILHOUETTE)
        for tried in range(2, 1 if count else min(width, usable.sum(axis=1).max() // _DAYS_A_CLUSTER) + 1):
            found = _fit(points, usable, starts[:, :tried])
            score = _silhouette(points, usable, found)
            is_better = (score > best + 1e-9) & (usable.sum(axis=1) >= tried * _DAYS_A_CLUSTER)
            chosen[is_better, :tried], best = found[is_better], np.where(is_better, score, best)
        chosen += level
    return centres


def nearest(days: Floats, centres: Floats) -> tuple[Integers, Floats]:
    """Each day's cluster, from 0, and its root mean square distance over the hours that it has."""
    hours = np.maximum((~np.isnan(days)).sum(axis=2), 1)
    squares = np.stack([np.nansum((days - each[:, None]) ** 2, axis=2) for each in centres.swapaxes(0, 1)], axis=2)
    squares = np.where(is_usable(centres)[:, None], squares, np.inf)
    return squares.argmin(axis=2), np.sqrt(squares.min(axis=2) / hours)


def _fit(points: Floats, usable: Flags, centres: Floats) -> Floats:
    """Lloyd's algorithm from several starts, which lie along a third axis. The tightest result is kept."""
    members = np.array(False)
    for _ in range(_ROUNDS):
        scores = _scores(points, centres)
        least = scores.min(axis=1, keepdims=True)
        previous, members = members, (scores == least) & usable[:, None, None]
        # A day halfway between two centres goes to the first.
        for cluster in range(1, centres.shape[1]):
            members[:, cluster] &= ~members[:, :cluster].any(axis=1)
        sizes = members.sum(axis=-1)
        if np.array_equal(previous, members):
            break
        sums = members.reshape(len(points), -1, points.shape[1]).astype(float) @ points
        centres = sums.reshape(centres.shape) / np.where(sizes, sizes, np.nan)[..., None]
    best = np.arange(len(points)), slice(None), (least[:, 0] * usable[:, None]).sum(axis=-1).argmin(axis=1)
    order = np.lexsort((members[best].argmax(axis=-1), -sizes[best]))
    return np.take_along_axis(centres[best], order[..., None], axis=1)


def _starts(points: Floats, usable: Flags, count: int, seed: int) -> Floats:
    """k-means++: a day becomes a centre with a chance that grows as its squared distance from those before."""
    # NumPy promises the same raw bits in every version, and not the same floats.
    shares = (np.random.PCG64(seed).random_raw((count, _STARTS)) >> np.uint64(11)) / 2.0**53
    weights, centres = usable[:, None].astype(float), []
    for number, share in enumerate(shares):
        sums = weights.cumsum(axis=-1)
        picked = (sums > share[:, None] * sums[..., -1:]).argmax(axis=-1)
        centre = np.take_along_axis(points, picked[..., None], axis=1)
        apart = points[:, None] - centre[:, :, None]
        squares = np.einsum("...h,...h", apart, apart) * usable[:, None]
        weights = np.minimum(weights, squares) if number else squares
        centres.append(np.where(sums[..., -1:] > 0, centre, np.nan))
    return np.stack(centres, axis=1)


def _scores(points: Floats, centres: Floats) -> Floats:
    """For each centre and day: their squared distance, less the day's own square, which is the same for all centres."""
    flat = centres.reshape(len(points), -1, points.shape[2])
    scores = flat @ (-2 * points.swapaxes(1, 2))
    scores += np.einsum("...h,...h", flat, flat)[..., None]
    scores[np.isnan(flat[..., 0])] = np.inf
    return np.asarray(scores.reshape(*centres.shape[:-1], -1))


def _silhouette(points: Floats, usable: Flags, centres: Floats) -> Floats:
    """How much nearer days are to their own centre than to the next, from 0 for no structure to 1.

    A day's own centre is taken without that day, or small clusters of mere noise would look tight.
    """
    distances = np.sqrt(np.maximum(_scores(points, centres).swapaxes(1, 2) + (points**2).sum(axis=2)[..., None], 0))
    labels = distances.argmin(axis=-1)
    sizes = ((labels[..., None] == np.arange(centres.shape[1])) & usable[..., None]).sum(axis=1)
    size, ranked = np.take_along_axis(sizes, labels, axis=1), np.sort(distances, axis=-1)
    own, other = ranked[..., 0] * size / np.maximum(size - 1, 1), ranked[..., 1]
    counts = usable & (size > 1) & np.isfinite(other) & (other > 0)
    other = np.where(counts, other, 1)
    return np.asarray((counts * (other - own) / np.maximum(own, other)).sum(axis=1) / usable.sum(axis=1))
