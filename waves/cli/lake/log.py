"""`waves lake log`."""

import logging
from dataclasses import asdict, fields
from typing import Annotated

import typer

from waves.cli.conventions import Day, LastDay, Limit, SiteFolder, TableOrJson, parse_days, print_json, print_table
from waves.errors import InputError

_log = logging.getLogger(__name__)


def log(
    site: SiteFolder,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="One object. [default: all]")] = None,
    author: Annotated[str | None, typer.Option(metavar="WHO", help="Only this person's, or this program's.")] = None,
    action: Annotated[str | None, typer.Option(metavar="WHAT", help="Such as create, update, read or purge.")] = None,
    day: Day = None,
    to: LastDay = None,
    before: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Go on from this event.")] = None,
    limit: Limit = 50,
    most_read: Annotated[bool, typer.Option("--most-read", help="Rank the objects by their reads instead.")] = False,
    format: TableOrJson = "table",
) -> None:
    """Tell who created, read or changed what, and when, the last first."""
    from waves.catalog import usage
    from waves.lineage import catalogued
    from waves.site import load_site

    if to and not day:
        raise InputError("--to ends a range. Give its first day with --day.")
    days = parse_days(day, to) if day else None
    if most_read and (action or before):
        raise InputError("--most-read counts reads, in one page. Remove --action and --before.")
    loaded = load_site(site)
    span = loaded.calendar.span(*days) if days else None
    start, end = (span.start, span.end) if span else (None, None)
    with catalogued(loaded) as catalog:
        about = None if name is None else catalog.resolve(name)[0]
        if most_read:
            ranked = usage.most_read(catalog, about, author=author, since=start, until=end, limit=limit)
            header, rows = [each.name for each in fields(usage.Readership)], [*map(asdict, ranked)]
        else:
            page = usage.events(
                catalog, about, author=author, action=action, since=start, until=end, before=before, limit=limit
            )
            header, rows = ["id", "at", "author", "action", "reference", "detail"], [*map(asdict, page.events)]
            if page.older:
                _log.info("There are older events. Add --before %s for them.", page.older)
            if action and not rows and action not in (known := usage.actions(catalog)):
                _log.info("The log has no such action. It has: %s.", ", ".join(known) or "none")
    for row in rows:
        for key in row.keys() & {"at", "last_read_at"}:
            row[key] = loaded.calendar.local(row[key]).isoformat(timespec="seconds")
    if format == "json":
        print_json(rows)
    else:
        print_table(header, ([row[key] for key in header] for row in rows))
