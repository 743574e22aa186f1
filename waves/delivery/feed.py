"""The latest alerts as an Atom feed (RFC 4287)."""

import heapq
import uuid
from collections.abc import Collection, Iterator
from itertools import islice
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from waves.access.address import console_url
from waves.delivery.notices import one_line
from waves.delivery.wording import flow_of, lines_of
from waves.language import Language
from waves.report.titles import title_of
from waves.serving.board import Board, newest_first
from waves.serving.triage import Case
from waves.site import Site
from waves.site.delivery import URGENT
from waves.timeline import Instant

MOST_ENTRIES = 50


def atom_feed(site: Site, board: Board, say: Language, sectors: Collection[str], kinds: Collection[str]) -> bytes:
    """With no sectors, all. With no kinds, the urgent ones."""
    cases, console = list(islice(_cases(board, sectors, kinds or URGENT), MOST_ENTRIES)), console_url(site)
    query = urlencode({"sector": sorted(sectors), "kind": sorted(kinds)}, doseq=True)
    feed = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": say.code})
    updated = say.iso(max(map(_updated, cases), default=0))
    _add(feed, id=_urn(site, f"feed?{query}"), title=say("delivery_feed", site=site.name), updated=updated)
    _add(SubElement(feed, "author"), name="WAVES")
    SubElement(feed, "link", rel="self", href=f"{console}/feed.atom?{query}".removesuffix("?"))
    SubElement(feed, "link", rel="alternate", type="text/html", href=f"{console}/")
    feed.extend(_entry(site, case, say, console) for case in cases)
    return bytes(tostring(feed, "utf-8", xml_declaration=True))


def _cases(board: Board, sectors: Collection[str], kinds: Collection[str]) -> Iterator[Case]:
    """One that was repaired or retracted stays, so that a reader learns of it."""
    shelves = [board.of_sector(name) for name in sectors] or [board.shelf("kind", kind) for kind in kinds]
    for case in heapq.merge(*shelves, key=newest_first):
        if case.alert.kind in kinds and (not case.ruling.sets_aside or case.status.status == "repaired"):
            yield case


def _entry(site: Site, case: Case, say: Language, console: str) -> Element:
    alert, published, entry = case.alert, case.published, Element("entry")
    title = ", ".join(filter(None, [title_of(alert, say), flow_of(alert, say)]))
    marks = [case.id, say(case.status.status), *[say("live_badge")] * (published.verdict == "provisional")]
    first, *rest = lines_of(site, alert, published.pipe, say, marks)
    ending = [say("delivery_ended", time=say.time(alert.ended_at))] if alert.ended_at else []
    _add(
        entry,
        id=_urn(site, case.id),
        title=say("delivery_retracted", n=1, title=title) if published.verdict == "retracted" else title,
        published=say.iso(published.raised_at or alert.detected_at),
        updated=say.iso(_updated(case)),
        summary=" ".join([f"{first}.", *rest, *ending]),
    )
    SubElement(entry, "link", rel="alternate", type="text/html", href=f"{console}/alerts/{quote(case.id)}")
    for scheme, term in (("kind", alert.kind), ("sector", alert.sector), ("verdict", published.verdict)):
        if term:
            SubElement(entry, "category", scheme=f"urn:waves:{scheme}", term=one_line(term))
    return entry


def _updated(case: Case) -> Instant:
    published, alert = case.published, case.alert
    return max(
        published.recorded_at or alert.detected_at, alert.ended_at or 0, published.judged_at or 0, case.status.set_at
    )


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = one_line(text)


def _urn(site: Site, name: str) -> str:
    """It outlasts a change of the console's address."""
    return uuid.uuid5(uuid.NAMESPACE_URL, f"waves:{quote(site.name)}/{name}").urn
