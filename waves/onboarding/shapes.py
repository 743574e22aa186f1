"""What a series looks like, in a few numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median, median_low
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
    mean: float
    step: int
    """The usual time from one reading to the next, or 0 if there is only one."""

    def only_rises(self, times: int) -> bool:
        """As a meter's index does, but for a rare rollover or reset."""
        return self.rises >= max(times, 15 * self.falls)

    def unscaled(self, scale: float, offset: float) -> "Shape":
        values = ("low", "median", "high", "greatest", "first", "last", "mean")
        return replace(self, **{name: (getattr(self, name) - offset) / scale for name in values})


def shapes_in(db: duckdb.DuckDBPyConnection, table: str = "readings") -> dict[str, Shape]:
    """By sensor, from a preview's readings."""
    rows = db.execute(sql("onboarding/shapes"), {"table": table}).fetchall()
    return {unquote(sensor): Shape(*rest) for sensor, *rest in rows}


def joined(shapes: Iterable[Shape]) -> Shape:
    """One series from several files. With one reading a file, it rises only from each to the next."""
    parts = sorted(shapes, key=lambda each: each.start)
    seams = [(earlier, later) for earlier, later in pairwise(parts) if earlier.end < later.start]
    changes = [later.first - earlier.last for earlier, later in seams]
    steps = [each.step for each in parts if each.step] or [later.start - earlier.end for earlier, later in seams]
    count = sum(each.count for each in parts)
    latest = max(parts, key=lambda each: each.end)
    return Shape(
        count=count,
        low=min(each.low for each in parts),
        median=median(each.median for each in parts),
        high=max(each.high for each in parts),
        greatest=max(each.greatest for each in parts),
        rises=sum(each.rises for each in parts) + sum(change > 0 for change in changes),
        falls=sum(each.falls for each in parts) + sum(change < 0 for change in changes),
        start=parts[0].start,
        end=latest.end,
        first=parts[0].first,
        last=latest.last,
        mean=sum(each.mean * each.count for each in parts) / count,
        step=median_low(steps or [0]),
    )
