"""Commands on meter swaps and exclusions."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from waves.cli.conventions import ListFormat, Note, SiteFolder, print_records

if TYPE_CHECKING:
    from waves.site.amendments import Amendment

log = logging.getLogger(__name__)
app = typer.Typer(help="Meter swaps and exclusions, without an edit of site.toml.", no_args_is_help=True)

Sensor = Annotated[str, typer.Argument(metavar="SENSOR", help="Its id in site.toml.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="Such as M-1.")]
_WHEN = '"2024-01-15 09:00" in the site\'s zone, or a day.'
_TIMES = ("since", "until", "set_at")


@app.command()
def swap(
    site: SiteFolder,
    sensor: Sensor,
    at: Annotated[str, typer.Option(metavar="WHEN", help=_WHEN)],
    device: Annotated[str | None, typer.Option(metavar="SERIAL", help="The new device.")] = None,
    tag: Annotated[str | None, typer.Option(metavar="NAME", help="Its name in exports, if that is new.")] = None,
    unit: Annotated[str | None, typer.Option("--unit", metavar="UNIT", help="Its unit, if that is new.")] = None,
    rollover: Annotated[float | None, typer.Option(metavar="N", help="Where its index returns to zero.")] = None,
    pulse: Annotated[float | None, typer.Option(metavar="N", help="How many of its unit a pulse is.")] = None,
    note: Note = None,
) -> None:
    """Record that another device serves a measuring point, and print the entry's id."""
    from waves.serving.meters import swap_meter
    from waves.site import load_site

    loaded = load_site(site)
    _tell(swap_meter(loaded, sensor, at, device=device, tag=tag, unit=unit, rollover=rollover, pulse=pulse, note=note))


@app.command()
def exclude(
    site: SiteFolder,
    sensor: Sensor,
    since: Annotated[str, typer.Option("--from", metavar="WHEN", help=_WHEN)],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The report shows it.")],
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Without it, until it is readmitted.")] = None,
) -> None:
    """Leave a sensor's readings out of the rules for a period, and print the entry's id."""
    from waves.serving.meters import exclude_sensor
    from waves.site import load_site

    _tell(exclude_sensor(load_site(site), sensor, since, until, reason))


@app.command()
def readmit(site: SiteFolder, id: Id, until: Annotated[str, typer.Option(metavar="WHEN", help=_WHEN)]) -> None:
    """Set the end of an exclusion."""
    from waves.serving.meters import end_exclusion
    from waves.site import load_site

    _tell(end_exclusion(load_site(site), id, until))


@app.command()
def remove(site: SiteFolder, id: Id) -> None:
    """Take a swap or an exclusion back. It stays on record, and holds for no day."""
    from waves.serving.meters import remove_amendment
    from waves.site import load_site

    _tell(remove_amendment(load_site(site), id))


@app.command("list")
def list_(
    site: SiteFolder,
    removed: Annotated[bool, typer.Option("--all", help="With those that were taken back.")] = False,
    format: ListFormat = "table",
) -> None:
    """List the swaps and exclusions, in the order in which they were entered."""
    from waves.site import load_site
    from waves.site.amendments import Amendment, read_amendments
    from waves.timeline import FOREVER

    loaded = load_site(site)
    rows = [
        [
            value
            if name not in _TIMES
            else None
            if value == FOREVER
            else loaded.calendar.local(value).replace(microsecond=0)
            for name, value in each
        ]
        for each in read_amendments(loaded.folder)
        if removed or not each.removed_by
    ]
    header = [{"since": "from", "set_at": "entered_at"}.get(name, name) for name in Amendment.model_fields]
    print_records(header, rows, format, only_used=True)


def _tell(amendment: "Amendment") -> None:
    log.info("The next run redoes the days that this touches.")
    print(amendment.id)
