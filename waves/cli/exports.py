"""Commands on one export, and what they share. None of them stores anything."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import SiteFolder
from waves.cli.destination import Destination, Out
from waves.errors import InputError
from waves.files import sha256_of
from waves.forms import Form

if TYPE_CHECKING:
    from waves.adapter.graphs import Syntax
    from waves.ingest.preview import Preview
    from waves.site import Site

log = logging.getLogger(__name__)

ExportFile = Annotated[Path, typer.Argument(metavar="FILE", help="An export, in any format that WAVES reads.")]


_SYNTAXES: dict[str, "Syntax"] = {"ttl": "turtle", "trig": "trig", "nq": "nquads", "jsonld": "jsonld", "json": "jsonld"}


def read(site: SiteFolder, file: ExportFile) -> None:
    """Print one export as it is understood, as CSV. Nothing is stored."""
    from waves.ingest.listing import plain_readings
    from waves.site import load_site

    loaded = load_site(site)
    with open_export(loaded, file) as preview:
        Destination().write(plain_readings(preview), Form(), loaded.calendar.zone)


def convert(
    site: SiteFolder,
    file: ExportFile,
    format: Annotated[
        Literal["ttl", "trig", "nq", "jsonld"] | None, typer.Option(help="[default: that of --out, or ttl]")
    ] = None,
    out: Out = None,
) -> None:
    """Write one export as SOSA observations. TriG and N-Quads are stream files, which `waves query` reads."""
    from waves.adapter import write_observations
    from waves.lake.store import knowledge_without_lake
    from waves.site import load_site

    loaded, destination = load_site(site), Destination.of(out, format, [file])
    syntax = _SYNTAXES.get(format or destination.extension or "ttl")
    if syntax is None:
        raise InputError("its name does not tell its format. End it in .ttl, .trig, .nq or .jsonld.", out)
    with open_export(loaded, file) as preview, destination.open() as output:
        delivery = f"sha256-{sha256_of(file)[:16]}"
        write_observations(preview.db, loaded, knowledge_without_lake(loaded).numbers, delivery, syntax, output)


@contextmanager
def open_export(site: "Site", file: Path, cleaned: bool = False) -> Iterator["Preview"]:
    """Read it, and warn of all that gave no reading."""
    from waves.ingest import read_export
    from waves.site.tags import nearest_sensor

    with read_export(site, file, cleaned) as preview:
        for line, cause in preview.export.problems:
            log.warning("Set aside %s", InputError(cause, file, line))
        if more := preview.export.bad_rows - len(preview.export.problems):
            log.warning("Further rows set aside: %d", more)
        if not preview.export.readings:
            log.warning("%s holds no readings.", file)
        if preview.export.unknown_flags:
            log.warning("%s: %s", file, preview.export.about_flags())
        for tag in preview.unknown_tags[:20]:
            hint = f' Did you mean "{nearest}"?' if (nearest := nearest_sensor(site, tag)) else ""
            log.warning('%s: "%s" is not in site.toml.%s', file, tag, hint)
        yield preview
