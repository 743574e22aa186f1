"""The Parquet files of the lake's readings, each sorted by time and series."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from waves.lake.spool import QUALITIES, Columns
from waves.timeline import TIMESTAMP, Span, instant

SCHEMA = pa.schema(
    [
        ("day", pa.date32()),
        ("series", pa.int32()),
        ("time", TIMESTAMP),
        ("value", pa.float64()),
        ("quality", pa.string()),
        ("delivery", pa.int32()),
    ]
)
STORED = SCHEMA.names[1:]
_ROW_GROUP = 262_144


def stored_table(readings: Columns, day: date) -> pa.Table:
    quality = pa.DictionaryArray.from_arrays(readings["quality"], pa.array(QUALITIES), safe=False)
    columns = {**readings, "time": pa.array(readings["time"]).view(TIMESTAMP), "quality": quality}
    return pa.table({"day": pa.repeat(day, len(quality)), **{name: columns[name] for name in STORED}})


def write_stored(readings: Columns, day: date, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(
            stored_table(readings, day),
            file,
            row_group_size=_ROW_GROUP,
            use_dictionary=["quality"],
            column_encoding=dict.fromkeys(("day", "series", "time", "delivery"), "DELTA_BINARY_PACKED"),
            write_statistics=["time", "series"],
            write_batch_size=16_384,
            store_schema=False,
        )


def read_stored(paths: Sequence[Path], span: Span) -> Columns:
    parts = [SCHEMA.empty_table().select(STORED)]
    for path in paths:
        with path.open("rb") as source:
            file = pq.ParquetFile(source)
            times = (file.metadata.row_group(n).column(SCHEMA.names.index("time")) for n in range(file.num_row_groups))
            bounds = ((instant(each.statistics.min), instant(each.statistics.max)) for each in times)
            wanted = [n for n, (first, last) in enumerate(bounds) if first < span.end and last >= span.start]
            parts.append(file.read_row_groups(wanted, STORED, use_threads=False).cast(parts[0].schema))
    table = pa.concat_tables(parts)
    columns = {name: table[name].to_numpy() for name in ("series", "value", "delivery")}
    columns["time"] = table["time"].cast(pa.int64()).to_numpy()
    columns["quality"] = pc.index_in(table["quality"], pa.array(QUALITIES)).to_numpy().astype(np.int8)
    inside = (span.start <= columns["time"]) & (columns["time"] < span.end)
    return {name: column[inside] for name, column in columns.items()}
