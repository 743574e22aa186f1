"""One object, and how two versions differ."""

# To the type checker these are subclasses, but a model takes only the fields of its record, and may retype them.
# mypy: disable-error-code="assignment, misc"

from mimetypes import guess_extension
from pathlib import Path, PurePosixPath

from waves.catalog import Catalog, Node, Object, describing
from waves.catalog.comparing import compare
from waves.catalog.comparing import model as changes
from waves.catalog.forms import media_type_of, write_form
from waves.catalog.model import RAW
from waves.console.lake.shown import Facts, Moment, Shown
from waves.console.lake.tracing import ChangedFigure
from waves.lineage.entries import Reader

_ORIGIN = "path"
"""Where a file was on the server, which is no reader's business."""
_EXTENSIONS = {"text/turtle": ".ttl", "text/plain": ".txt"}


class VersionOrForm(Shown, describing.Branch):
    created_at: Moment
    purged_at: Moment | None


class Likeness(Shown, describing.Likeness):
    measured_at: Moment


class LakeObject(Shown, describing.Description):
    created_at: Moment
    tree: list[VersionOrForm]
    version: VersionOrForm
    """The one asked for."""
    properties: Facts
    similar: list[Likeness]


class ChangedReading(Shown, changes.ChangedReading):
    read_at: Moment


class ReadingChanges(Shown, changes.ReadingChanges):
    examples: list[ChangedReading]


class LakeComparison(Shown, changes.Comparison):
    properties: list[ChangedFigure]
    readings: ReadingChanges | None


def visible(catalog: Catalog, reference: str, personal: bool) -> tuple[Object, Node, str]:
    """As `Catalog.resolve`, where what the reader may not see does not exist."""
    Reader(catalog, personal).find(reference)
    return catalog.resolve(reference)


def object_of(reference: str, personal: bool, catalog: Catalog) -> LakeObject:
    found = LakeObject.of(catalog, describing.describe(catalog, reference, personal))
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
