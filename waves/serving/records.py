"""What the journal holds on alerts: each as published, operators' words on it, and their planned work."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from waves.results import Alert
from waves.timeline import DAY, HOUR, Instant, Span

STATUSES = ("open", "acknowledged", "repaired", "dismissed")
UNFOLLOWED = 3 * DAY
"""After a publication the speed layer goes on from the batch layer's state, and no longer follows what that lacks."""
LAPSED = "live_unfollowed"


@dataclass(frozen=True)
class Publication:
    until: Instant
    """The midnight that ends the last published day."""
    version: str
    """Changes whenever the state at that midnight may have."""


@dataclass(frozen=True)
class Published:
    """An alert under its id, with the system's verdict on it.

    `seen_until` ends the last day, or the last step of the speed layer, in which it was open.
    """

    id: str
    alert: Alert
    seen_until: Instant
    verdict: str = "confirmed"
    layer: str = "batch"
    retracted_on: str | None = None
    pipe: str | None = None
    breached_at: Instant | None = None
    """The end of its last breach, if it is open and about pressure or quality."""
    heard_until: Instant = field(default=0, compare=False)
    """The end of the step whose word it holds, or 0 if that is the batch layer's."""
    raised_layer: str = "batch"
    raised_filter: str | None = None
    raised_at: Instant | None = None
    """Its first `detected_at`."""
    recorded_at: Instant | None = field(default=None, compare=False)
    """When it was raised, by the wall clock."""
    judged_on: str | None = None
    """The day whose results confirmed or retracted it."""
    judged_at: Instant | None = field(default=None, compare=False)
    """When, by the wall clock."""
    doubt: str | None = None
    """Why its day was published without a verdict on it, as `waves.results.evidence` gives."""
    doubt_version: str | None = None
    """Of the days that could not tell. They are not asked again until it changes."""

    @property
    def period(self) -> Span:
        return Span(self.alert.started_at, min(self.alert.ended_at or self.seen_until, self.seen_until))

    @property
    def shown_until(self) -> Instant:
        """The last instant at which the readings showed it, as far as is known."""
        return self.alert.ended_at or self.breached_at or self.seen_until

    @property
    def paused(self) -> int:
        """How long a burst or a transfer had stopped, in all, before it came back. Its volume leaves that time out."""
        alert = self.alert
        if alert.kind not in ("burst", "transfer") or not alert.flow_m3h or alert.volume_m3 is None:
            return 0
        return max(0, self.shown_until - alert.started_at - round(HOUR * alert.volume_m3 / alert.flow_m3h))

    @property
    def figures(self) -> dict[str, Any]:
        return dict(json.loads(self.alert.evidence or "{}"))

    @property
    def has_lapsed(self) -> bool:
        """Whether it was ended for want of news, `UNFOLLOWED` after it was last seen."""
        return self.doubt is not None and LAPSED in json.loads(self.doubt)["phrases"]

    @property
    def excess(self) -> float | None:
        """For a check, how far its worst value lies past its limit."""
        value, limit = self.figures.get("value"), self.figures.get("limit")
        return abs(value - limit) if isinstance(value, int | float) and isinstance(limit, int | float) else None


@dataclass(frozen=True)
class Status:
    """An operator's word on an alert. One that has had none, or only notes and a crew, is open with no author."""

    status: str = "open"
    note: str | None = None
    as_of: Instant = 0
    """When it was given, in event time. For a repair, when that was done."""
    flow_m3h: float | None = None
    """The alert's flow then."""
    author: str | None = None
    set_at: Instant = 0
    excess: float | None = None
    """The alert's excess then."""
    assignee: str | None = None
    act: Literal["status", "assign", "note"] = "status"


def standing(words: Iterable[Status]) -> Status:
    """The last status given, with the last note and the last crew."""
    status, note, assignee = Status(), None, None
    for word in words:
        note = word.note or note
        if word.act == "status":
            status = word
        elif word.act == "assign":
            assignee = word.assignee
    return replace(status, note=note, assignee=assignee)


@dataclass(frozen=True)
class Work:
    """Planned work, such as a hydrant flush, with the flow that it is expected to draw."""

    number: int
    sectors: tuple[str, ...]
    period: Span
    note: str | None = None
    flow_m3h: float | None = None
    author: str | None = None
    set_at: Instant = 0
    removed_by: str | None = None

    @property
    def id(self) -> str:
        return f"W-{self.number}"


@dataclass(frozen=True)
class Ruling:
    """Whether planned work or an operator's word sets an alert aside. `why` is as `waves.results.evidence` gives."""

    sets_aside: bool
    why: str | None = None
    explained_by: str | None = None
    """The id of the work, or of the dismissed alert that this one repeats."""
    is_awaited: bool = False
    """The work is over, and the alert's end has yet to show."""
