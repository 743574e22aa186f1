"""One export's readings as plain rows, for people and other programs."""

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from waves.ingest.preview import Preview
from waves.site.units import STORED_UNITS

_ROWS_AT_ONCE = 2**16
_CLEANED = """
    CREATE TEMP VIEW cleaned_file AS
    SELECT dials.* REPLACE (coalesce(dials.reason, volumes.reason) AS reason,
                            if(volumes.reason IS NULL, dials.quality, 'suspect') AS quality)
    FROM dials LEFT JOIN readings volumes USING (sensor, time)
    UNION ALL BY NAME
    FROM readings WHERE reason IS DISTINCT FROM 'held' AND (sensor, time) NOT IN (SELECT (sensor, time) FROM dials)"""


def plain_readings(preview: Preview, table: str = "readings", extra: Sequence[str] = ()) -> pa.RecordBatchReader:
    """The columns sensor, time, value, unit and quality, in time order.

    `table` is one of `preview.db` with the columns of `readings`, and `extra` has further SQL expressions on it.
    """
    units = " ".join(f"WHEN '{measure}' THEN '{unit}'" for measure, unit in STORED_UNITS.items())
    columns = (
        "url_decode(sensor) AS sensor",
        "make_timestamp(time)::TIMESTAMPTZ AS time",
        f"{rounded('value')} AS value",
        f"CASE measures {units} END AS unit",
        "quality::VARCHAR AS quality",
        *extra,
    )
    return preview.db.sql(f"SELECT {', '.join(columns)} FROM {table} ORDER BY 2, 1").to_arrow_reader(_ROWS_AT_ONCE)


def cleaned_readings(preview: Preview) -> pa.RecordBatchReader:
    """With what each value was, and why it changed. They are also left in the view `cleaned_file`."""
    preview.db.execute(_CLEANED)
    return plain_readings(preview, "cleaned_file", [f"{rounded('raw')} AS raw", "reason"])


def tidied(preview: Preview, tables: Iterator[pa.Table]) -> pa.RecordBatchReader:
    """One table or more, as one stream whose numbers are rounded."""

    def tidy(rows: pa.Table) -> pa.Table:
        numbers = [f'"{field.name}"' for field in rows.schema if field.type == pa.float64()]
        replaced = ", ".join(f"{rounded(name)} AS {name}" for name in numbers)
        return preview.db.from_arrow(rows).select(f"* REPLACE ({replaced})").to_arrow_table()

    head = tidy(next(tables))
    batches = (batch for rows in chain([head], map(tidy, tables)) for batch in rows.to_batches())
    return pa.RecordBatchReader.from_batches(head.schema, batches)


def rounded(expression: str) -> str:
    """SQL for a value without the last digits, which a change of unit fills with noise."""
    return f"printf('%.14g', {expression})::DOUBLE"
