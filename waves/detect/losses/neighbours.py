"""What the other sectors say of one sector's rise."""

import numpy as np

from waves.arrays import Flags, Floats

_FEWEST_OTHERS = 2
# A transfer's fall is as large as its rise, within this factor, and this many standard errors in its first hour.
# Demand wanders, so more hours tell less than their number says, and need more.
_LIKE = 1.35
_CLEAR, _WANDER = 3.0, 0.4


def is_shared(sector: int, size: float, rises: Floats, mean_inflow: Floats) -> bool:
    """Whether most of the others have risen by at least half as much, each against its own inflow."""
    shares = np.delete(rises / np.maximum(mean_inflow, 1e-9), sector)
    shares = shares[~np.isnan(shares)]
    risen = int(np.count_nonzero(2 * shares * mean_inflow[sector] > size))
    return len(shares) >= _FEWEST_OTHERS and 2 * risen > len(shares)


def source_of(sector: int, rises: Floats, precision: Floats, hours: int, candidates: Flags) -> int | None:
    """The sector that has lost what this one has gained, over the same hours."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mismatch = np.abs(np.log(-rises / rises[sector]))
    is_clear = -rises * np.sqrt(precision) > _CLEAR * hours**_WANDER
    found = np.flatnonzero(candidates & (mismatch < np.log(_LIKE)) & is_clear)
    return int(found[mismatch[found].argmin()]) if len(found) else None
