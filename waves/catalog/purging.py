"""Takes contents out of the catalog for good. A node keeps its hash, its dates and its place in the lineage.

One transaction marks the nodes and lists the files to delete, so a purge that is killed is finished by the next.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from waves import clock
from waves.catalog.contents import path_of
from waves.catalog.index import forget
from waves.catalog.model import RAW, Node, Object
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.timeline import DAY

TRACES = "traces"
"""Among the leftovers, it stands for words that may linger in the databases' files."""

_IN_USE = ("rule", "settings", "model")
"""The last version of each is what days are redone with."""
_OF_KIND = "object IN (SELECT id FROM objects WHERE kind = ?)"
_PERSONAL = "object IN (SELECT id FROM objects WHERE kind = ? AND personal)"
_NO_EXPORT = "(SELECT kind FROM objects WHERE id = nodes.object) <> 'export'"
_SUPERSEDED = f"""EXISTS (
    SELECT 1 FROM nodes later WHERE later.object = nodes.object
    AND later.version > nodes.version AND later.form = '{RAW}' AND later.created_at < ?
)"""
_UNDESCRIBE = f"""
    UPDATE nodes SET description = iif(form = '{RAW}', NULL, 'purged'), script = NULL, properties = '{{}}'
    WHERE id = ?"""
_UNMARK = "DELETE FROM marks WHERE object = ? RETURNING author"
_BLANK_EVENTS = "UPDATE events SET detail = NULL WHERE object = ? AND action <> 'purge'"


@dataclass(frozen=True)
class Purged:
    reference: str
    why: str
    shared_with: list[str]
    """What else has the very same bytes, which therefore stay."""


def expired(catalog: Catalog, manifest: sqlite3.Connection) -> dict[int, str]:
    """The nodes whose time is up, each with the reason."""
    settings, now, due = catalog.site.settings, clock.now(), {}

    def take(why: str, condition: str, *values: object) -> None:
        for version in catalog.nodes(f"WHERE purged_at IS NULL AND form = '{RAW}' AND {condition}", *values):
            due.update(dict.fromkeys((each.id for each in _descent(catalog, version)), why))

    if days := settings.retention.superseded_days:
        take(f"superseded for over {days} days", f"{_NO_EXPORT} AND {_SUPERSEDED}", now - days * DAY)
    for kind, days in settings.retention.days.items():
        why, condition = f"kept for over {days} days", f"{_OF_KIND} AND created_at < ?"
        if kind in _IN_USE:
            take(why, f"{condition} AND {_SUPERSEDED}", kind, now - days * DAY, now)
        else:
            take(why, condition, kind, now - days * DAY)

    days = settings.customer_retention_days
    why = customers_reason(catalog)
    for kind in ("file", "report"):
        take(why, f"{_PERSONAL} AND created_at < ?", kind, now - days * DAY)
    take(why, f"{_PERSONAL} AND {_SUPERSEDED}", "settings", now - days * DAY)
    rewritten = manifest.execute("SELECT DISTINCT sha256 FROM rewrites").fetchall()
    return due | dict.fromkeys(holding(catalog, (sha256 for (sha256,) in rewritten)), why)


def customers_reason(catalog: Catalog) -> str:
    return f"customers' data, kept for over {catalog.site.settings.customer_retention_days} days"


def holding(catalog: Catalog, hashes: Iterable[str | None]) -> list[int]:
    """The nodes that have these bytes, and their representations."""
    query = "WHERE sha256 IN (SELECT value FROM json_each(?)) AND purged_at IS NULL"
    return [each.id for node in catalog.nodes(query, json.dumps(list(hashes))) for each in _descent(catalog, node)]


def asked_for(catalog: Catalog, manifest: sqlite3.Connection, reference: str) -> list[Node]:
    """A bare name stands for all of an object's versions. What the pipeline needs is refused."""
    found, version, form = catalog.resolve(reference)
    if form != RAW:
        if not (stored := catalog.in_form(version, form)):
            raise InputError(f'{catalog.reference(version)} has no stored form "{form}". waves lake show lists them.')
        tops = [stored]
    else:
        versions = catalog.nodes("WHERE object = ? AND form = ?", found.id, RAW)
        tops = [version] if reference.startswith(f"{found.name}@") or reference == f"{found.name}:{RAW}" else versions
        for each in tops:
            _refuse_needed(catalog, manifest, found, each)
    return [node for top in tops for node in _descent(catalog, top)]


def _refuse_needed(catalog: Catalog, manifest: sqlite3.Connection, found: Object, version: Node) -> None:
    if version.purged_at:
        return
    if _is_in_use(catalog, version):
        raise InputError(f"{catalog.reference(version)} is the last version. Name an earlier one, as NAME@VERSION.")
    query = "SELECT 1 FROM deliveries WHERE sha256 = ? AND (readings OR archive IS NOT NULL)"
    if found.kind == "export" and manifest.execute(query, (version.sha256,)).fetchall():
        raise InputError(
            f"days are redone from {catalog.reference(version)}, so it is kept."
            " Its customers' readings go after customer_retention_days: lower that in site.toml to purge them sooner."
        )
    # An export's file is emptied, whatever else names it.
    for twin in catalog.nodes("WHERE sha256 = ?", version.sha256) if found.kind == "export" else ():
        if _is_in_use(catalog, twin):
            raise InputError(
                f"{catalog.reference(version)} has the same bytes as {catalog.reference(twin)}, which is in use."
                " Change that, run a day, and purge again."
            )


def _is_in_use(catalog: Catalog, node: Node) -> bool:
    return catalog.object(node.object).kind in _IN_USE and node.id == catalog.latest(node.object).id


def _descent(catalog: Catalog, top: Node) -> Iterator[Node]:
    """A node and the representations made from it, less those that are purged already."""
    reached = {top.id}
    for node in catalog.nodes("WHERE object = ? AND version = ? ORDER BY id", top.object, top.version):
        if node.id == top.id or node.parent in reached:
            reached.add(node.id)
            if not node.purged_at:
                yield node


def foreseen(catalog: Catalog, manifest: sqlite3.Connection, due: dict[int, str]) -> list[Purged]:
    return [
        Purged(catalog.reference(node := catalog.node(number)), why, _sharers(catalog, manifest, node, due))
        for number, why in sorted(due.items())
    ]


def _sharers(catalog: Catalog, manifest: sqlite3.Connection, node: Node, due: dict[int, str]) -> list[str]:
    others = catalog.nodes("WHERE sha256 = ? AND purged_at IS NULL LIMIT 1000", node.sha256)
    if names := [catalog.reference(each) for each in others if each.id not in due]:
        return names
    query = "SELECT DISTINCT name FROM deliveries WHERE sha256 = ? AND sha256 NOT IN (SELECT sha256 FROM rewrites)"
    is_export = catalog.object(node.object).kind == "export"
    return [] if is_export else [name for (name,) in manifest.execute(query, (node.sha256,))]


def purge(catalog: Catalog, due: dict[int, str], on_request: bool = False) -> None:
    """Some of what the pipeline makes may expire each morning, and that must not cost a pass over the whole index."""
    with catalog.transaction():
        by_object: dict[int, list[Node]] = {}
        for number, why in sorted(due.items()):
            by_object.setdefault((node := catalog.node(number)).object, []).append(node)
            catalog.db.execute("UPDATE nodes SET purged_at = ? WHERE id = ?", (clock.now(), number))
            catalog.db.execute("DELETE FROM profiles WHERE node = ?", (number,))
            if node.sha256:
                catalog.db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (node.sha256,))
            catalog.record("purge", node, why)
        unsaid = [node for owner, nodes in by_object.items() for node in _unsay(catalog, catalog.object(owner), nodes)]
        forget(catalog, *unsaid, scrub=on_request or has_traces(catalog))


def has_traces(catalog: Catalog) -> bool:
    return bool(catalog.db.execute("SELECT 1 FROM leftovers WHERE place = ?", (TRACES,)).fetchall())


def _unsay(catalog: Catalog, found: Object, nodes: list[Node]) -> list[Node]:
    """Remove what people wrote about some nodes of an object. Return those that the indexes must forget."""
    db, by_hand = catalog.db, found.kind == "file"
    written = [node for node in nodes if by_hand or (node.form != RAW and node.sha256)]
    for node in written:
        db.execute(_UNDESCRIBE, (node.id,))
        db.execute(f"{_BLANK_EVENTS} AND node = ?", (found.id, node.id))
    was_tagged = False
    if catalog.latest(found.id).id in {node.id for node in nodes}:
        was_tagged = any(each for (each,) in db.execute(_UNMARK, (found.id,)).fetchall())
        db.execute("DELETE FROM attributes WHERE object = ? AND (author IS NOT NULL OR ?)", (found.id, by_hand))
        db.execute("INSERT OR IGNORE INTO attributes VALUES (?, 'state', 'purged', NULL)", (found.id,))
        db.execute(_BLANK_EVENTS, (found.id,))
    if written or was_tagged:
        db.execute("INSERT OR IGNORE INTO leftovers VALUES (?)", (TRACES,))
    catalog.touch(found.id)
    if by_hand and not catalog.nodes("WHERE object = ? AND purged_at IS NULL LIMIT 1", found.id):
        # A file's name may be a person's.
        db.execute("UPDATE objects SET name = ? WHERE id = ?", (f"purged/{found.id}", found.id))
        return catalog.tree(found.id)
    return nodes


def delete_files(catalog: Catalog, manifest: sqlite3.Connection) -> None:
    """Those of purged nodes that nothing else names. Hold the lake, so that no delivery comes meanwhile."""
    listed = "SELECT place FROM leftovers WHERE place <> ?"
    if not catalog.db.execute(listed, (TRACES,)).fetchall():
        return
    with catalog.transaction():
        for (sha256,) in catalog.db.execute(listed, (TRACES,)).fetchall():
            is_delivered = manifest.execute("SELECT 1 FROM deliveries WHERE sha256 = ?", (sha256,)).fetchall()
            if not is_delivered and not catalog.nodes("WHERE sha256 = ? AND purged_at IS NULL LIMIT 1", sha256):
                path_of(catalog.site, sha256).unlink(missing_ok=True)
        catalog.db.execute("DELETE FROM leftovers WHERE place <> ?", (TRACES,))
