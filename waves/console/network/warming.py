"""Reads the files that pages rely on before the first visitor asks, since a city's take a second or two."""

from waves.console.maps import plan_of
from waves.console.network.balance import ledger_of
from waves.console.network.roster import roster_of
from waves.console.outlines import outlines_of
from waves.site import Site


def warm(site: Site) -> None:
    for read in (roster_of, outlines_of, plan_of, ledger_of):
        read(site)
