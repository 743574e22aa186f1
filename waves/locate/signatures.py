"""A leak's signature is what it does to the head at each logger. Simulating them is slow, so they are kept."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from waves.arrays import Floats
from waves.digests import digest
from waves.files import replacing
from waves.locate.district import District
from waves.locate.simulation import simulate

log = logging.getLogger(__name__)

# Head loss is not linear, so leaks are simulated at 1, 3, 9… m3/h, and others lie between two of these.
_RUNG = 3.0
_HOURS, _FEWEST_HOURS = 8, 3
# Leaks times hours times the model's nodes, to which the time of one rung is about proportional.
_BUDGET = 40_000_000


@dataclass(frozen=True)
class Signatures:
    flows_m3h: tuple[float, float]
    per_m3h: Floats
    """Metres for each m3/h, by flow, hour of the model, node of the district and logger."""
    demands_m3h: Floats
    """By hour of the model."""

    def during(self, demands: Floats) -> Floats:
        """The mean over some hours, whose demands are given as multiples of the usual one. Drops the axis of hours."""
        own = self.demands_m3h / (self.demands_m3h.mean() or 1)
        nearness = 1 / (0.1 + np.abs(demands[:, None] - own)) ** 2
        return np.asarray(np.einsum("h,fhnl->fnl", (nearness.T / nearness.sum(1)).mean(1), self.per_m3h))

    def at(self, mean: Floats, flow_m3h: float) -> Floats:
        """Metres by node and logger, from what `during` gave."""
        share = min(max(math.log(flow_m3h / self.flows_m3h[0], _RUNG), -0.5), 1.5)
        return np.asarray(flow_m3h * ((1 - share) * mean[0] + share * mean[1]))


def signatures_of(district: District, loggers: list[str], flow_m3h: float, path: Path, cache: Path) -> Signatures:
    """`loggers` are nodes. `cache` is a folder for this version of the model alone."""
    low = math.floor(math.log(flow_m3h, _RUNG))
    flows = (_RUNG**low, _RUNG ** (low + 1))
    files = {flow: cache / f"{digest(district.nodes, loggers, flow)}.npz" for flow in flows}
    rungs = {flow: rung for flow, file in files.items() if (rung := _read(file))}
    if missing := [flow for flow in flows if flow not in rungs]:
        places, hours = _plan(district)
        log.info("Simulating leaks at %d junctions of %s. Later runs use them again.", len(places), path.name)
        changes, demands = simulate(path, [district.nodes[place] for place in places], loggers, missing, hours)
        for flow, change in zip(missing, changes, strict=True):
            rungs[flow] = np.array([_spread(district, places, each) for each in _mended(change / flow)]), demands
            with replacing(files[flow]) as draft, draft.open("wb") as file:
                np.savez(file, per_m3h=rungs[flow][0], demands=demands)
    return Signatures(flows, np.array([rungs[flow][0] for flow in flows], float), rungs[flows[0]][1])


def _read(file: Path) -> tuple[Floats, Floats] | None:
    try:
        with file.open("rb") as source, np.load(source) as stored:
            return stored["per_m3h"], stored["demands"]
    except (OSError, ValueError, EOFError, BadZipFile):
        return None


def _plan(district: District) -> tuple[list[int], int]:
    """The junctions to simulate, and at how many hours. A large model gets fewer hours, and then an even spread."""
    from scipy.sparse.csgraph import dijkstra

    kinds = district.model.nodes
    places = [place for place, node in enumerate(district.nodes) if kinds[node] == "junction"]
    solutions = _BUDGET // len(kinds)
    hours = min(max(solutions // max(len(places), 1), _FEWEST_HOURS), _HOURS)
    if len(places) * hours <= solutions:
        return places, hours
    chosen, away = [], np.full(len(places), np.inf)
    for _ in range(solutions // hours):
        chosen.append(places[int(away.argmax())])
        away = np.minimum(away, dijkstra(district.graph, indices=chosen[-1], limit=away.max())[places])
    return sorted(chosen), hours


def _mended(changes: Floats) -> Floats:
    """An hour that EPANET could not solve takes the mean of those that it could."""
    solved = np.isfinite(changes)
    with np.errstate(invalid="ignore"):
        return np.where(solved, changes, np.where(solved, changes, 0).sum(0) / solved.sum(0))


def _spread(district: District, places: list[int], changes: Floats) -> Floats:
    """Give each other junction the mean of its neighbours, the nearer the more. A tank or a reservoir hides a leak."""
    from scipy.sparse import diags
    from scipy.sparse.linalg import splu

    whole = np.zeros((len(district.nodes), changes.shape[1]), np.float32)
    whole[[district.model.nodes[node] == "junction" for node in district.nodes]] = np.nan
    whole[places] = changes
    if (unknown := np.isnan(whole).any(1)).any():
        pull = district.graph.power(-1)
        # The small term gives 0 to an island on which nothing is known.
        laplacian = (diags(np.ravel(pull.sum(1)) + 1e-12) - pull).tocsr()[unknown]
        whole[unknown] = splu(laplacian[:, unknown].tocsc()).solve(-(laplacian[:, ~unknown] @ whole[~unknown]))
    return np.asarray(whole)
