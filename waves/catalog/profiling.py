"""Profiles a file that is added by hand, and deepens on first demand the preview of one that the pipeline entered."""

import json
from functools import partial
from pathlib import Path

from waves.catalog.meters import Meters
from waves.catalog.model import Node, Object, Profile
from waves.catalog.parsing.examining import examine
from waves.catalog.parsing.formats import format_of
from waves.catalog.parsing.source import Source
from waves.catalog.preview import Preview
from waves.catalog.retrieval import Unavailable, readable_path
from waves.catalog.store import Catalog
from waves.confinement import confined, scratch_folder
from waves.errors import InputError


def profile_file(path: Path, name: str, meters: Meters) -> tuple[Profile, bool]:
    """With whether it names one of the meters. A file that cannot be parsed has a profile too, with the reason."""
    format = outer = format_of(path, name)
    try:
        if not path.stat().st_size:
            raise InputError("the file is empty.")
        with scratch_folder() as scratch:
            found = confined(partial(examine, Source(path.absolute(), name, scratch), meters))
    except InputError as error:
        attributes = {"format": [format.name], "structure": [format.structure], "state": ["unparsed"]}
        profile = Profile(outer.media_type, attributes=attributes, problem=str(error))
        return profile, meters.in_text(name) or (format.is_text and meters.in_file(path))
    attributes = {"format": [found.format.name], "structure": [found.format.structure]}
    attributes["language"] = [found.language] if found.language else []
    if taken := found.preview.facts.get("taken_at"):
        attributes |= {"year": [taken[:4]], "month": [taken[:7]]}
    found.preview.facts["format"] = found.format.name
    columns = list(dict.fromkeys(column.name for table in found.preview.tables for column in table.columns))
    profile = Profile(outer.media_type, found.text, columns, found.preview.stored(), attributes)
    return profile, found.personal or meters.in_text(name)


def preview_of(catalog: Catalog, owner: Object, version: Node) -> Preview:
    """It is kept until the bytes or the settings that it relies on change."""
    stored = dict(catalog.profile(version).preview)
    if owner.kind == "file" or not version.sha256:
        return Preview.of(stored)
    from waves.catalog import exports
    from waves.ingest.deliveries import settings_version

    relies_on = f"{version.purged_at} {settings_version(catalog.site)}"
    if Preview.of(stored).relies_on == relies_on:
        return Preview.of(stored)
    try:
        is_export = owner.kind == "export"
        deeper = exports.preview(catalog, version) if is_export else _without_customers(catalog, owner, version)
    except Unavailable:
        return Preview.of(stored | {"content": {}})
    except InputError:
        deeper = Preview()
    stored |= deeper.model_copy(update={"relies_on": relies_on}).stored()
    catalog.aside(_keep_preview, version, stored["content"])
    return Preview.of(stored)


def _keep_preview(catalog: Catalog, version: Node, content: dict[str, object]) -> None:
    # A purge may have cleared the profile meanwhile.
    unpurged = "SELECT id FROM nodes WHERE id = ? AND purged_at IS ?"
    values = json.dumps(content), version.id, version.purged_at
    kept = "json_set(preview, '$.content', json(?))"
    catalog.db.execute(f"UPDATE profiles SET preview = {kept} WHERE node = ({unpurged})", values)


def _without_customers(catalog: Catalog, owner: Object, version: Node) -> Preview:
    path = readable_path(catalog, version)
    profile, personal = profile_file(path, file_name(owner, version), Meters.of(catalog.site))
    return Preview() if personal or owner.personal else Preview.of(profile.preview)


def file_name(owner: Object, version: Node) -> str:
    """The name that it came under, whose extension may tell its format."""
    return str(version.properties.get("path") or owner.name).rpartition("/")[2]
