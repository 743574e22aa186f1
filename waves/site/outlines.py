"""Reads the sectors' outlines from the GeoJSON file that `site.toml` names."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from waves.errors import InputError
from waves.files import read_text
from waves.site.model import Site, tag_key
from waves.site.projection import Points, are_degrees, to_degrees
from waves.text import did_you_mean

MAX_BYTES = 50_000_000

_NAMING = ("sector", "secteur", "dma", "name", "nom", "id", "code")
_MOST_SUGGESTED = 20
_EXPORT = "Export the sectors' layer as GeoJSON."

Polygon = list[Points]
"""Its closed rings in longitude and latitude: the boundary anticlockwise, and then the holes clockwise."""


@dataclass(frozen=True)
class Outlines:
    of_sector: Mapping[str, list[Polygon]]
    passed_over: list[str]
    """A sentence for each feature that outlines no sector."""


def read_outlines(site: Site, path: Path) -> Outlines:
    """Several features may make up one sector. Raises InputError for a file that cannot be used."""
    try:
        document = _document(path)
        features, crs = _features(document), _stated_crs(document)
        polygons = [_within(number, feature) for number, feature in enumerate(features, 1)]
        _project([polygon for each in polygons for polygon in each], crs, site.settings.crs)
    except InputError as error:
        raise error.within(path) from None
    labels = [_labels(feature) for feature in features]
    key, sectors = _match(site, labels)
    found: dict[str, list[Polygon]] = defaultdict(list)
    passed_over: list[str] = []
    for number, (label, sector, shapes) in enumerate(zip(labels, sectors, polygons, strict=True), 1):
        name = label.get(key, "")[:80]
        called = f'feature {number} ("{name}")' if name else f"feature {number}"
        if not shapes:
            passed_over.append(f"{called} has no polygon. Draw it as an area, or remove it.")
        elif sector is None:
            hint = len(passed_over) < _MOST_SUGGESTED and did_you_mean(name, site.settings.sectors)
            passed_over.append(f"{called} names no sector.{hint or ' Give it a property sector, or remove it.'}")
        else:
            found[sector] += shapes
    return Outlines(dict(found), passed_over)


def _document(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"outlines may have {MAX_BYTES // 10**6} MB at most. Simplify them in your GIS.")
    text = read_text(path)
    if not text.lstrip().startswith(("{", "[")):
        raise InputError(f"this is not GeoJSON. {_EXPORT}")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg.removesuffix(' at')}. {_EXPORT}"
        raise InputError(cause, line=error.lineno, column=error.colno) from None
    except (RecursionError, ValueError):
        raise InputError(f"this is not GeoJSON. {_EXPORT}") from None


def _features(document: Any) -> list[dict[str, Any]]:
    match document:
        case {"type": "FeatureCollection", "features": list(features)} | list(features):
            if all(isinstance(each, dict) for each in features):
                return features
        case {"type": "Feature"}:
            return [document]
    raise InputError(f'this is not a GeoJSON "FeatureCollection". {_EXPORT}')


def _stated_crs(document: Any) -> str | None:
    """GeoJSON had this member until 2016, and GIS programs still write it."""
    match document:
        case {"crs": str(name) | {"properties": {"name": str(name)} | {"code": int(name) | str(name)}}}:
            return str(name)
        case {"crs": stated} if stated:
            raise InputError('its "crs" gives no name or code. Export it in WGS 84 (EPSG:4326).')
    return None


def _within(number: int, feature: dict[str, Any]) -> list[Polygon]:
    try:
        return [[_ring(ring) for ring in rings] for rings in _polygons(feature.get("geometry")) if rings]
    except (TypeError, ValueError, KeyError, OverflowError):
        cause = f"feature {number} is not a valid polygon: each ring needs three or more points of two numbers."
        raise InputError(f"{cause} Repair it in your GIS.") from None


def _polygons(geometry: Any) -> Iterator[Any]:
    match geometry:
        case {"type": "Polygon"}:
            yield geometry["coordinates"]
        case {"type": "MultiPolygon"}:
            yield from geometry["coordinates"]
        # A drawing from a CAD program has closed lines for areas.
        case {"type": "LineString", "coordinates": [first, _, _, *_, last] as line} if first == last:
            yield [line]
        case {"type": "GeometryCollection"}:
            for part in geometry["geometries"]:
                yield from _polygons(part)


def _ring(positions: Any) -> Points:
    points = np.array([position[:2] for position in positions], np.float64)
    if points.shape[1:] != (2,) or len(points) < 3 or not np.isfinite(points).all():
        raise ValueError(positions)
    return points if (points[0] == points[-1]).all() else np.vstack([points, points[:1]])


def _project(polygons: list[Polygon], stated: str | None, of_site: str | None) -> None:
    """In place. A file that names no system is in degrees if it can be, and otherwise in the site's."""
    if not (rings := [ring for polygon in polygons for ring in polygon]):
        return
    points = np.vstack(rings)
    if crs := stated or (None if are_degrees(points) else of_site):
        try:
            points = to_degrees(crs)(points)
        except ValueError as error:
            raise InputError(f"{error}.") from None
    if not are_degrees(points):
        cause = f"its coordinates do not fit {crs}." if crs else "its coordinates are not longitudes and latitudes."
        remedy = "" if stated else ', or name their system in site.toml, as in crs = "EPSG:2154"'
        raise InputError(f"{cause} Export it in WGS 84 (EPSG:4326){remedy}.")
    projected = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
    for polygon in polygons:
        polygon[:] = [_wound(next(projected), is_hole=place > 0) for place in range(len(polygon))]


def _wound(ring: Points, is_hole: bool) -> Points:
    x, y = (ring - ring[0]).T
    return ring[::-1] if (x[:-1] @ y[1:] < x[1:] @ y[:-1]) != is_hole else ring


def _labels(feature: dict[str, Any]) -> dict[str, str]:
    """Its properties and its id, as text. A GIS may store the number 7 as 7.0."""
    properties = feature.get("properties")
    values = {**(properties if isinstance(properties, dict) else {}), "@id": feature.get("id")}
    return {
        tag_key(key): str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        for key, value in values.items()
        if isinstance(value, str | int | float)
    }


def _match(site: Site, labels: list[dict[str, str]]) -> tuple[str, list[str | None]]:
    """One property names the sectors throughout a file, since a row's number may be a sector's name by chance."""
    exact = site.settings.sectors
    known = {tag_key(each).lstrip("0") or "0": each for each in exact} | {tag_key(each): each for each in exact}

    def sectors_by(key: str) -> list[str | None]:
        texts = (label.get(key, "") for label in labels)
        return [text if text in exact else known.get(tag_key(text)) for text in texts]

    def merit(key: str) -> tuple[bool, int, int]:
        named = set(sectors_by(key)) - {None}
        is_telling = key in _NAMING[:-2] or not all(str(name).isdigit() for name in named)
        return bool(named) and is_telling, len(named), -(*_NAMING, "@id", key).index(key)

    key = max(dict.fromkeys(key for label in labels for key in label), key=merit, default="")
    return key, sectors_by(key)
