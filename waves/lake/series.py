"""One subject's values in a table of results."""

import math
from datetime import date

import pyarrow as pa

from waves.lake.days import Days
from waves.lake.store import Lake
from waves.results import END
from waves.timeline import Instant, Span

Values = dict[Instant, float | None]
"""By the end of their window, in order."""


def series(lake: Lake, table: str, span: Span, subject: tuple[str, str | None], *columns: str) -> list[Values]:
    """`subject` is a column and its value. With no value, all rows are its own. A column that a day lacks is unknown."""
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
    (day,) = lake.manifest.execute("SELECT max(day) FROM days").fetchone()
    return lake.site.calendar.span(date.fromisoformat(day)).end if day else 0


def _number(cell: object) -> float | None:
    return cell if isinstance(cell, int | float) and math.isfinite(cell) else None
