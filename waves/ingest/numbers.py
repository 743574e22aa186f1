"""Decides whether each column has a decimal comma or a decimal point."""

import duckdb

from waves.database import sql
from waves.errors import InputError


def comma_columns(db: duckdb.DuckDBPyConnection, usual_mark: str | None) -> list[int]:
    """The columns of `entries` with a decimal comma. `usual_mark` is the one that the file's format suggests.

    A column's own numbers decide. One with only the likes of 1,250 follows the sensors' other columns, but has them for
    thousands only if it also holds whole numbers. Being wrong is a factor of a thousand, so any doubt is refused.
    """
    columns = db.execute(sql("ingest/decimal_mark")).fetchall()
    lead = sum(commas - points for _, declared, commas, points, *_ in columns if declared)
    shown = "," if lead > 0 else "." if lead < 0 else None
    found = []
    for place, declared, commas, points, wholes, open_number, line in columns:
        if commas != points or open_number is None:
            mark = "," if commas > points else "."
        else:
            mark = "," if "," in open_number else "."
            if shown not in (None, mark) and wholes:
                mark = shown
            elif declared and mark != (shown or (usual_mark if mark == "," else ".")):
                cause = f'the "{mark}" of "{open_number}" could mark decimals or thousands.'
                raise InputError(f"{cause} Export numbers with a decimal point and no thousands separator.", line=line)
        if mark == ",":
            found.append(place)
    return found
