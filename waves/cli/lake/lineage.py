"""Commands that trace a version back to its sources, and forward to what it changed."""

from collections.abc import Iterable
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder, TextOrJson
from waves.cli.lake.terminal import print_record
from waves.text import printable

app = typer.Typer()

Reference = Annotated[str, typer.Argument(metavar="NAME[@VERSION]", help="An object, an alert's id, or a day.")]


@app.command()
def lineage(site: SiteFolder, reference: Reference, format: TextOrJson = "text") -> None:
    """Trace an alert, a day or a report back to the files, rules and settings that it came from."""
    from waves.lineage import catalogued, lineage_of
    from waves.lineage.wording import Wording
    from waves.site import load_site

    with catalogued(load_site(site)) as catalog:
        found = lineage_of(catalog, reference)
    if format == "json":
        print_record(found, catalog.site)
    else:
        _print(Wording(catalog.site.calendar).lineage(found))


@app.command()
def impact(site: SiteFolder, reference: Reference, format: TextOrJson = "text") -> None:
    """List what derives from a version, and the days and alerts that it changed."""
    from waves.lineage import catalogued, impact_of
    from waves.lineage.wording import Wording
    from waves.site import load_site

    with catalogued(load_site(site)) as catalog:
        found = impact_of(catalog, reference)
    if format == "json":
        print_record(found, catalog.site)
    else:
        _print(Wording(catalog.site.calendar).impact(found))


def _print(lines: Iterable[str]) -> None:
    """A file's name may hold characters that a terminal would obey."""
    for line in lines:
        print(printable(line, kept="\n"))
