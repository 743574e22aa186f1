"""The wrapper for a SQL query. It only reads, and is bounded in rows, size and time."""

import re
import sqlite3
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from waves.feeds.formats.document import Document, FormatError
from waves.feeds.formats.options import Options, check_options
from waves.feeds.formats.reading import located
from waves.feeds.formats.records import Record, entries_of

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

MOST_ROWS = 10_000
MOST_CHARACTERS = 20_000_000
MOST_SECONDS = 30.0

_SETTINGS = {
    "postgresql": ("SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = {milliseconds}"),
    "mysql": ("START TRANSACTION READ ONLY",),
    "mariadb": ("START TRANSACTION READ ONLY",),
    "oracle": ("SET TRANSACTION READ ONLY",),
}


def read_sql(address: str, options: Options) -> Document:
    """`address` is a SQLAlchemy URL."""
    check_options("sql", options)
    rows: Future[list[Record]] = Future()

    def ask() -> None:
        try:
            rows.set_result(_rows(address, dict(options)["query"]))
        except Exception as error:
            rows.set_exception(error)

    # No driver bounds the wait for a server that has stopped answering.
    threading.Thread(target=ask, name="sql source", daemon=True).start()
    with located(re.sub(r"(?<=://).*@", "", address).partition("?")[0]):
        try:
            return Document(entries=entries_of(rows.result(MOST_SECONDS), options, _column, base=None))
        except TimeoutError:
            raise FormatError(f"gave no answer in {MOST_SECONDS:g} s. Check the server, or narrow the query.") from None


def _rows(address: str, query: str) -> list[Record]:
    # A quarter of a second, which other sources need not pay.
    from sqlalchemy import NullPool, create_engine, exc, make_url

    try:
        engine = create_engine(_for_reading(make_url(address)), poolclass=NullPool)
    except (exc.ArgumentError, ValueError):
        raise FormatError("is not a database's URL. Write sqlite:///works.db or postgresql://user@host/name.") from None
    except ImportError as error:
        raise FormatError(f"needs the driver {error.name}. Install it, or name another after a + in the URL.") from None
    try:
        # It is never committed.
        with engine.connect() as connection:
            _restrict(connection)
            return _fetch(connection, query)
    except exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise FormatError(f"the database answers: {cause}. Check the address and the query.") from None


def _for_reading(url: "URL") -> "URL":
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg2")
    if url.get_backend_name() != "sqlite":
        return url
    if not (path := Path(url.database or "").absolute()).is_file():
        raise FormatError(f"there is no file {path}. Write sqlite:///relative.db or sqlite:////absolute.db.")
    return url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})


def _restrict(connection: "Connection") -> None:
    """The database gives up a second after the caller has, so that no query is left running."""
    seconds = MOST_SECONDS + 1
    for setting in _SETTINGS.get(connection.dialect.name, ()):
        connection.exec_driver_sql(setting.format(milliseconds=round(seconds * 1000)))
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        deadline = time.monotonic() + seconds
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_CHARACTERS)


def _fetch(connection: "Connection", query: str) -> list[Record]:
    rows: list[Record] = []
    size = 0
    streaming = connection.execution_options(stream_results=True, no_parameters=True)
    with streaming.exec_driver_sql(query) as result:
        for row in result.mappings():
            rows.append({name.lower(): value for name, value in row.items()})
            size += sum(len(value) for value in row.values() if isinstance(value, str | bytes | memoryview))
            if len(rows) > MOST_ROWS or size > MOST_CHARACTERS:
                limit = f"{MOST_ROWS:,} rows or {MOST_CHARACTERS // 10**6} MB"
                raise FormatError(f"the query gives more than {limit}. Keep the latest, with ORDER BY and LIMIT.")
    return rows


def _column(row: Record, name: str) -> list[object]:
    if (key := name.strip().lower()) not in row:
        raise FormatError(f'the query has no column "{name}". Use one of: {", ".join(row)}.')
    return [row[key]]
