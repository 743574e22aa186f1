"""The lake's pages."""

from collections.abc import Callable
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query
from fastapi.responses import HTMLResponse
from pydantic import Field

from waves.access.rights import Right
from waves.catalog import open_catalog
from waves.catalog.index import thesaurus_of
from waves.catalog.usage import actions
from waves.console.diagram import BOX_HEIGHT
from waves.console.lake.log import LogFilters, log_of
from waves.console.lake.objects import LakeComparison, LakeObject
from waves.console.lake.picture import impact_picture, lineage_picture
from waves.console.lake.search import LakeSearch
from waves.console.lake.sources import sources_of
from waves.console.lake.wording import Wording
from waves.server.api.lake import Reference, group_objects, list_lake_events, search_lake, trace_impact, trace_lineage
from waves.server.api.lake_objects import compare_versions, describe_object
from waves.server.gate import UPLOAD_BYTES
from waves.server.guard import Viewer
from waves.server.screen import Screen
from waves.server.state import State

router = APIRouter(prefix="/lake")


class _Search(LakeSearch):
    group: str = Field("", max_length=40)


def _render(screen: Screen, served: State) -> Callable[..., HTMLResponse]:
    def render(template: str, **values: object) -> HTMLResponse:
        shared = {"words": Wording(screen.say), "is_behind": served.desk.is_behind, "box_height": BOX_HEIGHT}
        return screen.render(template, 200, **shared, **values)

    return render


def _tag_label(screen: Screen) -> Callable[[str], str]:
    with open_catalog(screen.site) as catalog:
        thesaurus = thesaurus_of(catalog)
    return lambda tag: thesaurus.label(tag, screen.say.code)


Render = Annotated[Callable[..., HTMLResponse], Depends(_render)]
TagLabel = Annotated[Callable[[str], str], Depends(_tag_label)]


@router.get("")
def search_page(
    render: Render, tag_label: TagLabel, served: State, person: Viewer, asked: Annotated[_Search, Query()]
) -> HTMLResponse:
    def address(**changes: object) -> str:
        given = asked.model_dump(exclude={"page"}) | changes
        return f"/lake?{urlencode({name: value for name, value in given.items() if value}, doseq=True)}"

    return render(
        "lake_search.html",
        asked=asked,
        found=search_lake(served, person, asked),
        grouping=group_objects(served, person, asked.group, asked) if asked.group else None,
        address=address,
        tag_label=tag_label,
        upload_bytes=UPLOAD_BYTES,
    )


@router.get("/objects/{reference:path}")
def object_page(
    render: Render,
    tag_label: TagLabel,
    served: State,
    person: Viewer,
    found: Annotated[LakeObject, Depends(describe_object)],
) -> HTMLResponse:
    with open_catalog(served.site) as catalog:
        log = log_of(catalog, LogFilters(name=found.name), person.sees_customers, limit=10)
    return render("lake_object.html", found=found, log=log, tag_label=tag_label)


@router.get("/diff")
def diff_page(render: Render, found: Annotated[LakeComparison, Depends(compare_versions)]) -> HTMLResponse:
    return render("lake_diff.html", found=found)


@router.get("/lineage/{reference:path}")
def lineage_page(render: Render, screen: Screen, served: State, person: Viewer, reference: Reference) -> HTMLResponse:
    lineage = trace_lineage(served, person, reference)
    sources = sources_of(lineage)
    picture = lineage_picture(lineage.subject, sources, Wording(screen.say))
    return render("lake_lineage.html", lineage=lineage, picture=picture, sources=sources)


@router.get("/impact/{reference:path}")
def impact_page(render: Render, screen: Screen, served: State, person: Viewer, reference: Reference) -> HTMLResponse:
    impact = trace_impact(served, person, reference)
    return render("lake_impact.html", impact=impact, picture=impact_picture(impact, Wording(screen.say)))


@router.get("/log")
def log_page(render: Render, served: State, person: Viewer, asked: Annotated[LogFilters, Query()]) -> HTMLResponse:
    log = list_lake_events(served, person, asked)
    with open_catalog(served.site) as catalog:
        return render("lake_log.html", asked=asked, log=log, actions=actions(catalog))


@router.get("/keeping")
def keeping_page(render: Render, served: State, person: Viewer) -> HTMLResponse:
    may_verify = person.may(Right.ADMINISTER)
    return render("lake_keeping.html", last=may_verify and served.verifier.last(served.site, person.sees_customers))
