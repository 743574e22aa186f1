"""Renders a page of the console, in the reader's language."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from waves import clock
from waves.access.rights import Person
from waves.console.menu import menu_of
from waves.language import LANGUAGES, Language
from waves.language.pages import environment
from waves.server.guard import Viewer, csrf_token
from waves.server.state import Host
from waves.site import Site

STATIC = Path(__file__).parent / "static"

_TEMPLATES = environment("waves.server")
# Jinja's own urlencode leaves a slash as it is.
_TEMPLATES.filters["component"] = partial(quote, safe="")


async def language_of(request: Request, served: Host) -> Language:
    chosen = request.cookies.get("waves_language")
    return Language(chosen if chosen in LANGUAGES else served.site.settings.language, served.site.calendar)


Say = Annotated[Language, Depends(language_of)]


@dataclass(frozen=True)
class Canvas:
    request: Request
    site: Site
    say: Language
    person: Person | None

    def render(self, template: str, /, status_code: int = 200, **values: object) -> HTMLResponse:
        shared = vars(self) | {"now": clock.now(), "csrf": csrf_token(self.request), "languages": LANGUAGES}
        shared["menu"] = menu_of(self.site)
        return HTMLResponse(_TEMPLATES.get_template(template).render(shared | values), status_code)


async def _canvas(request: Request, served: Host, say: Say, person: Viewer) -> Canvas:
    return Canvas(request, served.site, say, person)


Screen = Annotated[Canvas, Depends(_canvas)]
