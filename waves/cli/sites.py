"""Commands that help to set a site up."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder, print_csv
from waves.cli.rules import checked_graph
from waves.errors import InputError
from waves.resources import DAGS

log = logging.getLogger(__name__)

_IN_ORDER = "SELECT * REPLACE (url_decode(sensor) AS sensor) FROM readings ORDER BY time, sensor"


def check(site: SiteFolder) -> None:
    """Validate a site's settings and rules."""
    from waves.engines import load_engine

    graph = checked_graph(site)
    loaded = graph.site
    sensors, sectors = loaded.settings.sensors, loaded.settings.sectors
    load_engine(loaded.settings.schedule.engine)
    if not loaded.inbox.is_dir():
        log.warning("%s does not exist. Create it, and put the exports there.", loaded.inbox)
    print(f"{loaded.name} is valid. Sensors: {len(sensors)}. Sectors: {len(sectors)}. Rules: {', '.join(graph.rules)}.")


def read(site: SiteFolder, file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV or XLSX export.")]) -> None:
    """Print one export as it is understood, as CSV. Nothing is stored."""
    from waves.ingest import read_export
    from waves.site import load_site
    from waves.site.model import did_you_mean
    from waves.site.units import STORED_UNITS

    loaded = load_site(site)
    with read_export(loaded, file) as preview:
        for line, cause in preview.export.problems:
            log.warning("Set aside %s", InputError(cause, file, line))
        if more := preview.export.bad_rows - len(preview.export.problems):
            log.warning("Further rows set aside: %d", more)
        if not preview.export.readings:
            log.warning("%s holds no readings.", file)
        for tag in preview.unknown_tags[:20]:
            log.warning('%s: "%s" is not in site.toml.%s', file, tag, did_you_mean(tag, loaded.settings.sensors))
        rows = (
            (
                row["sensor"],
                loaded.calendar.local(row["time"]),
                float(f"{row['value']:.14g}"),
                STORED_UNITS[row["measures"]],
                row["quality"],
            )
            for batch in preview.db.sql(_IN_ORDER).to_arrow_reader()
            for row in batch.to_pylist()
        )
        print_csv(("sensor", "time", "value", "unit", "quality"), rows)


def dags() -> None:
    """Print the folder of the Airflow DAG."""
    print(DAGS)
