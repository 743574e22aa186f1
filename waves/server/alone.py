"""What takes the place of Today and of the site's health, for a folder of feeds or passes."""

from fastapi import APIRouter
from fastapi.responses import RedirectResponse

from waves.console.menu import menu_of
from waves.server.guard import Viewer
from waves.server.state import Host

router = APIRouter()


@router.get("/", include_in_schema=False)
def home(served: Host, _: Viewer) -> RedirectResponse:
    return RedirectResponse(next(iter(menu_of(served.site).values())), 303)


@router.get("/healthz")
async def healthz(served: Host) -> dict[str, str]:
    """Whether the server answers."""
    return {"status": "ok", "site": served.site.name}
