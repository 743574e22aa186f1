"""Publications: their scripts, their sharing and their items."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from waves.console.feeds import publications
from waves.console.feeds.desk import Listing, Searched
from waves.console.feeds.publications import PublicationRow, Reading
from waves.feeds.service import Change
from waves.server.feeds import desk_of
from waves.server.guard import Operator, Viewer
from waves.server.recording import ONLY_READS
from waves.server.state import Host

router = APIRouter(prefix="/feeds", tags=["feeds"])

Name = Annotated[str, Path(max_length=100)]


class Script(BaseModel):
    text: str = Field(max_length=200_000, description="Statements of the feeds' language.")


class Sharing(BaseModel):
    is_shared: bool


@router.post("/scripts")
def run_script(served: Host, person: Operator, script: Script) -> list[Change]:
    """Run statements, all or none. A feed of yours with the same name is replaced."""
    with desk_of(served.site, person) as desk:
        return desk.run(script.text)


@router.post("/trials", openapi_extra=ONLY_READS)
def try_script(served: Host, person: Operator, script: Script) -> list[Change]:
    """Check statements, and tell what they would change."""
    with desk_of(served.site, person) as desk:
        return desk.run(script.text, is_trial=True)


@router.get("/publications")
def list_publications(served: Host, person: Viewer, asked: Annotated[Searched, Query()]) -> Listing[PublicationRow]:
    """Yours and the shared ones, with the named sources. Each word of `search` is in the statement or the owner."""
    with desk_of(served.site, person) as desk:
        return publications.list_publications(desk, asked)


@router.get("/publications/{name}")
def show_publication(served: Host, person: Viewer, name: Name) -> PublicationRow:
    """A publication, or a named source."""
    with desk_of(served.site, person) as desk:
        return publications.publication_row(desk, name)


@router.get("/publications/{name}/items")
def read_publication(
    served: Host,
    person: Viewer,
    name: Name,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
) -> Reading:
    """Its items, with those that joins attached."""
    with desk_of(served.site, person) as desk:
        return publications.reading_of(desk, name, limit, before)


@router.post("/publications/{name}/refresh", status_code=204)
def refresh_publication(served: Host, person: Operator, name: Name) -> None:
    """Read its sources now, but for those just read. The answer comes when their items are stored."""
    with desk_of(served.site, person) as desk:
        desk.feeds.refresh(desk.actor, name)


@router.put("/publications/{name}/sharing")
def share_publication(served: Host, person: Operator, name: Name, sharing: Sharing) -> PublicationRow:
    """Let everyone read it and build on it, or take that back. For its owner, or an admin."""
    with desk_of(served.site, person) as desk:
        desk.feeds.share(desk.actor, name, sharing.is_shared)
        return publications.publication_row(desk, name)


@router.delete("/publications/{name}")
def drop_publication(served: Host, person: Operator, name: Name) -> list[Change]:
    """Drop it with its subscriptions, unless another publication reads it. For its owner, or an admin."""
    with desk_of(served.site, person) as desk:
        return desk.feeds.drop(desk.actor, name)
