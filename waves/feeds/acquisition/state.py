"""What is known of a source between two polls, and how each poll changes it."""

import json
import sqlite3
from dataclasses import dataclass, field, replace
from typing import Self

from waves.feeds.acquisition.download import Validators
from waves.feeds.acquisition.freshness import Activity, has_overflowed
from waves.feeds.acquisition.marks import digest
from waves.feeds.acquisition.polls import Poll
from waves.feeds.acquisition.seen import believable_time
from waves.feeds.acquisition.sources import SourceSpec, without_secrets
from waves.feeds.formats import Document
from waves.timeline import Instant


@dataclass(frozen=True)
class About:
    """What a source says of itself."""

    title: str = ""
    description: str = ""
    link: str | None = None
    language: str | None = None
    categories: tuple[str, ...] = ()
    length: int = 0


@dataclass(frozen=True)
class SourceState:
    """A row of `polled_sources`."""

    key: str
    address: str = ""
    definition: str = ""
    is_local: bool = False
    polled_at: Instant = 0
    succeeded_at: Instant | None = None
    new_item_at: Instant | None = None
    not_before: Instant | None = None
    polls: int = 0
    errors: int = 0
    failures: int = 0
    items: int = 0
    overflows: int = 0
    longest: int = 0
    error: str | None = None
    validators: Validators = field(default_factory=Validators)
    activity: Activity = field(default_factory=Activity)
    about: About = field(default_factory=About)

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        stored = dict(row)
        about = json.loads(stored["about"])
        stored["about"] = About(**about | {"categories": tuple(about["categories"])})
        stored["validators"] = Validators(**json.loads(stored["validators"]))
        stored["activity"] = Activity(**json.loads(stored["activity"]))
        return cls(**stored)

    def save(self, db: sqlite3.Connection) -> None:
        row = vars(self) | {name: json.dumps(vars(getattr(self, name))) for name in ("validators", "activity", "about")}
        db.execute(f"REPLACE INTO polled_sources ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def is_of(self, spec: SourceSpec) -> bool:
        """If not, the source has been defined anew, and must be read afresh."""
        return self.definition == _definition(spec)

    def after(self, poll: Poll, new: int = 0, known: int = 0) -> Self:
        """`new` and `known` count the entries of the poll's document."""
        state = replace(
            self,
            address=without_secrets(poll.spec.address),
            definition=_definition(poll.spec),
            is_local=not poll.spec.is_web and poll.spec.kind != "sql",
            polled_at=poll.at,
            not_before=poll.not_before,
            polls=self.polls + 1,
            error=poll.error,
            # After a failure there are none, so that a move that has been undone is forgotten.
            validators=poll.validators,
        )
        if poll.error is not None:
            return replace(state, errors=self.errors + 1, failures=self.failures + 1)
        overflow = has_overflowed(new, new + known, self.about.length)
        return replace(
            state,
            succeeded_at=poll.at,
            new_item_at=poll.at if new else self.new_item_at,
            failures=0,
            items=self.items + new,
            overflows=self.overflows + overflow,
            longest=max(self.longest, new + known),
            activity=self._activity(poll, new, new + known, overflow),
            about=_about(poll.document, new + known) if poll.document else self.about,
        )

    def _activity(self, poll: Poll, new: int, length: int, overflow: bool) -> Activity:
        activity = replace(self.activity, ttl=poll.document.ttl) if poll.document else self.activity
        if self.succeeded_at is not None:
            return activity.after(poll.at - self.succeeded_at, new, length, overflow)
        dates = (believable_time(entry, poll.at) for entry in (poll.document or Document()).entries)
        return activity.first([date for date in dates if date], length, poll.at)


def _definition(spec: SourceSpec) -> str:
    return digest(spec.kind, spec.address, spec.options, spec.is_trusted)


def _about(document: Document, length: int) -> About:
    return About(document.title, document.description, document.link, document.language, document.categories, length)
