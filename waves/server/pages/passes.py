"""The quick-view: a pass with its moving window, above the list of passes."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from waves.console.passes import pass_named, passes_of
from waves.server.screen import Screen

router = APIRouter(prefix="/passes")

_LISTED = 50


@router.get("")
def passes_page(screen: Screen, name: str | None = None, channel: str | None = None) -> HTMLResponse:
    """Without a name it follows the latest pass, so that it can be left open from one to the next."""
    listed = passes_of(screen.site, _LISTED)
    chosen = name or next((each.name for each in sorted(listed, key=lambda row: row.state != "receiving")), None)
    shown = pass_named(screen.site, chosen) if chosen else None
    channels = shown.channels if shown else []
    seen = next((each for each in channels if each.name == channel), channels[0] if channels else None)
    return screen.render("passes.html", listed=listed, shown=shown, channel=seen, asked=name)
