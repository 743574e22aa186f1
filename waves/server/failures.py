"""Tells an error in the form that its caller reads: JSON, a page, or plain text."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from waves.errors import InputError, WavesError
from waves.server.protocol import Refused
from waves.server.screen import Canvas, language_of
from waves.serving.remote import Unavailable

FAILURES = (WavesError, ClientDisconnect, HTTPException, RequestValidationError)


class Failure(BaseModel):
    detail: str
    """The cause, and what to do."""


async def explain(request: Request, error: Exception) -> Response:
    status, text = _status_and_text(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
    text = text.encode(errors="replace").decode()
    if request.url.path.startswith("/api/"):
        return JSONResponse({"detail": text}, status, headers)
    if "text/html" in request.headers.get("accept", "") and request.url.path != "/sparql":
        served = request.app.state.served
        canvas = Canvas(request, served.site, await language_of(request, served), None)
        return canvas.render("failure.html", status, status=status, cause=text)
    return PlainTextResponse(f"{text}\n", status, headers)


def _status_and_text(error: Exception) -> tuple[int, str]:
    match error:
        case Refused():
            return error.status, error.cause
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            return 422, f"{'.'.join(map(str, first['loc'][1:])) or first['loc'][0]}: {first['msg']}."
        case InputError(file=None) | ClientDisconnect():
            return 400, str(error)
    return 503 if isinstance(error, Unavailable) else 500, str(error)
