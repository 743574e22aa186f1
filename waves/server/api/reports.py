"""Past reports: their list, and each as a page or a PDF."""

from datetime import date
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from waves.access.rights import Right
from waves.console.reports import MONTH, Reports, reports_of
from waves.report import NoPrinter, report_page, report_path, report_pdf
from waves.server.guard import Viewer
from waves.server.protocol import Refused
from waves.server.screen import Say
from waves.server.state import State
from waves.site import Site

router = APIRouter(prefix="/reports", tags=["reports"])

Month = Annotated[str | None, Query(pattern=MONTH, description="As 2024-01. By default, the last that has a report.")]

# A report has its styles and images inside it, and no script.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
_PDF = "application/pdf"


@router.get("")
def list_reports(served: State, person: Viewer, month: Month = None) -> Reports:
    """A month's reports, and the months that have any."""
    return reports_of(served.site, month, person.may(Right.CUSTOMERS))


@router.get("/{day}/pdf", response_class=Response, responses={200: {"content": {_PDF: {}}}})
def report_as_pdf(served: State, person: Viewer, say: Say, day: date) -> Response:
    """A day's report as a PDF. The first request for one takes a few seconds."""
    try:
        pdf = report_pdf(_edition(served.site, day, person.may(Right.CUSTOMERS), say.code))
    except NoPrinter as error:
        raise Refused(503, str(error)) from None
    return Response(pdf, media_type=_PDF, headers={"Content-Disposition": f'attachment; filename="waves-{day}.pdf"'})


@router.get("/{day}", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def report_as_html(served: State, person: Viewer, say: Say, day: date) -> Response:
    """A day's report as it was written. Customers' meters are left out for those without that right."""
    page = _edition(served.site, day, person.may(Right.CUSTOMERS), say.code)
    return HTMLResponse(page.read_bytes(), headers={"Content-Security-Policy": _POLICY})


def _edition(site: Site, day: date, customers: bool, language: str) -> Path:
    if page := report_page(site, day, customers=customers, language=language):
        return page
    if report_path(site, day).exists():
        remedy = f"Have it written again with waves run --day {day}."
        raise Refused(403, f"this report is from an earlier release, and may name customers' meters. {remedy}")
    raise Refused(404, f"there is no report for {day}.")
