"""Shows how one export is understood, without touching the site."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from waves.database import open_duckdb, sql
from waves.errors import InputError
from waves.ingest.parse import Export, parse_export
from waves.ingest.raw import name_in
from waves.lake.bindings import Bindings
from waves.lake.cleaning import Cleaner
from waves.lake.merge import latest
from waves.lake.shelves import SCHEMA, stored_table
from waves.lake.spool import slices
from waves.lake.store import numbers_without_lake
from waves.site import Site
from waves.site.tags import match_tag
from waves.timeline import FIRST_DAY


@dataclass(frozen=True)
class Preview:
    export: Export
    unknown_tags: list[str]
    db: duckdb.DuckDBPyConnection
    """Its table `readings` has the columns that rules see, and `raw` and `reason`, which say what cleaning did.

    If they are cleaned, `dials` has the same columns for the indexes themselves.
    """


@contextmanager
def read_export(site: Site, path: Path, cleaned: bool = False, name: str | None = None) -> Iterator[Preview]:
    """`name` is the one that the file came under, if it is no longer there."""
    if not path.is_file():
        raise InputError("no such file.", path)
    with tempfile.TemporaryDirectory() as folder, open_duckdb((scratch := Path(folder)) / "spill") as db:
        try:
            export = parse_export(path, name or name_in(site, path), site, db, scratch)
        except InputError as error:
            raise error.within(path) from None
        expose_export(db, export, site)
        db.execute("CREATE TEMP VIEW stored AS FROM delivered")
        series = [(number, *tag) for number, tag in enumerate(export.delivered.series) if tag in export.tags]
        bindings = Bindings.of(site, series, numbers_without_lake(site))
        sizes = export.delivered.sizes()
        span = site.calendar.span(min(sizes, default=FIRST_DAY), max(sizes, default=FIRST_DAY))
        cleaner = Cleaner(db, bindings, site.calendar, sizes, lambda _: None, scratch, hindsight=True)
        query, parameters = cleaner.query(span) if cleaned else bindings.as_read(db, span)
        db.execute(f"CREATE TEMP TABLE readings AS {query}", parameters)
        if cleaned:
            query, parameters = bindings.measured(db, span, hindsight=True)
            dials = f"WITH measured AS ({query}) FROM ({sql('cleaning/dials')})"
            query, parameters = bindings.observed(db, (dials, parameters), span)
            db.execute(f"CREATE TEMP TABLE dials AS {query}", parameters)
        unknown = sorted({tag for tag, unit in export.tags if not match_tag(site, tag, unit)})
        yield Preview(export, unknown, db)


def expose_export(db: duckdb.DuckDBPyConnection, export: Export, site: Site) -> None:
    """Make the table `delivered`: the readings as the lake would store them, under the export's own series."""
    incoming = [(0, export.delivered, np.arange(len(export.delivered.series), dtype=np.int32))]
    parts = ((day, latest(incoming, day, span)) for day, span in slices(export.delivered.sizes(), site.calendar))
    tables = (stored_table(readings, day).cast(SCHEMA) for day, readings in parts if readings)
    db.register(
        "batches", pa.RecordBatchReader.from_batches(SCHEMA, (each for table in tables for each in table.to_batches()))
    )
    db.execute("CREATE OR REPLACE TEMP TABLE delivered AS FROM batches")
