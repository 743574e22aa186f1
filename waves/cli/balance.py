"""The water balance, as a table to read or as rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import LastDay, SiteFolder, parse_days, write_rows
from waves.cli.destination import Destination, Out, TableOrFile
from waves.errors import InputError
from waves.text import few_names

if TYPE_CHECKING:
    from waves.balance import Balance, Figure

_COLUMNS = ("sector", "from", "to", "figure", "value", "unit", "coverage", "note")
_SIDE_BY_SIDE = 4
_NAMES_SHOWN = 6


def balance(
    site: SiteFolder,
    day: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="The first local day.")],
    to: LastDay = None,
    by: Annotated[
        Literal["day", "week", "month", "quarter", "year"] | None,
        typer.Option(help="A balance for each. [default: one period]"),
    ] = None,
    sector: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. Can be repeated.")] = None,
    volumes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The ledger. [default: balance.csv or .xlsx in the site]")
    ] = None,
    min_coverage: Annotated[
        float, typer.Option(metavar="PERCENT", help="A volume with less data than this is unknown, not estimated.")
    ] = 90,
    format: TableOrFile = None,
    out: Out = None,
) -> None:
    """Give the IWA water balance, ILI, rendement and indice linéaire de pertes."""
    from waves.balance import LINES, water_balance
    from waves.site import load_site

    if not 50 <= min_coverage <= 100:
        raise InputError(f"--min-coverage takes a percentage from 50 to 100, not {min_coverage:g}.")
    ledgers = [site / "balance.csv", site / "balance.xlsx", *([volumes] if volumes else [])]
    if out and out.resolve() in (each.resolve() for each in ledgers):
        raise InputError("that is the ledger's name. Give --out another.", out)
    destination = Destination.of(out, format)
    balances = water_balance(load_site(site), *parse_days(day, to), by, sector or (), volumes, min_coverage / 100)
    if not out and format in (None, "table"):
        print(_text(balances))
        return
    rows = (
        (
            each.sector,
            each.first,
            each.last,
            name,
            figure.value,
            LINES[name][1],
            figure.coverage,
            " ".join(figure.notes),
        )
        for each in balances
        for name, figure in each.figures.items()
    )
    write_rows(_COLUMNS, rows, destination)


def _text(balances: Sequence["Balance"]) -> str:
    """Sectors stand side by side, or else each one's periods do. A note is given once, under its number."""
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    blocks: dict[str, list[tuple[str, Balance]]] = defaultdict(list)
    has_periods = len({each.first for each in balances}) > 1
    for each in balances:
        name = "Whole site" if each.sector is None else each.sector
        period = f"{each.first} to {each.last}" if each.first < each.last else str(each.first)
        blocks[name if has_periods else period].append((period if has_periods else name, each))
        for note in (note for figure in each.figures.values() for note in figure.notes):
            subjects[note][name] = None
    numbers = {note: number for number, note in enumerate(subjects, start=1)}
    parts = [
        _block(title, columns[start : start + _SIDE_BY_SIDE], numbers)
        for title, columns in blocks.items()
        for start in range(0, len(columns), _SIDE_BY_SIDE)
    ]
    notes = ["A percentage in brackets is the data coverage, where it is not whole. ? is unknown."]
    for note, names in subjects.items():
        notes.append(f"[{numbers[note]}] {note} ({few_names(list(names), _NAMES_SHOWN)})")
    return "\n\n".join([*parts, "\n".join(notes)])


def _block(title: str, columns: Sequence[tuple[str, "Balance"]], numbers: dict[str, int]) -> str:
    from waves.balance import LINES

    labels = [title, *(f"{label}, {unit}" if unit else label for label, unit in LINES.values())]
    lines = [label.ljust(max(map(len, labels))) for label in labels]
    for heading, each in columns:
        cells = [(heading, ""), *(_cell(figure, LINES[name][1], numbers) for name, figure in each.figures.items())]
        left, right = (max(len(cell[side]) for cell in cells) for side in (0, 1))
        lines = [f"{line}  {value:>{left}} {marks:<{right}}" for line, (value, marks) in zip(lines, cells, strict=True)]
    return "\n".join(line.rstrip() for line in lines)


def _cell(figure: "Figure", unit: str, numbers: dict[str, int]) -> tuple[str, str]:
    decimals = {"m3": 0, "L/day": 0, "m3/km/day": 2}.get(unit, 1)
    marks = [f"({math.floor(100 * figure.coverage + 1e-9)}%)"] if 0 < figure.coverage < 1 else []
    # A figure that lacks many inputs is explained by their own lines.
    if figure.notes and (figure.value is not None or len(figure.notes) <= 3):
        marks.append(f"[{','.join(map(str, sorted(numbers[note] for note in figure.notes)))}]")
    return "?" if figure.value is None else f"{figure.value:z,.{decimals}f}", " ".join(marks)
