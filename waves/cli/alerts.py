"""Commands on what has been published."""

import logging
import shutil
import sys
import textwrap
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import Day, SiteFolder, parse_day, parse_option, print_json, print_table, write_rows
from waves.cli.destination import Destination, Out, TableFormat
from waves.text import printable

if TYPE_CHECKING:
    from waves.site import Site

log = logging.getLogger(__name__)

_LEFT_OFF_THE_TABLE = ("detected_at", "volume_m3", "confidence", "evidence")
_USUAL = {"verdict": "confirmed", "layer": "batch"}


def alerts(
    site: SiteFolder,
    format: Annotated[
        Literal["table", TableFormat, "ttl"] | None,
        typer.Option(help="[default: that of --out, or table]"),
    ] = None,
    out: Out = None,
    needs_action: Annotated[bool, typer.Option("--needs-action", help="Only those that need action, by rank.")] = False,
) -> None:
    """List all alerts, oldest first."""
    from waves.adhoc.sparql import turtle
    from waves.serving.alerts import COLUMNS, alert_triples, list_alerts, list_cases
    from waves.site import load_site

    loaded, destination = load_site(site), Destination.of(out, format)
    pending = [case for case in list_cases(loaded) if case.needs_action] if needs_action else []
    ranks = {case.id: case.rank for case in pending}
    if (format or destination.extension) == "ttl":
        triples = alert_triples(loaded)
        if needs_action:
            triples = [triple for triple in triples if str(triple.subject).strip(">").rpartition("/")[2] in ranks]
        with destination.open() as output:
            output.write(turtle(triples).encode())
        return
    rows = list_alerts(loaded)
    if needs_action:
        rows = sorted((row for row in rows if row["id"] in ranks), key=lambda row: ranks[row["id"]])
    if out or format not in (None, "table"):
        write_rows(COLUMNS, (row.values() for row in rows), destination)
    else:
        shown = [column for column in COLUMNS if column not in _LEFT_OFF_THE_TABLE]
        used = [
            column for column in shown if not rows or any(row[column] not in (None, _USUAL.get(column)) for row in rows)
        ]
        print_table(used, ([row[column] for column in used] for row in rows))
        if rows:
            log.info("waves alert SITE ID shows one whole, and --format csv every column.")
    if any(row["cost_per_day"] for row in rows):
        _warn_of_assumed_cost(loaded)


def alert(
    site: SiteFolder,
    id: Annotated[str, typer.Argument(metavar="ID", help="The alert's id, as the report shows it.")],
    status: Annotated[
        str | None, typer.Option(metavar="open|acknowledged|repaired|dismissed", help="Its new status.")
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Alone, it leaves the status as it is.")] = None,
    assign: Annotated[
        str | None, typer.Option(metavar="CREW", help='Give it to a crew, or with "" take it back.')
    ] = None,
    repaired_at: Annotated[
        str | None, typer.Option(metavar="WHEN", help='With --status repaired, as "2024-01-20 14:30". [default: now]')
    ] = None,
) -> None:
    """Show an alert whole, with its history, or record what became of it."""
    from waves.serving.dossier import dossier
    from waves.serving.words import record
    from waves.site import load_site

    if any(each is not None for each in (status, note, assign, repaired_at)):
        record(load_site(site), id, status=status, assignee=assign, note=note, repaired_at=_parse_time(repaired_at))
        crew = [] if assign is None else ["assigned" if assign.strip() else "unassigned"]
        print(f"{id} is {' and '.join(filter(None, [status, *crew])) or 'annotated'}")
    else:
        fields, history = dossier(load_site(site), id)
        _print_fields(fields)
        print()
        print_table(("when", "what", "by", "note"), history)


def report(site: SiteFolder, day: Day = None) -> None:
    """Write a day's report again, by default the last, with today's statuses and planned work. Runs no day."""
    from waves.morning import rewrite_report
    from waves.site import load_site

    print(rewrite_report(load_site(site), parse_day(day, "--day")))


def sparql(
    site: SiteFolder,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="A SPARQL query, or the path of a file that holds one.")
    ],
    format: Annotated[
        Literal["table", "json"], typer.Option(help="CONSTRUCT and DESCRIBE always print Turtle.")
    ] = "table",
) -> None:
    """Query the triplestore and the observations."""
    from waves.adhoc.sparql import ask_store
    from waves.site import load_site

    answer = ask_store(load_site(site), query)
    if isinstance(answer, str):
        sys.stdout.write(answer)
    elif format == "json":
        print_json(answer)
    elif "boolean" in answer:
        print_json(answer["boolean"])
    else:
        names = answer["head"]["vars"]
        print_table(
            names, ([row.get(name, {}).get("value") for name in names] for row in answer["results"]["bindings"])
        )


def _parse_time(text: str | None) -> datetime | None:
    expected = '--repaired-at takes a time such as "2024-01-20 14:30"'
    return parse_option(text and text.strip(), datetime.fromisoformat, expected)


def _print_fields(fields: dict[str, str]) -> None:
    width, terminal = max(map(len, fields)) + 2, shutil.get_terminal_size().columns
    for name, value in fields.items():
        print(
            textwrap.fill(
                printable(value),
                max(terminal, 60),
                initial_indent=name.ljust(width),
                subsequent_indent=" " * width,
                break_on_hyphens=False,
            )
        )


def _warn_of_assumed_cost(site: "Site") -> None:
    from waves.serving.cost import ASSUMED

    if not site.settings.cost:
        log.info(
            "Costs assume %.2f %s a cubic metre. Set yours under [cost] in site.toml.", ASSUMED.per_m3, ASSUMED.currency
        )
