"""A row for each sector or sensor and day, in `var/rollup.sqlite`. The lake is by day, and a page is by subject."""

from waves.rollup.filling import fill
from waves.rollup.keeper import Keeper
from waves.rollup.store import Rollup, SectorDay, SensorDay, open_rollup

__all__ = ["Keeper", "Rollup", "SectorDay", "SensorDay", "fill", "open_rollup"]
