"""Where a site's Airflow is, and how it fares."""

import re
from typing import Literal, NamedTuple
from urllib.parse import quote, urlsplit

import httpx

from waves.care.airflow_home import Home
from waves.site import Site

_PARTS = {"metadatabase": "database", "scheduler": "scheduler", "dag_processor": "DAG processor"}


class Health(NamedTuple):
    state: Literal["stopped", "unreachable", "unhealthy", "healthy"]
    """`stopped`: no `waves up` runs Airflow for this site. `unreachable`: its address does not answer as Airflow."""
    url: str | None = None
    failing: tuple[str, ...] = ()
    """Of `database`, `scheduler` and `DAG processor`."""


def dag_id(site: Site) -> str:
    # Airflow refuses two dots in a row.
    return "waves_" + re.sub(r"[^\w.-]+|\.{2,}", "_", site.name.lower())


def airflow_url(site: Site) -> str | None:
    """The user's own Airflow, or the one that `waves up` runs for the site now. It asks no server."""
    if own := site.settings.airflow.url:
        return own
    home = Home.of(site)
    return home.url if any(member.folder == str(site.folder) for member in home.members()) else None


def dag_url(site: Site) -> str | None:
    """The page of the site's DAG. Cheap enough for each view of a page."""
    url = airflow_url(site)
    return url and f"{url}/dags/{quote(dag_id(site))}"


def health(site: Site, timeout_s: float = 3) -> Health:
    url = airflow_url(site)
    return health_at(url, timeout_s) if url else Health("stopped")


def health_at(url: str, timeout_s: float = 3) -> Health:
    is_local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    try:
        said = httpx.get(f"{url}/api/v2/monitor/health", timeout=timeout_s, trust_env=not is_local).json()
        failing = tuple(name for part, name in _PARTS.items() if said[part]["status"] != "healthy")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        return Health("unreachable", url)
    return Health("unhealthy" if failing else "healthy", url, failing)
