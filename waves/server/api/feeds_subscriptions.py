"""Subscriptions to publications."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from waves.console.feeds import subscriptions
from waves.console.feeds.desk import Listing, Stretch
from waves.console.feeds.subscriptions import NewSubscription, SubscriptionView
from waves.feeds.service import Change
from waves.server.feeds import desk_of
from waves.server.guard import Operator, Viewer
from waves.server.state import Host

router = APIRouter(prefix="/feeds/subscriptions", tags=["feeds"])


@router.get("")
def list_subscriptions(served: Host, person: Viewer, asked: Annotated[Stretch, Query()]) -> Listing[SubscriptionView]:
    """Yours, or everyone's for an admin."""
    with desk_of(served.site, person) as desk:
        return subscriptions.list_subscriptions(desk, asked)


@router.post("")
def subscribe(served: Host, person: Operator, subscription: NewSubscription) -> list[Change]:
    """Subscribe. One of yours with the same publication, output and target is replaced."""
    with desk_of(served.site, person) as desk:
        return subscriptions.subscribe(desk, subscription)


@router.delete("/{id}", status_code=204)
def unsubscribe(served: Host, person: Operator, id: Annotated[int, Path(ge=1, le=2**53)]) -> None:
    """End a subscription, and its URL. For its owner, or an admin."""
    with desk_of(served.site, person) as desk:
        desk.feeds.unsubscribe(desk.actor, id)
