"""Results as RSS 2.0, Atom 1.0 or JSON Feed 1.1. No clock is read, so the same results give the same bytes."""

import html
import json
import uuid
from collections.abc import Sequence
from dataclasses import replace
from email.utils import format_datetime

from lxml import etree

from waves.feeds.formats.document import Channel
from waves.feeds.formats.markup import plain_text, writable
from waves.feeds.formats.xml_tree import XML_LANG, Element
from waves.feeds.items import Item, Result
from waves.feeds.language.statements import Format
from waves.timeline import Instant, moment

MEDIA_TYPES: dict[Format, str] = {
    "rss": "application/rss+xml",
    "atom": "application/atom+xml",
    "json": "application/feed+json",
}
_NAMESPACES = {
    "atom": "http://www.w3.org/2005/Atom",
    "content": "http://purl.org/rss/1.0/modules/content/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "georss": "http://www.georss.org/georss",
    "waves": "urn:waves:feeds:1",
}
_UNKNOWN_TYPE = "application/octet-stream"


def write_feed(format: Format, channel: Channel, results: Sequence[Result]) -> bytes:
    """In the order given."""
    if format == "rss" and not (channel.link or channel.self_link):
        # RSS requires a link, in any registered scheme, and a file has no address.
        channel = replace(channel, link=_id_of(channel))
    write = {"rss": write_rss, "atom": _write_atom, "json": _write_json}[format]
    return write(channel, [_with_visible_annotations(result) for result in results])


def _with_visible_annotations(result: Result) -> Result:
    """Feed readers ignore an extension, so the content ends with a list of links as well."""
    if not result.annotations:
        return result
    entry, lines = result.item.entry, []
    for each in (annotation.entry for annotation in result.annotations):
        label = html.escape(each.title or plain_text(each.description)[:200] or each.link or "")
        lines.append(f'<li><a href="{html.escape(each.link)}">{label}</a></li>' if each.link else f"<li>{label}</li>")
    content = f"{entry.content or entry.description}<hr><ul>{''.join(lines)}</ul>"
    return replace(result, item=replace(result.item, entry=replace(entry, content=content)))


def write_rss(channel: Channel, results: Sequence[Result]) -> bytes:
    root = etree.Element("rss", version="2.0", nsmap=_NAMESPACES)
    feed = etree.SubElement(root, "channel")
    _add(feed, "title", channel.title)
    _add(feed, "link", channel.link or channel.self_link)
    _add(feed, "description", html.escape(channel.description or channel.title, quote=False))
    _add(feed, "language", channel.language)
    _add(feed, "lastBuildDate", _rfc822(_last_change(results)) if results else None)
    _add(feed, "generator", "WAVES")
    if channel.self_link:
        _add(feed, "atom:link", rel="self", href=channel.self_link, type=MEDIA_TYPES["rss"])
    for result in results:
        _rss_item(etree.SubElement(feed, "item"), result)
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _rss_item(node: Element, result: Result) -> None:
    item, entry = result.item, result.item.entry
    _add(node, "title", entry.title)
    _add(node, "link", entry.link)
    etree.SubElement(node, "description").text = writable(entry.description)
    _add(node, "content:encoded", entry.content)
    _add(node, "guid", item.uid, isPermaLink="false")
    _add(node, "pubDate", _rfc822(item.time))
    _add(node, "dc:creator", *entry.authors)
    _add(node, "category", *entry.categories)
    _add(node, "dc:language", entry.language)
    for each in entry.enclosures:
        _add(node, "enclosure", url=each.url, length=str(each.length or 0), type=each.media_type or _UNKNOWN_TYPE)
    _extend(node, result)


def _write_atom(channel: Channel, results: Sequence[Result]) -> bytes:
    prefixes = {None: _NAMESPACES["atom"], "georss": _NAMESPACES["georss"], "waves": _NAMESPACES["waves"]}
    feed = etree.Element(_tag("atom:feed"), nsmap=prefixes)
    _add(feed, "atom:id", _id_of(channel))
    _add(feed, "atom:title", channel.title, type="text")
    _add(feed, "atom:subtitle", channel.description, type="text")
    _add(feed, "atom:updated", _iso(_last_change(results)))
    _add(etree.SubElement(feed, _tag("atom:author")), "atom:name", "WAVES")
    for relation, address in ("alternate", channel.link), ("self", channel.self_link):
        if address:
            _add(feed, "atom:link", rel=relation, href=address)
    if channel.language:
        feed.set(XML_LANG, channel.language)
    for result in results:
        _atom_entry(etree.SubElement(feed, _tag("atom:entry")), result)
    return etree.tostring(feed, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _atom_entry(node: Element, result: Result) -> None:
    item, entry = result.item, result.item.entry
    _add(node, "atom:id", _urn(f"item/{item.uid}"))
    etree.SubElement(node, _tag("atom:title"), type="text").text = writable(entry.title)
    _add(node, "atom:published", _iso(item.time))
    _add(node, "atom:updated", _iso(_updated(item)))
    _add(node, "atom:summary", entry.description, type="html")
    # An entry must have a link or content.
    if entry.content or not entry.link:
        etree.SubElement(node, _tag("atom:content"), type="html").text = writable(entry.content or entry.description)
    if entry.link:
        _add(node, "atom:link", rel="alternate", href=entry.link)
    for each in entry.enclosures:
        _add(node, "atom:link", rel="enclosure", href=each.url, type=each.media_type, length=str(each.length or ""))
    for name in entry.authors:
        _add(etree.SubElement(node, _tag("atom:author")), "atom:name", name)
    for term in entry.categories:
        _add(node, "atom:category", term=term)
    if entry.language:
        node.set(XML_LANG, entry.language)
    _extend(node, result)


def _extend(node: Element, result: Result) -> None:
    entry = result.item.entry
    _add(node, "georss:featurename", *entry.places)
    _add(node, "georss:point", entry.point and f"{entry.point[0]} {entry.point[1]}")
    _add(node, "waves:id", entry.id)
    for item in result.annotations:
        annotation, attached = etree.SubElement(node, _tag("waves:annotation")), item.entry
        _add(annotation, "waves:guid", item.uid)
        _add(annotation, "waves:id", attached.id)
        _add(annotation, "waves:title", attached.title)
        _add(annotation, "waves:link", attached.link)
        _add(annotation, "waves:description", attached.description)
        _add(annotation, "waves:content", attached.content)
        _add(annotation, "waves:date", _iso(item.time))
        _add(annotation, "waves:author", *attached.authors)
        _add(annotation, "waves:category", *attached.categories)
        _add(annotation, "waves:language", attached.language)
        _add(annotation, "waves:place", *attached.places)
        _add(annotation, "waves:point", attached.point and f"{attached.point[0]} {attached.point[1]}")
        for each in attached.enclosures:
            _add(annotation, "waves:enclosure", url=each.url, type=each.media_type, length=str(each.length or ""))


def _write_json(channel: Channel, results: Sequence[Result]) -> bytes:
    about = _present(
        description=channel.description,
        home_page_url=channel.link,
        feed_url=channel.self_link,
        language=channel.language,
    )
    items = [_json_item(result) for result in results]
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": channel.title, **about, "items": items}
    return writable(json.dumps(feed, ensure_ascii=False, indent=2)).encode() + b"\n"


def _json_item(result: Result) -> dict[str, object]:
    item, entry = result.item, result.item.entry
    annotations = [_json_item(Result(each)) for each in result.annotations]
    return {"id": item.uid, "content_html": entry.content or entry.description} | _present(
        url=entry.link,
        title=entry.title,
        summary=entry.content and plain_text(entry.description),
        date_published=_iso(item.time),
        date_modified=entry.updated and _iso(_updated(item)),
        authors=[{"name": name} for name in entry.authors],
        tags=entry.categories,
        language=entry.language,
        attachments=[
            _present(url=each.url, mime_type=each.media_type or _UNKNOWN_TYPE, size_in_bytes=each.length)
            for each in entry.enclosures
        ],
        _waves=_present(id=entry.id, places=entry.places, point=entry.point, annotations=annotations),
    )


def _present(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value}


def _add(parent: Element, name: str, /, *texts: str | None, **attributes: str | None) -> None:
    """One element for each text that is not empty. With no text, one of attributes alone."""
    stated = {key: writable(value) for key, value in attributes.items() if value}
    for text in filter(None, texts) if texts else [""] * bool(stated):
        etree.SubElement(parent, _tag(name), stated).text = writable(text) or None


def _tag(name: str) -> str:
    prefix, _, local = name.rpartition(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}" if prefix else local


def _updated(item: Item) -> Instant:
    return max(item.time, min(item.entry.updated or item.time, item.seen_at))


def _last_change(results: Sequence[Result]) -> Instant:
    return max((result.item.seen_at for result in results), default=0)


def _rfc822(at: Instant) -> str:
    return format_datetime(moment(at), usegmt=True)


def _iso(at: Instant) -> str:
    return moment(at).isoformat(timespec="seconds")


def _id_of(channel: Channel) -> str:
    return _urn(f"feed/{channel.id or channel.title}")


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"waves:{writable(name)}").urn
