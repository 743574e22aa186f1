"""All that is known of one object: the hypernode (§5.1) and its links (§5.2), for `show` and for the console."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from waves.catalog import index
from waves.catalog.forms import forms_of, media_type_of
from waves.catalog.model import RAW, RAW_DESCRIPTION, Node
from waves.catalog.parsing.formats import ANY_BYTES
from waves.catalog.preview import Preview
from waves.catalog.profiling import preview_of
from waves.catalog.store import Catalog
from waves.timeline import Instant

_MOST_VERSIONS, _MOST_RELATIVES, _MOST_SIMILAR = 100, 50, 10
_OWN = "SELECT id FROM nodes WHERE object = :object AND version = :version"
_PARENTS = f"SELECT parent AS id, role FROM parents WHERE child IN ({_OWN})"
_CHILDREN = f"SELECT child AS id, role FROM parents WHERE parent IN ({_OWN})"
# The settings are a parent of every day, and so a co-parent of every export: only the last children are followed.
_CO_PARENTS = f"""
    SELECT parent AS id, role FROM parents WHERE parent NOT IN ({_OWN} UNION SELECT id FROM ({_CHILDREN}))
    AND child IN (SELECT id FROM ({_CHILDREN}) ORDER BY id DESC LIMIT {_MOST_RELATIVES})"""


@dataclass(frozen=True)
class Branch:
    """A version or a representation, with the arc that leads to it."""

    reference: str
    version: int
    form: str
    derives_from: str | None
    sha256: str | None
    """None if it is computed on demand, or is a record with no file."""
    size: int | None
    media_type: str | None
    description: str | None
    script: str | None
    created_at: Instant
    created_by: str
    purged_at: Instant | None


@dataclass(frozen=True)
class Offer:
    """A form in which the version can be had."""

    form: str
    media_type: str
    description: str


@dataclass(frozen=True)
class Relative:
    reference: str
    name: str
    kind: str
    role: str


@dataclass(frozen=True)
class Relatives:
    listed: list[Relative]
    """The newest."""
    count: int
    hidden: int
    """How many more hold customers' data."""


@dataclass(frozen=True)
class Likeness:
    name: str
    kind: str
    measure: str
    value: float
    measured_at: Instant


@dataclass(frozen=True)
class Description:
    name: str
    kind: str
    personal: bool
    created_at: Instant
    created_by: str
    versions: int
    total_size: int
    attributes: dict[str, list[str]]
    tree: list[Branch]
    """Up to 100 versions around the one asked for, each followed by its representations."""
    version: Branch
    """The one asked for, which all below but `similar` is about."""
    properties: Mapping[str, Any]
    problem: str | None
    preview: Preview
    forms: list[Offer]
    similar: list[Likeness]
    parents: Relatives
    co_parents: Relatives
    children: Relatives


def describe(catalog: Catalog, reference: str, personal: bool = True) -> Description:
    """It logs the read. Without `personal`, nothing is told of an object that holds customers' data."""
    owner, version, form = catalog.resolve(reference)
    if owner.personal and not personal:
        raise catalog.unknown(owner.name)
    media_type_of(catalog, version, form)
    query = "SELECT max(version), total(size) FROM nodes WHERE object = ?"
    versions, size = catalog.db.execute(query, (owner.id,)).fetchone()
    last = min(versions, max(version.version + _MOST_VERSIONS // 2, _MOST_VERSIONS))
    around = "WHERE object = ? AND version > ? AND version <= ? ORDER BY version, id"
    nodes = catalog.nodes(around, owner.id, last - _MOST_VERSIONS, last)
    alike = index.similar(catalog, owner, personal)[:_MOST_SIMILAR]
    preview = preview_of(catalog, owner, version)
    catalog.aside(Catalog.record, "read", version, "preview")
    return Description(
        owner.name,
        owner.kind,
        owner.personal,
        owner.created_at,
        owner.created_by,
        versions,
        int(size),
        catalog.attributes(owner.id),
        [_branch(catalog, node) for node in nodes],
        _branch(catalog, version),
        version.properties,
        catalog.profile(version).problem,
        preview,
        _offers(catalog, version, nodes),
        [Likeness(each.object.name, each.object.kind, each.measure, each.value, each.measured_at) for each in alike],
        *(_relatives(catalog, version, links, personal) for links in (_PARENTS, _CO_PARENTS, _CHILDREN)),
    )


def _branch(catalog: Catalog, node: Node) -> Branch:
    parent = catalog.reference(catalog.node(node.parent)) if node.parent else None
    own = {name: value for name, value in vars(node).items() if name in Branch.__dataclass_fields__}
    return Branch(reference=catalog.reference(node), derives_from=parent, **own)


def _offers(catalog: Catalog, version: Node, nodes: list[Node]) -> list[Offer]:
    offers = {each.form: Offer(each.form, each.media_type, each.description) for each in forms_of(catalog, version)}
    held = (each for each in nodes if each.version == version.version and each.sha256 and not each.purged_at)
    for node in held:
        description = RAW_DESCRIPTION if node.form == RAW else node.description or ""
        offers.setdefault(node.form, Offer(node.form, node.media_type or ANY_BYTES, description))
    return sorted(offers.values(), key=lambda each: each.form != RAW)


def _relatives(catalog: Catalog, version: Node, links: str, personal: bool) -> Relatives:
    linked = f"""
        FROM (SELECT id, min(role) AS role FROM ({links}) GROUP BY id) JOIN nodes USING (id)
        JOIN objects ON objects.id = nodes.object"""
    values = {"object": version.object, "version": version.version, "all": personal}
    count, hidden = catalog.db.execute(f"SELECT count(*), total(personal AND NOT :all) {linked}", values).fetchone()
    shown = f"WHERE :all OR NOT personal ORDER BY nodes.id DESC LIMIT {_MOST_RELATIVES}"
    rows = catalog.db.execute(f"SELECT nodes.id, name, kind, role {linked} {shown}", values).fetchall()
    listed = [Relative(catalog.reference(catalog.node(number)), *rest) for number, *rest in reversed(rows)]
    return Relatives(listed, count - int(hidden), int(hidden))
