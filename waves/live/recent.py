"""The network's live readings that no run has seen yet, as plain means. It is a first look: nothing is cleaned."""

from threading import Lock

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from waves.lake.archive import archive_path, open_archive
from waves.lake.spool import QUALITIES, Columns, joined, take
from waves.lake.store import numbers_without_lake
from waves.live.series import Series
from waves.site import Site
from waves.timeline import HOUR, Instant, Span

Floats = NDArray[np.float64]
Edges = NDArray[np.int64]

_KEPT = ("entry", "time", "value")
_READINGS_AT_ONCE = 100_000
_LONGEST_GAP = 2 * HOUR


class Recent:
    """Those of a span. Each segment of the archive is read once, however many ask. Threads may share it."""

    def __init__(self, site: Site, span: Span) -> None:
        self._site, self._span = site, span
        self._series = Series(site, numbers_without_lake(site))
        self._is_public = np.array([not sensor.entry.customer for sensor in site.sensors], bool)
        self._lock, self._archive, self._last = Lock(), "", 0
        self._parts: list[Columns] = []

    def catch_up(self) -> None:
        if not archive_path(self._site).exists() or not self._site.sensors:
            return
        with self._lock, open_archive(self._site) as archive:
            if archive.name != self._archive:
                self._archive, self._last, self._parts = archive.name, 0, []
            parts, waiting, count, last = list(self._parts), list[pa.Table](), 0, self._last
            for last, segment in archive.segments(self._last, self._span.start):  # noqa: B007
                waiting.append(segment)
                if (count := count + len(segment)) >= _READINGS_AT_ONCE:
                    parts.append(self._usable(waiting))
                    waiting, count = [], 0
            if waiting:
                parts.append(self._usable(waiting))
            self._parts, self._last = [joined(parts, _KEPT)] if len(parts) > 1 else parts, last

    def inflow(self, sector: str, edges: Edges) -> Floats:
        """In m3/h between each two edges. It is unknown wherever one meter of the boundary is."""
        flows = np.full(len(edges) - 1, np.nan)
        for each in (each for each in self._site.sectors if each.id == sector and each.weights):
            inside = (each.period.start <= edges[:-1]) & (edges[1:] <= each.period.end)
            terms = [weight * self.means(sensor, edges, as_rate=True) for sensor, weight in each.weights.items()]
            flows[inside] = np.sum(terms, axis=0)[inside]
        return flows

    def means(self, sensor: str, edges: Edges, as_rate: bool = False) -> Floats:
        """Between each two edges. What a meter counted is given by the hour, and so `as_rate` is a level's rise."""
        means = np.full(len(edges) - 1, np.nan)
        for place, each in enumerate(self._site.sensors):
            if each.id != sensor or len((readings := self._of(place))["time"]) == 0:
                continue
            times, values, measures = readings["time"], readings["value"], each.entry.measures
            if measures in ("index", "volume") or (as_rate and measures == "level"):
                found = _rates(times, np.cumsum(values) if measures == "volume" else values, edges, measures == "index")
            else:
                found = _means(times, values, edges)
            means = np.where(np.isnan(found), means, found)
        return means

    def _usable(self, segments: list[pa.Table]) -> Columns:
        rows = self._series.bind(pa.concat_tables(segments).combine_chunks())
        is_sound = ~rows["impossible"] & np.isfinite(rows["value"]) & (rows["quality"] != QUALITIES.index("suspect"))
        inside = (self._span.start <= rows["time"]) & (rows["time"] < self._span.end)
        return take({name: rows[name] for name in _KEPT}, is_sound & inside & self._is_public[rows["entry"]])

    def _of(self, entry: int) -> Columns:
        """In order of time. Of two readings for one instant, the later to come holds."""
        if not (parts := self._parts):
            return {name: np.empty(0) for name in _KEPT}
        rows = take(parts[0], np.flatnonzero(parts[0]["entry"] == entry)[::-1])
        return take(rows, np.unique(rows["time"], return_index=True)[1])


def edges_of(start: Instant, end: Instant, step: int) -> Edges:
    return np.arange(start // step * step, end + step, step, dtype=np.int64)


def _means(times: Edges, values: Floats, edges: Edges) -> Floats:
    places = np.searchsorted(times, edges)
    sums, counts = np.diff(np.append(0, np.cumsum(values))[places]), np.diff(places)
    return np.asarray(np.where(counts > 0, sums / np.maximum(counts, 1), np.nan))


def _rates(times: Edges, totals: Floats, edges: Edges, only_rises: bool) -> Floats:
    """Unknown across a long silence, and where a dial went back."""
    is_broken = (np.diff(times) > _LONGEST_GAP) | (only_rises & (np.diff(totals) < 0))
    breaks = np.diff(np.interp(edges, times, np.append(0, np.cumsum(is_broken))))
    rates = np.diff(np.interp(edges, times, totals, np.nan, np.nan)) * HOUR / np.diff(edges)
    return np.asarray(np.where(breaks > 0, np.nan, rates))
