"""Shows how one export is understood, without touching the site."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

from waves.database import open_duckdb, read_parquet, sql
from waves.errors import InputError
from waves.ingest.parse import Export, parse_export
from waves.lake.bindings import Bindings
from waves.site import Site
from waves.site.tags import match_tag
from waves.timeline import FIRST_DAY, LAST_DAY


@dataclass(frozen=True)
class Preview:
    export: Export
    unknown_tags: list[str]
    db: duckdb.DuckDBPyConnection
    """Its table `readings` has the columns that rules see."""


@contextmanager
def read_export(site: Site, path: Path) -> Iterator[Preview]:
    if not path.is_file():
        raise InputError("no such file.", path)
    with tempfile.TemporaryDirectory() as scratch, open_duckdb(Path(scratch, "spill")) as db:
        try:
            export = parse_export(path, site, db, Path(scratch))
        except InputError as error:
            raise error.within(path) from None
        series = [(number, *tag) for number, tag in enumerate(sorted(export.tags))]
        schema = pa.schema([("series", pa.int32()), ("tag", pa.string()), ("unit", pa.string())])
        db.register(
            "series", pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in series], schema)
        )
        read_parquet(db, export.files).create_view("delivered")
        db.execute(f"CREATE VIEW stored AS {sql('ingest/preview')}")

        numbers = {name: number for number, name in enumerate(site.settings.sensors)}
        query, parameters = Bindings.of(site, series, numbers).query(db, site.calendar.span(FIRST_DAY, LAST_DAY))
        db.execute(f"CREATE TEMP TABLE readings AS {query}", parameters)
        unknown = sorted({tag for tag, unit in export.tags if not match_tag(site, tag, unit)})
        yield Preview(export, unknown, db)
