"""One object, and how two versions differ. `waves.catalog.describing` and `comparing` explain each field."""

from mimetypes import guess_extension
from pathlib import Path, PurePosixPath
from typing import Literal

from waves.catalog import Catalog, Node, Object
from waves.catalog.comparing import compare
from waves.catalog.comparing.model import LineChanges, SensorDay, TableChanges
from waves.catalog.describing import Offer, Relatives, describe
from waves.catalog.forms import media_type_of, write_form
from waves.catalog.model import RAW
from waves.catalog.preview import Preview
from waves.console.lake.shown import Facts, Moment, Shown
from waves.console.lake.tracing import ChangedFigure
from waves.lineage.entries import Reader

_ORIGIN = "path"
"""Where a file was on the server, which is no reader's business."""
_EXTENSIONS = {"text/turtle": ".ttl", "text/plain": ".txt"}


class VersionOrForm(Shown):
    reference: str
    version: int
    form: str
    derives_from: str | None
    sha256: str | None
    size: int | None
    media_type: str | None
    description: str | None
    script: str | None
    created_at: Moment
    created_by: str
    purged_at: Moment | None


class Likeness(Shown):
    name: str
    kind: str
    measure: str
    value: float
    measured_at: Moment


class LakeObject(Shown):
    name: str
    kind: str
    personal: bool
    created_at: Moment
    created_by: str
    versions: int
    total_size: int
    attributes: dict[str, list[str]]
    tree: list[VersionOrForm]
    version: VersionOrForm
    """The one asked for."""
    properties: Facts
    problem: str | None
    preview: Preview
    forms: list[Offer]
    similar: list[Likeness]
    parents: Relatives
    co_parents: Relatives
    children: Relatives


class ChangedReading(Shown):
    sensor: str
    read_at: Moment
    unit: str
    before: float | None
    after: float | None
    quality_before: str | None
    quality_after: str | None


class ReadingChanges(Shown):
    added: int
    removed: int
    changed: int
    same: int
    sensor_days: int
    days: list[SensorDay]
    examples: list[ChangedReading]


class LakeComparison(Shown):
    before: str
    after: str
    is_identical: bool
    by: Literal["readings", "rows", "lines", "properties"]
    properties: list[ChangedFigure]
    readings: ReadingChanges | None
    tables: list[TableChanges]
    text: LineChanges | None
    notes: list[str]


def visible(catalog: Catalog, reference: str, personal: bool) -> tuple[Object, Node, str]:
    """As `Catalog.resolve`, where what the reader may not see does not exist."""
    Reader(catalog, personal).find(reference)
    return catalog.resolve(reference)


def object_of(reference: str, personal: bool, catalog: Catalog) -> LakeObject:
    found = LakeObject.of(catalog, describe(catalog, reference, personal))
    found.properties.pop(_ORIGIN, None)
    return found


def comparison_of(before: Node, after: Node, catalog: Catalog) -> LakeComparison:
    found = LakeComparison.of(catalog, compare(catalog, before, after))
    found.properties = [each for each in found.properties if each.name != _ORIGIN]
    return found


def save_form(version: Node, form: str, file: Path, catalog: Catalog) -> str:
    """Return a name for the file."""
    with file.open("wb") as output:
        write_form(catalog, version, form, output)
    name, media_type = PurePosixPath(catalog.object(version.object).name), media_type_of(catalog, version, form)
    extension = _EXTENSIONS.get(media_type) or guess_extension(media_type) or ""
    return f"{name.stem}.{form}{extension}" if form != RAW else name.name + extension * (not name.suffix)
