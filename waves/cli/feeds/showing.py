"""Commands that show the feeds."""

import logging
import sys
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from waves.cli.conventions import Limit, ListFormat, print_json, print_records
from waves.cli.feeds.options import Name, OfSite, StateFolder, opened
from waves.text import printable

if TYPE_CHECKING:
    from waves.feeds.items import Item

log = logging.getLogger(__name__)


def list_publications(
    words: Annotated[list[str] | None, typer.Argument(metavar="WORD", help="Keep those that have them.")] = None,
    state: StateFolder = None,
    site: OfSite = None,
    format: ListFormat = "table",
) -> None:
    """List or search the publications and the named sources."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        found = feeds.publications(COMMAND, " ".join(words or ()))
    rows = (
        (each.name, each.kind, each.owner, each.is_shared, each.subscribers, each.items, ", ".join(each.reads))
        for each in found
    )
    print_records(("name", "kind", "owner", "shared", "subscribers", "items", "reads"), rows, format)


def show(name: Name, state: StateFolder = None, site: OfSite = None) -> None:
    """Print the statement that defines it."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        text = feeds.publication(COMMAND, name).text
    print("\n".join(map(printable, f"{text};".splitlines())))


def read(
    name: Name,
    limit: Limit = 50,
    fetch: Annotated[bool, typer.Option("--fetch", help="Poll its sources first.")] = False,
    state: StateFolder = None,
    site: OfSite = None,
    format: Annotated[Literal["text", "json", "rss", "atom"], typer.Option(help="json is a JSON Feed.")] = "text",
) -> None:
    """Print its latest items, each with those that joins have attached."""
    from waves.feeds.formats import Channel, write_feed
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        if fetch:
            feeds.refresh(COMMAND, name)
        page = feeds.read(COMMAND, name, limit)
    if page.is_preview and not fetch:
        log.info("%s is not being evaluated. This is what its sources last held; --fetch polls them.", name)
    if format != "text":
        _write(write_feed(format, Channel(name, name), page.results))
        return
    for result in page.results:
        print(_line(result.item), *(f"  + {_line(each)}" for each in result.annotations), sep="\n")


def sources(
    search: Annotated[list[str] | None, typer.Argument(metavar="SEARCH", help='As in collection("…").')] = None,
    state: StateFolder = None,
    site: OfSite = None,
    format: ListFormat = "table",
) -> None:
    """List the sources, with their health."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        found = feeds.sources(COMMAND, " ".join(search or ()))
    rows = []
    for row in found:
        standing: tuple[object, ...] = ("not polled", *[None] * 6)
        if health := row.health:
            times = _time(health.polled_at), _time(health.new_item_at), health.period // 10**6
            standing = (health.status, health.items, *times, health.moved_to, health.error)
        rows.append((row.address, ", ".join(row.names), row.title, *standing))
    header = ("address", "name", "title", "status", "items", "polled_at", "new_item_at", "period_s")
    print_records((*header, "moved_to", "error"), rows, format)


def subscriptions(state: StateFolder = None, site: OfSite = None, format: ListFormat = "table") -> None:
    """List the subscriptions, with each one's last delivery. The JSON has webhooks' secrets."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        found = feeds.subscriptions(COMMAND)
    header = ["id", "publication", "owner", "output", "to", "every_s", "delivered_at", "items", "error", "secret"]
    rows = (
        [
            *(each.id, each.statement.publication, each.owner, each.statement.output.kind, each.standing.where),
            *(each.standing.every // 10**6, _time(each.standing.delivered_at), each.standing.items),
            *(each.standing.error, each.standing.secret),
        ]
        for each in found
    )
    width = len(header) - (format != "json")
    print_records(header[:width], (row[:width] for row in rows), format)


def graph(
    state: StateFolder = None,
    site: OfSite = None,
    format: Annotated[Literal["text", "dot", "json"], typer.Option(help="dot is for Graphviz.")] = "text",
) -> None:
    """Draw the graph of operators, as text or for Graphviz."""
    from waves.feeds.service import COMMAND
    from waves.feeds.service.sketches import as_dot, as_text

    with opened(state, site) as feeds:
        drawing = feeds.drawing(COMMAND)
    if format == "json":
        print_json(asdict(drawing))
    else:
        for line in (as_dot if format == "dot" else as_text)(drawing):
            print(printable(line))


def export_opml(state: StateFolder = None, site: OfSite = None) -> None:
    """Print the sources as OPML, for another feed reader."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        _write(feeds.export_opml(COMMAND))


def _write(document: bytes) -> None:
    """As bytes, since it declares its own encoding."""
    sys.stdout.flush()
    sys.stdout.buffer.write(document)


def _time(at: int | None) -> datetime | None:
    from waves.timeline import moment

    return None if at is None else moment(at).replace(microsecond=0)


def _line(item: "Item") -> str:
    from waves.feeds.formats import plain_text
    from waves.timeline import moment

    title = item.entry.title or plain_text(item.entry.description)[:100]
    return printable(f"{moment(item.time).isoformat(timespec='minutes')}  {title}  {item.entry.link or ''}".rstrip())
