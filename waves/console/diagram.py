"""Lays a graph out: in columns for a wide screen, and one box under another for a phone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

Reads = Mapping[str, Sequence[str]]
"""What each node reads. It comes after those."""
_Slot = tuple[str, int]
"""A node in its own column, or the passage of its edges through a later one."""

BOX_HEIGHT = 62
_GAP = 14
_PASSAGE = 4
_BETWEEN = 64
_PHONE, _MARGIN = 340, 84


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    path: str
    """In SVG's notation."""


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    box_width: int
    corners: Mapping[str, tuple[int, int]]
    """Each box's top left."""
    edges: Sequence[Edge]


def in_columns(reads: Reads, box_width: int = 216) -> Diagram:
    """An edge that skips a column is given room in it, so that none runs behind a box."""
    depth: dict[str, int] = {}
    routes: dict[tuple[str, str], list[_Slot]] = {}
    for name, sources in reads.items():
        depth[name] = max((depth[source] + 1 for source in sources), default=0)
        for source in sources:
            routes[source, name] = [*((source, n) for n in range(depth[source], depth[name])), (name, depth[name])]
    feeders: dict[_Slot, set[_Slot]] = defaultdict(set, {slot: set() for slot in depth.items()})
    for before, slot in (pair for route in routes.values() for pair in pairwise(route)):
        feeders[slot].add(before)

    middles: dict[_Slot, int] = {}
    columns, height = max(depth.values(), default=0) + 1, 0
    for column in range(columns):
        level = {slot: fmean([middles[each] for each in feeders[slot]] or [0]) for slot in feeders if slot[1] == column}
        free = 0
        for slot in sorted(level, key=level.__getitem__):
            half = (BOX_HEIGHT if depth[slot[0]] == column else _PASSAGE) // 2
            middles[slot] = free + half
            free += 2 * half + _GAP
        height = max(height, free - _GAP)

    def left(slot: _Slot) -> int:
        return slot[1] * (box_width + _BETWEEN)

    def path(route: list[_Slot]) -> str:
        bends = (
            f"H{left(slot) - _BETWEEN} c{_BETWEEN // 2},0 {_BETWEEN // 2},{rise} {_BETWEEN},{rise}"
            for before, slot in pairwise(route)
            for rise in (middles[slot] - middles[before],)
        )
        return f"M{left(route[0]) + box_width},{middles[route[0]]} {' '.join(bends)}"

    return Diagram(
        columns * (box_width + _BETWEEN) - _BETWEEN,
        height,
        box_width,
        {slot[0]: (left(slot), middles[slot] - BOX_HEIGHT // 2) for slot in depth.items()},
        [Edge(*ends, path(route)) for ends, route in routes.items()],
    )


def in_one_column(reads: Reads) -> Diagram:
    """Edges are arcs in the margin, the wider the longer. Each node comes as soon after its inputs as it can."""
    rows: dict[str, int] = {}

    def place(name: str) -> None:
        rows[name] = len(rows)
        for reader, sources in reads.items():
            if reader not in rows and name in sources and rows.keys() >= set(sources):
                place(reader)

    for root in (name for name, sources in reads.items() if not sources):
        place(root)
    tops = {name: row * (BOX_HEIGHT + _GAP) for name, row in rows.items()}

    def arc(source: str, target: str) -> str:
        start, end = tops[source] + BOX_HEIGHT * 3 // 4, tops[target] + BOX_HEIGHT // 4
        reach = max(-_MARGIN // 4, _MARGIN - 12 - 20 * (rows[target] - rows[source]))
        return f"M{_MARGIN},{start} C{reach},{start} {reach},{end} {_MARGIN},{end}"

    return Diagram(
        _PHONE,
        max(tops.values(), default=0) + BOX_HEIGHT,
        _PHONE - _MARGIN,
        {name: (_MARGIN, top) for name, top in tops.items()},
        [Edge(source, name, arc(source, name)) for name, sources in reads.items() for source in sources],
    )
