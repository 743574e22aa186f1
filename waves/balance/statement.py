"""The balances of a site's sectors, and its own, period by period."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Literal

from waves.balance.accounts import Accounts
from waves.balance.figures import Figure, Range
from waves.balance.indicators import lines_of
from waves.balance.ledger import Entry, ledger_path, read_ledger
from waves.balance.measured import Measured, measure
from waves.errors import InputError
from waves.filters import build_graph
from waves.lake import Lake, open_lake
from waves.replay.backlog import first_stale_day
from waves.serving.changes import undone_changes
from waves.site import Site
from waves.text import did_you_mean

log = logging.getLogger(__name__)

By = Literal["day", "week", "month", "quarter", "year"]
MAX_BALANCES = 20_000


@dataclass(frozen=True)
class Balance:
    sector: str | None
    """None for the whole site."""
    first: date
    last: date
    figures: Mapping[str, Figure]


def water_balance(
    site: Site,
    first: date,
    last: date,
    by: By | None = None,
    sectors: Sequence[str] = (),
    ledger: Path | None = None,
    least_coverage: float = 0.9,
) -> list[Balance]:
    """The site's comes first in each period, unless only some sectors are asked for."""
    days, known = Range(site.calendar, first, last), site.settings.sectors
    for name in (each for each in sectors if each not in known):
        raise InputError(f'there is no sector "{name}".{did_you_mean(name, known) or " site.toml lists them."}')
    chosen = [each for each in site.sectors if (not sectors or each.id in sectors) and each.period & days.span]
    if not chosen:
        raise InputError(f"no such sector exists from {first} to {last}. Check the dates, and [sectors] in site.toml.")
    if len(periods_of(days, by)) * len({each.id for each in chosen}) > MAX_BALANCES:
        raise InputError(f"that is more than {MAX_BALANCES:,} balances. Use longer periods, fewer days, or --sector.")
    if not site.manifest_file.exists():
        raise InputError(f"no day has been run. Use: waves run {site.folder} --day {first} --to {last} --engine duckdb")
    if (ledger := ledger or ledger_path(site)) is None:
        log.warning("There is no ledger. Put the volumes that no sensor measures in %s", site.folder / "balance.csv")
    entries = read_ledger(site, ledger) if ledger else []
    with open_lake(site) as lake:
        _warn_if_stale(lake, last)
        measured = measure(lake, days, chosen)
    return balances_of(site, days, by, sectors, measured, entries, least_coverage)


def balances_of(
    site: Site,
    days: Range,
    by: By | None,
    only: Sequence[str],
    measured: Measured,
    ledger: Sequence[Entry],
    least: float,
) -> list[Balance]:
    balances = []
    for period in periods_of(days, by):
        accounts = Accounts(site, days, period, measured, ledger, least)
        sectors = {name: accounts.of_sector(name) for name in accounts.sectors if not only or name in only}
        if sectors and not only:
            balances.append(
                Balance(None, *period, lines_of(accounts.of_site(sectors), accounts.served(*sectors).sum()))
            )
        balances += (
            Balance(name, *period, lines_of(parts, accounts.served(name).sum())) for name, parts in sectors.items()
        )
    return balances


def periods_of(days: Range, by: By | None) -> list[tuple[date, date]]:
    def period(day: date) -> object:
        keys = {"day": day, "week": day.isocalendar()[:2], "month": day.month, "quarter": (day.month - 1) // 3}
        return by and keys.get(by, day.year)

    return [(run[0], run[-1]) for run in (list(group) for _, group in groupby(days.days, period))]


def _warn_if_stale(lake: Lake, last: date) -> None:
    if stale := first_stale_day(lake, build_graph(lake.site, lake.knowledge, undone_changes(lake.site)), last):
        log.warning("The days from %s have not been run on today's readings and settings. Use waves run first", stale)
