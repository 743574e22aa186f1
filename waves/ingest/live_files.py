"""The raw file of a delivery of live readings: Parquet, with the rows as they were sent, in their order of arrival."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from waves.errors import InputError
from waves.files import unique_name
from waves.ingest.parse import PROBLEMS_SHOWN, Export
from waves.ingest.rewrites import rewriting
from waves.ingest.series import SeriesIndex, Tag
from waves.lake import Lake
from waves.lake.archive import SCHEMA
from waves.lake.spool import Delivered, Spool
from waves.timeline import MILLISECOND, Span

_FORMAT = {b"waves.live": b"1"}
_ROWS_AT_ONCE = 250_000
_TABLES_AT_ONCE = 2_000
_SET_ASIDE = pa.schema([("line", pa.int64()), ("cause", pa.string())])


def write_live(tables: Iterable[pa.Table], path: Path) -> None:
    with path.open("wb") as file, pq.ParquetWriter(file, SCHEMA.with_metadata(_FORMAT), compression="zstd") as writer:
        held, rows = [SCHEMA.empty_table()], 0
        for table in tables:
            held.append(table)
            if (rows := rows + len(table)) >= _ROWS_AT_ONCE or len(held) >= _TABLES_AT_ONCE:
                writer.write_table(pa.concat_tables(held).combine_chunks(), _ROWS_AT_ONCE)
                held, rows = held[:1], 0
        if rows:
            writer.write_table(pa.concat_tables(held).combine_chunks())


def _tables(path: Path) -> Iterator[pa.Table]:
    try:
        with path.open("rb") as source:
            file = pq.ParquetFile(source)
            if not _FORMAT.items() <= (file.metadata.metadata or {}).items():
                raise InputError("was written by a newer WAVES. Upgrade WAVES.")
            for group in range(file.num_row_groups):
                yield file.read_row_group(group, use_threads=False).replace_schema_metadata()
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"its raw file cannot be read: {error}. Restore {path} from a backup.") from None


def parse_live(lake: Lake, delivery: sqlite3.Row, path: Path, only: Collection[Tag] | None = None) -> Export:
    """A row whose time could not be believed is set aside, under its place in the file."""
    believed, index = Span(delivery["believed_from"], delivery["believed_until"]), SeriesIndex(lake.site)
    spool, listed = Spool(lake.scratch / unique_name(), lake.site.calendar), lake.scratch / f"{unique_name()}.csv"
    export, kept = Export(), set[int]()
    with listed.open("wb") as file, csv.CSVWriter(file, _SET_ASIDE) as set_aside:
        for table in _tables(path):
            times, values = table["time"].to_numpy(), table["value"].to_numpy()
            series, lines = _numbers(table, index), np.arange(len(table), dtype=np.uint32) + export.rows + 1
            is_odd = (times < believed.start) | (times >= believed.end)
            rows = ~is_odd & np.isfinite(values)
            if only is not None:
                rows &= np.array([tag in only for tag in index.tags])[series]
            columns = {"series": series, "time": times // MILLISECOND * MILLISECOND, "value": values}
            columns |= {"quality": table["quality"].to_numpy(), "row": lines, "line": lines}
            spool.add({name: column[rows] for name, column in columns.items()})
            kept.update(np.unique(series[rows]).tolist())
            if is_odd.any():
                odd = pa.table([lines[is_odd], _causes(lake, table.filter(is_odd), believed)], schema=_SET_ASIDE)
                set_aside.write_table(odd)
                export.problems += [
                    tuple(row.values()) for row in odd[: PROBLEMS_SHOWN - len(export.problems)].to_pylist()
                ]
                export.bad_rows += len(odd)
            export.rows += len(table)
    export.delivered, sizes = Delivered([spool], tags := index.tags), spool.sizes()
    export.tags, export.days, export.readings = {tags[each] for each in kept}, set(sizes), sum(sizes.values())
    export.set_aside = listed if export.bad_rows else None
    return export


def _numbers(table: pa.Table, index: SeriesIndex) -> NDArray[np.int32]:
    tags, units = (table[name].combine_chunks().dictionary_encode() for name in ("tag", "unit"))
    names, spellings = tags.dictionary.to_pylist(), units.dictionary.to_pylist()
    pairs = tags.indices.to_numpy().astype(np.int64) * len(spellings) + units.indices.to_numpy()
    distinct, places = np.unique(pairs, return_inverse=True)
    found = [(names[each // len(spellings)], spellings[each % len(spellings)]) for each in distinct.tolist()]
    return index.numbers(found)[places]


def _causes(lake: Lake, rows: pa.Table, believed: Span) -> pa.Array:
    tags, first = rows["tag"].combine_chunks().dictionary_encode(), lake.site.calendar.day_of(believed.start)
    # The report shows these, and must not name a customer.
    names = ["a customer's meter" if lake.is_private(tag) else f'"{tag}"' for tag in tags.dictionary.to_pylist()]
    when = pc.if_else(pc.less(rows["time"], believed.start), f"before {first}", "in the future").combine_chunks()
    parts = "a live reading of ", pa.array(names).take(tags.indices), " is stamped ", when
    return pc.binary_join_element_wise(*parts, ". Check the logger's clock, or deliver it in an export.", "")


def has_tags(table: pa.Table, is_wanted: Callable[[str], bool]) -> pa.ChunkedArray:
    return pc.is_in(table["tag"], pa.array(filter(is_wanted, table["tag"].unique().to_pylist()), pa.string()))


def purge_live(lake: Lake, sha256: str, is_private: Callable[[str], bool]) -> None:
    path = lake.raw_file(sha256)
    if not any(pc.any(has_tags(table, is_private)).as_py() for table in _tables(path)):
        return
    with rewriting(lake, sha256) as draft:
        write_live((table.filter(pc.invert(has_tags(table, is_private))) for table in _tables(path)), draft)
