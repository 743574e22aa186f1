"""What the commands share. Each imports its own work when it is called, so that `--help` is instant."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo

import typer

from waves.cli.destination import Destination
from waves.errors import InputError
from waves.forms import Form
from waves.pause import using
from waves.text import printable


def hold(context: typer.Context, site: Path | None) -> Path | None:
    """Keep a restore away from the site until the command ends."""
    if site:
        context.with_resource(using(site))
    return site


_SITE_HELP = "The folder that holds site.toml."
SiteFolder = Annotated[Path, typer.Argument(metavar="SITE", help=_SITE_HELP, callback=hold)]
UnheldSite = Annotated[Path, typer.Argument(metavar="SITE", help=_SITE_HELP)]
"""For a command that runs for long: it holds the site itself, or writes to none of its stores."""

Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The local day.")]
LastDay = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day of a range.")]
T = TypeVar("T")


def parse_option(text: str | None, parser: Callable[[str], T], expected: str) -> T | None:
    try:
        return None if text is None else parser(text)
    except ValueError:
        raise InputError(f'{expected}, not "{text}".') from None


def parse_day(text: str | None, option: str) -> date | None:
    return parse_option(text, date.fromisoformat, f"{option} takes a date such as 2024-01-15")


def parse_days(day: str, to: str | None) -> tuple[date, date]:
    from waves.timeline import check_days

    first = parse_day(day, "--day")
    assert first
    return check_days(first, parse_day(to, "--to") or first)


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_rows(header, rows, Destination())


def write_rows(header: Sequence[str], rows: Iterable[Iterable[object]], destination: Destination) -> None:
    """For the few rows that are held as Python's values. Their times are all in one zone."""
    import pyarrow as pa

    from waves.adapter import column_of

    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    zones = (cell.tzinfo for column in columns for cell in column if isinstance(cell, datetime))
    zone = next((each for each in zones if isinstance(each, ZoneInfo)), ZoneInfo("UTC"))
    destination.write(pa.table(list(map(column_of, columns)), list(header)).to_reader(), Form(), zone)


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]], only_used: bool = False) -> None:
    """Aligned columns that are never cut or wrapped, since an id must be copied whole."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_table_cell(value) for value in row] for row in rows]
    shown = [n for n in range(len(header)) if not (only_used and cells) or any(row[n] for row in cells)]
    table = Table(*(header[n] for n in shown), box=None, pad_edge=False)
    for row in cells:
        table.add_row(*(Text(row[n]) for n in shown))
    Console(width=100_000).print(table)


def print_records(header: Sequence[str], rows: Iterable[Sequence[object]], format: str) -> None:
    if format == "json":
        listed = [dict(zip(header, row, strict=True)) for row in rows]
        print(
            json.dumps(
                listed,
                default=lambda each: each.isoformat() if isinstance(each, datetime) else str(each),
                ensure_ascii=False,
                indent=2,
            )
        )
    else:
        (print_csv if format == "csv" else print_table)(header, rows)


def _table_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.isoformat(timespec="minutes")
        case float():
            return f"{value:.2f}"
    return printable(str(value))
