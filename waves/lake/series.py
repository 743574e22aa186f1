"""One subject's values in a table of results."""

import math
from collections.abc import Sequence

import pyarrow as pa

from waves.lake.days import Days
from waves.lake.store import Lake
from waves.results import END
from waves.timeline import Instant, Span

Values = dict[Instant, float | None]
"""By the end of their window, in order."""

_MOST_KEPT, _LONGEST_KEPT = 200, 5000
_kept: dict[object, list[Values]] = {}


def series(lake: Lake, table: str, span: Span, subject: tuple[str, str | None], *columns: str) -> list[Values]:
    """`subject` is a column and its value. With no value, all rows are its own.

    A day's file has all subjects, so the answer is kept for as long as the same commits hold its days.
    """
    span &= Span(end=last_midnight(lake))
    days = [str(lake.site.calendar.day_of(each)) for each in (span.start, span.end)]
    commits = lake.manifest.execute("SELECT day, folder FROM days WHERE day BETWEEN ? AND ? ORDER BY day", days)
    key = lake.folder, tuple(map(tuple, commits)), table, span, subject, columns
    if (found := _kept.get(key)) is None:
        found = _read(lake, table, span, subject, columns)
        if sum(map(len, found)) <= _LONGEST_KEPT:
            if len(_kept) >= _MOST_KEPT:
                _kept.clear()
            _kept[key] = found
    return [dict(values) for values in found]


def _read(lake: Lake, table: str, span: Span, subject: tuple[str, str | None], columns: Sequence[str]) -> list[Values]:
    """A column that a day's rule lacked is unknown."""
    found: list[Values] = [{} for _ in columns]
    where = [] if subject[1] is None else [(subject[0], "=", subject[1])]
    for part in Days(lake).results(table, span, where):
        rows = part.sort_by(END)
        ends = rows[END].cast(pa.int64()).to_pylist()
        for values, column in zip(found, columns, strict=True):
            cells = rows[column].to_pylist() if column in rows.column_names else [None] * len(ends)
            values.update(zip(ends, map(_number, cells), strict=True))
    return found


def last_midnight(lake: Lake) -> Instant:
    """The end of the last day that was run, or 0."""
    day = Days(lake).last()
    return lake.site.calendar.span(day).end if day else 0


def _number(cell: object) -> float | None:
    return cell if isinstance(cell, int | float) and math.isfinite(cell) else None
