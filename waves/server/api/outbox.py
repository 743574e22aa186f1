"""The outbox, for admins."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from waves.access.rights import Person, Right
from waves.console.outbox import MessageRow, OutboxView, message_row, outbox_view
from waves.delivery import outbox as stored
from waves.delivery.courier import Courier
from waves.delivery.outbox import open_outbox
from waves.delivery.readers import channels_of
from waves.delivery.sending import post_tests
from waves.feeds.service.sending import send_feed_messages
from waves.server.guard import Admin
from waves.server.state import State
from waves.site import Site

router = APIRouter(prefix="/outbox", tags=["delivery"])

_LAST_ID = 2**53
_SECONDS_TO_ANSWER = 3


class Trial(BaseModel):
    to: Annotated[str | None, Field(max_length=2_000, description="One of the recipients. By default, all.")] = None


@router.get("")
def list_messages(
    served: State,
    person: Admin,
    state: stored.State | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    before: Annotated[int | None, Query(ge=1, le=_LAST_ID)] = None,
) -> OutboxView:
    """The recipients, and the messages with what became of each."""
    return outbox_view(served.site, person.may(Right.CUSTOMERS), state, limit, before)


@router.post("/retry")
def retry_all_messages(served: State, person: Admin) -> list[MessageRow]:
    """Try again now all that has failed or is waiting."""
    with open_outbox(served.site.var) as outbox:
        return _send(served.site, person, outbox.retry())


@router.post("/{id}/retry")
def retry_message(served: State, person: Admin, id: Annotated[int, Path(ge=1, le=_LAST_ID)]) -> list[MessageRow]:
    """Try one message again now."""
    with open_outbox(served.site.var) as outbox:
        return _send(served.site, person, outbox.retry(id))


@router.post("/test")
def send_test_message(served: State, person: Admin, trial: Trial) -> list[MessageRow]:
    """Send a test message to the recipients that `site.toml` names."""
    with open_outbox(served.site.var) as outbox:
        return _send(served.site, person, post_tests(outbox, served.site, trial.to))


def _send(site: Site, person: Person, numbers: list[int]) -> list[MessageRow]:
    """A server that is quick shows its answer. For a slow one the message is still pending."""
    courier = Courier(site.var)
    courier.start(channels_of(site))
    send_feed_messages(site, _SECONDS_TO_ANSWER)
    courier.wait(_SECONDS_TO_ANSWER)
    with open_outbox(site.var) as outbox:
        return [message_row(site, outbox.message(number), person.may(Right.CUSTOMERS)) for number in numbers]
