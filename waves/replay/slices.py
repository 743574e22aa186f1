"""Cuts days into the steps of a replay."""

from collections.abc import Mapping
from datetime import date

from waves.filters import FilterGraph
from waves.timeline import DAY, HOUR, Calendar, Instant

# Bounds on a large step, which keep a range of any length within the memory of a short one.
_ROWS = 2_000_000
_DAYS = 92


def even_slices(days: list[date], length: int, calendar: Calendar) -> list[Instant]:
    """Slices of one length, which start anew at each midnight. Those of a day or more are whole local days."""
    ends = [calendar.span(day).end for day in days]
    if length >= DAY:
        return sorted({*ends[length // DAY - 1 :: length // DAY], ends[-1]})
    spans = map(calendar.span, days)
    return [watermark for span in spans for watermark in (*range(span.start + length, span.end, length), span.end)]


def large_slices(
    days: list[date], sizes: Mapping[date, int], graph: FilterGraph, series: int, most: int = _ROWS
) -> list[Instant]:
    """As many days at a time as fit, or parts of a day if it alone is too large."""
    calendar, overlap = graph.calendar, graph.overlap
    # Even a day without readings has panes, and a row an hour for each series.
    fixed = graph.panes_a_day + 24 * series
    watermarks: list[Instant] = []
    rows = taken = 0
    for day in days:
        weight = sizes.get(day, 0) * overlap + fixed
        if taken and (rows + weight > most or taken == _DAYS):
            watermarks.append(calendar.midnight(day))
            rows = taken = 0
        if weight > most:
            watermarks += even_slices([day], max(1, 24 * most // weight) * HOUR, calendar)
        else:
            rows, taken = rows + weight, taken + 1
    return [*watermarks, calendar.span(days[-1]).end] if taken else watermarks
