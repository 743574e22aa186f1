"""A catalogued export's readings, as `waves read`, `clean`, `sample` and `convert` give them under today's settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from waves.adapter import write_observations, write_table
from waves.catalog.model import Node
from waves.catalog.preview import Preview, SensorSummary
from waves.catalog.retrieval import readable_path
from waves.catalog.store import Catalog
from waves.confinement import scratch_folder
from waves.database import open_duckdb, read_parquet
from waves.engines.duckdb import DuckDBBackend
from waves.errors import InputError
from waves.forms import Form
from waves.ingest import preview as ingest
from waves.ingest.listing import cleaned_readings, plain_readings, rounded, tidied
from waves.lake.spool import QUALITIES
from waves.lake.store import numbers_without_lake
from waves.site.units import STORED_UNITS
from waves.summaries import Reservoir, exports
from waves.timeline import DAY, moment

SAMPLED_A_DAY = 24
_MOST_SENSORS = 200


@contextmanager
def opened(catalog: Catalog, version: Node, cleaned: bool = False) -> Iterator[ingest.Preview]:
    site, path = catalog.site, readable_path(catalog, version)
    is_live = version.properties.get("is_live")
    if version.purged_at or is_live:
        # It is in a plain form of WAVES's own, which [[sources]] does not describe.
        site = replace(site, settings=site.settings.model_copy(update={"sources": ()}))
    try:
        with scratch_folder() as scratch:
            path = _as_export(path, scratch / "live") if is_live else path
            with ingest.read_export(site, path, cleaned, catalog.object(version.object).name) as export:
                yield export
    except InputError as error:
        raise error.within(catalog.reference(version)) from None


def _as_export(live: Path, export: Path) -> Path:
    """The archive keeps times and qualities as numbers."""
    with open_duckdb(export.with_name("spill")) as db:
        time, quality = "make_timestamp(time)::TIMESTAMPTZ AS time", f"{list(QUALITIES)}[quality + 1] AS quality"
        read_parquet(db, [live]).select(f"tag AS sensor, {time}, value, unit, {quality}").write_parquet(str(export))
    return export


def write_readings(catalog: Catalog, version: Node, output: BinaryIO) -> None:
    with opened(catalog, version) as export:
        write_table(plain_readings(export), Form(), output, catalog.site.calendar.zone)


def write_cleaned(catalog: Catalog, version: Node, output: BinaryIO) -> None:
    with opened(catalog, version, cleaned=True) as export:
        write_table(cleaned_readings(export), Form(), output, catalog.site.calendar.zone)


def write_sampled(catalog: Catalog, version: Node, output: BinaryIO) -> None:
    with opened(catalog, version, cleaned=True) as export:
        tables = exports.sample(catalog.site, DuckDBBackend(export.db), Reservoir(SAMPLED_A_DAY, DAY, 0))
        write_table(tidied(export, tables), Form(), output, catalog.site.calendar.zone)


def write_rdf(catalog: Catalog, version: Node, output: BinaryIO) -> None:
    site, delivery = catalog.site, f"sha256-{(version.sha256 or '')[:16]}"
    with opened(catalog, version) as export:
        write_observations(export.db, site, numbers_without_lake(site), delivery, "turtle", output)


WRITERS = {"readings": write_readings, "cleaned": write_cleaned, "sampled": write_sampled, "rdf": write_rdf}


def preview(catalog: Catalog, version: Node) -> Preview:
    """Customers' meters and unknown tags, which may be customers' too, are only counted."""
    with opened(catalog, version) as export:
        query = f"""
            SELECT url_decode(sensor), arg_max(measures::VARCHAR, time), count(*), min(time), max(time),
                   {rounded("min(value)")}, {rounded("max(value)")}, printf('%.6g', avg(value))::DOUBLE
            FROM readings GROUP BY sensor ORDER BY 1"""
        rows, unknown = export.db.sql(query).fetchall(), len(export.unknown_tags)
    public = [row for row in rows if not catalog.site.is_customer(row[0])]
    counts = {"customer_meters": len(rows) - len(public), "unknown_tags": unknown}
    counts["further_sensors"] = len(public[_MOST_SENSORS:])
    series = []
    for sensor, measures, count, start, end, *figures in public[:_MOST_SENSORS]:
        times = (moment(at).astimezone(catalog.site.calendar.zone).isoformat() for at in (start, end))
        values = sensor, STORED_UNITS[measures], count, *times, *figures
        series.append(SensorSummary.model_validate(dict(zip(SensorSummary.model_fields, values, strict=True))))
    return Preview(facts={key: count for key, count in counts.items() if count}, series=series)
