"""The hours and the readings of one sector or sensor. They come from the lake, and cost in proportion to the period."""

import pyarrow as pa
import pyarrow.compute as pc

from waves.detect import LossDetector
from waves.filters.watches import evidence_table
from waves.lake import Days, Lake, Readings
from waves.lake.store import read_lake_with
from waves.rdf.identifiers import Identifiers
from waves.results import END, conform
from waves.rollup.filling import HOUR_COLUMNS, SENSOR_HOURS
from waves.site import Site
from waves.timeline import HOUR, TIMESTAMP, Span

_INFLOWS = pa.schema([(END, TIMESTAMP), ("measured_m3h", pa.float64()), ("expected_m3h", pa.float64())])


def sector_hours(site: Site, name: str, span: Span) -> pa.Table:
    """Its net inflow, and what the detector of losses expected."""
    rows = _hours(site, evidence_table(LossDetector.name), _INFLOWS, span, ("sector", "=", name))
    return rows.rename_columns(["time", "inflow_m3h", "expected_m3h"])


def sensor_hours(site: Site, name: str, span: Span) -> pa.Table:
    """With the columns of a day in the rollup, but for its coverage."""
    iri = Identifiers(site.name).node("sensor", name).value
    rows = _hours(site, SENSOR_HOURS, HOUR_COLUMNS, span, ("sensor", "=", iri))
    counts = {column: rows[column].cast(pa.int64()) for column in ("usable", "suspect")}
    extremes = {each: pc.if_else(pc.equal(rows["suspect"], 0), rows[each], rows["mean"]) for each in ("low", "high")}
    return pa.table({"time": rows["time"], **counts, "mean": rows["mean"], **extremes})


def sensor_readings(site: Site, name: str, span: Span) -> pa.Table:
    """As cleaning leaves them. `reason` says why one is suspect or filled."""

    def read(lake: Lake) -> pa.Table:
        readings = Readings(lake)
        # Cleaning the other sensors would be most of the work.
        readings.bindings = readings.bindings.only([n for n, each in enumerate(site.sensors) if each.id == name])
        query, parameters = readings.cleaned(span)
        columns = "make_timestamptz(time) AS time, value, quality, reason"
        return lake.db.sql(f"SELECT {columns} FROM ({query}) ORDER BY time", params=parameters).to_arrow_table()

    return read_lake_with(site, read)


def _hours(site: Site, table: str, schema: pa.Schema, span: Span, subject: tuple[str, str, str]) -> pa.Table:
    """`time` begins the hour."""
    parts = read_lake_with(site, lambda lake: Days(lake).results(table, span, [subject]))
    rows = pa.concat_tables([schema.empty_table(), *(conform(part, schema) for part in parts)]).sort_by(END)
    return rows.set_column(0, "time", pc.subtract(rows[END], pa.scalar(HOUR, pa.duration("us"))))
