"""Tells an error in the form that its caller reads: JSON, a page, or plain text."""

from contextlib import suppress
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from waves.access.accounts import Conflict
from waves.access.attempts import TooManyAttempts
from waves.access.rights import Person
from waves.errors import InputError, NotFound, WavesError
from waves.language.refusals import translated
from waves.server.guard import READING, visitor_of
from waves.server.protocol import Refused
from waves.server.screen import Canvas, language_of
from waves.serving.remote import Unavailable

FAILURES = (WavesError, ClientDisconnect, HTTPException, RequestValidationError)

_FOR_PROGRAMS = ("/api/", "/sparql", "/metrics", "/feed.atom")


class Failure(BaseModel):
    detail: str
    """The cause, and what to do."""


async def explain(request: Request, error: Exception) -> Response:
    status, text = _status_and_text(error)
    if status == 401 and _wants_a_page(request):
        return RedirectResponse(f"/sign-in?{urlencode({'next': _target(request)})}", 303)
    headers = {"WWW-Authenticate": _challenge(request)} if status == 401 else getattr(error, "headers", None)
    if isinstance(error, TooManyAttempts):
        headers = {"Retry-After": str(error.seconds)}
    text = text.encode(errors="replace").decode()
    served = request.app.state.served
    say = await language_of(request, served)
    if _is_shown_as_a_page(request):
        canvas = Canvas(request, served.site, say, await _person(request))
        return canvas.render("failure.html", status, status=status, cause=translated(text, say.code))
    if request.url.path.startswith("/api/"):
        is_from_a_page = "x-csrf-token" in request.headers
        return JSONResponse({"detail": translated(text, say.code) if is_from_a_page else text}, status, headers)
    return PlainTextResponse(f"{text}\n", status, headers)


def _is_shown_as_a_page(request: Request) -> bool:
    """Under /api that is a download which a browser began. Some HTTP libraries accept HTML too, but send a token."""
    path = request.url.path
    if path == "/sparql" or (path.startswith("/api/") and "authorization" in request.headers):
        return False
    return "text/html" in request.headers.get("accept", "")


def _wants_a_page(request: Request) -> bool:
    """A browser says whether it is opening an address. Failing that, the address itself does."""
    path, mode = request.scope["path"], request.headers.get("sec-fetch-mode")
    if request.method not in READING or path.startswith("/store/"):
        return False
    if mode:
        return mode == "navigate"
    is_for_programs = path.startswith(_FOR_PROGRAMS) or "text/event-stream" in request.headers.get("accept", "")
    return not is_for_programs and "authorization" not in request.headers


def _target(request: Request) -> str:
    """As it was sent, since a decoded path has lost the difference between / and %2F."""
    path, query = request.scope["raw_path"].partition(b"?")[0], request.scope["query_string"]
    return quote(path + b"?" * bool(query) + query, safe="/%?&=+:,@")


def _challenge(request: Request) -> str:
    """Feed readers and SPARQL clients wait to be asked for Basic. A browser that was asked would open a dialog."""
    path = request.scope["path"]
    is_asked = not path.startswith(("/api/", "/store/")) and "sec-fetch-mode" not in request.headers
    return (
        'Basic realm="WAVES: an API token is the password"' if is_asked and path.startswith(_FOR_PROGRAMS) else "Bearer"
    )


async def _person(request: Request) -> Person | None:
    with suppress(WavesError):
        if visitor := await visitor_of(request):
            return visitor.person
    return None


def _status_and_text(error: Exception) -> tuple[int, str]:
    match error:
        case Refused():
            return error.status, error.cause
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            return 422, f"{'.'.join(map(str, first['loc'][1:])) or first['loc'][0]}: {first['msg']}."
        case NotFound():
            return 404, str(error)
        case Conflict():
            return 409, str(error)
        case TooManyAttempts():
            return 429, str(error)
        case InputError(file=None) | ClientDisconnect():
            return 400, str(error)
    return 503 if isinstance(error, Unavailable) else 500, str(error)
