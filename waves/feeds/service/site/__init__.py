"""What the feeds are to a site: its alerts as a source, their context, and entries in its catalog.

Each part is loaded on first use, so that feeds with no site load nothing of the lake.
"""

from typing import TYPE_CHECKING

from waves.feeds.service.directory import CatalogSearch
from waves.site import Site

if TYPE_CHECKING:
    from waves.feeds.acquisition import Wrappers
    from waves.feeds.service.site.upkeep import Upkeep
    from waves.feeds.service.state import State


def sources_of(site: Site | None) -> "Wrappers":
    if not (site and site.has_network):
        return {}
    from waves.feeds.service.site.alerts import ALERTS, AlertSource

    return {ALERTS: AlertSource(site)}


def catalog_search(site: Site | None) -> CatalogSearch | None:
    if not (site and site.has_network):
        return None
    from waves.feeds.service.site.entries import SourceFinder

    return SourceFinder(site)


def upkeep_of(state: "State") -> "Upkeep | None":
    if not (state.site and state.site.has_network):
        return None
    from waves.feeds.service.site.upkeep import Upkeep

    return Upkeep(state, state.site)
