"""Reads one block of a sheet's rows, a column at a time. It needs nothing from the other blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.ingest.columns import Coded, as_text
from waves.ingest.flags import read_flags
from waves.ingest.layout import Layout, Values
from waves.ingest.numbers import Marks, Numbers, read_numbers
from waves.ingest.sheet import Cells
from waves.ingest.stacks import without_headers
from waves.ingest.times import Orders, Stamps, read_stamps
from waves.lake.spool import Columns, take
from waves.site.sources import Source
from waves.timeline import Calendar

_TOTALS = (
    r"(?i)^(grand |sub|sous.)?(totals?|totaux|sum|somme|cumul|mean|average|avg|moy|moyenne|(min|max)(i|imum)?"
    r"|std|stdev|[ée]cart|count|nombre)\b"
)
_SHOWN = 40


@dataclass(frozen=True)
class Conventions:
    """What only the whole of a sheet can settle."""

    date_order: str
    decimal_marks: tuple[str, ...]


@dataclass
class Block:
    lines: NDArray[np.int64]
    orders: Orders
    rows: int
    """Those that are neither blank, nor totals, nor a header again."""
    direction: int
    """How many more steps go forward in time than back."""
    marks: list[Marks] = field(default_factory=list)
    entries: list[tuple[list[tuple[str, str]], Columns]] = field(default_factory=list)
    """For each column of readings, its tags and units, and the entries whose `series` is a place among them."""
    problems: list[tuple[NDArray[np.int64], pa.Array]] = field(default_factory=list)
    """Rows, each with its cause."""
    unknown_flags: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class BlockReader:
    layout: Layout
    source: Source
    calendar: Calendar
    conventions: Conventions

    def read(self, cells: Cells) -> Block:
        layout, date = self.layout, Coded.of(cells.columns[self.layout.time[0].column])
        if (body := without_headers(cells, date, layout)) is not cells:
            return self.read(body)
        stamp = self._stamp(date, cells)
        written_in, order = layout.zone or self.calendar.zone, self.conventions.date_order
        stamps = read_stamps(stamp, cells.lines, written_in, self.calendar, order, self.source.time_format)
        timed = stamp.where(stamps.problem == 0)
        sensor = _joined(cells, layout.sensor) if layout.sensor else None
        totals = np.zeros(len(timed), bool) if timed.all() else ~timed & self._totals(cells)
        early, late = stamps.early[stamp.codes], stamps.late[stamp.codes]
        steps = np.diff(early if timed.all() else early[timed])
        block = Block(cells.lines, stamps.orders, 0, int(np.sign(steps).sum()))

        counted = timed.copy()
        for values, mark in zip(layout.values, self.conventions.decimal_marks, strict=True):
            numbers = self._numbers(cells.columns[values.column], cells.lines, mark)
            present = ~np.isnan(numbers.values)
            wanted = (present | numbers.bad if values.declared else present) & ~totals
            counted |= wanted
            nameless = sensor.where(pc.equal(sensor.texts, "")) if sensor else np.zeros(len(timed), bool)
            block.marks.append(numbers.marks)
            block.problems += _problems(wanted, stamp, stamps, nameless, numbers, cells.columns[values.column])
            # A missing value still tells which of the two its hour is.
            kept = timed & ~nameless & (present | (early < late))
            entries = {
                "time": early,
                "late": late,
                "value": numbers.values,
                "row": np.arange(len(timed), dtype=np.uint32),
            }
            tags, entries["series"] = _series(values, sensor, cells)
            entries["quality"] = np.zeros(len(timed), np.int8)
            if (place := values.quality_column) is not None:
                flags = Coded.of(cells.columns[place].filter(kept))
                entries["quality"][kept], unknown = read_flags(flags, layout.header.names[place], self.source)
                block.unknown_flags |= unknown
            block.entries.append((tags, entries if kept.all() else take(entries, kept)))
        block.rows = int(counted.sum())
        return block

    def _stamp(self, date: Coded, cells: Cells) -> Coded:
        layout = self.layout
        parts: list[Coded] = []
        for part in layout.time:
            column = Coded.of(cells.columns[part.column]) if parts else date
            column = column.replaced(part.pattern, part.replacement) if part.pattern else column
            column = column.replaced("^0?0[:h]00$", "24:00") if part.midnight_ends else column
            # A date with no hour, among dates that have one, is more often the day's total than its midnight.
            parts.append(column.replaced("^$", "?") if parts else column)
        if layout.zone_column is not None:
            # The site's own zone says nothing new. Any other must be an offset, or the stamp will not parse.
            zone = Coded.of(cells.columns[layout.zone_column])
            parts.append(Coded(pc.replace_substring(zone.texts, self.calendar.zone.key, ""), zone.codes))
        return reduce(Coded.beside, parts)

    def _totals(self, cells: Cells) -> NDArray[np.bool_]:
        labels = (
            Coded.of(cells.columns[n]) for n in {0, *(part.column for part in self.layout.time), *self.layout.sensor}
        )
        return np.asarray(
            np.any([each.where(pc.match_substring_regex(each.texts, _TOTALS)) for each in labels], axis=0)
        )

    def _numbers(self, column: pa.Array, lines: NDArray[np.int64], mark: str) -> Numbers:
        numbers = read_numbers(column, lines, mark)
        if not self.source.missing:
            return numbers
        markers = pa.array([each.lower() for each in self.source.missing])
        missing = np.asarray(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column))), markers))
        missing = missing | np.isin(numbers.values, read_numbers(markers, np.arange(len(markers)), mark).values)
        return Numbers(np.where(missing, np.nan, numbers.values), numbers.bad & ~missing, numbers.marks)


def _joined(cells: Cells, places: list[int]) -> Coded:
    return reduce(Coded.beside, (Coded.of(cells.columns[n]) for n in places))


def _series(values: Values, sensor: Coded | None, cells: Cells) -> tuple[list[tuple[str, str]], NDArray[Any]]:
    if sensor is None:
        tags = Coded(pa.array([values.tag]), np.zeros(len(cells.lines), np.int32))
    else:
        # A spreadsheet keeps the apostrophe that stops a name from being run as a formula.
        tags = sensor.replaced(r"^'([-=+@])", r"\1").replaced('^="(.*)"$', r"\1")
        tags = Coded(pc.binary_join_element_wise(tags.texts, values.tag, " "), tags.codes) if values.tag else tags
    if values.unit_column is None:
        return [(tag, values.unit) for tag in tags.texts.to_pylist()], tags.codes
    left, right, codes = tags.pairs(Coded.of(cells.columns[values.unit_column]))
    written = zip(left.to_pylist(), right.to_pylist(), strict=True)
    return [(tag, values.unit if unit in ("", "-") else unit) for tag, unit in written], codes


def _problems(
    wanted: NDArray[np.bool_],
    stamp: Coded,
    stamps: Stamps,
    nameless: NDArray[np.bool_],
    numbers: Numbers,
    texts: pa.Array,
) -> Iterator[tuple[NDArray[np.int64], pa.Array]]:
    causes: tuple[tuple[NDArray[np.bool_], Callable[[NDArray[np.int64]], pa.Array]], ...] = (
        (
            stamp.where(stamps.problem > 0),
            lambda rows: _quoted(
                stamp.texts.take(stamp.codes[rows]), pa.array(stamps.problems).take(stamps.problem[stamp.codes[rows]])
            ),
        ),
        (nameless, lambda rows: pa.repeat("the row names no sensor. Fill it in.", len(rows))),
        (
            numbers.bad,
            lambda rows: _quoted(
                as_text(texts.take(rows)), "is not a number. Correct it, or list it in missing under [[sources]]."
            ),
        ),
    )
    for found, explain in causes:
        if len(rows := np.flatnonzero(wanted & found)):
            yield rows, explain(rows)
            wanted = wanted & ~found


def _quoted(texts: pa.Array, cause: pa.Array | str) -> pa.Array:
    shown = pc.utf8_slice_codeunits(pc.utf8_trim_whitespace(texts), 0, _SHOWN)
    return pc.binary_join_element_wise('"', pc.replace_substring_regex(shown, r"\pC", " "), '" ', cause, "")
