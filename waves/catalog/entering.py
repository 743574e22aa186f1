"""Adds versions and representations. Each call is one transaction, or part of its caller's."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from waves import clock
from waves.author import author
from waves.catalog.contents import path_of
from waves.catalog.index import index_again, index_version
from waves.catalog.model import RAW, Content, Node, Profile
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.timeline import Instant


def add_version(
    catalog: Catalog,
    name: str,
    kind: str,
    content: Content | None,
    profile: Profile,
    *,
    properties: Mapping[str, Any] | None = None,
    parents: Sequence[tuple[Node, str]] = (),
    updates: Node | None = None,
    description: str | None = None,
    script: str | None = None,
    personal: bool = False,
    at: Instant | None = None,
) -> Node:
    """It updates the object's last version, unless it `updates` another. `parents` come with their roles."""
    if updates and updates.form != RAW:
        raise InputError(
            f"{catalog.reference(updates)} is a representation, and a version derives only from a version."
        )
    db, at = catalog.db, at or clock.now()
    with catalog.transaction():
        known = catalog.named(name)
        if known and known.kind != kind:
            raise InputError(f'"{name}" is already the name of an object of the kind {known.kind}. Choose another.')
        last = catalog.latest(known.id) if known else None
        query = "INSERT INTO objects (name, kind, created_at, created_by) VALUES (?, ?, ?, ?)"
        owner = known.id if known else db.execute(query, (name, kind, at, author())).lastrowid
        db.execute("UPDATE objects SET personal = personal OR ? WHERE id = ?", (personal, owner))
        place = {"object": owner, "version": last.version + 1 if last else 1, "form": RAW, "created_at": at}
        arc = {"description": description, "script": script, "media_type": profile.media_type}
        node = _insert(catalog, updates or last, content, properties, place | arc)
        _keep_profile(catalog, node, profile)
        db.executemany(
            "INSERT OR IGNORE INTO parents VALUES (?, ?, ?)", [(node.id, each.id, role) for each, role in parents]
        )
        _take_attributes(catalog, node.object, profile)
        index_version(catalog, node, profile, last)
        catalog.record("update" if last else "create", node)
    return node


def restate(catalog: Catalog, version: Node, profile: Profile, properties: Mapping[str, Any], personal: bool) -> None:
    """Change what is said of a version whose content stays, such as a run that has ended or a file read anew."""
    db, owner = catalog.db, version.object
    with catalog.transaction():
        db.execute("UPDATE objects SET personal = personal OR ? WHERE id = ?", (personal, owner))
        row = json.dumps(dict(properties)), profile.media_type, version.id
        db.execute("UPDATE nodes SET properties = ?, media_type = ? WHERE id = ?", row)
        _keep_profile(catalog, version, profile)
        if catalog.latest(owner).id == version.id:
            _take_attributes(catalog, owner, profile)
        index_again(catalog, catalog.node(version.id), profile)


def add_representation(
    catalog: Catalog,
    source: Node,
    form: str,
    content: Content | None,
    media_type: str | None,
    *,
    description: str | None = None,
    script: str | None = None,
    properties: Mapping[str, Any] | None = None,
) -> Node:
    """With no content, it is computed on demand. A version has one representation of each form."""
    if not (description or script):
        raise InputError("a transformation keeps its script or its description. Give one.")
    with catalog.transaction():
        if taken := catalog.in_form(source, form):
            raise InputError(f"{catalog.reference(taken)} exists already. Choose another name for this form.")
        place = {"object": source.object, "version": source.version, "form": form, "created_at": clock.now()}
        arc = {"description": description, "script": script, "media_type": media_type}
        node = _insert(catalog, source, content, properties, place | arc)
        catalog.record("transform", node)
    return node


def _insert(
    catalog: Catalog,
    parent: Node | None,
    content: Content | None,
    properties: Mapping[str, Any] | None,
    row: dict[str, Any],
) -> Node:
    # A purge deletes files only while it alone may write, so one that is there now is safe.
    if content and not path_of(catalog.site, content.sha256).exists() and _was_purged(catalog, content):
        raise InputError("a purge deleted the same bytes while these were being added. Add them again.")
    row |= {"parent": parent and parent.id, "parent_form": parent and parent.form, **(vars(content) if content else {})}
    row |= {"properties": json.dumps(dict(properties or {})), "created_by": author()}
    query = f"INSERT INTO nodes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    number = catalog.db.execute(query, list(row.values())).lastrowid
    catalog.touch(row["object"])
    return catalog.node(number or 0)


def _keep_profile(catalog: Catalog, version: Node, profile: Profile) -> None:
    described = profile.text, json.dumps(list(profile.columns)), json.dumps(dict(profile.preview)), profile.problem
    catalog.db.execute("INSERT OR REPLACE INTO profiles VALUES (?, ?, ?, ?, ?)", (version.id, *described))


def _take_attributes(catalog: Catalog, owner: int, profile: Profile) -> None:
    """In place of those that WAVES had set. People's stay."""
    catalog.db.execute("DELETE FROM attributes WHERE object = ? AND author IS NULL", (owner,))
    attributes = [(owner, key, value) for key, values in profile.attributes.items() for value in values]
    catalog.db.executemany("INSERT OR IGNORE INTO attributes VALUES (?, ?, ?, NULL)", attributes)


def _was_purged(catalog: Catalog, content: Content) -> bool:
    return bool(catalog.nodes("WHERE sha256 = ? AND purged_at LIMIT 1", content.sha256))
