"""What a plan asks of an engine."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from waves.errors import WavesError
from waves.query.sql.dialects import Dialect, column_name
from waves.timeline import SECOND, spell_duration

if TYPE_CHECKING:
    from waves.query.general.job import Job

Tables = Mapping[str, pa.Table | Path]
"""By the name that SQL has for each. A path is a Parquet file. The engine itself provides `readings`."""


class QueryFailed(WavesError):
    """One query cannot be evaluated, and the engine is fit to run the next."""


class TooSlow(QueryFailed):
    pass


class Backend(Protocol):
    """Both methods raise QueryFailed where the query is at fault, and anything else where the engine is."""

    @property
    def dialect(self) -> Dialect: ...

    def run(self, sql: str, tables: Tables) -> pa.Table: ...

    def spread(self, job: "Job") -> pa.Table:
        """Evaluate each chunk of a job, in any order and place, and return all the rows."""

    def within(self, length: int) -> AbstractContextManager[None]:
        """Stop the block's work, and raise TooSlow, once it has taken this many microseconds."""


@contextmanager
def stopping(length: int, stop: Callable[[], object]) -> Iterator[None]:
    """For `Backend.within`. Another thread calls `stop` again and again, since it may fall between two calls."""
    ended, expired = Event(), Event()

    def watch() -> None:
        wait = length / SECOND
        while not ended.wait(wait):
            expired.set()
            stop()
            wait = 0.2

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        if not expired.is_set():
            raise
        remedy = "Check its joins, or raise rule_timeout under [schedule]."
        raise TooSlow(f"it was stopped after {spell_duration(length)}. {remedy}") from None
    finally:
        ended.set()
        watcher.join()


def for_sql(table: pa.Table) -> pa.Table:
    """Give a table the column names and types that the generated SQL expects. Spark has no unsigned integers."""
    types = {pa.uint64(): pa.decimal128(20, 0), pa.large_string(): pa.string()}
    columns = [
        column.cast(pa.int64() if pa.types.is_timestamp(column.type) else types.get(column.type, column.type))
        for column in table.columns
    ]
    return pa.table(columns, names=[column_name(name) for name in table.column_names])
