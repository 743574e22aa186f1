"""RSS 0.9x, 1.0 and 2.0, and Atom 0.3 and 1.0. One reader, since feeds of each kind borrow the other's elements."""

import re
from collections.abc import Iterator

from waves.feeds.formats.document import MOST_INHERITED_AUTHORS, Document, FormatError, check_count
from waves.feeds.formats.markup import distinct, headline, language_tag, plain_text, safe_link
from waves.feeds.formats.nodes import Node
from waves.feeds.formats.values import instant_of, point_of, whole_number
from waves.feeds.formats.xml_tree import Element
from waves.feeds.items import Enclosure, Entry
from waves.timeline import DAY, HOUR, MINUTE, Instant

_PERIODS = {"hourly": HOUR, "daily": DAY, "weekly": 7 * DAY, "monthly": 30 * DAY, "yearly": 365 * DAY}
_PUBLISHED = "pubdate", "published", "issued", "atom:published", "dc:date", "dc:issued", "dc:created", "cap:sent"
_UPDATED = "updated", "modified", "atom:updated", "dc:modified"


def read_xml_feed(root: Element, address: str) -> Document:
    namespace, _, kind = str(root.tag).removeprefix("{").rpartition("}")
    is_atom = kind.lower() == "feed"
    top = Node(root, namespace, safe_link(address))
    channel = next(iter(top.all("channel")), top)
    if channel is top and not (is_atom or top.all("item")):
        raise FormatError(f"has no <channel> in its <{kind}>, so it is not a feed. Check the address.")
    link = _link(channel)
    channel.base = channel.base or link
    channel.language = language_tag(channel.first("language", "dc:language")) or channel.language
    # RSS 1.0 has its items beside the channel, and an unclosed tag puts one item inside another.
    items = [channel.below(each.element) for each in top.descendants("entry" if is_atom else "item")]
    check_count(len(items))
    authors = _authors(channel)[:MOST_INHERITED_AUTHORS] if is_atom else ()
    entries = (_entry(item, is_atom, authors) for item in items)
    return Document(
        title=_title(channel),
        description=plain_text(_html(channel, is_atom, "description", "subtitle", "tagline", "dc:description")),
        link=link,
        language=channel.language,
        categories=_categories(channel),
        entries=tuple(
            each for each in entries if each.title or each.link or each.description or each.enclosures or each.id
        ),
        ttl=_ttl(channel),
    )


def _entry(item: Node, is_atom: bool, feed_authors: tuple[str, ...]) -> Entry:
    language = language_tag(item.first("dc:language", "language")) or item.language
    link = _link(item) or _permalink(item)
    item.base = item.base or link
    summaries = "description", "summary", "atom:summary", "dc:description", "itunes:summary", "media:description"
    summary = _html(item, is_atom, *summaries, "media:group/media:description")
    content = _html(item, is_atom, "content:encoded", "content", "atom:content")
    return Entry(
        id=item.first("guid", "id", "atom:id") or item.get("about") or item.first("dc:identifier"),
        title=_title(item),
        description=summary or content,
        content=content if summary and content != summary else "",
        link=link,
        authors=_authors(item) or feed_authors,
        categories=_categories(item),
        language=language,
        published=_date(item, _PUBLISHED, language),
        updated=_date(item, _UPDATED, language),
        places=_places(item),
        point=_point(item),
        enclosures=tuple({each.url: each for each in _enclosures(item)}.values()),
    )


def _title(node: Node) -> str:
    return next(filter(None, (each.title for each in node.all("title", "dc:title", "atom:title", "media:title"))), "")


def _html(node: Node, is_atom: bool, *paths: str) -> str:
    return next(filter(None, (each.html(is_plain_by_default=is_atom) for each in node.all(*paths))), "")


def _date(item: Node, paths: tuple[str, ...], language: str | None) -> Instant | None:
    return next((at for text in item.texts(*paths) if (at := instant_of(text, language)) is not None), None)


def _link(node: Node) -> str | None:
    pages = [each for each in node.all("link", "atom:link") if each.get("rel") in ("", "alternate")]
    pages.sort(key=lambda each: "html" not in (each.get("type") or "html"))
    return next(filter(None, (each.link(each.get("href") or each.text) for each in pages)), None)


def _permalink(item: Node) -> str | None:
    ids = (each.text for each in item.all("guid", "id") if each.get("ispermalink").lower() != "false")
    return safe_link(next(ids, item.get("about")))


def _authors(node: Node) -> tuple[str, ...]:
    people = node.all("author", "atom:author", "dc:creator") or node.all("itunes:author", "source/author")
    names = (each.first("name", "atom:name", "email", "atom:email") or each.text for each in people)
    # RSS writes "address (name)".
    return distinct(headline(re.sub(r"^[^\s@]++@\S++ \((.+)\)$", r"\1", name)) for name in names)


def _categories(node: Node) -> tuple[str, ...]:
    found = node.all("category", "atom:category", "dc:subject", "itunes:category", "cap:event")
    names = (name for each in found for name in (each.get("term") or each.get("text") or each.text, each.get("label")))
    return distinct(map(headline, names))


def _places(item: Node) -> tuple[str, ...]:
    areas = [part for text in item.texts("cap:areadesc", "cap:info/cap:area/cap:areadesc") for part in text.split(";")]
    countries = [part for text in item.texts("gdacs:country") for part in text.split(",")]
    return distinct([*item.texts("georss:featurename", "dc:coverage", "dc:spatial"), *areas, *countries])


def _point(item: Node) -> tuple[float, float] | None:
    """A line or an area gives its middle."""
    shapes = "georss:point", "georss:where/gml:point/gml:pos", "georss:box", "georss:line", "georss:polygon"
    if numbers := (item.first(*shapes, "cap:polygon") or "").replace(",", " ").split():
        return point_of(numbers[::2], numbers[1::2])
    return point_of(item.texts("geo:lat", "geo:point/geo:lat"), item.texts("geo:long", "geo:point/geo:long"))


def _enclosures(item: Node) -> Iterator[Enclosure]:
    links = [each for each in item.all("link", "atom:link") if each.get("rel") == "enclosure"]
    for each in *item.all("media:content", "media:group/media:content", "enc:enclosure", "enclosure"), *links:
        if url := each.link(each.get("url") or each.get("href") or each.get("resource")):
            yield Enclosure(url, each.get("type") or None, whole_number(each.get("length") or each.get("filesize")))


def _ttl(channel: Node) -> int | None:
    if minutes := whole_number(channel.first("ttl")):
        return min(minutes * MINUTE, _PERIODS["yearly"])
    period = _PERIODS.get((channel.first("sy:updateperiod") or "").lower())
    return period and period // (whole_number(channel.first("sy:updatefrequency")) or 1)
