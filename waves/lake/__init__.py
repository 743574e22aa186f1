"""The lake: raw files, readings and results under `var/lake`, and the manifest that says which are committed."""

from waves.lake.days import Days
from waves.lake.readings import Readings
from waves.lake.store import Lake, open_lake

__all__ = ["Days", "Lake", "Readings", "open_lake"]
