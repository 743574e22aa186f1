"""What the commands share. Each imports its own work when it is called, so that `--help` is instant."""

import csv
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

SiteFolder = Annotated[Path, typer.Argument(metavar="SITE", help="The folder that holds site.toml.")]


def print_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    # A spreadsheet would run such a name as a formula.
    return "'" + value if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def print_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Aligned columns that are never cut or wrapped, since an id must be copied whole."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_table_cell(value)) for value in row))
    Console(width=100_000).print(table)


def _table_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.isoformat(timespec="minutes")
        case float():
            return f"{value:.2f}"
    return "".join(character if character.isprintable() else " " for character in str(value))
