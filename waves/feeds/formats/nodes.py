"""An element of a feed, whose children are found by their customary prefix, whichever one the feed declares."""

import html
import re
from collections import defaultdict
from functools import cached_property, lru_cache
from urllib.parse import urljoin

from lxml import etree

from waves.feeds.formats.markup import as_html, headline, is_html, language_tag, plain_text, safe_link, sanitise, tidy
from waves.feeds.formats.xml_tree import XML_LANG, Element, attribute_of

_PREFIXES = {
    "": r"purl\.org/rss/1\.0/?$|netscape\.com/|userland\.com/|harvard\.edu/tech/rss",
    "atom:": r"w3\.org/2005/atom|purl\.org/atom/ns",
    "dc:": r"purl\.org/dc/",
    "content:": r"modules/content",
    "sy:": r"modules/syndication",
    "enc:": r"rss_2\.0/enc",
    "media:": r"yahoo\.com/mrss",
    "itunes:": r"itunes\.com/dtds",
    "georss:": r"georss\.org/georss",
    "geo:": r"wgs84_pos",
    "gml:": r"opengis\.net/gml",
    "cap:": r"emergency:cap",
    "gdacs:": r"gdacs\.org",
}
_CDATA = "<![CDATA["
_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class Node:
    """`own` is the namespace of the feed's format, whose elements have no prefix here."""

    def __init__(self, element: Element, own: str, base: str | None, language: str | None = None) -> None:
        self.element, self._own = element, own
        self.base = _rebased(base, element.get(_BASE))
        self.language = language_tag(element.get(XML_LANG)) or language

    def below(self, element: Element) -> "Node":
        return Node(element, self._own, self.base, self.language)

    def all(self, *paths: str) -> list["Node"]:
        """In the order of the paths, each a name or names joined by "/"."""
        found = []
        for path in paths:
            name, _, rest = path.partition("/")
            for child in map(self.below, self._children.get(name, ())):
                found += child.all(rest) if rest else [child]
        return found

    def descendants(self, name: str) -> list["Node"]:
        return [self.below(each) for each in self.element.iter("*") if _name(str(each.tag), self._own) == name]

    def texts(self, *paths: str) -> list[str]:
        return [text for node in self.all(*paths) if (text := node.text)]

    def first(self, *paths: str) -> str | None:
        return next(iter(self.texts(*paths)), None)

    def get(self, attribute: str) -> str:
        return attribute_of(self.element, attribute)

    def link(self, reference: str | None) -> str | None:
        return safe_link(reference, self.base)

    @property
    def text(self) -> str:
        text = tidy("".join(self.element.itertext()))
        return _unwrapped(text).strip() if text.startswith(_CDATA) else text

    @property
    def title(self) -> str:
        kind = self.get("type")
        if "html" in kind or len(self.element):
            return plain_text(self._markup)
        return self.text if kind else headline(self.text)

    def html(self, is_plain_by_default: bool) -> str:
        kind = self.get("type")
        if kind in ("text", "text/plain") and not len(self.element):
            return as_html(self._markup)
        if "/" in kind and "html" not in kind and not kind.startswith("text/"):
            return ""
        if is_plain_by_default and not kind and not is_html(self._markup):
            return as_html(self.text)
        return sanitise(self._markup, self.base)

    @property
    def _markup(self) -> str:
        if not len(self.element):
            return _unwrapped(self.element.text or "")
        children = "".join(etree.tostring(child, encoding="unicode") for child in self.element)
        # HTML knows no prefixes, and takes <script/> or <a/> for an opening tag.
        children = re.sub(r"(</?)\w+:", r"\1", children)
        children = re.sub(r"<(?!br\b)(\w++)([^<>]*)/>", r"<\1\2></\1>", children)
        return html.escape(self.element.text or "", quote=False) + children

    @cached_property
    def _children(self) -> dict[str, list[Element]]:
        children = defaultdict(list)
        for child in self.element.iterchildren("*"):
            children[_name(str(child.tag), self._own)].append(child)
        return children


@lru_cache(maxsize=1024)
def _name(tag: str, own: str) -> str:
    namespace, _, name = tag.removeprefix("{").rpartition("}")
    if namespace in ("", own):
        return name.lower()
    prefixes = (prefix for prefix, pattern in _PREFIXES.items() if re.search(pattern, namespace, re.I))
    return next(prefixes, "other:") + name.lower()


def _unwrapped(text: str) -> str:
    """A publisher that escapes all its text may escape the marks of its CDATA sections too."""
    return text.replace(_CDATA, "").replace("]]>", "") if _CDATA in text else text


def _rebased(base: str | None, stated: str | None) -> str | None:
    try:
        return urljoin(base or "", stated) if stated else base
    except ValueError:
        return base
