"""The command that polls, evaluates and delivers."""

import logging
from typing import Annotated

import typer

from waves.cli.conventions import print_ready
from waves.cli.feeds.options import OfSite, StateFolder, opened, script_at, tell
from waves.interrupts import stop_on_interrupt

log = logging.getLogger(__name__)


def run(
    script: Annotated[
        str | None,
        typer.Argument(metavar="SCRIPT", help="A file, - or statements in quotes. [default: what the state holds]"),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Poll every source, write every output, and stop.")] = False,
    state: StateFolder = None,
    site: OfSite = None,
) -> None:
    """Take in a RoSeS script, then poll, evaluate and deliver until Ctrl-C."""
    from waves.feeds.service import COMMAND

    given = script_at(script) if script else None
    with opened(state, site, may_be_new=bool(given) or not once, is_service=not once) as feeds:
        if given:
            tell(feeds.run_script(COMMAND, *given))
        if not feeds.subscriptions(COMMAND) and all(
            each.kind != "materialised" for each in feeds.publications(COMMAND)
        ):
            log.warning('No source is polled until there is a subscriber: SUBSCRIBE TO Name OUTPUT FILE "news.rss"')
        if once:
            raise typer.Exit(bool(feeds.run_once()))
        with stop_on_interrupt() as stop:
            feeds.run(stop, print_ready)


def context(state: StateFolder = None, site: OfSite = None) -> None:
    """Join the site's alerts with the feeds now, as the morning run does before its report."""
    with opened(state, site) as feeds:
        if not feeds.join_alerts():
            log.warning('No publication of the command, and no shared one, joins "waves:alerts" with other items.')
