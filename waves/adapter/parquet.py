"""Writes Parquet. Its times are instants, and their type names the zone."""

import tempfile
from collections.abc import Iterable
from typing import BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from waves.adapter.cells import by_type, texts, type_codes


def write_parquet(
    names: list[str], types: list[pa.DataType], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo
) -> None:
    """Parquet has no unions, so the rows wait on disk until it is known which types each one holds."""
    types = [type.value_type if pa.types.is_dictionary(type) else type for type in types]
    used: dict[int, set[pa.DataType]] = {n: set() for n, type in enumerate(types) if pa.types.is_union(type)}
    with tempfile.TemporaryFile(prefix="waves-") as spool:
        if used:
            with pa.ipc.new_stream(spool, pa.schema(zip(names, types, strict=True))) as waiting:
                for columns in batches:
                    waiting.write_batch(pa.record_batch(columns, names))
                    for n, found in used.items():
                        codes = type_codes(columns[n]).filter(columns[n].is_valid()).unique()
                        found |= {types[n][code].type for code in codes.to_pylist()}
            spool.seek(0)
            batches = (batch.columns for batch in pa.ipc.open_stream(spool))
        types = [_common(used[n]) if n in used else type for n, type in enumerate(types)]
        types = [pa.timestamp(type.unit, zone.key) if pa.types.is_timestamp(type) else type for type in types]
        with pq.ParquetWriter(output, pa.schema(zip(names, types, strict=True)), compression="zstd") as writer:
            for columns in batches:
                writer.write_batch(pa.record_batch(list(map(_cast, columns, types, [zone] * len(types))), names))


def _common(types: set[pa.DataType]) -> pa.DataType:
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    return next(iter(types)) if len(types) == 1 else pa.large_string()


def _cast(column: pa.Array, type: pa.DataType, zone: ZoneInfo) -> pa.Array:
    def cast(member: pa.Array) -> pa.Array:
        if type == pa.large_string():
            return texts(member, zone)
        fits = member.type == type or (member.type, type) == (pa.int64(), pa.float64())
        return member.cast(type, safe=False) if fits else pa.nulls(len(member), type)

    return by_type(column, cast) if pa.types.is_union(column.type) else column.cast(type)
