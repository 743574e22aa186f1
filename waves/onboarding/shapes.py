"""What a series looks like, in a few numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from urllib.parse import unquote

import duckdb

from waves.database import sql
from waves.timeline import Instant


@dataclass(frozen=True)
class Shape:
    count: int
    low: float
    """With `high`, it bounds nine values in ten."""
    median: float
    high: float
    greatest: float
    rises: int
    falls: int
    start: Instant
    end: Instant
    first: float
    last: float

    def only_rises(self, times: int) -> bool:
        """As a meter's index does, but for a rare rollover or reset."""
        return self.rises >= max(times, 15 * self.falls)

    def unscaled(self, scale: float, offset: float) -> "Shape":
        values = ("low", "median", "high", "greatest", "first", "last")
        return replace(self, **{name: (getattr(self, name) - offset) / scale for name in values})


def shapes_in(db: duckdb.DuckDBPyConnection) -> dict[str, Shape]:
    """By sensor, from a preview's readings."""
    return {unquote(sensor): Shape(*rest) for sensor, *rest in db.execute(sql("onboarding/shapes")).fetchall()}


def joined(shapes: Iterable[Shape]) -> Shape:
    """One series from several files. With one reading a file, it rises only from each to the next."""
    parts = sorted(shapes, key=lambda each: each.start)
    steps = [later.first - earlier.last for earlier, later in pairwise(parts) if earlier.end < later.start]
    latest = max(parts, key=lambda each: each.end)
    return Shape(
        count=sum(each.count for each in parts),
        low=min(each.low for each in parts),
        median=median(each.median for each in parts),
        high=max(each.high for each in parts),
        greatest=max(each.greatest for each in parts),
        rises=sum(each.rises for each in parts) + sum(step > 0 for step in steps),
        falls=sum(each.falls for each in parts) + sum(step < 0 for step in steps),
        start=parts[0].start,
        end=latest.end,
        first=parts[0].first,
        last=latest.last,
    )
