"""Makes entries of a wrapper's records: a service's objects or a query's rows."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote

from waves.feeds.formats.document import FormatError
from waves.feeds.formats.markup import as_html, distinct, headline, is_html, language_tag, safe_link, sanitise, tidy
from waves.feeds.formats.options import FIELDS, PLACEHOLDER, Options, zone_of
from waves.feeds.formats.values import instant_of, listed, point_of, text_of
from waves.feeds.items import Entry

Record = Mapping[str, object]
Select = Callable[[Record, str], list[object]]
"""The values that a column's name or a path stands for."""

_USUAL_NAMES = {
    "id": ("guid", "uuid"),
    "title": ("name", "headline"),
    "description": ("summary",),
    "link": ("url",),
    "author": ("authors",),
    "category": ("categories", "tags"),
    "date": ("published", "published_at", "created_at"),
    "updated": ("updated_at",),
    "latitude": ("lat",),
    "longitude": ("lon", "lng"),
}


def entries_of(records: Sequence[Record], options: Options, select: Select, base: str | None) -> tuple[Entry, ...]:
    entries = (_Fields(record, options, select).entry(base) for record in records)
    kept = tuple(each for each in entries if each.title or each.description)
    if records and not kept:
        names = ", ".join(tidy(name)[:40] for name in list(records[0])[:20])
        raise FormatError(f'no record has a title or a description. Add title = "…" with one of: {names}.')
    return kept


class _Fields:
    def __init__(self, record: Record, options: Options, select: Select) -> None:
        self._record, self._options, self._select = record, options, select
        self._by_name = {name.lower(): value for name, value in record.items()}

    def entry(self, base: str | None) -> Entry:
        texts = {field: [text for text in self._texts(field) if text.strip()] for field in FIELDS}
        first = {field: next(iter(found), "") for field, found in texts.items()}
        language, zone = language_tag(first["language"]), zone_of(self._options)
        summary, content = (
            sanitise(text, base) if is_html(text) else as_html(text)
            for text in (first["description"], first["content"])
        )
        return Entry(
            id=tidy(first["id"]) or None,
            title=headline(first["title"]),
            description=summary or content,
            content=content if summary else "",
            link=safe_link(first["link"], base),
            authors=distinct(texts["author"]),
            categories=distinct(texts["category"]),
            language=language,
            published=instant_of(first["date"], language, zone),
            updated=instant_of(first["updated"], language, zone),
            places=distinct(texts["place"]),
            point=point_of(texts["latitude"], texts["longitude"]),
        )

    def _texts(self, field: str) -> list[str]:
        if stated := [value for key, value in self._options if key == field]:
            return [text for each in stated for text in self._evaluate(each, field)]
        usual = (self._by_name.get(name) for name in (field, *_USUAL_NAMES.get(field, ())))
        return [text_of(each) for each in listed(next((each for each in usual if each is not None), None))]

    def _evaluate(self, expression: str, field: str) -> list[str]:
        def filled(placeholder: re.Match[str]) -> str:
            text = ", ".join(self._values(placeholder[1]))
            if field == "link" and placeholder.start():
                return quote(text, errors="ignore")
            return html.escape(text) if field in ("description", "content") and is_html(expression) else text

        if not (names := PLACEHOLDER.findall(expression)):
            return self._values(expression)
        # The template's own words alone would give all such records one id.
        return [PLACEHOLDER.sub(filled, expression)] if any(map(self._values, names)) else []

    def _values(self, name: str) -> list[str]:
        return [text for found in self._select(self._record, name) for each in listed(found) if (text := text_of(each))]
