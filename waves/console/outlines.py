"""The sectors' outlines as GeoJSON geometries, in longitude and latitude."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from waves.console.latest import latest
from waves.files import stamp
from waves.errors import InputError
from waves.site import Site
from waves.site.outlines import read_outlines

log = logging.getLogger(__name__)

DECIMALS = 6
"""About ten centimetres."""

Position = tuple[float, float]


class Area(BaseModel):
    type: Literal["MultiPolygon"] = "MultiPolygon"
    coordinates: list[list[list[Position]]]


def outlines_of(site: Site) -> Mapping[str, Area]:
    """By sector. A file that cannot be read gives none, and the log says why. Cheap until the file changes."""
    path = site.folder / site.settings.outlines if site.settings.outlines else None
    return _read(site, path, stamp(path))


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
