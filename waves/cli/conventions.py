"""What the commands share. Each imports its own work when it is called, so that `--help` is instant."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, TypeVar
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
EngineName = Annotated[str, typer.Option("--engine", metavar="spark|duckdb", help="The stream engine.")]
Limit = Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="The most to list.")]
Seed = Annotated[int, typer.Option(min=0, max=10**18 - 1, metavar="N", help="The same seed gives the same result.")]
Speed = Annotated[str, typer.Option(metavar="max|N", help="Go N times faster than life.")]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="It is kept with the entry.")]

_FORMAT_HELP = "For a person, or for a program."
ListFormat = Annotated[Literal["table", "csv", "json"], typer.Option("--format", help=_FORMAT_HELP)]
TableOrJson = Annotated[Literal["table", "json"], typer.Option("--format", help=_FORMAT_HELP)]
TextOrJson = Annotated[Literal["text", "json"], typer.Option("--format", help=_FORMAT_HELP)]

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


def parse_speed(text: str) -> float | None:
    return parse_option(None if text == "max" else text, float, "--speed takes max or a number")


def print_ready() -> None:
    """The line for which whoever has started a server waits."""
    print("ready", flush=True)


def print_json(value: object) -> None:
    """On one line, unless a person is reading. It is in ASCII, which no terminal or encoding can alter."""

    def spelt(each: object) -> str:
        return each.isoformat() if isinstance(each, datetime) else str(each)

    print(json.dumps(value, default=spelt, indent=2 if sys.stdout.isatty() else None))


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


def print_records(
    header: Sequence[str], rows: Iterable[Sequence[object]], format: str, only_used: bool = False
) -> None:
    """As a `ListFormat` asks. Only a table ever leaves out a column."""
    if format == "json":
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    elif format == "csv":
        print_csv(header, rows)
    else:
        print_table(header, rows, only_used)


def _table_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.isoformat(timespec="minutes")
        case float():
            return f"{value:.2f}"
    return printable(str(value))
