"""`waves dead-letters`."""

import logging
from typing import Annotated, Literal

import typer

from waves.cli.conventions import Limit, SiteFolder, print_records

log = logging.getLogger(__name__)

_COLUMNS = ("time", "offset", "key", "reason", "text")
_TEXT_IN_A_TABLE = 200


def dead_letters(
    site: SiteFolder,
    limit: Limit = 50,
    format: Annotated[Literal["table", "csv", "json"], typer.Option(help="A table cuts long texts.")] = "table",
    show_customers: Annotated[
        bool, typer.Option("--show-customers", help="Show messages that name a customer's meter.")
    ] = False,
) -> None:
    """List the latest messages that were refused, each with its reason."""
    import waves
    from streaming import dead_letters as topic
    from streaming.connections import Connections
    from streaming.customers import CustomerNames

    loaded = waves.load_site(site)
    masked = None if show_customers else CustomerNames(loaded)
    letters, earlier = topic.dead_letters(
        Connections.of(loaded), limit, _TEXT_IN_A_TABLE if format == "table" else None, masked
    )
    rows = [
        (
            loaded.calendar.local(each.refused_at).isoformat(timespec="seconds"),
            each.offset,
            each.key,
            each.reason,
            each.text,
        )
        for each in letters
    ]
    if rows or format != "table":
        print_records(_COLUMNS, rows, format)
    else:
        log.info("No message has been refused.")
    if earlier:
        log.info("%s came before these. Raise --limit to see them.", f"{earlier:,}")
