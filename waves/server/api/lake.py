"""Finding things in the lake, and tracing where they came from and what they changed."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from waves.console.lake.log import LakeLog, LogFilters, log_of
from waves.console.lake.search import Facet, Hits, LakeFilters, LakeSearch, grouping_of, hits_of
from waves.console.lake.tracing import Impact, Lineage
from waves.lineage import impact_of, lineage_of
from waves.server.guard import Viewer
from waves.server.state import State

router = APIRouter(prefix="/lake", tags=["lake"])

Reference = Annotated[str, Path(max_length=2000, description="NAME[@VERSION][:FORM], as inbox/jan.csv@2.")]


@router.get("/search")
def search_lake(served: State, person: Viewer, asked: Annotated[LakeSearch, Query()]) -> Hits:
    """The objects that hold every word and have every facet: best first, or with no text newest first."""
    with served.desk.catalog(served.site) as catalog:
        return hits_of(catalog, asked, person.sees_customers)


@router.get("/groupings/{key}")
def group_objects(
    served: State, person: Viewer, key: Annotated[str, Path(max_length=40)], asked: Annotated[LakeFilters, Query()]
) -> Facet:
    """A search's objects, counted by each value of an attribute or of `kind`."""
    with served.desk.catalog(served.site) as catalog:
        return grouping_of(catalog, key, asked, person.sees_customers)


@router.get("/lineage/{reference:path}")
def trace_lineage(served: State, person: Viewer, reference: Reference) -> Lineage:
    """The days, files, rules and settings behind a version. An alert's id or a day will do."""
    with served.desk.catalog(served.site) as catalog:
        return Lineage.of(catalog, lineage_of(catalog, reference, person.sees_customers))


@router.get("/impact/{reference:path}")
def trace_impact(served: State, person: Viewer, reference: Reference) -> Impact:
    """What derives from a version, and the days and alerts that it changed."""
    with served.desk.catalog(served.site) as catalog:
        return Impact.of(catalog, impact_of(catalog, reference, person.sees_customers))


@router.get("/log")
def list_lake_events(served: State, person: Viewer, asked: Annotated[LogFilters, Query()]) -> LakeLog:
    """Who created, read or changed what, the last first."""
    with served.desk.catalog(served.site) as catalog:
        return log_of(catalog, asked, person.sees_customers)
