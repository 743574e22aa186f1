"""`waves lake log`."""

import json
import logging
from dataclasses import asdict, fields
from typing import Annotated, Literal

import typer

from waves.cli.conventions import SiteFolder, parse_day, print_table
from waves.errors import InputError

_log = logging.getLogger(__name__)


def log(
    site: SiteFolder,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One object. [default: all]")] = None,
    author: Annotated[str | None, typer.Option(metavar="WHO")] = None,
    action: Annotated[str | None, typer.Option(metavar="WHAT", help="Such as create, update, read or purge.")] = None,
    since: Annotated[str | None, typer.Option("--from", metavar="YYYY-MM-DD", help="The first local day.")] = None,
    to: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last local day.")] = None,
    before: Annotated[int | None, typer.Option(metavar="ID", min=1, help="Go on from this event.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=100_000)] = 50,
    most_read: Annotated[bool, typer.Option("--most-read", help="Rank the objects by their reads instead.")] = False,
    format: Literal["table", "json"] = "table",
) -> None:
    """Tell who created, read or changed what, and when, the last first."""
    from waves.catalog import usage
    from waves.lineage import catalogued
    from waves.site import load_site
    from waves.timeline import check_days

    first, last = parse_day(since, "--from"), parse_day(to, "--to")
    for day in filter(None, (first, last)):
        check_days(day, day)
    if first and last and last < first:
        raise InputError(f"the period ends on {last}, before it begins on {first}. Swap --from and --to.")
    if most_read and (action or before):
        raise InputError("--most-read counts reads, in one page. Remove --action and --before.")
    loaded = load_site(site)
    start = loaded.calendar.span(first).start if first else None
    end = loaded.calendar.span(last).end if last else None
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
        print(json.dumps(rows))
    else:
        print_table(header, ([row[key] for key in header] for row in rows))
