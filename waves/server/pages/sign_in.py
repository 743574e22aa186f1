"""Signing in, by a plain form that password managers know, and signing out."""

import math
import re
import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from waves.access.accounts import account_name
from waves.access.attempts import TooManyAttempts
from waves.access.audit import Change, record
from waves.server.guard import is_proof, proof_of
from waves.server.screen import Canvas, Say, Screen
from waves.server.signing import open_session, proven_hash
from waves.server.state import Host
from waves.server.visitors import address_of, cookie_name, identify, is_shut, set_cookie

router = APIRouter()

# A browser reads //host and /\host as another site, and drops tabs and line ends before it looks.
_OWN_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,4000}")

Field = Annotated[str, Form(max_length=4000)]


@router.get("/sign-in")
def sign_in_page(request: Request, served: Host, say: Say, next: str = "/") -> Response:
    if identify(request):
        return _go_on(next)
    return _form(Canvas(request, served.site, say, None), next)


@router.post("/sign-in")
def sign_in(
    request: Request,
    served: Host,
    say: Say,
    name: Field = "",
    password: Field = "",
    csrf: Field = "",
    next: Field = "/",
) -> Response:
    canvas = Canvas(request, served.site, say, None)
    if not is_proof(csrf, request.cookies.get(_form_cookie(canvas))):
        return _form(canvas, next, 403, say("access_stale"), name)
    try:
        password_hash = proven_hash(request, served, name, password)
    except TooManyAttempts as refusal:
        response = _form(canvas, next, 429, say("access_wait", n=math.ceil(refusal.seconds / 60)), name)
        response.headers["Retry-After"] = str(refusal.seconds)
        return response
    if not password_hash:
        return _form(canvas, next, 403, say("access_wrong"), name)
    response = _go_on(next)
    open_session(request, response, served, name, password_hash)
    record(served.site, Change(account_name(name), "session", address_of(request), "POST /sign-in"))
    return response


@router.get("/sign-out")
def sign_out_page(screen: Screen) -> Response:
    return screen.render("sign_out.html") if screen.request.scope["visitor"].session else _go_on("/")


def _form(canvas: Canvas, next: str, status: int = 200, mistake: str = "", name: str = "") -> Response:
    """Its own cookie keeps another site from signing the browser in under an account of its choosing."""
    request, cookie = canvas.request, _form_cookie(canvas)
    held = request.cookies.get(cookie, "")
    secret = held if re.fullmatch("[0-9a-f]{64}", held) else secrets.token_hex(32)
    values = {"csrf": proof_of(secret), "next": _own(next), "mistake": mistake, "name": name}
    response = canvas.render("sign_in.html", status, is_shut=is_shut(request), **values)
    set_cookie(request, response, cookie, secret)
    return response


def _form_cookie(canvas: Canvas) -> str:
    return f"{cookie_name(canvas.site)}_form"


def _go_on(next: str) -> Response:
    return RedirectResponse(_own(next), 303)


def _own(path: str) -> str:
    return path if _OWN_PATH.fullmatch(path) else "/"
