"""OPML, in which feed readers exchange their lists of sources."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lxml import etree

from waves.feeds.formats.decoding import decode
from waves.feeds.formats.document import FormatError
from waves.feeds.formats.markup import distinct, headline, safe_link, tidy, writable
from waves.feeds.formats.reading import located
from waves.feeds.formats.xml_tree import Element, attribute_of, parse_xml

MOST_BYTES = 10_000_000


@dataclass(frozen=True)
class Outline:
    address: str
    """As written: it may be a path, which the caller must allow or refuse."""
    title: str = ""
    categories: tuple[str, ...] = ()
    link: str | None = None


def read_opml(data: bytes, name: str) -> list[Outline]:
    """A feed that is listed in several folders comes once, with all of them as categories."""
    with located(name):
        if len(data) > MOST_BYTES:
            raise FormatError(f"is larger than {MOST_BYTES // 10**6} MB. Split the list.")
        if (root := parse_xml(decode(data), "opml")) is None:
            raise FormatError("is not OPML. Export the subscriptions from your feed reader as OPML.")
    outlines: dict[str, Outline] = {}
    for outline in filter(None, map(_outline, root.iter("{*}outline"))):
        first = outlines.get(outline.address, outline)
        outlines[outline.address] = replace(first, categories=distinct(first.categories + outline.categories))
    return list(outlines.values())


def write_opml(outlines: Iterable[Outline]) -> bytes:
    """A feed goes in the folder of its first category, since many readers know only folders."""
    root = etree.Element("opml", version="2.0")
    etree.SubElement(etree.SubElement(root, "head"), "title").text = "WAVES sources"
    body = etree.SubElement(root, "body")
    folders: dict[tuple[str, ...], Element] = {(): body}
    for outline in outlines:
        names = distinct(outline.categories)
        # The attribute has no way to quote its separators, so such names need folders too.
        depth = len(names) if any("," in name or name[0] == "/" for name in names[1:]) else 1
        folder, others = names[:depth], names[depth:]
        for length, name in enumerate(folder, start=1):
            if folder[:length] not in folders:
                folders[folder[:length]] = etree.SubElement(folders[folder[: length - 1]], "outline", text=name)
        title = tidy(outline.title) or outline.address
        attributes = {"type": "rss", "text": title, "title": title, "xmlUrl": outline.address}
        attributes |= {"htmlUrl": outline.link or "", "category": ",".join(others)}
        etree.SubElement(folders[folder], "outline", {key: writable(text) for key, text in attributes.items() if text})
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _outline(element: Element) -> Outline | None:
    if not (address := _address(element)):
        return None
    folders = [_title(each) for each in element.iterancestors("{*}outline") if not _address(each)]
    tags = attribute_of(element, "category").split(",")
    names = [name for tag in map(str.strip, tags) for name in (tag.split("/") if tag.startswith("/") else [tag])]
    return Outline(
        address=re.sub(r"^feed:(?=https?:)", "", re.sub(r"^feed://", "http://", address)),
        title="" if _title(element) == address else _title(element),
        categories=distinct([*reversed(folders), *names]),
        link=safe_link(attribute_of(element, "htmlurl")),
    )


def _address(element: Element) -> str:
    is_feed = attribute_of(element, "type").lower() in ("rss", "atom")
    return attribute_of(element, "xmlurl") or (attribute_of(element, "url") if is_feed else "")


def _title(element: Element) -> str:
    return headline(attribute_of(element, "text") or attribute_of(element, "title"))
