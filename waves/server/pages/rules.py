"""The pages on rules: the graph, feedback's changes, and the editor."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from waves import clock
from waves.access.rights import Right
from waves.console.activity import activity_of
from waves.console.assessment import published_day
from waves.console.diagram import BOX_HEIGHT, Reads, in_columns, in_one_column
from waves.console.editor import MOST_DAYS, MOST_ROWS, examples
from waves.console.feedback import feedback_changes
from waves.console.rules import Rules
from waves.query.streams import READINGS
from waves.rdf.identifiers import Identifiers
from waves.server.api.network import Page
from waves.server.guard import Operator, Viewer
from waves.server.protocol import Refused
from waves.server.screen import Screen
from waves.server.state import State
from waves.timeline import ONE_DAY

router = APIRouter(prefix="/rules")


@router.get("")
def rules_page(screen: Screen, served: State, person: Viewer) -> HTMLResponse:
    site = screen.site
    layer, rules = served.speed.glance(site), served.rulebook.rules(site, person)
    reads = _at_work(rules)
    return screen.render(
        "rules.html",
        rules=rules,
        by_name={each.name: each for each in rules.filters},
        activity=layer and activity_of(site, layer, person.may(Right.ADMINISTER)),
        diagrams={"across": in_columns(reads), "down": in_one_column(reads)} if reads else {},
        box_height=BOX_HEIGHT,
    )


@router.get("/changes")
def changes_page(screen: Screen, person: Viewer, page: Page = 1) -> HTMLResponse:
    feedback = feedback_changes(screen.site, page, person.may(Right.CUSTOMERS))
    return screen.render("rules_changes.html", feedback=feedback, page=page)


@router.get("/editor")
def editor_page(
    screen: Screen, served: State, person: Operator, rule: Annotated[str | None, Query(max_length=100)] = None
) -> HTMLResponse:
    site = screen.site
    last = published_day(site, served.boards.publication) or site.calendar.day_of(clock.now()) - ONE_DAY
    texts = {each.name: each.text for each in served.rulebook.rules(site, person).filters} if rule else {}
    if rule and rule not in texts:
        raise Refused(404, f'there is no rule "{rule}".')
    return screen.render(
        "rules_editor.html",
        text=texts.get(rule or "", ""),
        examples=examples(site, last),
        first=last - timedelta(days=6),
        last=last,
        most_days=MOST_DAYS,
        most_rows=MOST_ROWS,
        base=Identifiers(site.name).base,
    )


def _at_work(rules: Rules) -> Reads:
    """Idle filters are left out, with the streams that the site does not have."""
    busy = [each for each in rules.filters if not each.idle]
    reads: dict[str, list[str]] = {name: [] for name in rules.measures}
    if any(READINGS in each.reads for each in busy):
        reads[READINGS] = rules.measures
    for each in busy:
        reads[each.name] = [name for name in each.reads if name in reads]
    return reads
