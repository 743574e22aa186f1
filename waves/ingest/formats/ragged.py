"""Splits CSV that Arrow's reader does not take: short and long rows, cells of several lines, spaces before quotes."""

import glob
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.database import open_duckdb, sql
from waves.errors import InputError
from waves.files import unique_name
from waves.ingest.sheet import Cells

TOO_LONG = "more cells than the header has. Quote any cell that holds the separator."


def split_ragged(text: bytes, first_line: int, separator: str, width: int, scratch: Path) -> Cells:
    path = scratch / f"{unique_name()}.csv"
    text = text.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"
    end = first_line + text.count(b"\n")
    path.write_bytes(_numbered(text, first_line, separator))
    columns = {"line": "BIGINT"} | {f"c{n}": "VARCHAR" for n in range(width)}
    with open_duckdb(scratch / "ragged") as db:
        try:
            db.execute(
                sql("ingest/cells"), {"path": glob.escape(str(path)), "columns": columns, "separator": separator}
            )
        except duckdb.InvalidInputException as error:
            raise InputError(f"not valid CSV: {str(error).splitlines()[0]}. Export it again.") from None
        finally:
            path.unlink()
        query = "SELECT DISTINCT regexp_extract(csv_line, '\\d+')::BIGINT, error_type FROM reject_errors ORDER BY 1"
        rejects = db.execute(query).fetchall()
        table = db.sql("FROM cells").to_arrow_table()
    lines, *cells = (column.combine_chunks() for column in table.columns)
    broken = [line for line, error_type in rejects if error_type != "TOO MANY COLUMNS"]
    # DuckDB says nothing of a quote that is open at the end, and drops what follows it.
    if not len(lines) or lines[-1].as_py() != end:
        read = max([*lines[-1:].to_pylist(), *(line for line, _ in rejects), first_line - 1])
        odd = (n for n, row in enumerate(text.split(b"\n"), first_line) if n >= read and row.count(b'"') % 2)
        broken.append(next(odd, read))
    if broken:
        raise InputError("a quote is not closed, or has text after it. Correct this line.", line=broken[0])
    return Cells(lines[:-1].to_numpy(), [each[:-1] for each in cells], [(line, TOO_LONG) for line, _ in rejects])


def _numbered(text: bytes, first_line: int, separator: str) -> bytes:
    """Each row behind its line number, which DuckDB's reader does not give, and then an empty row."""
    lines = pc.split_pattern(pa.array([text], pa.string()), "\n").flatten()
    numbers = pa.array(np.arange(first_line, first_line + len(lines))).cast(pa.string())
    numbered = pc.binary_join_element_wise(numbers, separator, lines, "\n", "")
    return bytes(numbered.buffers()[2][: pc.sum(pc.binary_length(numbered)).as_py()])
