"""Reads one sheet in one pass, with bounded memory.

The order of day and month, and the decimal marks, are known only at the end. The pass bets on what the first rows
show, and is made again in the rare case that the whole sheet says otherwise.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from waves.background import ahead
from waves.database import sql
from waves.errors import InputError
from waves.files import unique_name
from waves.forms import Form
from waves.ingest.blocks import Block, BlockReader, Conventions
from waves.ingest.layout import Layout
from waves.ingest.numbers import Marks, decimal_marks
from waves.ingest.rejects import Rejects
from waves.ingest.series import SeriesIndex
from waves.ingest.sheet import Cells, Sheet
from waves.ingest.spellings import has_time_of_day
from waves.ingest.stacks import with_dates_carried
from waves.ingest.times import Orders
from waves.lake.spool import SCHEMA, Columns, Spool, joined, take
from waves.site import Site
from waves.site.sources import Source
from waves.timeline import DAY, Instant

_FLAGS_SHOWN = 10


@dataclass
class Table:
    """What a sheet gave."""

    name: str
    form: Form
    spool: Spool
    rejects: Rejects
    marks: list[Marks]
    orders: Orders = field(default_factory=Orders)
    rows: int = 0
    series: set[int] = field(default_factory=set)
    unknown_flags: set[str] = field(default_factory=set)
    is_daily: bool = False
    header: list[str] = field(default_factory=list)
    date_order: str | None = None
    """The site's setting, if it was needed."""


@dataclass(frozen=True)
class TableReader:
    site: Site
    series: SeriesIndex
    db: duckdb.DuckDBPyConnection
    scratch: Path

    def read(self, sheet: Sheet, number: int, layout: Layout, source: Source) -> Table:
        setting = source.date_order or self.site.settings.date_order
        bet = self._bet(sheet, layout, source, setting)
        table = self._pass(sheet, number, BlockReader(layout, source, self.site.calendar, bet))
        order, from_setting = table.orders.date_order(setting)
        found = Conventions(source.date_order or order, _marks(table.marks, sheet, layout, source))
        pairs = zip(table.marks, bet.decimal_marks, found.decimal_marks, strict=True)
        if found.date_order != bet.date_order or any(marks.depends and one != other for marks, one, other in pairs):
            table.spool.path.unlink()
            table = self._pass(sheet, number, BlockReader(layout, source, self.site.calendar, found))
        table.date_order = order if from_setting and not source.date_order else None
        table.header = layout.header.names.cells
        dates = (row[layout.time[0].column] for row in layout.header.body)
        table.is_daily = len(layout.time) == 1 and not source.time_format and not any(map(has_time_of_day, dates))
        if sheet.form.format == "xlsx":
            table.orders.check_not_swapped()
        if sheet.form.format == "csv":
            table.form = replace(sheet.form, decimal_mark=max(".,", key=found.decimal_marks.count))
        return table

    def _bet(self, sheet: Sheet, layout: Layout, source: Source, setting: str | None) -> Conventions:
        blind = Conventions(setting or "dmy", (sheet.form.decimal_mark,) * len(layout.values))
        rows = layout.header.body
        if not rows:
            return blind
        columns = [pa.array([row[n] for row in rows], pa.string()) for n in range(layout.width)]
        first = BlockReader(layout, source, self.site.calendar, blind).read(
            Cells(np.array([row.line for row in rows]), columns)
        )
        order = source.date_order or first.orders.date_order(setting, refuse=False)[0]
        return Conventions(order, _marks(first.marks, sheet, layout, source, refuse=False))

    def _pass(self, sheet: Sheet, number: int, reader: BlockReader) -> Table:
        layout, spool = reader.layout, Spool(self.scratch / f"{unique_name()}.arrow", self.site.calendar)
        table = Table(
            sheet.name, sheet.form, spool, Rejects(self.scratch, number, sheet.name), [Marks()] * len(layout.values)
        )
        repeated: list[Columns] = []
        direction = first_row = 0

        def read(cells: Cells) -> tuple[Cells, Block]:
            return replace(cells, columns=[]), reader.read(cells)

        body = with_dates_carried(sheet.cells(layout.header.rows, layout.width), layout)
        for cells, block in ahead(partial(read, cells) for cells in body):
            table.rejects.add_lines(cells.misshapen)
            for rows, causes in block.problems:
                table.rejects.add(first_row + rows, block.lines[rows], causes)
            entries = self._entries(block, first_row, layout, table)
            if (twice := entries["time"] < entries["late"]).any():
                repeated.append(take(entries, twice))
                entries = take(entries, ~twice)
            spool.add(entries)
            table.marks = [one + other for one, other in zip(table.marks, block.marks, strict=True)]
            table.unknown_flags |= set(sorted(block.unknown_flags)[:_FLAGS_SHOWN])
            table.orders += block.orders
            table.rows += block.rows + len(cells.misshapen)
            direction, first_row = direction + block.direction, first_row + len(block.lines)
        if repeated:
            spool.add(self._placed(joined(repeated, repeated[0]), direction < 0, spool.first))
        return table

    def _entries(self, block: Block, first_row: int, layout: Layout, table: Table) -> Columns:
        """A wrong unit in the header refuses the sheet. One in a column of units sets its rows aside."""
        parts = [{**entries, "series": self.series.numbers(tags)[entries["series"]]} for tags, entries in block.entries]
        entries = parts[0] if len(parts) == 1 else joined(parts, parts[0])
        entries["line"] = block.lines[entries["row"]].astype(np.uint32)
        entries["row"] = entries["row"] + np.uint32(first_row)
        valued: NDArray[np.bool_] = ~np.isnan(entries["value"])
        present = set(np.flatnonzero(np.bincount(entries["series"][valued])).tolist())
        if wrong := sorted(present & self.series.wrong_units.keys()):
            causes = [self.series.wrong_units[each] for each in wrong]
            if all(values.unit_column is None for values in layout.values):
                raise InputError(causes[0], line=layout.header.names.line)
            bad = take(entries, found := np.isin(entries["series"], wrong) & valued)
            table.rejects.add(bad["row"], bad["line"], pa.array(causes).take(np.searchsorted(wrong, bad["series"])))
            entries = take(entries, ~found)
        table.series |= present.difference(wrong)
        return entries

    def _placed(self, entries: Columns, newest_first: bool, first: Instant | None) -> Columns:
        columns = {**entries, "early": entries["time"], "value": pa.array(entries["value"], from_pandas=True)}
        self.db.register("repeated", pa.table(columns))
        placed = self.db.sql(
            sql("ingest/repeated_hour"), params={"newest_first": newest_first, "day": DAY, "first": first}
        ).to_arrow_table()
        self.db.unregister("repeated")
        return {name: placed[name].to_numpy() for name in SCHEMA.names}


def _marks(marks: list[Marks], sheet: Sheet, layout: Layout, source: Source, refuse: bool = True) -> tuple[str, ...]:
    if source.decimal:
        return (source.decimal,) * len(marks)
    return decimal_marks(marks, [each.declared for each in layout.values], sheet.form.decimal_mark, refuse)
