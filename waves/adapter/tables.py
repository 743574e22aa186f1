"""Hands a stream of rows to the writer of its format, a bounded batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import BinaryIO, get_args
from zoneinfo import ZoneInfo

import pyarrow as pa

from waves.adapter.delimited import write_delimited
from waves.adapter.parquet import write_parquet
from waves.adapter.records import write_json, write_json_lines, write_xml
from waves.adapter.workbook import write_workbook
from waves.forms import Form, Format

FORMS = {name: Form(name) for name in get_args(Format)} | {"tsv": Form(separator="\t"), "ndjson": Form("jsonl")}
"""The plain form that each extension stands for."""

_ROWS_AT_ONCE = 2**16


def write_table(rows: pa.RecordBatchReader, form: Form, output: BinaryIO, zone: ZoneInfo) -> None:
    """Times are written with the zone's offset. `output` need not be seekable, and stays open.

    A column of mixed types is a sparse union. Raises InputError for text that the form cannot hold.
    """
    names = _distinct(rows.schema.names)
    match form.format:
        case "csv":
            write_delimited(names, _batches(rows), output, zone, form)
        case "xlsx":
            write_workbook(names, _batches(rows), output, zone)
        case "json":
            write_json(names, _batches(rows), output, zone)
        case "jsonl":
            write_json_lines(names, _batches(rows), output, zone)
        case "xml":
            write_xml(names, _batches(rows), output, zone)
        case "parquet":
            write_parquet(names, rows.schema.types, _batches(rows), output, zone)


def column_of(cells: Sequence[object]) -> pa.Array:
    """Python's values, each with its own type."""
    types = list(dict.fromkeys(type(cell) for cell in cells if cell is not None))
    if len(types) < 2:
        return pa.array(cells, None if types else pa.string())
    members = [pa.array([cell if type(cell) is each else None for cell in cells]) for each in types]
    codes = [0 if cell is None else types.index(type(cell)) for cell in cells]
    return pa.UnionArray.from_sparse(pa.array(codes, pa.int8()), members)


def _batches(rows: pa.RecordBatchReader) -> Iterator[list[pa.Array]]:
    for batch in rows:
        for start in range(0, len(batch), _ROWS_AT_ONCE):
            columns = batch.slice(start, _ROWS_AT_ONCE).columns
            yield [each.dictionary_decode() if pa.types.is_dictionary(each.type) else each for each in columns]


def _distinct(names: Iterable[str]) -> list[str]:
    """Of two members with one name, a JSON reader keeps one."""
    taken: list[str] = []
    for name in names:
        taken.append(next(each for n in count(1) if (each := f"{name}_{n}" if n > 1 else name) not in taken))
    return taken
