"""Reads from an EPANET model what a site needs: its graph and its plan, the tanks' areas, and the units."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from waves.errors import InputError
from waves.files import read_text

MAX_BYTES = 200_000_000

NodeKind = Literal["junction", "reservoir", "tank"]

_NODES: dict[str, NodeKind] = {"JUNCTIONS": "junction", "RESERVOIRS": "reservoir", "TANKS": "tank"}
_LINKS = ("PIPES", "PUMPS", "VALVES")
_SECTIONS = {*_NODES, *_LINKS, "STATUS", "CONTROLS", "RULES", "CURVES", "OPTIONS", "COORDINATES", "VERTICES"}
# WAVES knows no imperial gallons or acre-feet.
_US_FLOWS = {"CFS": "cfs", "GPM": "gpm", "MGD": "mgd", "IMGD": None, "AFD": None}
_METRIC_FLOWS = {"LPS": "L/s", "LPM": "L/min", "MLD": "ML/d", "CMH": "m3/h", "CMD": "m3/d", "CMS": "m3/s"}
_PRESSURES = {"PSI": "psi", "KPA": "kPa", "METERS": "m", "BAR": "bar", "FEET": "ft"}
_METRES_A_FOOT = 0.3048
_WORD = re.compile(r'"([^"]*)"|(\S+)')

Point = tuple[float, float]
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Link:
    """Its flow is positive from `start` to `end`."""

    start: str
    end: str
    closed: bool
    """For good: no control or rule names it."""
    length_m: float
    """0 for a pump or a valve."""


@dataclass(frozen=True)
class Model:
    nodes: dict[str, NodeKind]
    links: dict[str, Link]
    tank_areas_m2: dict[str, float]
    flow_unit: str | None
    pressure_unit: str
    length_unit: str
    coordinates: dict[str, Point]
    bends: dict[str, list[Point]]

    def line(self, name: str) -> list[Point] | None:
        """How a link is drawn, if both its ends have coordinates."""
        link = self.links.get(name)
        if link is None or link.start not in self.coordinates or link.end not in self.coordinates:
            return None
        return [self.coordinates[link.start], *self.bends.get(name, ()), self.coordinates[link.end]]

    def parts(self, metered: Iterable[str]) -> dict[str, str]:
        """For each node, the first of those that water reaches from it without passing a meter."""
        cut = set(metered)
        neighbours = defaultdict(list)
        for name, link in self.links.items():
            if name not in cut and not link.closed:
                neighbours[link.start].append(link.end)
                neighbours[link.end].append(link.start)
        part_of: dict[str, str] = {}
        for root in self.nodes:
            pending = [root]
            while pending:
                if (node := pending.pop()) not in part_of:
                    part_of[node] = root
                    pending += neighbours[node]
        return part_of


def read_model(path: Path) -> Model:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"a model may have {MAX_BYTES // 10**6} MB at most. Export a skeleton of it.", path)
    try:
        return parse_model(read_text(path))
    except InputError as error:
        raise error.within(path) from None


def parse_model(text: str) -> Model:
    sections = _sections(text)
    nodes: dict[str, NodeKind] = {}
    for section, kind in _NODES.items():
        for line, (name, *_) in sections[section]:
            if name in nodes:
                raise InputError(f'there are two nodes "{name[:40]}". Rename one.', line=line)
            nodes[name] = kind

    options = {words[0].upper(): (line, words[1].upper()) for line, words in sections["OPTIONS"] if len(words) == 2}
    line, flow = options.get("UNITS", (0, "GPM"))
    flows = _METRIC_FLOWS | _US_FLOWS
    if flow not in flows:
        raise InputError(f'"{flow[:40]}" is not a unit of flow. Use one of {", ".join(flows)}.', line=line)
    pressure, length, metres = ("psi", "ft", _METRES_A_FOOT) if flow in _US_FLOWS else ("m", "m", 1.0)
    links = _links(sections, nodes, metres)
    if not links:
        raise InputError("no [PIPES] join any nodes. In EPANET, save the model with File > Export > Network.")
    areas = {name: area * metres**2 for name, area in _tank_areas(sections).items()}
    pressure = _PRESSURES.get(options.get("PRESSURE", (0, ""))[1], pressure)
    bends = defaultdict(list)
    for name, point in _points(sections["VERTICES"]):
        bends[name].append(point)
    return Model(nodes, links, areas, flows[flow], pressure, length, dict(_points(sections["COORDINATES"])), {**bends})


def statements(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line that says something: its number, its section, and its text without the comment."""
    section = ""
    for line, written in enumerate(text.split("\n"), 1):
        content = written.partition(";")[0].strip()
        if content.startswith("["):
            section = content[1:].partition("]")[0].strip().upper()
            if section == "END":
                break
        elif content:
            yield line, section, content


def _sections(text: str) -> dict[str, list[_Row]]:
    sections: dict[str, list[_Row]] = defaultdict(list)
    for line, section, content in statements(text):
        if section in _SECTIONS:
            sections[section].append((line, [quoted or bare for quoted, bare in _WORD.findall(content)]))
    return sections


def _points(rows: list[_Row]) -> Iterator[tuple[str, Point]]:
    """They only serve to draw, so one that cannot be read is passed over, as EPANET does."""
    for row in rows:
        with suppress(InputError):
            x, y = _number(row, 1, "x"), _number(row, 2, "y")
            if math.isfinite(x * y):
                yield row[1][0], (x, y)


def _links(sections: dict[str, list[_Row]], nodes: dict[str, NodeKind], metres: float) -> dict[str, Link]:
    statuses = {words[0]: words[-1] for _, words in sections["STATUS"]}
    operated = {
        name
        for _, words in sections["CONTROLS"] + sections["RULES"]
        for kind, name in pairwise(words)
        if kind.upper() in ("LINK", "PIPE", "VALVE")
    }
    links = {}
    for section in _LINKS:
        for line, words in sections[section]:
            if len(words) < 3:
                raise InputError("a link needs its id and its two nodes. Complete this line.", line=line)
            name, start, end = words[:3]
            if name in links:
                raise InputError(f'there are two links "{name[:40]}". Rename one.', line=line)
            if (absent := next((node for node in (start, end) if node not in nodes), None)) is not None:
                raise InputError(f'there is no node "{absent[:40]}". Add it to [JUNCTIONS].', line=line)
            # A pump that starts closed is only resting.
            shut = section != "PUMPS" and statuses.get(name, words[-1]).upper() == "CLOSED"
            length = _number((line, words), 3, "the pipe's length") if section == "PIPES" and len(words) > 3 else 0
            if not math.isfinite(length):
                raise InputError("column 4 must be a number: the pipe's length. Correct this line.", line=line)
            links[name] = Link(start, end, shut and name not in operated, length * metres)
    return links


def _tank_areas(sections: dict[str, list[_Row]]) -> dict[str, float]:
    """A tank that has a volume curve gets its mean area."""
    curves: dict[str, list[_Row]] = defaultdict(list)
    for line, words in sections["CURVES"]:
        curves[words[0]].append((line, words))
    areas = {}
    for line, words in sections["TANKS"]:
        if points := curves.get(words[7]) if len(words) > 7 else None:
            depth, volume = (
                _number(points[-1], column, what) - _number(points[0], column, what)
                for column, what in ((1, "the curve's level"), (2, "the curve's volume"))
            )
            area = volume / depth if depth else 0.0
        else:
            diameter = _number((line, words), 5, "the tank's diameter")
            area = math.pi / 4 * diameter * diameter
        if 0.1 <= area < math.inf:
            areas[words[0]] = area
    return areas


def _number(row: _Row, column: int, what: str) -> float:
    line, words = row
    try:
        return float(words[column].replace(",", "."))
    except (IndexError, ValueError):
        raise InputError(f"column {column + 1} must be a number: {what}. Correct this line.", line=line) from None
