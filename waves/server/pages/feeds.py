"""The pages of the feeds."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from waves.console.diagram import BOX_HEIGHT
from waves.console.feeds.desk import FeedDesk, Searched, Stretch
from waves.console.feeds.graph import drawing_of, picture_of, tuning_of
from waves.console.feeds.publications import list_publications, publication_row, reading_of
from waves.console.feeds.sources import list_sources
from waves.console.feeds.subscriptions import list_subscriptions, stylesheets_of
from waves.feeds.evaluation import MOST_THREADS
from waves.server.feeds import desk_of
from waves.server.guard import Viewer
from waves.server.screen import Canvas, Screen

router = APIRouter(prefix="/feeds")

_ITEMS_A_PAGE = 25


@router.get("")
def publications_page(screen: Screen, person: Viewer, asked: Annotated[Searched, Query()]) -> Response:
    with desk_of(screen.site, person) as desk:
        return _render(screen, desk, "publications", listing=list_publications(desk, asked), asked=asked)


@router.get("/publications/{name}")
def publication_page(
    screen: Screen, person: Viewer, name: str, before: Annotated[int | None, Query(ge=1, le=2**53)] = None
) -> Response:
    with desk_of(screen.site, person) as desk:
        return _render(
            screen,
            desk,
            "publication",
            publication=publication_row(desk, name[:200]),
            reading=reading_of(desk, name, _ITEMS_A_PAGE, before),
            is_first=not before,
            subscriptions=list_subscriptions(desk, Stretch(), name).rows,
            stylesheets=stylesheets_of(desk),
        )


@router.get("/sources")
def sources_page(screen: Screen, person: Viewer, asked: Annotated[Searched, Query()]) -> Response:
    with desk_of(screen.site, person) as desk:
        return _render(screen, desk, "sources", listing=list_sources(desk, asked), asked=asked)


@router.get("/subscriptions")
def subscriptions_page(screen: Screen, person: Viewer, asked: Annotated[Stretch, Query()]) -> Response:
    with desk_of(screen.site, person) as desk:
        return _render(screen, desk, "subscriptions", listing=list_subscriptions(desk, asked), asked=asked)


@router.get("/graph")
def graph_page(screen: Screen, person: Viewer, publication: Annotated[str, Query(max_length=100)] = "") -> Response:
    with desk_of(screen.site, person) as desk:
        return _render(
            screen,
            desk,
            "graph",
            picture=picture_of(drawing_of(desk, publication.strip()).nodes),
            chosen=publication,
            box_height=BOX_HEIGHT,
            tuning=tuning_of(desk),
            most_threads=MOST_THREADS,
            is_adjusted=bool(desk.feeds.adjustments),
        )


def _render(screen: Canvas, desk: FeedDesk, page: str, **values: object) -> Response:
    return screen.render(f"feeds_{page}.html", 200, tab=page, is_running=desk.feeds.is_running, **values)
