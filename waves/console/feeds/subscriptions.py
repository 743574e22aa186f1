"""Subscriptions, and how each stands."""

from datetime import datetime

from pydantic import BaseModel, Field

from waves.console.feeds.desk import FeedDesk, Listing, Stretch
from waves.errors import InputError
from waves.feeds.language import quoted
from waves.feeds.language.statements import Format, OutputKind
from waves.feeds.service import Change, SubscriptionRow
from waves.timeline import SECOND


class SubscriptionView(BaseModel):
    id: int
    publication: str
    owner: str
    output: OutputKind
    where: str = Field(description="The file, the URL to read, or the recipient.")
    stylesheet: str | None
    every_s: int
    delivered_at: datetime | None
    items: int = Field(description="Those in its document, or all that its messages have carried.")
    error: str | None
    secret: str | None = Field(description="Signs a webhook's requests.")


class NewSubscription(BaseModel):
    publication: str = Field(max_length=100)
    output: OutputKind = "reader"
    target: str = Field("", max_length=2_000, description="A file's name, an address or a phone number.")
    format: Format | None = None
    stylesheet: str = Field("", max_length=100, description="One of those in the feeds' folder stylesheets.")
    every_minutes: int | None = Field(None, ge=1, le=1_000_000)


def list_subscriptions(desk: FeedDesk, asked: Stretch, publication: str | None = None) -> Listing[SubscriptionView]:
    """Those that fail come first."""
    found = [each for each in desk.feeds.subscriptions(desk.actor) if publication in (None, each.statement.publication)]
    found.sort(key=lambda each: not each.standing.error)
    return Listing(total=len(found), rows=[_view(desk, each) for each in asked.of(found)])


def subscribe(desk: FeedDesk, new: NewSubscription) -> list[Change]:
    name = desk.feeds.publication(desk.actor, new.publication).name
    if not new.target.strip() and new.output not in ("reader", "url"):
        raise InputError("say where the items are to go.")
    clauses = [
        f"SUBSCRIBE TO {name}",
        new.stylesheet and f"APPLY {quoted(new.stylesheet)}",
        f"OUTPUT {new.output.upper()}",
        new.target.strip() and quoted(new.target),
        new.format and f"FORMAT {new.format.upper()}",
        f"EVERY {new.every_minutes} MINUTES" if new.every_minutes else None,
    ]
    return desk.run_for_a_form(" ".join(filter(None, clauses)))


def stylesheets_of(desk: FeedDesk) -> list[str]:
    return sorted(each.name for each in (desk.site.feeds_state / "stylesheets").glob("*.xsl*"))


def _view(desk: FeedDesk, row: SubscriptionRow) -> SubscriptionView:
    statement, standing = row.statement, row.standing
    return SubscriptionView(
        id=row.id,
        publication=statement.publication,
        owner=row.owner,
        output=statement.output.kind,
        where=standing.where,
        stylesheet=statement.stylesheet,
        every_s=standing.every // SECOND,
        delivered_at=desk.local(standing.delivered_at),
        items=standing.items,
        error=standing.error,
        secret=standing.secret,
    )
