"""Gives wide and long sheets one shape: the views `dated_rows`, a row a line, and `entries`, a row a value.

Only column numbers go into the SQL. Headings travel as data.
"""

import duckdb
import pyarrow as pa

from waves.errors import InputError
from waves.ingest.layout import Layout

_ENTRIES = """
    SELECT line, stamp, place, declared, text, flag, {tag} AS tag, if(own_unit IN ('', '-'), unit, own_unit) AS unit
    FROM (SELECT line, stamp, {sensor} AS sensor, {place} AS place, {text} AS text, {flag} AS flag, {unit} AS own_unit
          FROM dated_rows)
    JOIN headings USING (place)"""


def define_entries(layout: Layout, zone_name: str, db: duckdb.DuckDBPyConnection) -> None:
    _drop_repeated_headers(layout, db)
    values = layout.values
    headings = [
        {"place": each.column, "tag": each.tag, "unit": each.unit, "declared": each.declared} for each in values
    ]
    db.register("headings", pa.Table.from_pylist(headings))

    stamp = _cell(layout.date)
    if layout.time_of_day is not None:
        stamp = f"regexp_replace({stamp}, '[T ]00:00(:00)?$', '') || ' ' || {_cell(layout.time_of_day)}"
    if layout.zone_column is not None:
        # The site's own zone says nothing new. Any other must be an offset, or the stamp will not parse.
        db.execute(f"UPDATE cells SET c{layout.zone_column} = '' WHERE trim(c{layout.zone_column}) = ?", [zone_name])
        stamp = f"trim({stamp} || ' ' || {_cell(layout.zone_column)})"
    db.execute(f"CREATE OR REPLACE TEMP VIEW dated_rows AS SELECT *, {stamp} AS stamp FROM cells")

    entries = _ENTRIES.format(
        tag="tag" if layout.sensor is None else "sensor",
        sensor=_cell(layout.sensor),
        place=_in_turn([str(each.column) for each in values]),
        text=_in_turn([_cell(each.column) for each in values]),
        flag=_in_turn([_cell(each.quality_column) for each in values]),
        unit=_in_turn([_cell(each.unit_column) for each in values]),
    )
    db.execute(f"CREATE OR REPLACE TEMP VIEW entries AS {entries}")


def _drop_repeated_headers(layout: Layout, db: duckdb.DuckDBPyConnection) -> None:
    """Exports that were joined end to end repeat their header, which must then be the same."""
    names = layout.header.names
    if not names[layout.date]:
        return
    repeats = db.execute(
        f"DELETE FROM cells WHERE trim(c{layout.date}) = ? RETURNING *", [names[layout.date]]
    ).fetchall()
    for line, *cells in sorted(repeats, key=lambda row: row[0]):
        if [(cell or "").strip() for cell in cells[: layout.width]] != names.cells:
            raise InputError("a second header, unlike the first. Deliver each table as a file of its own.", line=line)


def _cell(column: int | None) -> str:
    return "''" if column is None else f"coalesce(trim(c{column}), '')"


def _in_turn(expressions: list[str]) -> str:
    """One row for each column of readings. Lists that are unnested together advance together."""
    return expressions[0] if len(set(expressions)) == 1 else f"unnest([{', '.join(expressions)}])"
