"""The catalog as a whole: its exports, and its verification."""

import json
from typing import BinaryIO, Literal

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from waves.catalog import Catalog
from waves.catalog.dcat import write_dcat
from waves.catalog.store import still_copy
from waves.console.lake.verification import Verification
from waves.lineage.openlineage import run_events
from waves.server.attachments import AS_A_FILE, attachment, spooled
from waves.server.guard import Admin, Viewer
from waves.server.state import Served, State

router = APIRouter(prefix="/lake", tags=["lake"])


@router.get("/exports/{format}", **AS_A_FILE)
async def export_catalog(served: State, person: Viewer, format: Literal["dcat", "openlineage"]) -> Response:
    """The catalog as DCAT-AP in Turtle, or its runs as OpenLineage events in JSON Lines."""
    with spooled() as output:
        async with served.errands:
            await run_in_threadpool(_export, served, format, person.sees_customers, output)
    return attachment(output, "catalog.ttl" if format == "dcat" else "openlineage.jsonl")


@router.get("/verification")
def last_verification(served: State, person: Admin) -> Verification:
    """How the last verification since the server started stands, and what it found."""
    return served.verifier.last(served.site, person.sees_customers)


@router.post("/verification", status_code=202)
def start_verification(served: State, person: Admin) -> Verification:
    """Begin to check every file against its hash, unless that is under way."""
    served.verifier.start(served.site)
    return last_verification(served, person)


def _export(served: Served, format: str, personal: bool, output: BinaryIO) -> None:
    with served.desk.catalog(served.site) as catalog, still_copy(catalog) as still:
        if format == "dcat":
            write_dcat(still, output, personal)
        else:
            output.writelines(json.dumps(event).encode() + b"\n" for event in run_events(still, personal))
        catalog.aside(Catalog.record, "export", None, format)
