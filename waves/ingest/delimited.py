"""CSV and its relatives, in any usual encoding and with any usual separator."""

import csv
import glob
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.database import sql
from waves.errors import InputError
from waves.files import encoding_of
from waves.ingest.sheet import HEAD_ROWS, Row, check_width
from waves.ingest.times import looks_like_date

MAX_LINE = 1_000_000
_SEPARATORS = "\t;|,"
_CHUNK = 8_000_000


class DelimitedSheet:
    name = ""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self._encoding = encoding_of(path)
        with self._open() as file:
            lines = file.read(2 * MAX_LINE).split("\n")
            sample = "\n".join(lines[:-1] if file.read(1) and len(lines) > 1 else lines)
        _refuse_other_formats(sample)
        heads = {separator: list(islice(_rows(sample, separator), HEAD_ROWS)) for separator in _SEPARATORS}
        self._separator = max(heads, key=lambda separator: _fit(heads[separator]))
        self.head = heads[self._separator]
        # A file is separated by semicolons because its commas are in the numbers.
        self.decimal_mark = "," if self._separator == ";" else None
        check_width(self.head)

    def load(self, db: duckdb.DuckDBPyConnection, after_line: int, width: int) -> list[tuple[int, str]]:
        body = self._scratch / "body.csv"
        unended = self._write_numbered(body, after_line)
        # One column more than the header has shows up a separator too many, which would shift the values.
        columns = {"line": "BIGINT"} | {f"c{n}": "VARCHAR" for n in range(width + 1)}
        query = sql("ingest/cells")
        parameters = {"path": glob.escape(str(body)), "columns": columns, "separator": self._separator}
        db.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
        try:
            try:
                db.execute(query, {**parameters, "parallel": True})
            except duckdb.Error:
                # Only the serial reader takes short rows and cells of several lines together.
                db.execute(query, {**parameters, "parallel": False})
        except duckdb.InvalidInputException as error:
            raise InputError(f"not valid CSV: {str(error).splitlines()[0]}. Export it again.") from None
        finally:
            body.unlink()

        rejects = "SELECT DISTINCT regexp_extract(csv_line, '\\d+')::BIGINT, error_type FROM reject_errors ORDER BY 1"
        too_long = []
        for line, error_type in db.execute(rejects).fetchall():
            if error_type != "TOO MANY COLUMNS":
                raise InputError("a quote is not closed, or has text after it. Correct this line.", line=line)
            too_long.append(line)
        spilled = db.execute(f"DELETE FROM cells WHERE trim(c{width}) <> '' RETURNING line").fetchall()
        cause = "more cells than the header has. Quote any cell that holds the separator."
        misshapen = [(line, cause) for line in [*too_long, *(line for (line,) in spilled)]]
        last, text = unended
        if text[:1].isalnum() and any(map(str.isdigit, text)) and text.count(self._separator) < width - 1:
            db.execute("DELETE FROM cells WHERE line = ?", [last])
            misshapen.append((last, "the file ends in the middle of this row. Deliver it again."))
        return misshapen

    def _open(self) -> io.TextIOWrapper:
        return self._path.open(encoding=self._encoding, errors="replace")

    def _write_numbered(self, path: Path, after_line: int) -> tuple[int, str]:
        """Copy the rows as UTF-8, each behind its line number, which DuckDB's reader does not give.

        Return the last line's number, and its text if it has no line end.
        """
        text = ""
        with self._open() as file, path.open("wb") as output:
            line = 1 + sum(1 for _ in islice(file, after_line))
            while chunk := file.read(_CHUNK):
                text = chunk + file.readline(MAX_LINE)
                lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
                if (long := pc.index(pc.greater(pc.utf8_length(lines), MAX_LINE - 1), True).as_py()) >= 0:
                    raise InputError(
                        f"the line is longer than {MAX_LINE:,} characters. Export the file again.", line=line + long
                    )
                numbers = pa.array(np.arange(line, line + len(lines))).cast(pa.string())
                numbered = pc.binary_join_element_wise(numbers, self._separator, lines, "\n", "")
                output.write(numbered.buffers()[2][: pc.sum(pc.binary_length(numbered)).as_py()])
                line += len(lines)
        return line - 1, text.rpartition("\n")[2]


def _refuse_other_formats(sample: str) -> None:
    start = sample.lstrip()[:1000]
    if not start:
        raise InputError("the file is empty. Export it again.", line=1)
    if re.search(r"[\x00-\x08]", start) or start.startswith("%PDF"):
        raise InputError("this is not text. Deliver it as CSV or XLSX.", line=1)
    if re.match(r"<(!doctype html|html)", start, re.I):
        raise InputError("this is an HTML page, not an export. The portal may have been down: fetch it again.", line=1)
    if form := re.match(r"(?P<XML><\?xml)|(?P<JSON>\[?\s*\{\s*\")", start):
        raise InputError(f"this is {form.lastgroup}. Deliver it as CSV or XLSX.", line=1)
    if len(sample.partition("\n")[0]) > MAX_LINE:
        raise InputError(f"the line is longer than {MAX_LINE:,} characters. Export the file again.", line=1)


def _rows(sample: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(reader.line_num, cells)
    except csv.Error:
        return


def _fit(head: list[Row]) -> tuple[int, int]:
    """The right separator leaves dates in cells of their own."""
    split = [row for row in head if len(row.cells) > 1]
    return sum(any(map(looks_like_date, row.cells)) for row in split), len(split)
