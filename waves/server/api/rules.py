"""The filter graph, what the speed layer does with it, its feedback, and trials of rules."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, ConfigDict

from waves.access.rights import Right
from waves.adhoc.drafts import NeedsCustomers
from waves.console.activity import Activity, activity_of
from waves.console.editor import TrialAnswer, TrialAsked, answer_trial
from waves.console.feedback import FeedbackChange, FeedbackChanges, feedback_change, feedback_changes
from waves.console.rules import Rules
from waves.server.api.network import Page
from waves.server.confinement import confined, while_wanted
from waves.server.guard import Operator, Viewer, require_customers
from waves.server.protocol import Refused
from waves.server.recording import ONLY_READS
from waves.server.state import State
from waves.serving.journal import open_journal

router = APIRouter(prefix="/rules", tags=["rules"])


_SECONDS = 60
_MEMORY_BYTES = 3_000_000_000


class Undoing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    undone: bool


@router.get("")
def list_rules(served: State, person: Viewer) -> Rules:
    """The filters, the statements that do not run, and the last published day's counts."""
    return served.rulebook.rules(served.site, person)


@router.get("/activity")
def rules_activity(served: State, person: Viewer) -> Activity:
    """The speed layer's rates, lag and problems. It may take a few seconds."""
    return activity_of(served.site, served.speed.current(served.site), person.may(Right.ADMINISTER))


@router.get("/changes")
def list_changes(served: State, person: Viewer, page: Page = 1) -> FeedbackChanges:
    """The sensors that feedback has excluded and readmitted."""
    return feedback_changes(served.site, page, person.may(Right.CUSTOMERS))


@router.put("/changes/{change_id}")
def undo_change(
    served: State, person: Operator, change_id: Annotated[str, Path(max_length=40)], asked: Undoing
) -> FeedbackChange:
    """Take a change back, or let it hold again. The next run redoes the days since it."""
    site = served.site
    if (change := feedback_change(site, change_id)) is None:
        raise Refused(404, f'there is no change "{change_id}". /api/rules/changes lists them.')
    require_customers(person, site.is_customer(change.sensor))
    if not change.can_be_set:
        raise Refused(409, f"{change.id} is withdrawn, or ends an exclusion that is undone, so it has no effect.")
    if asked.undone != (change.state == "undone"):
        with open_journal(site) as journal:
            journal.add_undo(change.id, asked.undone)
    return feedback_change(site, change.id) or change


@router.post("/trials", openapi_extra=ONLY_READS)
async def try_rule(request: Request, served: State, person: Operator, asked: TrialAsked) -> TrialAnswer:
    """Run statements or a continuous query on past days. Nothing is saved."""
    draft = asked.draft(person.may(Right.CUSTOMERS))
    if served.trials.locked():
        raise Refused(429, "other trials are running. Try again when one has ended.")
    async with served.trials:
        work = confined(partial(answer_trial, served.site, draft), _SECONDS, _MEMORY_BYTES)
        try:
            return await while_wanted(request, served.stopping, _SECONDS, work)
        except NeedsCustomers as error:
            raise Refused(403, str(error)) from None
