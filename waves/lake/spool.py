"""Readings on their way into the lake: on disk, in pieces that each lie in one day and are sorted by time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from waves.rdf.identifiers import event_ids
from waves.timeline import MILLISECOND, Calendar, Instant, Span

QUALITIES = ("good", "estimated", "suspect", "filled")
SCHEMA = pa.schema(
    [
        ("series", pa.int32()),
        ("time", pa.int64()),
        ("value", pa.float64()),
        ("quality", pa.int8()),
        # The nth of its sheet, and where that stands in the file.
        ("row", pa.uint32()),
        ("line", pa.uint32()),
    ]
)
Columns = dict[str, NDArray[Any]]

_PIECE = 65_536
_SLICE = 1_000_000


class _Piece(NamedTuple):
    offset: int
    size: int
    rows: int
    first: Instant
    last: Instant


class Spool:
    def __init__(self, path: Path, calendar: Calendar) -> None:
        self.path, self._calendar = path, calendar
        self._pieces: dict[date, list[_Piece]] = defaultdict(list)
        self._end_of = cache(lambda day: calendar.span(day).end)
        path.write_bytes(b"")

    def add(self, readings: Columns) -> None:
        """Those of one instant stay in the order given."""
        if (np.diff(readings["time"]) < 0).any():
            readings = take(readings, np.argsort(readings["time"], kind="stable"))
        batch, times = pa.record_batch([readings[name] for name in SCHEMA.names], SCHEMA), readings["time"]
        start = 0
        with self.path.open("ab") as file:
            while start < len(times):
                day = self._calendar.day_of(first := int(times[start]))
                end = min(start + _PIECE, int(np.searchsorted(times, self._end_of(day))))
                offset, size = file.tell(), file.write(batch[start:end].serialize())
                self._pieces[day].append(_Piece(offset, size, end - start, first, int(times[end - 1])))
                start = end

    @property
    def first(self) -> Instant | None:
        return min((piece.first for pieces in self._pieces.values() for piece in pieces), default=None)

    def sizes(self) -> dict[date, int]:
        return {day: sum(piece.rows for piece in pieces) for day, pieces in self._pieces.items()}

    def read(self, day: date, span: Span) -> Iterator[Columns]:
        pieces = [each for each in self._pieces.get(day, ()) if each.first < span.end and each.last >= span.start]
        if not pieces:
            return
        with self.path.open("rb") as file:
            for piece in pieces:
                batch = pa.ipc.read_record_batch(os.pread(file.fileno(), piece.size, piece.offset), SCHEMA)
                columns = {name: batch[name].to_numpy() for name in SCHEMA.names}
                yield take(columns, slice(*np.searchsorted(columns["time"], (span.start, span.end))))


@dataclass(frozen=True)
class Delivered:
    """One file's readings. Of two for one tag and instant, the later holds: in a spool, and in this list of them."""

    spools: list[Spool]
    series: list[tuple[str, str]]
    """The tag and unit of each number in the spools."""

    def sizes(self) -> dict[date, int]:
        return total(spool.sizes() for spool in self.spools)

    def read(self, day: date, span: Span) -> Iterator[Columns]:
        """Each piece with `sheet`, its spool's place in the list."""
        for place, spool in enumerate(self.spools):
            for piece in spool.read(day, span):
                yield {**piece, "sheet": np.broadcast_to(np.int32(place), len(piece["time"]))}


def total(sizes: Iterable[dict[date, int]]) -> dict[date, int]:
    found: dict[date, int] = defaultdict(int)
    for each in sizes:
        for day, size in each.items():
            found[day] += size
    return dict(sorted(found.items()))


def slices(sizes: dict[date, int], calendar: Calendar) -> Iterator[tuple[date, Span]]:
    """The days, each cut into as many spans as keep its readings in little memory."""
    for day, size in sizes.items():
        whole, count = calendar.span(day), -(-size // _SLICE)
        cuts = (
            whole.start + (whole.end - whole.start) // MILLISECOND * n // count * MILLISECOND for n in range(count + 1)
        )
        yield from ((day, Span(start, end)) for start, end in pairwise(cuts))


def take(columns: Columns, rows: NDArray[Any] | slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def joined(parts: Sequence[Columns], names: Iterable[str]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def keys_of(columns: Columns) -> NDArray[np.uint64]:
    """One number for each time and series, which sorts as they do."""
    return event_ids(columns["time"], columns["series"])


def last_of_each(keys: NDArray[np.uint64]) -> NDArray[np.int64] | slice:
    """The rows that hold, sorted by key. Most exports are already in that order, and repeat nothing."""
    if (keys[1:] > keys[:-1]).all():
        return slice(None)
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return order.compress(np.append(ordered[1:] != ordered[:-1], True))
