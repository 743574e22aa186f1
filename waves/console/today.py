"""What an operator needs in order to decide where the crew goes."""

from contextlib import suppress
from datetime import date, datetime

from waves.access.rights import Person
from waves.care.morning import MorningState, morning_state
from waves.console.activity import LiveGap
from waves.console.alerts import AlertRow, board_for, row_of
from waves.console.assessment import Assessment, assessment_of, days_overdue, published_day
from waves.console.described import Described
from waves.console.reviews import Change, Review, last_review
from waves.console.system import sees_causes
from waves.delivery.state import delivery_state
from waves.errors import WavesError
from waves.language import Language
from waves.report.alerts import IN_SIGHT
from waves.report.titles import title_of
from waves.serving.board import Board
from waves.serving.boards import Boards
from waves.serving.cost import cost_of_water
from waves.serving.triage import GROUPS
from waves.site import Site

_CHANGES_SHOWN = 5


class Ranked(Described):
    alert: AlertRow
    change: Change | None
    """Since your last review."""


class Group(Described):
    name: str
    count: int
    first: list[Ranked]
    """`/api/alerts` has them all, given `needs_action` and this name as `kind`."""


class Mention(Described):
    id: str
    title: str
    flow_m3h: float | None
    flow_was_m3h: float | None
    """At the review."""


class Changes(Described):
    change: Change
    count: int
    first: list[Mention]


class Today(Described):
    last_day: date | None
    """The last day that a run has published."""
    days_missing: int
    """How many later days should have been published by now."""
    morning: MorningState
    live: LiveGap | None
    """Null unless the speed layer, having run, is down or behind."""
    unsent_since: datetime | None
    """Null unless a mail or a webhook has waited 15 minutes."""
    assessment: Assessment | None
    """Of the last day. Null if there is none, or if its results cannot be read."""
    needing_action: int
    hidden: int
    """How many more need action on customers' meters, which you may not see."""
    loss_m3h: float
    cost_per_day: float
    currency: str
    groups: list[Group]
    reviewed_at: datetime | None
    changes: list[Changes]
    """Since your last review."""
    mark: int
    """Send it with your review, so that an alert raised in between stays new."""

    @property
    def is_all_checked(self) -> bool:
        return self.assessment is not None and self.assessment.is_whole and not self.days_missing


def today_of(site: Site, boards: Boards, person: Person, say: Language, live: LiveGap | None) -> Today:
    board, review, cost = board_for(boards, person), last_review(site, person.name), cost_of_water(site)
    morning = morning_state(site, sees_causes(site, person))
    published = published_day(site, boards.publication)
    loss_m3h = sum(case.alert.flow_m3h or 0 for case in board.needing_action("loss"))
    return Today(
        last_day=published,
        days_missing=days_overdue(site, published),
        morning=morning,
        live=live,
        unsent_since=_unsent_since(site),
        assessment=assessment_of(site, boards.publication),
        needing_action=len(board.needing_action()),
        hidden=len(boards.whole.needing_action()) - len(board.needing_action()),
        loss_m3h=loss_m3h,
        cost_per_day=round(24 * loss_m3h * cost.per_m3, 2),
        currency=cost.currency,
        groups=[_group(site, board, name, review, say) for name in GROUPS if board.needing_action(name)],
        reviewed_at=site.calendar.local(review.reviewed_at) if review else None,
        changes=_changes(board, review, say) if review else [],
        mark=board.recorded_until,
    )


def _unsent_since(site: Site) -> datetime | None:
    # The doctor tells of an outbox that cannot be read.
    with suppress(WavesError):
        if since := delivery_state(site).stuck_since:
            return site.calendar.local(since)
    return None


def _group(site: Site, board: Board, name: str, review: Review | None, say: Language) -> Group:
    cases = board.needing_action(name)
    first = [
        Ranked(alert=row_of(site, case, say), change=review.change_of(case) if review else None)
        for case in cases[: IN_SIGHT[name]]
    ]
    return Group(name=name, count=len(cases), first=first)


def _changes(board: Board, review: Review, say: Language) -> list[Changes]:
    return [
        Changes(
            change=change,
            count=len(cases),
            first=[
                Mention(
                    id=case.id,
                    title=title_of(case.alert, say),
                    flow_m3h=case.alert.flow_m3h,
                    flow_was_m3h=review.flows.get(case.id),
                )
                for case in cases[:_CHANGES_SHOWN]
            ],
        )
        for change, cases in review.changes(board).items()
    ]
