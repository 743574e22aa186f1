"""The feeds as one person sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from waves.errors import InputError
from waves.feeds.service import Actor, Change, Feeds
from waves.site import Site
from waves.timeline import Instant

Row = TypeVar("Row")


class Stretch(BaseModel):
    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=50, ge=1, le=500)

    def of(self, rows: Sequence[Row]) -> Sequence[Row]:
        return rows[self.offset : self.offset + self.limit]


class Searched(Stretch):
    search: str = Field("", max_length=200)


class Listing(BaseModel, Generic[Row]):
    total: int
    rows: list[Row]


@dataclass(frozen=True)
class FeedDesk:
    feeds: Feeds
    actor: Actor
    site: Site

    def local(self, at: Instant | None) -> datetime | None:
        return None if at is None else self.site.calendar.local(at)

    def run(self, script: str, is_trial: bool = False) -> list[Change]:
        """A name that a script gets wrong is a mistake in it, whatever the kind of error."""
        try:
            return self.feeds.run_script(self.actor, script, is_trial=is_trial)
        except InputError as error:
            raise InputError(error.cause, None, error.line, error.column) from None

    def run_for_a_form(self, statement: str) -> list[Change]:
        """The user has not seen the statement, so a place in it would mean nothing."""
        try:
            return self.run(statement)
        except InputError as error:
            raise InputError(error.cause) from None
