"""Publications, and the items that they give."""

import re
from datetime import datetime

import nh3
from pydantic import BaseModel, Field

from waves.console.feeds.desk import FeedDesk, Listing, Searched
from waves.feeds.formats.markup import safe_link
from waves.feeds.items import Item
from waves.feeds.service import Publication
from waves.feeds.service.records import Kind

# Pictures are on other sites, which the console never calls. Headings and landmarks would upset the page's outline.
_SHOWN = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map", "header", "footer", "nav", "aside", *(f"h{n}" for n in range(1, 7))},
    url_schemes={"http", "https", "mailto"},
)
_HEADING = re.compile(r"(?<=<)(/?)h[1-6]\b")
_MOST_ATTACHED = 20


class PublicationRow(BaseModel):
    name: str
    kind: Kind
    text: str = Field(description="Its statement. Passwords and keys are hidden from all but its owner.")
    owner: str
    is_shared: bool
    changed_at: datetime
    reads: list[str] = Field(description="The publications and sources that it names.")
    subscribers: int
    items: int = Field(description="Stored ones. One with no subscriber is not evaluated.")


class ItemRow(BaseModel):
    id: str
    title: str
    link: str | None
    time: datetime
    authors: list[str]
    categories: list[str]
    language: str | None
    html: str = Field(description="Sanitised, and without pictures.")


class ResultRow(ItemRow):
    attached: list[ItemRow] = Field(description=f"The latest {_MOST_ATTACHED} that joins attached.")
    attached_total: int


class Reading(BaseModel):
    items: list[ResultRow] = Field(description="The last to come first.")
    before: int | None = Field(description="Gives the next page, if there is one.")
    is_preview: bool = Field(description="Worked out from what its sources held when they were last read.")


def list_publications(desk: FeedDesk, asked: Searched) -> Listing[PublicationRow]:
    """Named sources have a list of their own, and come last here."""
    found = sorted(desk.feeds.publications(desk.actor, asked.search), key=lambda each: each.kind == "source")
    return Listing(total=len(found), rows=[_row(desk, each) for each in asked.of(found)])


def publication_row(desk: FeedDesk, name: str) -> PublicationRow:
    return _row(desk, desk.feeds.publication(desk.actor, name))


def reading_of(desk: FeedDesk, name: str, limit: int, before: int | None) -> Reading:
    page = desk.feeds.read(desk.actor, name, limit, before)
    items = [
        ResultRow(
            **dict(_item_row(desk, each.item)),
            attached=[_item_row(desk, attached) for attached in each.annotations[:_MOST_ATTACHED]],
            attached_total=len(each.annotations),
        )
        for each in page.results
    ]
    return Reading(items=items, before=page.before, is_preview=page.is_preview)


def _row(desk: FeedDesk, publication: Publication) -> PublicationRow:
    return PublicationRow.model_validate(vars(publication) | {"changed_at": desk.local(publication.changed_at)})


def _item_row(desk: FeedDesk, item: Item) -> ItemRow:
    entry = item.entry
    return ItemRow(
        id=item.uid,
        title=entry.title,
        link=safe_link(entry.link),
        time=desk.site.calendar.local(item.time),
        authors=list(entry.authors),
        categories=list(entry.categories),
        language=entry.language,
        html=_SHOWN.clean(_HEADING.sub(r"\1p", entry.description or entry.content)),
    )
