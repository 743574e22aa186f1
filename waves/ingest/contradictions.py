"""Finds where one file gives two values for a reading."""

from collections.abc import Sequence
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.background import ahead
from waves.errors import InputError
from waves.ingest.rejects import in_sheet
from waves.ingest.tables import Table
from waves.lake.spool import Columns, Delivered, joined, keys_of, slices, take
from waves.timeline import Calendar, Span


def set_aside_overruled(delivered: Delivered, tables: Sequence[Table], calendar: Calendar) -> None:
    """A few are corrections. Many mean that a column which tells the rows apart was not understood."""
    sizes, count = delivered.sizes(), 0
    first: tuple[int, str] | None = None
    tags = pa.array([tag for tag, _ in delivered.series], pa.string())
    for found in ahead(partial(_overruled, delivered, *each) for each in slices(sizes, calendar)):
        for sheet in np.unique(found["sheet"]) if found else ():
            rows, table = take(found, found["sheet"] == sheet), tables[sheet]
            places = pa.array(["" if each is table else f' of sheet "{each.name}"' for each in tables])
            parts = "line ", pa.array(rows["kept_line"]).cast(pa.string()), places.take(rows["kept_sheet"]), ' gives "'
            causes = pc.binary_join_element_wise(
                *parts, tags.take(rows["series"]), '" another value for the same time', ""
            )
            table.rejects.add(rows["row"], rows["line"], pc.binary_join_element_wise(causes, ", which is kept.", ""))
            first = first or (int(rows["line"][0]), in_sheet(causes[0].as_py(), table.name))
            count += len(causes)
    if first and 2 * count >= sum(sizes.values()):
        remedy = (
            "and so for most rows. Set time and sensor for this file under [[sources]], each to all of its columns."
        )
        raise InputError(f"{first[1]}, {remedy}", line=first[0])


def _overruled(delivered: Delivered, day: date, span: Span) -> Columns:
    if not (pieces := list(delivered.read(day, span))):
        return {}
    keys = keys_of(joined(pieces, ("time", "series")))
    if (keys[1:] > keys[:-1]).all() or np.diff(np.sort(keys)).all():
        return {}
    order = np.argsort(keys, kind="stable")
    readings, keys = take(joined(pieces, pieces[0]), order), keys[order]
    kept = np.searchsorted(keys, keys, side="right") - 1
    readings |= {"kept_line": readings["line"][kept], "kept_sheet": readings["sheet"][kept]}
    return take(readings, readings["value"] != readings["value"][kept])
