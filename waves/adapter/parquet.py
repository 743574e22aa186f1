"""Writes Parquet. Its times are instants, and their type names the zone."""

from collections.abc import Iterable
from typing import BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq

from waves.adapter.cells import by_type, texts


def write_parquet(
    names: list[str], types: list[pa.DataType], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo
) -> None:
    schema = pa.schema([(name, _stored(type, zone)) for name, type in zip(names, types, strict=True)])
    with pq.ParquetWriter(output, schema, compression="zstd") as writer:
        for columns in batches:
            cells = [
                by_type(each, lambda values: texts(values, zone)) if pa.types.is_union(each.type) else each
                for each in columns
            ]
            writer.write_batch(pa.record_batch(cells, names).cast(schema))


def _stored(type: pa.DataType, zone: ZoneInfo) -> pa.DataType:
    if pa.types.is_timestamp(type):
        return pa.timestamp(type.unit, zone.key)
    if pa.types.is_dictionary(type):
        return _stored(type.value_type, zone)
    return pa.string() if pa.types.is_union(type) else type
