"""Says what the console's maps would lack, and how to mend it."""

import logging
from collections.abc import Iterator

import numpy as np

from waves.errors import InputError
from waves.locate.epanet import Model
from waves.site import Site
from waves.site.outlines import read_outlines
from waves.site.projection import Points, are_degrees, to_degrees

log = logging.getLogger(__name__)

_NAMES_SHOWN = 6


def map_findings(site: Site, model: Model | None) -> Iterator[str]:
    settings, nodes = site.settings, None
    if model and model.coordinates and settings.crs:
        nodes = to_degrees(settings.crs)(np.array([*model.coordinates.values()]))
        if not are_degrees(nodes):
            yield f"The coordinates of {settings.network} do not fit {settings.crs}. Correct crs in site.toml."
    if not settings.outlines:
        return
    try:
        outlines = read_outlines(site, site.folder / settings.outlines)
    except InputError as error:
        yield f"The outlines cannot be read: {error.within(settings.outlines)}"
        return
    if bare := [name for name in settings.sectors if name not in outlines.of_sector]:
        names = ", ".join(bare[:_NAMES_SHOWN]) + ", …" * (len(bare) > _NAMES_SHOWN)
        log.info("Sectors with no outline in %s: %s (%s)", settings.outlines, len(bare), names)
    if model and model.coordinates and not settings.crs:
        log.info("To draw the pipes of %s within the outlines, set crs in site.toml.", settings.network)
    boundaries = [polygon[0] for polygons in outlines.of_sector.values() for polygon in polygons]
    if boundaries and nodes is not None and are_degrees(nodes) and _are_apart(nodes, np.vstack(boundaries)):
        yield f"The pipes of {settings.network} lie outside {settings.outlines}. Check crs in site.toml."
    yield from (f"{settings.outlines}: {sentence}" for sentence in outlines.passed_over)


def _are_apart(one: Points, other: Points) -> bool:
    return bool(((one.max(0) < other.min(0)) | (other.max(0) < one.min(0))).any())
