"""Opens the two embedded databases, DuckDB for columns and SQLite for records, and loads their SQL."""

import glob
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from waves.errors import NewerFormat, WavesError
from waves.resources import SQL

# DuckDB spills to disk past this, so the size of an export or of a range of days does not set a run's memory.
# A fleet adds to it, since its rules join every reading with a table of all its meters.
_MEMORY_BYTES, _BYTES_A_SENSOR = 10**9, 2000
BUSY_SECONDS = 600


@cache
def sql(name: str) -> str:
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


def open_duckdb(spill: Path, sensors: int = 0) -> duckdb.DuckDBPyConnection:
    limit = f"{_MEMORY_BYTES + sensors * _BYTES_A_SENSOR}B"
    connection = duckdb.connect(
        config={"memory_limit": limit, "temp_directory": str(spill), "autoinstall_known_extensions": False}
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


@contextmanager
def as_written(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Keep the left of each join streaming. The planner misjudges the readings' size, and would spill them to disk."""
    connection.execute("SET disabled_optimizers = 'common_subplan, join_order, build_side_probe_side'")
    try:
        yield
    finally:
        connection.execute("RESET disabled_optimizers")


def read_parquet(connection: duckdb.DuckDBPyConnection, files: Iterable[Path]) -> duckdb.DuckDBPyRelation:
    """DuckDB takes a path for a pattern, and a folder named `a=b` for a column. A site's folder is neither."""
    return connection.read_parquet([glob.escape(str(file)) for file in files], hive_partitioning=False)


def open_sqlite(path: Path, schema: str) -> sqlite3.Connection:
    """Open a database and bring it to the last version under `sql/migrations/<schema>/`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
    connection.row_factory = sqlite3.Row
    migrations = sorted((SQL / "migrations" / schema).glob("*.sql"))
    try:
        if _version(connection) > len(migrations):
            raise NewerFormat(path, _version(connection))
        if _version(connection) < len(migrations):
            with transaction(connection):
                for migration in migrations[_version(connection) :]:
                    # executescript would commit first, and so let a second process in.
                    for statement in migration.read_text(encoding="utf-8").split(";\n"):
                        connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(migrations)}")
    except sqlite3.DatabaseError as error:
        raise WavesError(f"{path} cannot be opened: {error}. Restore it from a backup.") from None
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
