"""CSV and its relatives, in any usual encoding and with any usual separator."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from waves.background import ahead
from waves.errors import InputError
from waves.files import encoding_of
from waves.forms import Form
from waves.ingest.formats.ragged import TOO_LONG, split_ragged
from waves.ingest.sheet import HEAD_ROWS, Cells, Row, check_width
from waves.ingest.spellings import looks_like_date, looks_like_serial

MAX_LINE = 1_000_000
_SEPARATORS = "\t;|,"
_CHUNK = 4_000_000


class DelimitedSheet:
    def __init__(
        self, path: Path, scratch: Path, name: str = "", separator: str | None = None, encoding: str | None = None
    ) -> None:
        self._path, self._scratch, self.name = path, scratch, name
        encoding = encoding or encoding_of(path)
        with path.open(encoding=encoding, errors="replace") as file:
            lines = file.read(2 * MAX_LINE).split("\n")
            sample = "\n".join(lines[:-1] if file.read(1) and len(lines) > 1 else lines)
        if len(lines[0]) > MAX_LINE:
            raise _too_long(1)
        heads = {each: list(islice(_rows(sample, each), HEAD_ROWS)) for each in separator or _SEPARATORS}
        separator = max(heads, key=lambda each: _fit(heads[each]))
        self.head = heads[separator]
        with path.open("rb") as start:
            encoding = encoding if start.read(3) == codecs.BOM_UTF8 else encoding.removesuffix("-sig")
        # A file is separated by semicolons because its commas are in the numbers.
        self.form = Form("csv", separator, "," if separator == ";" else ".", encoding)
        check_width(self.head)

    def spelt(self, separator: str | None, encoding: str | None) -> "DelimitedSheet":
        return DelimitedSheet(self._path, self._scratch, self.name, separator, encoding)

    def cells(self, header_rows: int, width: int) -> Iterator[Cells]:
        after_line = self.head[header_rows - 1].line if header_rows else 0
        return ahead(partial(self._split, *chunk, width) for chunk in self._chunks(after_line))

    def _chunks(self, after_line: int) -> Iterator[tuple[bytes, int, int]]:
        """Whole rows in UTF-8, with the numbers of their first line and of the next one's."""
        decoder = codecs.getincrementaldecoder(self.form.encoding)(errors="replace")
        line, rest, more = 1, b"", True
        with self._path.open("rb") as file:
            while more:
                more = len(read := file.read(_CHUNK)) == _CHUNK
                text = rest + self._as_utf8(read, decoder, is_first=file.tell() <= _CHUNK, is_last=not more)
                text = _without_lone_returns(text, more)
                ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
                if len(long := np.flatnonzero(np.diff(ends, prepend=0, append=len(text)) > MAX_LINE)):
                    raise _too_long(line + int(long[0]))
                ends = ends[: _whole_rows(text, ends)] if more else np.append(ends[ends < len(text)], len(text))
                skipped = min(max(0, after_line + 1 - line), len(ends))
                start, end = (int(ends[n - 1]) if n else 0 for n in (skipped, len(ends)))
                if start < end:
                    yield text[start:end], line + skipped, line + len(ends)
                line, rest = line + len(ends), text[end:]

    def _as_utf8(self, read: bytes, decoder: codecs.IncrementalDecoder, is_first: bool, is_last: bool) -> bytes:
        """Decoding costs as much as parsing, so the usual cases go round it."""
        if self.form.encoding.startswith("utf-8") and not is_first and not decoder.getstate()[0] and read.isascii():
            return read
        # Windows-1252 differs from Latin-1, which Python decodes many times faster, only from 0x80 to 0x9F.
        if self.form.encoding == "cp1252" and np.frombuffer(read, np.int8).min(initial=0) >= 0xA0 - 0x100:
            return read.decode("latin-1").encode()
        return decoder.decode(read, is_last).encode(errors="replace")

    def _split(self, text: bytes, line: int, next_line: int, width: int) -> Cells:
        separator, misshapen = self.form.separator, []
        last = text[text.rfind(b"\n") + 1 :]
        if last[:1].isalnum() and re.search(rb"\d", last) and last.count(separator.encode()) < width - 1:
            misshapen.append((next_line - 1, "the file ends in the middle of this row. Deliver it again."))
            text, next_line = text[: -len(last)], next_line - 1
        # One column more than the header has shows up a separator too many, which would shift the values.
        cells = _split_even(text, line, next_line, separator, width) or split_ragged(
            text, line, separator, width + 1, self._scratch
        )
        if len(cells.columns) > width:
            spilled = pc.not_equal(pc.utf8_trim_whitespace(cells.columns[width]), "").fill_null(False)
            misshapen += [(int(each), TOO_LONG) for each in cells.lines[np.asarray(spilled)]]
            cells = cells.without(np.asarray(spilled))
        return replace(cells, columns=cells.columns[:width], misshapen=[*cells.misshapen, *misshapen])


def _split_even(text: bytes, line: int, next_line: int, separator: str, width: int) -> Cells | None:
    """Arrow's reader is several times faster than any other, where each row has one line and the same cells."""
    if b'"' in text and (f'{separator} "'.encode() in text or text.count(b'"') % 2):
        return None
    for count in (width, width + 1, *range(width - 1, max(width - 3, 0), -1)):
        names = [str(n) for n in range(count)]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(text),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            continue
        if len(table) != next_line - line:
            break
        columns = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]
        return Cells(np.arange(line, next_line), columns + [pa.nulls(len(table), pa.string())] * (width - count))
    return None


def _without_lone_returns(text: bytes, more: bool) -> bytes:
    """Old Macs end a line with a carriage return alone. One at the very end may yet be followed by a line feed."""
    if b"\r" not in text:
        return text
    data = np.frombuffer(text, np.uint8)
    returns = np.flatnonzero(data[:-1] == ord("\r"))
    if (data[returns + 1] == ord("\n")).all() and (more or not text.endswith(b"\r")):
        return text
    return re.sub(rb"\r(?!\n|\Z)" if more else rb"\r(?!\n)", b"\n", text)


def _whole_rows(text: bytes, ends: np.ndarray) -> int:
    """How many lines can be taken without cutting a quoted cell. A quote that stays open for long is a stray one."""
    if not len(ends) or b'"' not in text or not text.count(b'"', 0, ends[-1]) % 2:
        return len(ends)
    quotes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord('"'))
    closed = np.flatnonzero((np.searchsorted(quotes, ends) % 2 == 0) & (ends > len(text) - MAX_LINE))
    return int(closed[-1]) + 1 if len(closed) else len(ends)


def _too_long(line: int) -> InputError:
    return InputError(f"the line is longer than {MAX_LINE:,} characters. Export the file again.", line=line)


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
    timed = sum(any(looks_like_date(cell) or looks_like_serial(cell) for cell in row.cells) for row in split)
    return timed, len(split)
