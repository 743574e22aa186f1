"""JSON Lines. Arrow reads each stretch of flat, even records; any other is read line by line, past its bad lines."""

import io
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from waves.errors import InputError
from waves.ingest.formats.json_text import DECODER, SPACE, JsonText
from waves.ingest.formats.keys import is_stamp
from waves.ingest.formats.records import Records
from waves.ingest.formats.series import Series
from waves.ingest.formats.tree import MAX_DEPTH, MAX_VALUE, Node, Tree
from waves.ingest.formats.typed import EXACT, without_nan

MAX_LINE = 100_000_000
_CHUNK, _SAMPLE = 4_000_000, 100
_TYPES = {str: pa.string(), int: pa.float64(), float: pa.float64(), bool: pa.bool_()}


def is_json_lines(start: str) -> bool:
    """Whether one of the first lines is a whole record with another under it. The very first may be damaged."""
    lines = [line.strip() for line in start.split("\n", 50) if line.strip()][:4]
    if len(lines) < 2:
        return False
    is_opening = lines[0].endswith(("[", "{", ":")) or (lines[0][0] == "[" and not lines[0].endswith("]"))
    if len(lines) > 2 and _is_whole(lines[1]) and _is_whole(lines[2]):
        return True
    return _is_whole(lines[0]) or (not is_opening and _is_whole(lines[1]) and lines[-1].startswith("{"))


def _is_whole(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict) or line.count("[") == 1
    except (ValueError, RecursionError):
        return False


def read_json_lines(file: IO[str], tree: Tree, records: Records) -> None:
    line = 1
    while text := file.read(_CHUNK):
        text += (rest := file.readline(MAX_LINE))
        if len(rest) == MAX_LINE:
            cause = f"the line is longer than {MAX_LINE:,} characters. Export one reading a line."
            raise InputError(cause, line=line + text.count("\n", 0, _CHUNK))
        if len(rest) > MAX_VALUE or not _read_flat(text, line, records.top):
            for number, each in enumerate(text.split("\n"), start=line):
                if not SPACE.fullmatch(each):
                    _read_line(each.strip(" \t\x00\x1a\ufeff,"), number, tree, records)
        line += text.count("\n")


def _read_line(text: str, line: int, tree: Tree, records: Records) -> None:
    try:
        documents = _documents(text, line, tree)
    except InputError as error:
        records.top.set_aside(line, error.cause)
    else:
        for document in documents:
            records.add(line, document)


def _documents(text: str, line: int, tree: Tree) -> Iterable[Node]:
    if len(text) < MAX_VALUE and text.count("{") + text.count("[") <= MAX_DEPTH:
        with suppress(ValueError):
            return [DECODER.decode(text)]
    return (node for _, _, node in tree.entries(JsonText(io.StringIO(text).read, tree, line).documents(), line))


def _read_flat(text: str, line: int, series: Series) -> bool:
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([text]), "\n").flatten())
    filled = np.flatnonzero(np.asarray(pc.binary_length(lines)))
    lines = lines.take(filled)
    # With these, and as many records as lines, each record has a line of its own.
    is_framed = pc.all(pc.and_(pc.starts_with(lines, "{"), pc.ends_with(lines, "}"))).as_py()
    if not is_framed or pc.max(pc.binary_length(lines)).as_py() > MAX_VALUE:
        return False
    try:
        samples = [json.loads(each) for each in lines[:_SAMPLE].to_pylist()]
        first: dict[str, object] = {}
        for sample in samples:
            first |= {key: value for key, value in sample.items() if first.get(key) is None}
        if not all(samples) or any(map(is_stamp, first)) or any(type(each) in (dict, list) for each in first.values()):
            return False
        # Left to infer types, Arrow would read times itself and drop their offsets.
        schema = pa.schema([(key, _TYPES.get(type(value), pa.string())) for key, value in first.items()])
        data = text.encode()
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, RecursionError):
        return False
    plan = series.plan(tuple(first), list(first.values()))
    plans = [series.plan(tuple(sample), list(sample.values())) for sample in samples]
    numbers = [column for column in table.columns if column.type == pa.float64()]
    if len(table) != len(lines) or any((pc.max(pc.abs(column)).as_py() or 0) >= EXACT for column in numbers):
        return False
    if any(each.is_whole and each.shape != plan.shape for each in plans):
        return False
    columns = [each.combine_chunks() for each in table.columns]
    columns = [each.cast(pa.string()) if each.type == pa.bool_() else without_nan(each) for each in columns]
    series.sheet(plan.shape, line).add_columns(filled + line, dict(zip(plan.names, columns, strict=True)))
    return True
