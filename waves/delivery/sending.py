"""What a run sends. Nothing that goes wrong here fails the run: the report is written, and the outbox tries again."""

import logging
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from waves.author import author
from waves.delivery.courier import drain
from waves.delivery.late import post_late
from waves.delivery.notices import Entry, Notice
from waves.delivery.outbox import Outbox, open_outbox
from waves.delivery.readers import Reader, channels_of, readers_of
from waves.delivery.reports import is_news, post_report
from waves.delivery.urgent import post_urgent
from waves.delivery.wording import footer_of
from waves.errors import InputError, WavesError
from waves.site import Site

log = logging.getLogger(__name__)


def send_morning(site: Site, day: date) -> None:
    """After a day's report is written, and with the lake let go."""
    if not site.settings.recipients:
        return
    with _then_drain(site), open_outbox(site.var) as outbox:
        post_urgent(outbox, site)
        if is_news(site, day):
            post_report(outbox, site, day)
        elif readers_of(site, "report"):
            log.info("The report of %s is not this morning's, so it is not sent. waves outbox report sends it.", day)


def send_late(site: Site, day: date) -> None:
    if site.settings.recipients:
        with _then_drain(site), open_outbox(site.var) as outbox:
            post_late(outbox, site, day)


def post_tests(outbox: Outbox, site: Site, to: str | None = None) -> list[int]:
    """To each recipient, or to those with this address or label. Only those of `site.toml` can be written to."""
    readers = readers_of(site)
    if not readers:
        raise InputError("the site has no recipient. Add [[recipients]] to site.toml.")
    if to is not None:
        readers = [each for each in readers if to.lower() in (each.wishes.address.lower(), each.wishes.label.lower())]
    if not readers:
        raise InputError(f"{to!r} is not a recipient. Name one of those in site.toml.")
    with outbox.transaction():
        numbers = [each.post(outbox, "test", [each.key("test", uuid.uuid4())], _test(each)) for each in readers]
    return list(filter(None, numbers))


def _test(reader: Reader) -> Notice:
    site, say = reader.site, reader.say
    topics = ", ".join(say(f"delivery_receives_{topic}") for topic in reader.wishes.receives)
    return Notice(
        "test",
        say.code,
        say("delivery_subject", site=site.name, headline=say("delivery_test")),
        site.name,
        say("delivery_test"),
        "calm",
        [say("delivery_test_detail", name=author(), topics=topics)],
        link=Entry(say("delivery_open_console"), reader.url()),
        footer=footer_of(reader),
        data={"site": site.name, "url": reader.url()},
    )


@contextmanager
def _then_drain(site: Site) -> Iterator[None]:
    try:
        yield
        drain(site.var, channels_of(site))
    except (WavesError, OSError, sqlite3.Error) as error:
        log.warning("Nothing could be sent: %s", error)
