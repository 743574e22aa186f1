"""One object of the lake: what is known of it, its bytes, its differences, and what operators add."""

from functools import partial
from pathlib import Path as File
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from waves.catalog import Catalog, Node, index
from waves.catalog.adding import Addition, add_path
from waves.catalog.comparing import versions_to_compare
from waves.catalog.labels import Labels
from waves.catalog.model import RAW
from waves.catalog.naming import chosen_name
from waves.catalog.preview import Preview
from waves.console.lake.objects import LakeComparison, LakeObject, comparison_of, object_of, save_form, visible
from waves.server.api.lake import Reference
from waves.server.attachments import AS_A_FILE, attachment, spooled
from waves.server.errands import at_once, in_turn
from waves.server.gate import UPLOAD_BYTES
from waves.server.guard import Operator, Viewer
from waves.server.protocol import Refused
from waves.server.state import State

router = APIRouter(prefix="/lake", tags=["lake"])

Version = Annotated[str, Query(max_length=2000, description="NAME[@VERSION].")]

_ANY_BYTES: dict[str, Any] = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


class Attribute(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key: str = Field("tag", max_length=40)
    value: str = Field(max_length=200)


class Upload(BaseModel):
    outcome: Literal["added", "updated", "unchanged"]
    reference: str | None = Field(description="None if it holds customers' data, and you may not see that.")
    problem: str | None = Field(description="Why it could not be parsed. It is stored all the same.")


@router.get("/objects/{reference:path}")
async def describe_object(request: Request, served: State, person: Viewer, reference: Reference) -> LakeObject:
    """An object's attributes, versions, representations, preview and links."""

    def is_unread_export(catalog: Catalog) -> bool:
        owner, version, _ = visible(catalog, reference, person.sees_customers)
        return owner.kind == "export" and not Preview.of(catalog.profile(version).preview).relies_on

    work = partial(object_of, reference, person.sees_customers)
    if await at_once(served, is_unread_export):
        return await in_turn(request, served, work, has_exports=True)
    return await at_once(served, work)


@router.get("/contents/{reference:path}", **AS_A_FILE)
async def download_object(request: Request, served: State, person: Viewer, reference: Reference) -> Response:
    """A version byte for byte, or one of its forms, such as `:cleaned`. It is always an attachment."""
    owner, version, form = await at_once(served, lambda catalog: visible(catalog, reference, person.sees_customers))
    with spooled() as output:
        work = partial(save_form, version, form, File(output.name))
        name = await (at_once(served, work) if form == RAW else in_turn(request, served, work, owner.kind == "export"))
    return attachment(output, name)


@router.get("/diff")
async def compare_versions(
    request: Request, served: State, person: Viewer, after: Version, before: Version = ""
) -> LakeComparison:
    """How two versions differ, of one object or of two. With no `before`, it is the version that `after` updated."""

    def find(catalog: Catalog) -> tuple[tuple[Node, Node], bool]:
        references = [before, after] if before else [after]
        kinds = [visible(catalog, each, person.sees_customers)[0].kind for each in references]
        return versions_to_compare(catalog, *references), "export" in kinds

    pair, has_exports = await at_once(served, find)
    return await in_turn(request, served, partial(comparison_of, *pair), has_exports)


@router.post("/attributes/{reference:path}")
def set_attribute(served: State, person: Operator, reference: Reference, asked: Attribute) -> Attribute:
    """Tag an object, or give it another attribute. The answer has the catalog's spelling: "Fuites" gives "leak"."""
    with served.desk.catalog(served.site) as catalog:
        owner = visible(catalog, reference, person.sees_customers)[0]
        return Attribute(key=asked.key, value=index.tag(catalog, owner, asked.value, asked.key))


@router.delete("/attributes/{reference:path}", status_code=204)
def remove_attribute(
    served: State, person: Operator, reference: Reference, asked: Annotated[Attribute, Query()]
) -> None:
    """Remove a tag or another attribute. WAVES will not set it again."""
    with served.desk.catalog(served.site) as catalog:
        index.untag(catalog, visible(catalog, reference, person.sees_customers)[0], asked.value, asked.key)


@router.post("/files/{name:path}", openapi_extra=_ANY_BYTES)
async def upload_file(
    request: Request,
    served: State,
    person: Operator,
    name: Annotated[str, Path(max_length=400, description="It is catalogued under files/.")],
    description: Annotated[str, Query(max_length=500)] = "",
    personal: Annotated[bool, Query(description="It holds customers' data.")] = False,
) -> Upload:
    """Add the body as a file, of up to 100 MB. Under a known name, it is that file's next version."""
    name = chosen_name(name)
    if int(request.headers.get("content-length", 0)) > UPLOAD_BYTES:
        raise Refused(413, f"the file is over {UPLOAD_BYTES:,} bytes. Add it with waves lake add.")
    known = await at_once(served, lambda catalog: catalog.named(name))
    # To mark a file is to hide it, and its earlier versions, from whoever lacks the right.
    if known and (known.personal or personal) and not person.sees_customers:
        raise Refused(409, f'"{name}" cannot take this version from you. Choose another name.')
    labels = Labels(description=description.strip() or None, personal=personal)
    with TemporaryDirectory(prefix="waves-") as folder:
        file = File(folder, name.rpartition("/")[2][-60:])
        with file.open("wb") as target:
            async for block in request.stream():
                await run_in_threadpool(target.write, block)
        added = await in_turn(request, served, lambda catalog: next(add_path(catalog, file, labels, name)), False)
    return _told(added, person.sees_customers)


def _told(added: Addition, personal: bool) -> Upload:
    if added.outcome == "failed":
        # The cause may name a customers' file that has the same bytes.
        cause = added.problem if personal else "the lake has refused these bytes. Ask an admin to try waves lake add."
        raise Refused(409, f"the file was not added: {cause}")
    if added.personal and not personal:
        return Upload(outcome=added.outcome, reference=None, problem=None)
    return Upload(outcome=added.outcome, reference=added.reference, problem=added.problem)
