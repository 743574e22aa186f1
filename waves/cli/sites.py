"""Commands that help to set a site up."""

import logging

from waves.cli.conventions import SiteFolder
from waves.cli.rules import checked_graph
from waves.resources import DAGS

log = logging.getLogger(__name__)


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


def dags() -> None:
    """Print the folder of the Airflow DAG."""
    print(DAGS)
