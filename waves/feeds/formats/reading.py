"""Tells what a document is by its content, since servers often give the wrong media type."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lxml import etree

from waves.feeds.formats.decoding import decode, parse_json
from waves.feeds.formats.document import Document, FormatError
from waves.feeds.formats.json_feed import read_json_feed
from waves.feeds.formats.markup import distinct, safe_link, writable
from waves.feeds.formats.xml_feed import read_xml_feed
from waves.feeds.formats.xml_tree import parse_xml

_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)
# A server's warning may begin with a bracket too.
_JSON = re.compile(r"""\s*+(?:\{|\[\s*+[\[\]{"])""")
_FEED_TYPE = re.compile(r"application/(?:(?:rss|atom|rdf)\+xml|feed\+json)", re.I)
_MOST_SUGGESTED = 5


def read_feed(data: bytes, *, address: str, content_type: str | None = None) -> Document:
    """`address` is where the bytes came from, after redirects. Relative links start from it."""
    with located(address):
        text = decode(data, content_type)
        if not text.strip():
            raise FormatError("is empty. Check the address.")
        if _JSON.match(text):
            return read_json_feed(parse_json(text), address)
        if _is_page(text) or (root := parse_xml(text, "rss|feed|RDF")) is None:
            raise FormatError(_what_else(text, address))
        return read_xml_feed(root, address)


@contextmanager
def located(name: str) -> Iterator[None]:
    """Names the document in its errors, without the password that its address may hold."""
    try:
        yield
    except FormatError as error:
        raise FormatError(error.cause, re.sub(r"(?<=://)[^/]*@", "", name), error.line, error.column) from None


def _is_page(text: str) -> bool:
    """A page may quote a feed, and a feed a page: the one that opens first is the document."""
    page = _PAGE.search(text, 0, 4096)
    return page is not None and not re.search(r"<(?:\w+:)?(?:rss|feed|RDF)[\s>]", text[: page.start()])


def _what_else(text: str, address: str) -> str:
    if "<opml" in text[:4096]:
        return "is an OPML list of feeds, not a feed. Import it instead."
    if not _PAGE.search(text, 0, 4096):
        return "is not RSS, Atom or JSON Feed. Check the address."
    page = etree.fromstring(writable(text).encode(), etree.HTMLParser(encoding="utf-8"))
    links = [] if page is None else [each for each in page.iter("link") if _FEED_TYPE.match(each.get("type", ""))]
    if feeds := distinct(safe_link(each.get("href"), address) or "" for each in links):
        return f"is a web page, not a feed. Use a feed that it links to: {', '.join(feeds[:_MOST_SUGGESTED])}"
    return "is a web page, not a feed, and links to none. Check the address, and whether it needs a login."
