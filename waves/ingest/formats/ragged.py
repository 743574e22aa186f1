"""Splits CSV that Arrow's reader does not take: short and long rows, cells of several lines, spaces before quotes."""

import glob
import re
from itertools import accumulate, takewhile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.database import open_duckdb, sql
from waves.errors import InputError
from waves.files import unique_name
from waves.ingest.sheet import Cells
from waves.ingest.spellings import looks_like_date

TOO_LONG = "more cells than the header has. Quote any cell that holds the separator."
_BAD_QUOTE = "a quote is not closed, or has text after it. Correct this line."
_MOST_LINES = 50


def split_ragged(text: bytes, first_line: int, separator: str, width: int, scratch: Path) -> Cells:
    lines = pc.split_pattern(pa.array([text.replace(b"\r\n", b"\n")], pa.string()), "\n").flatten()
    broken = _broken_lines(lines, separator)
    lines = pc.if_else(np.isin(np.arange(len(lines)), broken), "", lines)
    path = scratch / f"{unique_name()}.csv"
    path.write_bytes(_numbered(lines, first_line, separator))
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
    numbers, *cells = (column.combine_chunks() for column in table.columns)
    misshapen = [(line, TOO_LONG if kind == "TOO MANY COLUMNS" else _BAD_QUOTE) for line, kind in rejects]
    return Cells(numbers.to_numpy(), cells, misshapen + [(first_line + n, _BAD_QUOTE) for n in broken])


def _broken_lines(lines: pa.Array, separator: str) -> list[int]:
    """Those whose quotes do not pair up, apart from a cell of several lines. Such a cell never holds a dated row."""
    mark = "\\" + separator if separator != "\t" else r"\t"
    cell = rf'(?: ?"(?:[^"]|"")*" *|(?:[^" {mark}]| [^"{mark}])[^{mark}]*| ?)'
    row = f"^{cell}(?:{mark}{cell})*$"
    broken, end = [], 0
    for first in np.flatnonzero(~np.asarray(pc.match_substring_regex(lines, row))).tolist():
        if first < end:
            continue
        text, *following = lines[first : first + _MOST_LINES].to_pylist()
        longer = accumulate(
            takewhile(lambda each: not _is_row(each, separator), following), "{}\n{}".format, initial=text
        )
        length = pc.index(pc.match_substring_regex(pa.array(longer), row), True).as_py()
        end = first + 1 + max(length, 0)
        broken += [first] * (length < 0)
    return broken


def _is_row(line: str, separator: str) -> bool:
    cells = (re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in line.split(separator))
    return separator in line and any(map(looks_like_date, takewhile(lambda cell: '"' not in cell, cells)))


def _numbered(lines: pa.Array, first_line: int, separator: str) -> bytes:
    """Each row behind its line number, which DuckDB's reader does not give."""
    numbers = pa.array(np.arange(first_line, first_line + len(lines))).cast(pa.string())
    numbered = pc.binary_join_element_wise(numbers, separator, lines, "\n", "")
    return bytes(numbered.buffers()[2][: pc.sum(pc.binary_length(numbered)).as_py()])
