"""The list of past reports, and each report."""

from datetime import date

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from waves.access.rights import Right
from waves.console.reports import reports_of
from waves.server.api.reports import Month, report_as_html
from waves.server.guard import Viewer
from waves.server.screen import Screen

router = APIRouter(prefix="/reports")
router.get("/{day}")(report_as_html)


@router.get("")
def reports_page(screen: Screen, person: Viewer, month: Month = None) -> HTMLResponse:
    listed = reports_of(screen.site, month, person.may(Right.CUSTOMERS))
    return screen.render(
        "reports.html",
        listed=listed,
        newer=min((each for each in listed.months if each > (listed.month or "")), default=None),
        older=max((each for each in listed.months if each < (listed.month or "")), default=None),
        name_of=lambda month: screen.say.month(date.fromisoformat(f"{month}-01")),
    )
