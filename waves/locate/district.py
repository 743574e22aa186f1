"""The part of a model that a sector covers, as far as its meters and loggers tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waves.arrays import Floats
from waves.locate.epanet import Model
from waves.site import Sector, Sensor, Site
from waves.site.model import tag_key


@dataclass(frozen=True)
class District:
    model: Model
    nodes: list[str]

    @classmethod
    def of(cls, site: Site, model: Model, sector: Sector, sectors: list[Sector], loggers: list[Sensor]) -> "District":
        """`sectors` and `loggers` are all those of the site at the time."""
        links = {tag_key(name): name for name in model.links}
        meters = {name for each in sectors for name in (*each.entry.inlets, *each.entry.outlets)}
        placed = {name: link for name in meters if (link := link_of(site, name, links))}
        part_of = model.parts(placed.values())
        claims: dict[str, set[str | None]] = defaultdict(set)
        for logger in loggers:
            claims[part_of[logger.entry.node or ""]].add(logger.entry.sector)

        inner = {model.links[placed[name]].end for name in sector.entry.inlets if name in placed}
        inner |= {model.links[placed[name]].start for name in sector.entry.outlets if name in placed}
        unclaimed = {part for part in set(part_of.values()) if claims[part] <= {None}}
        # A link may be drawn against its meter, which would put the reservoir inside.
        sources = {part_of[node] for node, kind in model.nodes.items() if kind == "reservoir"}
        own = {part for part, names in claims.items() if sector.id in names}
        own |= {part_of[node] for node in inner} & unclaimed - sources
        own = own or {part for part, names in claims.items() if None in names} or unclaimed
        return cls(model, [node for node in model.nodes if part_of[node] in own])

    @cached_property
    def places(self) -> dict[str, int]:
        return {node: place for place, node in enumerate(self.nodes)}

    @cached_property
    def links(self) -> list[str]:
        inside = self.places
        return [name for name, link in self.model.links.items() if link.start in inside and link.end in inside]

    @cached_property
    def pipes(self) -> list[str]:
        return [name for name in self.links if self.model.links[name].length_m > 0]

    @cached_property
    def lengths_m(self) -> Floats:
        return np.array([self.model.links[name].length_m for name in self.pipes])

    @cached_property
    def ends(self) -> NDArray[np.intp]:
        """For each pipe, the places of its two nodes."""
        links = (self.model.links[name] for name in self.pipes)
        return np.array([(self.places[link.start], self.places[link.end]) for link in links], np.intp).reshape(-1, 2)

    @cached_property
    def graph(self) -> Any:
        """A sparse matrix of the metres between neighbours."""
        from scipy.sparse import csr_matrix

        shortest: dict[tuple[int, int], float] = {}
        for link in (self.model.links[name] for name in self.links):
            start, end = self.places[link.start], self.places[link.end]
            for pair in ((start, end), (end, start)):
                shortest[pair] = min(max(link.length_m, 0.1), shortest.get(pair, np.inf))
        return csr_matrix((list(shortest.values()), tuple(zip(*shortest, strict=True))), (len(self.nodes),) * 2)

    def distances_m(self, places: Sequence[int] | NDArray[np.intp]) -> Floats:
        """From some nodes to all. What cannot be reached is as far as all the pipes are long."""
        from scipy.sparse.csgraph import dijkstra

        return np.asarray(np.minimum(dijkstra(self.graph, indices=places), self.lengths_m.sum()))


def link_of(site: Site, meter: str, links: dict[str, str]) -> str | None:
    """The link whose id is the meter's or an alias, alone or after one word, as in `Q_p227`."""
    names = [meter, *(alias for entry in site.settings.sensors[meter] for alias in entry.aliases)]
    # Many models number their links, and "Meter 2" is not on link 2.
    tails = [tail for name in names if not (tail := re.split(r"[_ .:-]", name, maxsplit=1)[-1]).isdigit()]
    return next((links[key] for key in map(tag_key, names + tails) if key in links), None)
