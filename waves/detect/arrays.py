"""Operations on NumPy arrays that have one row a series."""

import numpy as np

from waves.arrays import Floats


def push(history: Floats, newest: Floats | float) -> None:
    """A history has its newest value in column 0, and loses its oldest."""
    history[:, 1:] = history[:, :-1]
    history[:, 0] = newest


def clip(values: Floats, limit: Floats | float) -> Floats:
    """Several times faster than numpy's own on small arrays, which is what a site has."""
    return np.minimum(np.maximum(values, -limit), limit)


def quantile(history: Floats, share: float = 0.5) -> Floats:
    """Of each row's known values, and NaN if it has none. Between two values it takes the lower."""
    ranks = (share * (np.count_nonzero(~np.isnan(history), axis=1) - 1)).astype(int)
    return np.asarray(np.sort(history, axis=1)[np.arange(len(history)), ranks])
