"""Sources and their health."""

import re
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from waves.console.feeds.desk import FeedDesk, Listing, Searched
from waves.errors import InputError
from waves.feeds.language import quoted
from waves.feeds.service import Change, SourceRow
from waves.timeline import SECOND


class Health(BaseModel):
    error: str | None = Field(description="That of the last poll.")
    failures: int = Field(description="Since the last success.")
    moved_to: str | None
    polls: int
    items: int
    overflows: int = Field(description="Polls that found every item new, and so may have missed some.")
    items_a_day: float = Field(description="An estimate, which is a guess for the first few polls.")
    period_s: int
    polled_at: datetime
    succeeded_at: datetime | None
    due_at: datetime


class SourceView(BaseModel):
    address: str = Field(description="Without its password or key.")
    kind: str
    title: str
    status: Literal["failing", "ok", "unread"]
    names: list[str] = Field(description="Those that CREATE SOURCE gave it.")
    publications: list[str] = Field(description="Those that spell out its address.")
    labels: list[str] = Field(description="Its tags, categories and languages, which collections search.")
    health: Health | None


class NewSource(BaseModel):
    name: str = Field(max_length=100)
    address: str = Field(max_length=4_096, description="Of an RSS, Atom or JSON feed.")
    tags: str = Field("", max_length=1_000, description="Separated by commas.")


def list_sources(desk: FeedDesk, asked: Searched) -> Listing[SourceView]:
    """Those that fail come first."""
    found = sorted(
        desk.feeds.sources(desk.actor, asked.search),
        key=lambda each: (not (each.health and each.health.failures), (each.title or each.address).casefold()),
    )
    return Listing(total=len(found), rows=[_view(desk, each) for each in asked.of(found)])


def add_source(desk: FeedDesk, new: NewSource) -> list[Change]:
    if not re.fullmatch(r"[^\W\d]\w*", name := new.name.strip()):
        raise InputError("a name is one word that begins with a letter, as LeMonde.")
    if any(each.name == name for each in desk.feeds.publications(desk.actor, name)):
        raise InputError(f"the name {name} is taken. Choose another.")
    tags = ", ".join(f"tag = {quoted(each.strip())}" for each in new.tags.split(",") if each.strip())
    return desk.run_for_a_form(f"CREATE SOURCE {name} AS {quoted(new.address)}{tags and ' WITH '}{tags}")


def _view(desk: FeedDesk, row: SourceRow) -> SourceView:
    health = None
    if known := row.health:
        times = {name: desk.local(getattr(known, name)) for name in ("polled_at", "succeeded_at", "due_at")}
        health = Health.model_validate(vars(known) | times | {"period_s": known.period // SECOND})
    return SourceView(
        address=row.address,
        kind=row.kind,
        title=row.title,
        status=row.health.status if row.health else "unread",
        names=list(row.names),
        publications=list(row.publications),
        labels=list(dict.fromkeys((*row.tags, *row.categories, *row.languages))),
        health=health,
    )
