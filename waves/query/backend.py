"""What a plan asks of an engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from waves.errors import WavesError
from waves.query.sql.dialects import Dialect, column_name

if TYPE_CHECKING:
    from waves.query.general.job import Job

Tables = Mapping[str, pa.Table | Path]
"""By the name that SQL has for each. A path is a Parquet file. The engine itself provides `readings`."""


class QueryFailed(WavesError):
    """One query cannot be evaluated, and the engine is fit to run the next."""


class Backend(Protocol):
    """Both methods raise QueryFailed where the query is at fault, and anything else where the engine is."""

    @property
    def dialect(self) -> Dialect: ...

    def run(self, sql: str, tables: Tables) -> pa.Table: ...

    def spread(self, job: "Job") -> pa.Table:
        """Evaluate each chunk of a job, in any order and place, and return all the rows."""


def for_sql(table: pa.Table) -> pa.Table:
    """Give a table the column names and types that the generated SQL expects. Spark has no unsigned integers."""
    types = {pa.uint64(): pa.decimal128(20, 0), pa.large_string(): pa.string()}
    columns = [
        column.cast(pa.int64() if pa.types.is_timestamp(column.type) else types.get(column.type, column.type))
        for column in table.columns
    ]
    return pa.table(columns, names=[column_name(name) for name in table.column_names])
