"""Counts objects by collection (§5.2).

Grouping the attributes of each hit in SQL costs several times the search. So an object has a card with the numbers
of its collections, the hits' cards are joined into one array, and NumPy counts that.
"""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waves.catalog.model import Node, Object
from waves.catalog.store import Catalog

KIND = "kind"
_NUMBER = np.dtype("<u4")
_SHOWN = 10
_LISTED = "FROM json_each(?) AS listed CROSS JOIN collections"


class Collection(NamedTuple):
    value: str
    size: int


@dataclass(frozen=True)
class Facet:
    collections: Sequence[Collection]
    """The largest, largest first."""
    others: int
    """How many more there are. `grouping` lists them all."""


def write_card(catalog: Catalog, owner: Object, version: Node, attributes: Mapping[str, Sequence[str]]) -> None:
    pairs = [(key, value) for key, values in {**attributes, KIND: [owner.kind]}.items() for value in values]
    db, numbers = catalog.db, []
    for pair in pairs:
        known = db.execute("SELECT id FROM collections WHERE key = ? AND value = ?", pair).fetchone()
        number = known[0] if known else db.execute("INSERT INTO collections (key, value) VALUES (?, ?)", pair).lastrowid
        numbers += [zlib.crc32(pair[0].encode()), number]
    card = owner.id, version.id, owner.personal, np.array(numbers, _NUMBER).tobytes()
    db.execute("INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?)", card)


def count_facets(catalog: Catalog, cards: bytes, only: str | None = None) -> dict[str, Facet]:
    """By key: the kind, the tags, then the others. With `only`, all the collections of that key."""
    pairs = np.frombuffer(cards, _NUMBER).reshape(-1, 2)
    if only is not None:
        pairs = pairs[pairs[:, 0] == zlib.crc32(only.encode(errors="replace"))]
    if not len(pairs):
        return {}
    members = pairs[:, 1].astype(np.intp)
    sizes = np.bincount(members)
    keys = np.empty(len(sizes), _NUMBER)
    keys[members] = pairs[:, 0]
    numbers = sizes.nonzero()[0]
    numbers = numbers[np.lexsort((-sizes[numbers], keys[numbers]))]
    keys = keys[numbers]
    first, end = keys.searchsorted(keys), keys.searchsorted(keys, "right")
    shown = np.arange(len(numbers)) - first < (_SHOWN if only is None else len(numbers))
    numbers = numbers[shown]

    names = catalog.db.execute(
        f"SELECT collections.key, collections.value {_LISTED} ON collections.id = listed.value",
        (json.dumps(numbers.tolist()),),
    )
    found: dict[str, list[Collection]] = {}
    totals = {}
    for (key, value), size, total in zip(names, sizes[numbers].tolist(), (end - first)[shown].tolist(), strict=True):
        found.setdefault(key, []).append(Collection(value, size))
        totals[key] = total
    return {
        key: Facet(sorted(found[key], key=lambda each: (-each.size, each.value)), totals[key] - len(found[key]))
        for key in sorted(found, key=lambda key: (key != KIND, key != "tag", key))
    }
