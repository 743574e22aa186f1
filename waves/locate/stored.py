"""The last answer that a run found, for those who cannot wait for a search."""

import json
from contextlib import suppress

from waves.digests import digest
from waves.locate.location import Location
from waves.results import Alert
from waves.site import Site


def file_name(alert: Alert) -> str:
    return f"{digest(alert.subject, alert.detected_at)}.json"


def stored_location(site: Site, alert: Alert) -> Location | None:
    for model in (site.var / "location").glob("*/"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return Location.from_json(json.loads((model / file_name(alert)).read_bytes())["location"])
    return None
