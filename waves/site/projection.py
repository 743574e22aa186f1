"""Turns the coordinates of a map projection into longitude and latitude, with no network."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

WGS84 = "OGC:CRS84"

Points = NDArray[np.float64]
"""A row for each: easting and northing, or longitude and latitude."""


@cache
def to_degrees(crs: str) -> Callable[[Points], Points]:
    """Raises ValueError for a system that is not known. A point that it cannot place becomes infinite."""
    import pyproj

    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        system = pyproj.CRS.from_user_input(f"EPSG:{crs}" if crs.isdigit() else crs)
        transformer = pyproj.Transformer.from_crs(system, WGS84, always_xy=True)
    except (pyproj.exceptions.ProjError, UnicodeError, RecursionError):
        system = None
    if system is None or not (system.is_projected or system.is_geographic):
        raise ValueError(f'"{crs[:80]}" is not a known coordinate system. Give its code, such as "EPSG:2154"')
    return lambda points: np.column_stack(transformer.transform(*points.T.tolist()))


def are_degrees(points: Points) -> bool:
    return bool((np.abs(points) <= (180, 90)).all())
