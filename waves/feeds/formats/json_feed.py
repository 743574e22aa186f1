"""JSON Feed 1.0 and 1.1."""

from typing import Any

from waves.feeds.formats.document import MOST_INHERITED_AUTHORS, Document, FormatError, check_count
from waves.feeds.formats.markup import as_html, distinct, language_tag, safe_link, sanitise, tidy
from waves.feeds.formats.values import instant_of, listed, text_of, whole_number
from waves.feeds.items import Enclosure, Entry

_Object = dict[str, Any]


def read_json_feed(feed: object, address: str) -> Document:
    if not (isinstance(feed, dict) and isinstance(feed.get("items"), list) and _is_feed(feed)):
        raise FormatError('is JSON, but not a JSON Feed. Declare it with CREATE SOURCE name AS JSON "…" WITH ….')
    check_count(len(feed["items"]))
    link = safe_link(_text(feed, "home_page_url"), address)
    base, language = safe_link(address) or link, language_tag(_text(feed, "language"))
    authors = _authors(feed)[:MOST_INHERITED_AUTHORS]
    return Document(
        title=_text(feed, "title"),
        description=_text(feed, "description"),
        link=link,
        language=language,
        entries=tuple(_entry(item, base, language, authors) for item in _objects(feed["items"]) if item),
    )


def _is_feed(feed: _Object) -> bool:
    """Many web services have "items" too."""
    has_content = any("content_html" in item or "content_text" in item for item in _objects(feed["items"]))
    return "jsonfeed.org" in _text(feed, "version") or has_content


def _entry(item: _Object, base: str | None, language: str | None, authors: tuple[str, ...]) -> Entry:
    summary = as_html(text_of(item.get("summary")))
    content = sanitise(text_of(item.get("content_html")), base) or as_html(text_of(item.get("content_text")))
    language = language_tag(_text(item, "language")) or language
    return Entry(
        id=_text(item, "id") or None,
        title=_text(item, "title"),
        description=summary or content,
        content=content if summary and content != summary else "",
        link=safe_link(_text(item, "url"), base) or safe_link(_text(item, "external_url"), base),
        authors=_authors(item) or authors,
        categories=distinct(map(text_of, listed(item.get("tags")))),
        language=language,
        published=instant_of(item.get("date_published"), language),
        updated=instant_of(item.get("date_modified"), language),
        enclosures=tuple(
            Enclosure(url, _text(each, "mime_type") or None, whole_number(each.get("size_in_bytes")))
            for each in _objects(item.get("attachments"))
            if (url := safe_link(_text(each, "url"), base))
        ),
    )


def _authors(owner: _Object) -> tuple[str, ...]:
    people = listed(owner.get("authors") or owner.get("author"))
    return distinct(_text(each, "name") if isinstance(each, dict) else text_of(each) for each in people)


def _objects(value: object) -> list[_Object]:
    return [each for each in listed(value) if isinstance(each, dict)]


def _text(owner: _Object, key: str) -> str:
    return tidy(text_of(owner.get(key)))
