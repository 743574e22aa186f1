"""Parquet, through Arrow. A row's number stands for its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from waves.errors import InputError
from waves.forms import Form
from waves.ingest.formats.archives import MAX_RATIO, Allowance
from waves.ingest.formats.keys import is_wrapper, name_of
from waves.ingest.formats.typed import EXACT, text_of, without_nan
from waves.ingest.sheet import HEAD_ROWS, MAX_COLUMNS, Cells, Row, check_width

_BATCH_CELLS = 2_000_000
_ROWS_ALWAYS_READ = 10_000_000


class ParquetSheet:
    form = Form("parquet")

    def __init__(self, path: Path, allowance: Allowance) -> None:
        self._path, self.name = path, ""
        with self._opened() as file:
            metadata = file.metadata
            if metadata.num_columns > MAX_COLUMNS:
                check_width([Row(1, [""] * metadata.num_columns)])
            groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
            allowance.spend(sum(max(group.total_byte_size, 0) for group in groups))
            if sum(group.num_rows for group in groups) > max(_ROWS_ALWAYS_READ, MAX_RATIO * path.stat().st_size):
                raise InputError(f"it has more than {MAX_RATIO:,} rows for each byte. Deliver it as CSV.")
            self._in_utc = {each.path for each in file.schema if each.physical_type == "INT96"}
            self._keys = [key for key, _ in _columns(file.schema_arrow.empty_table())]
        rows: list[Row] = []
        for batch in self._batches():
            values = zip(*(column[:HEAD_ROWS].to_pylist() for column in batch.columns), strict=True)
            rows += [Row(int(n), list(map(text_of, row))) for n, row in zip(batch.lines, values, strict=False)]
            if len(rows) >= HEAD_ROWS:
                break
        names = [name_of(key, rows[0][n] if rows else None) for n, key in enumerate(self._keys)]
        self.head = [Row(1, names), *rows[: HEAD_ROWS - 1]]

    def cells(self, header_rows: int, width: int) -> Iterator[Cells]:
        if not header_rows:
            yield Cells(np.array([1]), [pa.array([self.head[0][n]]) for n in range(width)])
        last = self.head[header_rows - 1].line if header_rows > 1 else 0
        for batch in self._batches():
            columns = [*batch.columns, *[pa.nulls(len(batch.lines), pa.string())] * width][:width]
            yield Cells(batch.lines, columns).without(batch.lines <= last)

    def _batches(self) -> Iterator[Cells]:
        """Without the rows that are blank."""
        line = 1
        with self._opened() as file:
            for batch in file.iter_batches(min(250_000, _BATCH_CELLS // max(len(self._keys), 1)), use_threads=False):
                batch.validate(full=True)
                columns = [_cells(self._zoned(*each)) for each in _columns(pa.Table.from_batches([batch]))]
                blank = np.full(len(batch), True)
                for column in columns:
                    blank &= np.asarray(column.is_null())
                yield Cells(np.arange(line, line + len(batch)), columns).without(blank)
                line += len(batch)

    def _zoned(self, key: str, column: pa.Array) -> pa.Array:
        """Spark and Hive write instants in a type that Arrow reads with no zone."""
        return column.cast(pa.timestamp("ns", "UTC")) if key in self._in_utc else column

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self._path) as file:
                # As a dictionary, a long text that many rows repeat is held once.
                texts = [each.path for each in file.schema if each.physical_type == "BYTE_ARRAY"]
                with pq.ParquetFile(
                    self._path, buffer_size=2**16, page_checksum_verification=True, read_dictionary=texts
                ) as coded:
                    yield coded
        except (pa.ArrowException, OSError, ValueError, KeyError) as error:
            reason = str(error).strip().partition("\n")[0][:200].rstrip(".")
            raise InputError(f"the Parquet file is damaged or cut short ({reason}). Export it again.") from None


def _columns(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """Structs are flattened, and pandas' unnamed index is kept only if it holds the times."""
    for key, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.combine_chunks()
        if pa.types.is_struct(column.type):
            for name, each in _columns(pa.Table.from_struct_array(column) if column.type.num_fields else pa.table({})):
                is_own = name in ("value", "v")
                yield (key if is_own else name if is_wrapper(key) and key != "sensor" else f"{key} {name}"), each
        elif pa.types.is_nested(column.type):
            if is_wrapper(key) and _has_floats(column.type):
                raise InputError(f'the column "{key[:50]}" holds lists. Export one reading a row.')
            yield key, pc.if_else(column.is_valid(), "[a list]", None)
        elif not key.startswith("__index_level_"):
            yield key, column
        elif not pa.types.is_integer(column.type):
            yield "time" if pa.types.is_temporal(column.type) else "label", column


def _has_floats(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or any(_has_floats(kind.field(n).type) for n in range(kind.num_fields))


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if isinstance(column, pa.ExtensionArray):
        return _cells(column.storage)
    if pa.types.is_dictionary(kind):
        values = _cells(column.dictionary)
        if values.type == pa.float64():
            return values.take(column.indices)
        return pa.DictionaryArray.from_arrays(column.indices.cast(pa.int32()), values)
    if pa.types.is_timestamp(kind):
        # Sensors share their times, and each is written once.
        coded = column.cast(pa.timestamp(kind.unit)).dictionary_encode()
        seconds = pc.replace_substring_regex(coded.dictionary.cast(pa.string()), r"\.0+$|(\.\d{6})\d+$", r"\1")
        return pa.DictionaryArray.from_arrays(
            coded.indices, pc.binary_join_element_wise(seconds, "Z" * bool(kind.tz), "")
        )
    if pa.types.is_decimal(kind) or kind in (pa.float16(), pa.float32()):
        # The shortest text that gives the same float32 is the number that was meant.
        return without_nan(column.cast(pa.string()).cast(pa.float64()))
    if kind == pa.float64():
        return without_nan(column)
    if pa.types.is_integer(kind):
        ends = pc.min_max(column).as_py().values()
        return column.cast(pa.float64() if all(abs(end or 0) < EXACT for end in ends) else pa.string())
    if pa.types.is_duration(kind):
        seconds = column.cast(pa.duration("s"), safe=False).cast(pa.int64())
        return seconds.cast(pa.int32()).cast(pa.time32("s")).cast(pa.string())
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([each and each.hex() for each in column.to_pylist()], pa.string())
