"""Commands on planned work."""

import logging
from typing import Annotated

import typer

from waves.cli.conventions import ListFormat, Note, SiteFolder, print_records

log = logging.getLogger(__name__)
app = typer.Typer(help="Planned work, such as a hydrant flush, which explains its alerts.", no_args_is_help=True)

_COLUMNS = ("id", "sectors", "from", "until", "flow_m3h", "explains", "author", "entered_at", "removed_by", "note")


@app.command()
def add(
    site: SiteFolder,
    sectors: Annotated[list[str], typer.Option("--sector", metavar="NAME", help="Where it is done. Can be repeated.")],
    since: Annotated[
        str, typer.Option("--from", metavar="WHEN", help='"2024-01-15 09:00" in the site\'s zone, or a day.')
    ],
    until: Annotated[str, typer.Option(metavar="WHEN", help="Likewise, or an hour alone. A day counts whole.")],
    note: Note = None,
    flow: Annotated[float | None, typer.Option(metavar="M3H", help="The flow that it will draw, in m3/h.")] = None,
) -> None:
    """Enter work, before or after the fact, and print its id."""
    from waves.language import Language
    from waves.serving.alerts import list_cases
    from waves.serving.work import add_work
    from waves.site import load_site

    loaded = load_site(site)
    before = {case.id: case.ruling for case in list_cases(loaded)}
    work, say = add_work(loaded, sectors, since, until, note, flow), Language("en", loaded.calendar)
    log.info(
        "Work in %s from %s until %s", ", ".join(work.sectors), say.iso(work.period.start), say.iso(work.period.end)
    )
    for case in list_cases(loaded):
        if case.ruling.why and case.ruling != before.get(case.id):
            log.info("%s: %s", case.id, say.evidence(case.ruling.why))
    print(work.id)


@app.command("list")
def list_(
    site: SiteFolder,
    removed: Annotated[bool, typer.Option("--all", help="With the work that was removed.")] = False,
    format: ListFormat = "table",
) -> None:
    """List the work, earliest first, with the alerts that each explains."""
    from waves.serving.alerts import list_cases
    from waves.serving.work import list_work
    from waves.site import load_site

    loaded = load_site(site)
    local, explained = loaded.calendar.local, [case for case in list_cases(loaded) if case.ruling.explained_by]
    rows = [
        (
            *(work.id, ", ".join(work.sectors), local(work.period.start), local(work.period.end), work.flow_m3h),
            " ".join(case.id for case in explained if case.ruling.explained_by == work.id) or None,
            *(work.author, local(work.set_at).replace(microsecond=0), work.removed_by, work.note),
        )
        for work in list_work(loaded)
        if removed or not work.removed_by
    ]
    print_records(_COLUMNS, rows, format, only_used=True)


@app.command()
def remove(site: SiteFolder, id: Annotated[str, typer.Argument(metavar="ID", help="Such as W-1.")]) -> None:
    """Take work back. It stays in the journal, and explains nothing."""
    from waves.serving.work import remove_work
    from waves.site import load_site

    print(f"{remove_work(load_site(site), id).id} is removed")
