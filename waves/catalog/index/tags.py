"""Tags and other attributes that people set and remove (§4.1). Their word outlives new versions."""

import re
from typing import NamedTuple

from waves.author import author
from waves.catalog.index.entries import TAG
from waves.catalog.index.facets import KIND
from waves.catalog.index.resources import thesaurus_of
from waves.catalog.index.upkeep import reindex
from waves.catalog.index.words import composed, folded
from waves.catalog.model import Object
from waves.catalog.store import Catalog
from waves.errors import InputError

_KEY = re.compile(r"[^\W\d_][\w-]{0,39}")
_LONGEST_VALUE = 100


class Attribute(NamedTuple):
    key: str
    value: str
    author: str | None
    """None if WAVES set it."""


def attributes_of(catalog: Catalog, owner: Object) -> list[Attribute]:
    query = "SELECT key, value, author FROM attributes WHERE object = ? ORDER BY key, value"
    return [Attribute(*row) for row in catalog.db.execute(query, (owner.id,))]


def tag(catalog: Catalog, owner: Object, value: str, key: str = TAG) -> str:
    """It returns the collection that the object has joined: "Fuites" gives "leak"."""
    key, value = checked(key, value)
    with catalog.transaction():
        spelt = "SELECT value FROM marks WHERE key = ? AND folded = ? LIMIT 1"
        known = _held(catalog, owner, key, value) if key != TAG else None
        value = known or next((each for (each,) in catalog.db.execute(spelt, (key, folded(value)))), value)
        collection = _collection(catalog, key, value)
        query = "SELECT author FROM attributes WHERE object = ? AND key = ? AND value = ? AND author IS NOT NULL"
        if not catalog.db.execute(query, (owner.id, key, collection)).fetchone():
            catalog.db.execute("REPLACE INTO attributes VALUES (?, ?, ?, ?)", (owner.id, key, collection, author()))
            _mark(catalog, owner, key, value, removed=False)
    return collection


def untag(catalog: Catalog, owner: Object, value: str, key: str = TAG) -> str:
    """WAVES will not set it again. It returns the collection that the object has left."""
    key, value = key.strip().lower(), value.encode(errors="replace").decode()
    with catalog.transaction():
        if (held := _held(catalog, owner, key, value)) is None:
            raise InputError(
                f'{owner.name} has no {key[:40]} "{value[:_LONGEST_VALUE]}". waves lake tag lists what it has.'
            )
        catalog.db.execute("DELETE FROM attributes WHERE object = ? AND key = ? AND value = ?", (owner.id, key, held))
        _mark(catalog, owner, key, held, removed=True)
    return held


def checked(key: str, value: str) -> tuple[str, str]:
    key, value = composed(key).strip().lower(), " ".join(composed(value).split())
    if key == KIND:
        raise InputError("an object's kind cannot be changed. Choose another name for the attribute.")
    if not _KEY.fullmatch(key):
        raise InputError("an attribute's name is a letter, then up to 39 letters, digits, - or _, such as street.")
    if len(value) > _LONGEST_VALUE or not value.isprintable() or not folded(value):
        raise InputError(
            f"a tag or a value is one line of up to {_LONGEST_VALUE} characters, with a letter or a digit."
        )
    return key, value


def _collection(catalog: Catalog, key: str, value: str) -> str:
    if key == TAG:
        return thesaurus_of(catalog).tag_for(value)
    # sector=north joins the North that WAVES has set elsewhere.
    query = "SELECT value FROM collections WHERE key = ? ORDER BY value <> ?, id"
    known = catalog.db.execute(query, (key, value)).fetchall()
    return next((each for (each,) in known if folded(each) == folded(value)), value)


def _held(catalog: Catalog, owner: Object, key: str, value: str) -> str | None:
    wanted = folded(thesaurus_of(catalog).tag_for(value) if key == TAG else value)
    return next((each for each in catalog.attributes(owner.id).get(key, ()) if folded(each) == wanted), None)


def _mark(catalog: Catalog, owner: Object, key: str, value: str, removed: bool) -> None:
    """The last word on a collection replaces all those before, under whichever label."""
    db, collection = catalog.db, _collection(catalog, key, value)
    for (other,) in db.execute("SELECT value FROM marks WHERE object = ? AND key = ?", (owner.id, key)).fetchall():
        if _collection(catalog, key, other) == collection:
            db.execute("DELETE FROM marks WHERE object = ? AND key = ? AND value = ?", (owner.id, key, other))
    db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)", (owner.id, key, folded(value), value, author(), removed))
    reindex(catalog, owner.id)
    detail = collection if key == TAG else f"{key}={collection}"
    catalog.record("untag" if removed else "tag", catalog.latest(owner.id), detail)
