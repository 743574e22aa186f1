"""What a sheet's rows owe to those above them: a header that comes again, and a date that is written once a day."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.errors import InputError
from waves.ingest.columns import Coded, as_text
from waves.ingest.layout import Layout
from waves.ingest.sheet import Cells
from waves.ingest.spellings import looks_like_date


def without_headers(cells: Cells, date: Coded, layout: Layout) -> Cells:
    """Exports that were joined end to end repeat their header, which must then say the same."""
    header, heading = layout.header, layout.header.names[layout.time[0].column]
    found = date.where(pc.and_(_are(date.texts, heading), bool(heading)))
    if not len(rows := np.flatnonzero(found)):
        return cells
    # The titles of a later table are not read, so its sensor or unit could be another.
    is_titled = layout.named_by == "title" or bool(
        header.titles and any(values.unit for values in layout.values) and header.unit_in_titles()
    )
    for below, expected in enumerate((header.names, *header.below)):
        rows = rows[rows + below < len(found)]
        same = np.all([_are(cell.take(rows + below), expected[n]) for n, cell in enumerate(cells.columns)], axis=0)
        if is_titled or not same.all():
            cause = "a second header, unlike the first" if not is_titled else "a second table, under titles of its own"
            raise InputError(
                f"{cause}. Deliver each table as a file of its own.", line=int(cells.lines[rows[same.argmin()]])
            )
        found[rows + below] = True
    return cells.without(found)


def with_dates_carried(blocks: Iterable[Cells], layout: Layout) -> Iterator[Cells]:
    """A report may give the date on each day's first row only, or merge its cells."""
    date, *hours = (part.column for part in layout.time)
    rows = layout.header.body
    if not (
        hours and rows and looks_like_date(rows[0][date]) and any(row[hours[0]] and not row[date] for row in rows[1:2])
    ):
        yield from blocks
        return
    last = pa.nulls(1, pa.string())
    for cells in blocks:
        texts = pc.utf8_trim_whitespace(as_text(cells.columns[date]))
        carried = pc.fill_null_forward(pa.concat_arrays([last, pc.if_else(pc.equal(texts, ""), None, texts)]))
        last = carried[-1:]
        dates = pc.if_else(pc.equal(as_text(cells.columns[hours[0]]), ""), texts, carried[1:])
        yield replace(cells, columns=[dates if n == date else each for n, each in enumerate(cells.columns)])


def _are(cells: pa.Array, text: str) -> pa.Array:
    return pc.equal(pc.utf8_lower(pc.utf8_trim(as_text(cells), " \t\ufeff")), pc.utf8_lower(text))
