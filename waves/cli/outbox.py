"""Commands that show and send what the site tells people."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import Day, Limit, SiteFolder, TableOrJson, hold, parse_day, print_json, print_table
from waves.errors import InputError

if TYPE_CHECKING:
    from waves.site import Site

log = logging.getLogger(__name__)

app = typer.Typer(
    help="List, send and retry mails, webhooks and text messages.", no_args_is_help=True, rich_markup_mode=None
)

Folder = Annotated[
    Path, typer.Argument(metavar="SITE", help="The folder that holds site.toml, or a feeds' --state.", callback=hold)
]


@app.command("list")
def list_messages(
    site: Folder,
    state: Annotated[
        Literal["pending", "sent", "failed"] | None, typer.Option("--only", help="Those in this state. [default: all]")
    ] = None,
    limit: Limit = 50,
    format: TableOrJson = "table",
) -> None:
    """List the messages, the last first."""
    from waves.console.outbox import outbox_view
    from waves.site.load import load_folder

    view = outbox_view(load_folder(site), customers=True, state=state, limit=limit)
    if format == "json":
        print_json(view.model_dump(mode="json"))
        return
    header = ("id", "queued_at", "to", "topic", "state", "attempts", "next_at", "subject", "error")
    print_table(header, ([getattr(row, name) for name in header] for row in view.messages))


@app.command()
def send(site: Folder) -> None:
    """Tell of urgent alerts and of a missed deadline, and send what is due. Made for cron: silent when idle."""
    from waves.care.watch import post_what_is_due
    from waves.site.load import load_folder

    loaded = load_folder(site)
    try:
        post_what_is_due(loaded)
    finally:
        _send(loaded, [])


@app.command()
def retry(
    site: Folder,
    number: Annotated[
        int | None, typer.Argument(metavar="ID", min=1, max=2**62, help="One message. [default: all]")
    ] = None,
) -> None:
    """Try again now what has failed or is waiting."""
    from waves.delivery.outbox import open_outbox
    from waves.delivery.readers import outbox_folder
    from waves.site.load import load_folder

    loaded = load_folder(site)
    with open_outbox(outbox_folder(loaded)) as outbox:
        numbers = outbox.retry(number)
    if not numbers:
        log.info("No message has failed or is waiting")
    _send(loaded, numbers)


@app.command()
def test(
    site: SiteFolder,
    recipient: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="One of those in site.toml. [default: all]")
    ] = None,
) -> None:
    """Send a test message."""
    from waves.delivery.outbox import open_outbox
    from waves.delivery.sending import post_tests
    from waves.site import load_site

    loaded = load_site(site)
    with open_outbox(loaded.var) as outbox:
        numbers = post_tests(outbox, loaded, recipient)
    _send(loaded, numbers)


@app.command()
def report(site: SiteFolder, day: Day = None) -> None:
    """Send a day's report, by default the last, to those who have not had it."""
    from waves.delivery.outbox import open_outbox
    from waves.delivery.reports import post_report
    from waves.report import report_days
    from waves.site import load_site

    loaded = load_site(site)
    if not (chosen := parse_day(day, "--day") or next(iter(report_days(loaded)), None)):
        raise InputError("there is no report yet. Start with waves run.")
    with open_outbox(loaded.var) as outbox:
        numbers = post_report(outbox, loaded, chosen)
    if not numbers:
        log.info("No recipient is still owed the report of %s", chosen)
    _send(loaded, numbers)


def _send(site: "Site", numbers: list[int]) -> None:
    """Exit with 1 unless these messages went. The courier has told why."""
    from waves.delivery.courier import drain
    from waves.delivery.outbox import open_outbox
    from waves.delivery.readers import channels_of, outbox_folder
    from waves.feeds.service.sending import send_feed_messages

    drain(outbox_folder(site), channels_of(site))
    send_feed_messages(site)
    if numbers:
        with open_outbox(outbox_folder(site)) as outbox:
            if any(outbox.message(number).state != "sent" for number in numbers):
                raise typer.Exit(1)
