"""The sectors' outlines as GeoJSON geometries, in longitude and latitude."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from waves.console.latest import latest
from waves.errors import InputError
from waves.files import stamp_of
from waves.site import Site
from waves.site.outlines import read_outlines

log = logging.getLogger(__name__)

DECIMALS = 6
"""About ten centimetres."""
_FEW_POINTS, _CELLS_ACROSS = 5000, 1000

Position = tuple[float, float]


class Area(BaseModel):
    type: Literal["MultiPolygon"] = "MultiPolygon"
    coordinates: list[list[list[Position]]]


def outlines_of(site: Site) -> Mapping[str, Area]:
    """By sector. A file that cannot be read gives none, and the log says why. Cheap until the file changes."""
    path = site.folder / site.settings.outlines if site.settings.outlines else None
    return _read(site, path, path and stamp_of(path))


@latest
def coarse(outlines: Mapping[str, Area]) -> Mapping[str, Area]:
    """A boundary that follows the land register has far more points than a map of the whole can show."""
    rings = [ring for area in outlines.values() for polygon in area.coordinates for ring in polygon]
    if sum(map(len, rings)) <= _FEW_POINTS:
        return outlines
    cell = np.ptp(np.vstack(rings), axis=0).max() / _CELLS_ACROSS or 1

    def thinned(ring: list[Position]) -> list[Position]:
        cells = np.array(ring) // cell
        kept = [ring[0], *(ring[n + 1] for n in np.flatnonzero(np.diff(cells[:-1], axis=0).any(1))), ring[-1]]
        return kept if len(kept) > 4 else [*ring[: -1 : max(1, len(ring) // 4)], ring[-1]]

    return {
        name: Area(coordinates=[[*map(thinned, polygon)] for polygon in area.coordinates])
        for name, area in outlines.items()
    }


@latest
def _read(site: Site, path: Path | None, _stamp: object) -> Mapping[str, Area]:
    try:
        found = read_outlines(site, path).of_sector if path else {}
    except InputError as error:
        log.warning("Maps have no outlines: %s", error)
        return {}
    return {
        sector: Area(coordinates=[[ring.round(DECIMALS).tolist() for ring in polygon] for polygon in polygons])
        for sector, polygons in found.items()
    }
