"""How a site's feeds stand, read from their database as it lies."""

from pathlib import Path

from pydantic import BaseModel, Field

from waves.care.stores import rows_of
from waves.files import is_locked
from waves.site import Site

_COUNTS = """SELECT (SELECT count(*) FROM definitions), (SELECT count(*) FROM subscriptions), count(*),
                    count(*) FILTER (WHERE failures) FROM polled_sources"""


class FeedsStatus(BaseModel):
    running: bool
    subscriptions: int
    sources: int = Field(description="Those that have been polled.")
    failing: int = Field(description="Those whose last poll failed.")


def feeds_database(site: Site) -> Path:
    return site.feeds_state / "feeds.sqlite"


def feeds_status(site: Site) -> FeedsStatus | None:
    """None if the site has no feeds."""
    definitions, subscriptions, sources, failing = next(iter(rows_of(feeds_database(site), _COUNTS)), (0, 0, 0, 0))
    if not definitions:
        return None
    running = is_locked(site.feeds_state / "runner.lock")
    return FeedsStatus(running=running, subscriptions=subscriptions, sources=sources, failing=failing)


def failing_sources(site: Site) -> list[tuple[str, int, str]]:
    """Each one's address with no password, its failures in a row, and the last. The worst come first."""
    query = "SELECT address, failures, error FROM polled_sources WHERE failures ORDER BY failures DESC, address"
    return [(address, failures, error) for address, failures, error in rows_of(feeds_database(site), query)]
