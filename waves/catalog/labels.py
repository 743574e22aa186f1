"""What a person says of the files that they add, which may also be said later, by adding them again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from waves.catalog import index
from waves.catalog.index.tags import checked
from waves.catalog.model import Node, Object, Profile
from waves.catalog.store import Catalog
from waves.errors import InputError

SOURCE = "source"
"""The role of a parent that a file was made from."""

_DESCENDS = """
    WITH RECURSIVE heirs(id) AS (
        VALUES (?2)
        UNION SELECT child FROM parents JOIN heirs ON parent = heirs.id
        UNION SELECT later.id FROM heirs JOIN nodes USING (id) JOIN nodes later USING (object)
            WHERE later.parent = heirs.id)
    SELECT 1 FROM heirs WHERE id = ?1"""


@dataclass(frozen=True)
class Labels:
    attributes: Sequence[tuple[str, str]] = ()
    """Keys and values, with tags under `tag`. The values of any other key replace those that it had."""
    description: str | None = None
    script: str | None = None
    personal: bool = False
    parents: Sequence[Node] = ()


def checked_attributes(assignments: Sequence[str]) -> list[tuple[str, str]]:
    """Each is KEY=VALUE. A mistake is refused before any file is added."""
    if wrong := [each for each in assignments if "=" not in each]:
        raise InputError(f'--set takes KEY=VALUE, such as source=external, not "{wrong[0][:40]}".')
    return [checked(*each.encode(errors="replace").decode().split("=", 1)) for each in assignments]


def without_overruled(catalog: Catalog, profile: Profile, last: Node | None, labels: Labels) -> Profile:
    """WAVES gives no value to a key that someone has set."""
    held = index.attributes_of(catalog, catalog.object(last.object)) if last else []
    overruled = {each.key for each in held if each.author} | {key for key, _ in labels.attributes}
    attributes = {"source": ["internal"], **profile.attributes}
    return replace(profile, attributes={key: values for key, values in attributes.items() if key not in overruled})


def label(catalog: Catalog, node: Node, labels: Labels) -> Object:
    """What has been said already changes nothing, and is not logged."""
    db, owner = catalog.db, catalog.object(node.object)
    joined = {(key, index.tag(catalog, owner, value, key)) for key, value in labels.attributes}
    for key in {key for key, _ in joined} - {"tag"}:
        for value in catalog.attributes(owner.id).get(key, ()):
            if (key, value) not in joined:
                index.untag(catalog, owner, value, key)
    changes = []
    if labels.personal and not owner.personal:
        db.execute("UPDATE objects SET personal = true WHERE id = ?", (owner.id,))
        changes.append("personal")
    for column, text in (("description", labels.description), ("script", labels.script)):
        if text and text != getattr(node, column):
            db.execute(f"UPDATE nodes SET {column} = ? WHERE id = ?", (text, node.id))
            changes.append(column)
    for parent in labels.parents:
        if db.execute(_DESCENDS, (parent.id, node.id)).fetchone():
            raise InputError(f"it cannot be made from {catalog.reference(parent)}, which is made from it.")
        if db.execute("INSERT OR IGNORE INTO parents VALUES (?, ?, ?)", (node.id, parent.id, SOURCE)).rowcount:
            changes.append("parents")
    if changes:
        index.reindex(catalog, owner.id)
        catalog.record("describe", node, ", ".join(dict.fromkeys(changes)))
    return catalog.object(owner.id)
