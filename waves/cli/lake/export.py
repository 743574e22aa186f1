"""`waves lake export`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from waves.cli.conventions import SiteFolder
from waves.cli.destination import Destination


def export(
    site: SiteFolder,
    format: Annotated[Literal["dcat", "openlineage"], typer.Option(help="Turtle, or JSON Lines.")] = "dcat",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="With .gz, it is compressed.")] = None,
    without_customers: Annotated[bool, typer.Option("--without-customers", help="Leave out their objects.")] = False,
) -> None:
    """Write the catalog as DCAT-AP, or its runs as OpenLineage events."""
    from waves.catalog.dcat import write_dcat
    from waves.catalog.index import thesaurus_of
    from waves.catalog.store import still_copy
    from waves.lineage import catalogued
    from waves.lineage.openlineage import run_events
    from waves.site import load_site

    destination = Destination.of(out, None, [site / "site.toml"])
    with catalogued(load_site(site)) as catalog, destination.open() as output:
        if format == "dcat":
            thesaurus_of(catalog)
            with still_copy(catalog) as still:
                write_dcat(still, output, personal=not without_customers)
        else:
            for event in run_events(catalog, personal=not without_customers):
                output.write(json.dumps(event).encode() + b"\n")
        catalog.record("export", detail=format)
