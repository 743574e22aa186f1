"""Gives wide and long sheets one shape: the views `dated_rows`, a row a line, and `entries`, a row a value."""

import duckdb
import pyarrow as pa

from waves.ingest.layout import Layout
from waves.site import Site
from waves.site.tags import match_tag

_WIDE = """
    SELECT line, stamp, tag, unit, declared, coalesce(trim(cell), '') AS text, flag
    FROM (SELECT line, stamp, {flag} AS flag, {columns} FROM dated_rows)
    UNPIVOT INCLUDE NULLS (cell FOR name IN ({columns}))
    JOIN headings USING (name)"""
_LONG = """
    SELECT line, stamp, {tag} AS tag, coalesce(nullif({unit}, ''), unit) AS unit, true AS declared,
           {text} AS text, {flag} AS flag
    FROM dated_rows, headings"""


def define_entries(layout: Layout, site: Site, db: duckdb.DuckDBPyConnection) -> None:
    """Only column numbers go into the SQL. Headings travel as data."""
    tags, units = zip(*layout.values.values(), strict=True)
    names = [f"c{column}" for column in layout.values]
    declared = [bool(match_tag(site, tag)) for tag in tags]
    db.register("headings", pa.table({"name": names, "tag": tags, "unit": units, "declared": declared}))
    # Exports that were joined end to end repeat their header.
    if heading := layout.header[layout.date]:
        db.execute(f"DELETE FROM cells WHERE c{layout.date} = ?", [heading])

    stamp = _cell(layout.date)
    if layout.time_of_day is not None:
        stamp = f"trim(regexp_replace({stamp}, '[T ]00:00(:00)?$', '') || ' ' || {_cell(layout.time_of_day)})"
    db.execute(f"CREATE OR REPLACE TEMP VIEW dated_rows AS SELECT *, {stamp} AS stamp FROM cells")

    flag = _cell(layout.quality)
    if layout.sensor is None:
        entries = _WIDE.format(flag=flag, columns=", ".join(names))
    else:
        (value,) = layout.values
        entries = _LONG.format(tag=_cell(layout.sensor), unit=_cell(layout.unit), text=_cell(value), flag=flag)
    db.execute(f"CREATE OR REPLACE TEMP VIEW entries AS {entries}")


def _cell(column: int | None) -> str:
    return "''" if column is None else f"coalesce(trim(c{column}), '')"
