"""Polymorphism (§5.1): the representations that WAVES can make of a version, and how any form is given out.

A small one that depends on the bytes alone is stored at its first demand. One that depends on the site's settings is
computed at each demand, so it is never stale, and so is any of a personal object, of which no copy is made.
"""

import json
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from waves.catalog.contents import keep_stream
from waves.catalog.entering import add_representation
from waves.catalog.model import RAW, Content, Node
from waves.catalog.parsing import writers
from waves.catalog.parsing.formats import ANY_BYTES, Format, format_named, format_of_type
from waves.catalog.parsing.source import Source
from waves.catalog.preview import Preview
from waves.catalog.profiling import file_name
from waves.catalog.retrieval import Unavailable, open_stored, readable_path
from waves.catalog.store import Catalog, NotCatalogued
from waves.confinement import confined, scratch_folder
from waves.digests import digest
from waves.errors import InputError
from waves.rdf.identifiers import Identifiers

# Raise it when a writer changes what it writes.
_WRITERS = 1
_CSV, _TURTLE = "text/csv", "text/turtle"


@dataclass(frozen=True)
class Recipe:
    form: str
    media_type: str
    description: str
    command: str | None = None
    """What gives the same from an export, outside the catalog."""
    write: Callable[[Source, BinaryIO], None] | None = None
    """Only a form that may be stored has it."""


_OF_EXPORTS = (
    Recipe("readings", _CSV, "Its readings, in the stored units.", "read {}"),
    Recipe("cleaned", _CSV, "Its readings, with faults flagged and short gaps filled.", "clean {} --format csv"),
    Recipe("sampled", _CSV, "24 readings a sensor and day, at random.", "sample {} --reservoir 24 --format csv"),
    Recipe("rdf", _TURTLE, "Its readings, as SOSA observations.", "convert {}"),
)
_SCHEMA = Recipe("schema", "application/json", "Its columns, their types and statistics.", write=writers.write_schema)
_OF_TABLES = (
    _SCHEMA,
    Recipe("sampled", _CSV, "100 rows of its first table, at random.", write=writers.write_sample),
    Recipe("rdf", _TURTLE, "A subject for each row, and a property for each column."),
)
_OF_DOCUMENTS = (
    Recipe("text", "text/plain", "Its text, in UTF-8.", write=writers.write_text),
    Recipe("words", _CSV, "How often each word occurs, stop words apart.", write=writers.write_words),
)
_OF_IMAGES = (Recipe("thumbnail", "image/jpeg", "Upright, within 320 pixels.", write=writers.write_thumbnail),)
_BY_FAMILY = {"table": _OF_TABLES, "records": _OF_TABLES, "document": _OF_DOCUMENTS, "image": _OF_IMAGES}


def format_of_version(catalog: Catalog, version: Node) -> Format:
    found = Preview.of(catalog.profile(version).preview).facts.get("format")
    return format_named(found) if found else format_of_type(version.media_type)


def forms_of(catalog: Catalog, version: Node) -> list[Recipe]:
    """Those that WAVES can make of it, whether or not it has yet."""
    if not version.sha256:
        return []
    kind, format = catalog.object(version.object).kind, format_of_version(catalog, version)
    if kind == "export":
        return [*_OF_EXPORTS, *[_SCHEMA] * format.has_tables]
    if version.purged_at or catalog.profile(version).problem:
        return []
    return list(_BY_FAMILY.get(format.family, ()))


def media_type_of(catalog: Catalog, version: Node, form: str) -> str:
    """It refuses a form that the version cannot have."""
    return (catalog.in_form(version, form) or _recipe(catalog, version, form)).media_type or ANY_BYTES


def write_form(catalog: Catalog, version: Node, form: str, output: BinaryIO) -> None:
    """Write the version itself, or one of its representations, and log the read."""
    node, relies_on = catalog.in_form(version, form), _relies_on(catalog, version, form)
    is_given = all(each.form != form for each in forms_of(catalog, version))
    if node and (is_given or (node.sha256 and node.properties.get("relies_on") == relies_on)):
        try:
            with open_stored(catalog, node) as file:
                catalog.aside(Catalog.record, "read", node)
                shutil.copyfileobj(file, output)
            return
        except Unavailable:
            if is_given:
                raise
    recipe = _recipe(catalog, version, form)
    content = _make(catalog, version, recipe, output, may_keep=not (node and node.purged_at))
    catalog.aside(_note_made, version, recipe, content, relies_on)


def node_of(catalog: Catalog, reference: str) -> Node:
    """A representation that has never been asked for is entered, to be made at its first demand."""
    _, version, form = catalog.resolve(reference)
    with catalog.transaction():
        return catalog.in_form(version, form) or _entered(
            catalog, version, _recipe(catalog, version, form), None, _relies_on(catalog, version, form)
        )


def _recipe(catalog: Catalog, version: Node, form: str) -> Recipe:
    recipes = {each.form: each for each in forms_of(catalog, version)}
    if form in recipes:
        return recipes[form]
    if version.purged_at and not recipes:
        readable_path(catalog, version)
    held = [each.form for each in catalog.tree(version.object) if each.version == version.version]
    names, problem = ", ".join(dict.fromkeys((RAW, *held, *recipes))), catalog.profile(version).problem
    reason = f" It could not be parsed: {problem}" if problem else ""
    raise NotCatalogued(f'{catalog.reference(version)} has no form "{form[:40]}". It has: {names}.{reason}')


def _relies_on(catalog: Catalog, version: Node, form: str) -> dict[str, str]:
    made_from = {"writers": str(_WRITERS)}
    if any(each.form == form and not each.write for each in forms_of(catalog, version)):
        settings = {"name", "timezone", "date_order", "sensors", "sources"}
        made_from["settings"] = digest(catalog.site.settings.model_dump_json(include=settings))
    return made_from


def _make(catalog: Catalog, version: Node, recipe: Recipe, output: BinaryIO, may_keep: bool) -> Content | None:
    """What it returns has been stored."""
    if recipe.command:
        from waves.catalog.exports import WRITERS

        WRITERS[recipe.form](catalog, version, output)
        return None
    owner = catalog.object(version.object)
    base = f"{Identifiers(catalog.site.name).prefix('table')}sha256-{(version.sha256 or '')[:16]}#"
    with scratch_folder() as scratch:
        source = Source(readable_path(catalog, version), file_name(owner, version), scratch)
        try:
            confined(partial(_write_file, recipe.write or partial(writers.write_rdf, base), source, scratch / "form"))
        except InputError as error:
            raise error.within(catalog.reference(version)) from None
        with (scratch / "form").open("rb") as made:
            # A purge finds an export's customers by its readings, which a stored schema would outlive.
            is_kept = may_keep and recipe.write and not owner.personal and owner.kind == "file"
            content = keep_stream(catalog.site, made) if is_kept else None
            made.seek(0)
            shutil.copyfileobj(made, output)
    return content


def _write_file(write: Callable[[Source, BinaryIO], None], source: Source, path: Path) -> None:
    with path.open("wb") as output:
        write(source, output)


def _note_made(
    catalog: Catalog, version: Node, recipe: Recipe, content: Content | None, relies_on: dict[str, str]
) -> None:
    if content and catalog.node(version.id).purged_at:
        # A purge came while it was being made, and the next one deletes it.
        catalog.db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (content.sha256,))
        catalog.record("read", version)
        return
    node = _entered(catalog, version, recipe, content, relies_on)
    catalog.record("read", node, None if recipe.write else f"with the settings {relies_on['settings'][:12]}")


def _entered(
    catalog: Catalog, version: Node, recipe: Recipe, content: Content | None, relies_on: dict[str, str]
) -> Node:
    properties = {"relies_on": relies_on}
    if (node := catalog.in_form(version, recipe.form)) is None:
        arc = {"description": recipe.description, "script": _script(catalog, version, recipe)}
        return add_representation(
            catalog, version, recipe.form, content, recipe.media_type, properties=properties, **arc
        )
    if not node.purged_at and (node.properties != properties or (content and node.sha256 != content.sha256)):
        if node.sha256:
            # The next purge deletes the former bytes, unless something else has them.
            catalog.db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (node.sha256,))
        row = content and content.sha256, content and content.size, json.dumps(properties), node.id
        catalog.db.execute("UPDATE nodes SET sha256 = ?, size = ?, properties = ? WHERE id = ?", row)
        catalog.touch(node.object)
        catalog.record("transform", node, "made again")
    return catalog.node(node.id)


def _script(catalog: Catalog, version: Node, recipe: Recipe) -> str:
    get = f'waves lake get "$SITE" {shlex.quote(catalog.reference(version))}'
    if not recipe.command:
        return f"{get}:{recipe.form}"
    # [[sources]] and some exports go by the file's name and folder.
    copy = shlex.quote("copy/" + catalog.object(version.object).name.lstrip("/"))
    return f"{get} --out {copy} --force && waves " + recipe.command.format(f'"$SITE" {copy}')
