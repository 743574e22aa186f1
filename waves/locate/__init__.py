"""Says where in its sector a loss is, from pressure loggers and an EPANET model.

docs/reference/location.md has the method.
"""

from waves.locate.location import Location
from waves.locate.search import locate

__all__ = ["Location", "locate"]
