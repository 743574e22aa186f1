"""A map, as `static/map.js` draws it: GeoJSON whose features say what they are."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import numpy as np
from pydantic import BaseModel

from waves.console.latest import latest
from waves.console.outlines import DECIMALS, Area, Position, coarse, outlines_of
from waves.errors import InputError
from waves.files import stamp_of
from waves.locate.district import District, link_of
from waves.locate.epanet import Model, read_model
from waves.site import Sensor, Site
from waves.site.model import tag_key
from waves.site.projection import are_degrees, to_degrees

log = logging.getLogger(__name__)

Tone = Literal["alarm", "caution", "calm", "quiet", "water"]


class Point(BaseModel):
    type: Literal["Point"] = "Point"
    coordinates: Position


class Lines(BaseModel):
    type: Literal["MultiLineString"] = "MultiLineString"
    coordinates: list[list[Position]]


class Properties(BaseModel):
    role: Literal["sector", "pipes", "area", "first", "sensor"]
    """`area` is a pipe of a search area, and `first` the one at which to begin."""
    label: str | None = None
    href: str | None = None
    tone: Tone | None = None


class Feature(BaseModel):
    type: Literal["Feature"] = "Feature"
    geometry: Area | Lines | Point
    properties: Properties


class Map(BaseModel):
    type: Literal["FeatureCollection"] = "FeatureCollection"
    is_geographic: bool
    """Otherwise it is in the x and y of a model whose `crs` is not set."""
    features: list[Feature]


@dataclass(frozen=True, eq=False)
class Plan:
    """The site's model, in longitude and latitude if its `crs` is set."""

    site: Site
    model: Model
    links_by_tag: dict[str, str]
    _pipes: dict[str, list[str]] = field(default_factory=dict)

    def pipes_of(self, sector: str) -> list[str]:
        if sector not in self._pipes:
            site = self.site
            current = {each.id: each for each in sorted(site.sectors, key=lambda each: each.period.start)}
            loggers = [each for each in site.sensors if each.entry.node in self.model.nodes and not each.entry.customer]
            self._pipes[sector] = District.of(site, self.model, current[sector], [*current.values()], loggers).links
        return self._pipes[sector]

    def lines(self, links: Sequence[str]) -> Lines:
        return Lines(coordinates=[line for name in links if (line := self.model.line(name))])

    def place(self, sensor: Sensor) -> Position | None:
        """Its node, the node of its name, or the middle of the link that it meters."""
        if (node := sensor.entry.node) is None and sensor.entry.observes in ("flow", "volume"):
            line = self.model.line(link_of(self.site, sensor.id, self.links_by_tag) or "")
            return tuple(np.mean(line[(len(line) - 1) // 2 : len(line) // 2 + 1], axis=0).tolist()) if line else None
        return self.model.coordinates.get(node or sensor.id)


def plan_of(site: Site) -> Plan | None:
    """None without a model that can be drawn. Cheap until the file changes."""
    path = site.folder / site.settings.network if site.settings.network else None
    return _plan(site, path, path and stamp_of(path))


def has_map(site: Site, sector: str | None) -> bool:
    return sector in site.settings.sectors and (sector in outlines_of(site) or plan_of(site) is not None)


def sector_map(site: Site, sector: str, search_area: Sequence[str] = ()) -> Map:
    """Its outline, pipes and sensors. A search area is a list of pipes, beginning with the one to try first."""
    plan, features = plan_of(site), []
    is_geographic = plan is None or site.settings.crs is not None
    if is_geographic and (outline := outlines_of(site).get(sector)):
        features.append(Feature(geometry=outline, properties=Properties(role="sector")))
    if plan and sector in site.settings.sectors:
        features.append(Feature(geometry=plan.lines(plan.pipes_of(sector)), properties=Properties(role="pipes")))
        features += (
            Feature(geometry=plan.lines([pipe]), properties=Properties(role="area" if place else "first", label=pipe))
            for place, pipe in reversed(list(enumerate(search_area)))
        )
        features += _sensors(plan, sector)
    return Map(is_geographic=is_geographic, features=[each for each in features if each.geometry.coordinates])


def network_map(site: Site, tones: Mapping[str, Tone]) -> Map:
    """Each sector as its outline, or on a site that has none as its pipes."""
    shapes: Mapping[str, Area | Lines] = coarse(outlines_of(site))
    plan = None if shapes else plan_of(site)
    if plan:
        shapes = {name: plan.lines(plan.pipes_of(name)) for name in site.settings.sectors}
    features = [
        Feature(
            geometry=shape,
            properties=Properties(role="sector", label=name, href=address("sectors", name), tone=tones.get(name)),
        )
        for name, shape in shapes.items()
        if shape.coordinates
    ]
    return Map(is_geographic=plan is None or site.settings.crs is not None, features=features)


def address(folder: Literal["sectors", "sensors"], name: str) -> str:
    return f"/{folder}/{quote(name, safe='')}"


def _sensors(plan: Plan, sector: str) -> Iterator[Feature]:
    entry = plan.site.settings.sectors[sector][-1]
    boundary = {*entry.inlets, *entry.outlets, *entry.tanks}
    links = (plan.model.links[name] for name in plan.pipes_of(sector))
    nodes = {node for link in links for node in (link.start, link.end)}
    for sensor in {each.id: each for each in plan.site.sensors}.values():
        belongs = sensor.id in boundary or sensor.entry.sector == sector or sensor.entry.node in nodes
        if belongs and not sensor.entry.customer and (place := plan.place(sensor)):
            about = Properties(role="sensor", label=sensor.id, href=address("sensors", sensor.id))
            yield Feature(geometry=Point(coordinates=place), properties=about)


@latest
def _plan(site: Site, path: Path | None, _stamp: object) -> Plan | None:
    try:
        model = read_model(path) if path else None
    except InputError as error:
        log.warning("Maps have no pipes: %s", error)
        return None
    if model is None or not model.coordinates:
        return None
    if site.settings.crs:
        bends = [point for line in model.bends.values() for point in line]
        points = to_degrees(site.settings.crs)(np.array([*model.coordinates.values(), *bends])).round(DECIMALS)
        if not are_degrees(points):
            log.warning("Maps have no pipes: the coordinates of %s do not fit %s.", path, site.settings.crs)
            return None
        placed = ((x, y) for x, y in points.tolist())
        coordinates = {node: next(placed) for node in model.coordinates}
        model = replace(
            model,
            coordinates=coordinates,
            bends={name: [next(placed) for _ in line] for name, line in model.bends.items()},
        )
    return Plan(site, model, {tag_key(name): name for name in model.links})
